"""Secrets told in English or Chinese sentences are found; talk about secrets is left alone."""

import re

from afterturn.pipeline.privacy.values import Span, is_stand_in, looks_random

_PASSWORDS = ("password", "passphrase", "passcode", "passwd", "pwd", "pw")
_CREDENTIALS = ("token", "secret", "api key", "access key", "secret key", "license key")
_CODES = ("pin", "cvv", "cvc", "security code", "verification code", "otp")
_CHINESE = ("密码", "密碼", "口令", "密钥", "秘钥", "令牌", "验证码")

_VALUE = r"(?:[\"'`“‘「](?P<quoted>[^\n\"'`”’」]{1,200}+)[\"'`”’」]|(?P<bare>[!#-&(-\[\]-_a-~]++))"
_OWNER = r"(?: (?:for|to|of|on|at)(?: [\w.@'’/-]{1,40}+){1,4}?)?"
_LINK = (
    r"(?P<link>(?: (?:is|was|will be|should be|has been|to)|['’]s)"
    r"(?: (?:now|still|just|actually|currently|(?:set|reset|changed) to))?[:,]? {1,4}+|: | )"
)
_CHINESE_LINK = (
    r"(?P<link> ?(?:已经|已|现在|就|还|被)?(?:是|为|為|(?:修改|更改|重置|设置|更新|改|设|换)(?:成|为|了)了?)?"
    r" ?[:：=]? ?)"
)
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
        if any(f"{noun}{after}" in lowered for noun in nouns for after in " '’:"):
            pattern = rf"(?<![a-z_-])(?:{'|'.join(nouns)})(?: code| number)?{_OWNER}{_LINK}{_VALUE}"
            for match in re.finditer(pattern, lowered):
                start, end = _span(match)
                if not is_stand_in(text[start:end]) and is_secret(text[start:end], match):
                    spans.append((start, end))
    if any(noun in text for noun in _CHINESE):
        for match in re.finditer(f"(?:{'|'.join(_CHINESE)}){_CHINESE_LINK}{_VALUE}", lowered):
            start, end = _span(match)
            if not is_stand_in(text[start:end]) and _is_chinese_secret(text[start:end], match):
                spans.append((start, end))
    return spans


def _span(match: re.Match[str]) -> Span:
    if match["quoted"]:
        return match.span("quoted")
    return match.start("bare"), match.start("bare") + len(match["bare"].rstrip(".,;:)?"))


def _is_password(value: str, match: re.Match[str]) -> bool:
    if "[redacted]" in match[0]:
        return False
    has_verb = match["link"] not in (" ", ": ")
    if match["quoted"]:
        return not value.startswith((" ", ",", ")"))
    if "(" in value or value.startswith(("/", "~/", "http")) or re.fullmatch(r"\d++(?:\+|-\w++)", value):
        return False
    word = value.rstrip("!").lower()
    if looks_random(value.rstrip("!")):
        is_hash_name = word.replace("-", "").startswith(
            ("sha1", "sha2", "sha5", "argon2", "base64", "pbkdf2")
        )
        return len(value) >= (4 if has_verb else 6) and not is_hash_name
    # A plain word counts only where it ends the sentence and does not describe the password.
    ends_sentence = match["bare"] != value.lower() or match.string[match.end() : match.end() + 1] in '\r\n"\\'
    describes = word in _DESCRIPTIONS or word.endswith(("ed", "ing", "able", "ible", "ly", "less"))
    return has_verb and " to" not in match[0] and ends_sentence and len(word) >= 4 and not describes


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
