"""Finds secrets stated in English or Chinese sentences. Talk about secrets is left alone."""

import re

from afterturn.pipeline.privacy.values import Span, is_hash_name, is_placeholder, looks_random

_PASSWORDS = ("password", "passphrase", "passcode", "passwd", "pwd", "pw")
_CREDENTIALS = ("token", "secret", "api key", "access key", "secret key", "license key")
_CODES = ("pin", "cvv", "cvc", "security code", "verification code", "otp")
_CHINESE = ("密码", "密碼", "口令", "密钥", "秘钥", "令牌", "验证码")

_VALUE = (
    r"(?:\\{0,3}+[\"'`“‘「](?P<quoted>(?:[^\n\"'`”’」\\]|\\(?![\\\"])){1,200}+)\\{0,3}+[\"'`”’」]"
    r"|(?P<bare>[!#-&(-\[\]-_a-~]++))"
)
_OWNER = r"(?: (?:for|to|of|on|at)(?: [\w.@'’/-]{1,40}+){1,4}?(?= (?:is|was|will|should|has|to) |:))?"
_LINK = (
    r"(?P<link>(?: (?:is|was|will be|should be|has been|to)|['’]s)"
    r"(?: (?:now|still|just|actually|currently|(?:set|reset|changed) to))?[:,]? {1,4}+|: | )"
)
_CHINESE_LINK = (
    r"(?P<link> ?(?:已经|已|现在|就|还|被)?"
    r"(?:是|为|為|(?:修改|更改|重置|设置|更新|改|设|設定?|换|換)(?:成|为|為|了)了?)?"
    r" ?[:：=]? ?)"
)
# A substring that must be present, and a pattern whose group is the secret.
_PHRASINGS = (
    (
        "phrase is",
        r"(?:pass|seed |recovery )phrase is:? ([a-z]{3,12}+(?: [a-z]{3,12}+){3,23}+)(?![\w'-]| \w)",
    ),
    ("credentials are", r"credentials are:? [\w.@-]{1,64}+ ?[/:] ?([!-&(-~]{4,128})(?<![.,])"),
    ("login is", r"login is:? [\w.@-]{1,64}+ / ([!-&(-~]{4,128})(?<![.,])"),
)
_FUNCTION_WORDS = frozenset("the and for with from not that too very than your our".split())
# What people say about a password when they are not saying the password.
_DESCRIPTIONS = frozenset(
    """wrong right correct incorrect invalid valid weak strong long short blank safe secure insecure good
    bad fine ok okay same different unknown private public old new gone lost forgotten stolen broken set
    reset sent kept shown given known hidden here there below above it that this what mine yours easy hard
    simple complex unique random mandatory necessary sensitive case-sensitive temporary visible available
    important enough not too in out up due ready plaintext unclear obvious terrible elsewhere somewhere
    me you him her them us anyone someone everyone login continue proceed work change expire
    default confidential""".split()
)


def spoken_secrets(text: str, lowered: str) -> list[Span]:
    """The secret in "my password is hunter2", "the PIN for the door is 4821", "密码是…"."""
    spans = []
    for nouns, is_secret in ((_PASSWORDS, _is_password), (_CREDENTIALS, _is_credential), (_CODES, _is_code)):
        if any(f"{noun}{after}" in lowered for noun in nouns if noun in lowered for after in " '’:"):
            pattern = (
                rf"(?:(?<![a-z0-9_-])|(?<=\\n))(?:{'|'.join(nouns)})(?: code| number)?{_OWNER}{_LINK}{_VALUE}"
            )
            for match in re.finditer(pattern, lowered):
                start, end = _span(match)
                if not is_placeholder(text[start:end]) and is_secret(text[start:end], match):
                    spans.append((start, end))
    for trigger, pattern in _PHRASINGS:
        if trigger in lowered:
            found = ((match.span(1), match[1]) for match in re.finditer(pattern, lowered))
            spans += [span for span, said in found if _is_secret_phrase(said.split())]
    if any(noun in text for noun in _CHINESE):
        for match in re.finditer(f"(?:{'|'.join(_CHINESE)}){_CHINESE_LINK}{_VALUE}", lowered):
            start, end = _span(match)
            if not is_placeholder(text[start:end]) and _is_chinese_secret(text[start:end], match):
                spans.append((start, end))
    return spans


def _span(match: re.Match[str]) -> Span:
    if match["quoted"]:
        return match.span("quoted")
    return match.start("bare"), match.start("bare") + len(match["bare"].rstrip(".,;:)?"))


def _is_secret_phrase(words: list[str]) -> bool:
    if len(words) == 1:
        return looks_random(words[0]) and not is_placeholder(words[0]) and not words[0].startswith("/")
    return _FUNCTION_WORDS.isdisjoint(words) and not words[0].endswith("ed")


def _is_password(value: str, match: re.Match[str]) -> bool:
    if "[redacted]" in match[0]:
        return False
    has_verb = match["link"] not in (" ", ": ")
    if match["quoted"]:
        return not value.startswith((" ", ",", ")"))
    if (
        "(" in value
        or value.startswith(("/", "~/", "http"))
        or re.fullmatch(r"\d++(?:\+|-[a-z]++|-\d\d?(?:-\d\d)?)", value)
    ):
        return False
    word = value.rstrip("!").lower()
    if looks_random(value.rstrip("!")):
        return len(value) >= (4 if has_verb else 6) and not is_hash_name(word)
    # A plain word counts only where it ends a clause and does not describe the password.
    ends_sentence = match["bare"] != value.lower() or match.string[match.end() : match.end() + 1] in '\r\n"\\'
    ends_sentence = ends_sentence or match.string.startswith((" and ", " but ", " if "), match.end())
    describes = word in _DESCRIPTIONS or word.endswith(("ed", "ing", "able", "ible", "ly", "less"))
    return has_verb and match["link"] != " to " and ends_sentence and len(word) >= 4 and not describes


def _is_credential(value: str, match: re.Match[str]) -> bool:
    shortest = 16 if match["link"] in (" ", ": ") else 8
    is_one_word = not any(mark in value for mark in " ([<") and not value.startswith(("/", "~/", "http"))
    return len(value) >= shortest and is_one_word and looks_random(value) and not value.isalpha()


def _is_code(value: str, match: re.Match[str]) -> bool:
    is_told = match["link"] != " " or not match[0].startswith("pin")
    return value.isdigit() and 3 <= len(value) <= 8 and is_told and " to" not in match["link"]


def _is_chinese_secret(value: str, match: re.Match[str]) -> bool:
    if "[redacted]" in match[0] or len(value) < 4:
        return False
    following = match.string[match.end() : match.end() + 4].lstrip(" ")
    if following.startswith(("位", "个", "加密", "哈希", "格式", "编码", "算法", "生成", "管理", "里", "中")):
        return False
    return bool(match["link"].strip()) or (len(value) >= 6 and looks_random(value))
