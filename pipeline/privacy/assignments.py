"""Finds secrets assigned to variables, fields, headers and flags. Code that only fetches one is left alone."""

import re

from afterturn.pipeline.privacy.values import (
    NAME_ENDINGS,
    Span,
    is_secret_value,
    looks_random,
    names_secret,
)

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_-"
_TRIGGERS = tuple(ending for ending in NAME_ENDINGS if ending.isascii())
_SEPARATOR = (
    r"(?:_base)?(?P<gap>\\*+[\"'`]?\]?\*{0,2}[ \t]{0,40}+(?:: ?str(?:ing)? ?=|:=|=>|=(?!=)|[:：](?!:))"
    r"(?:\*\*(?= ))?[ \t]{0,40}+| (?=[^\s-]))"
)
_QUOTED = r"(\\{0,7}+[\"'`])((?:(?!\1)(?:\\.|[^\n]))*+)"
# A bare value stops before the next parameter of a query or connection string.
_BARE = r"\[REDACTED\]|(?:(?![&;,][\w.-]{1,40}+[=:]|&&|%s)[^\s\"'`\\]|\\(?![nrt\"'\\]))++"
_NOT_ASCII = r"[^\0-\x7f]"
_CHINESE_OR_JAPANESE = r"[\u3000-\u9fff\uff00-\uffef]"
_HEADER_PAIR = r"(?:[\w-]{1,40}+ )?[\w.-]{1,128}+=[^\s=$<{]"
_REST_OF_HEADER = r"(?:[^\r\n\"'`\\]|(?<==)\"[^\"\s]++\")++"
_SCHEME = r"(?:bearer|basic|token|bot|apikey|negotiate|ntlm) ++"
_CODE = r"[!(\[{&*]*+[A-Za-z_][\w.?:>-]*+[(\[<]|[(\[{]|!?[A-Za-z_]++(?:\??\.[A-Za-z_]\w*+)++!?$"


def assigned_secrets(text: str, lowered: str) -> list[Span]:
    """The values in `NAME_TOKEN=value`, `"password": "value"`, `Cookie: value`, `--token value`."""
    present = [ending for ending in _TRIGGERS if ending in lowered]
    if not present or not ("=" in text or ":" in text or "：" in text or "--" in text):
        return []
    spans = []
    position = 0
    pattern = re.compile(f"(?:{'|'.join(_TRIGGERS)}){_SEPARATOR}")
    while match := pattern.search(lowered, position):
        position = match.end()
        name = _name_before(text, lowered, match.start("gap"))
        if (match["gap"] == " " and not name.startswith("--")) or not names_secret(name):
            continue
        span, position = _value(text, lowered, name, match)
        if span:
            spans.append(span)
    return spans


def _name_before(text: str, lowered: str, end: int) -> str:
    window = lowered[max(0, end - 64) : end]
    start = end - len(window) + len(window.rstrip(_NAME_CHARACTERS))
    after_escape = text[start - 1 : start + 1] in ("\\n", "\\t")
    name = text[start + after_escape : end]
    return f"api_{name}" if lowered.endswith(("api ", "access ", "secret "), 0, start) else name


def _value(text: str, lowered: str, name: str, match: re.Match[str]) -> tuple[Span | None, int]:
    """The secret after a name, if there is one, and how far the text has been read."""
    start = match.end()
    gap = match["gap"]
    # In `input("Password: ")` the quote closes the name's own string and opens no value.
    if quoted := re.compile(_QUOTED).match(text, start):
        closes = quoted[2][:1] in ("", ")", ",", ";", " ", "}", "]")
        found = not closes and is_secret_value(name, quoted[2])
        return (quoted.span(2) if found else None), (start if closes else quoted.end())
    is_header = name.lower().endswith(("cookie", "authorization")) and ":" in gap
    has_pairs = is_header and re.compile(_HEADER_PAIR).match(text, start)
    if has_pairs and (rest := re.compile(_REST_OF_HEADER).match(text, start)):
        return (start, start + len(rest[0].rstrip())), rest.end()
    if scheme := re.compile(_SCHEME).match(lowered, start):
        start = scheme.end()
    bare = _bare_value(text, start)
    if not bare:
        return None, start
    closers = "".join(close for opener, close in ("()", "[]", "{}") if opener not in bare[0])
    value = bare[0].rstrip(",;." + closers)
    end = start + len(value)
    is_encoded = scheme and value.isalnum() and not value[1:].islower()
    found = is_secret_value(name, value) and (
        is_encoded or _is_literal(name, gap, value, text[end : end + 3])
    )
    return ((start, end) if found else None), bare.end()


def _bare_value(text: str, start: int) -> re.Match[str] | None:
    """A value without quotes. It ends where Chinese or Japanese text begins, since they use no spaces."""
    # Their ranges take 2 ms to compile, which a hook should spend only on a value that is not all ASCII.
    bare = re.compile(_BARE % _NOT_ASCII).match(text, start)
    end = bare.end() if bare else start
    if text[end : end + 1].isascii():
        return bare
    return re.compile(_BARE % _CHINESE_OR_JAPANESE).match(text, start)


def _is_literal(name: str, gap: str, value: str, following: str) -> bool:
    """Whether an unquoted value is the secret itself, not code that fetches it or prose about it."""
    is_environment = gap == "=" and name.isupper()
    if re.match(_CODE, value) and not (is_environment and looks_random(value) and value[-1] not in "()[]"):
        return False
    if value.isidentifier() and value.lower().endswith(NAME_ENDINGS) and not is_environment:
        return False
    if looks_random(value):
        return not (value.isdigit() and len(value) < 3)
    if gap == "=":
        return is_environment or not following.startswith((",", ")"))
    if gap == " ":
        return value not in ("flag", "option", "argument", "and", "or", "to", "is", "for", "with", "instead")
    # A lone word that ends its line, as in YAML or an INI file. Code ends in a mark, prose goes on.
    if name.lower() in ("secret", "secrets"):
        return False  # "The secret: practice"
    ends_line = following[:1] in ("", "\n", "\r", "\\", '"') or following.startswith(" #")
    return ends_line and (value.islower() or "pass" in name.lower()) and "_" not in value
