"""Values given to secret-naming variables, fields, headers and flags are found; code is left alone."""

import re

from afterturn.pipeline.privacy.values import (
    NAME_ENDINGS,
    REDACTED,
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
_BARE = r"(?:[^\s\"'`\\\u3000-\u9fff\uff00-\uffef]|\\(?![nrt\"'\\]))++"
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
    if is_header and (rest := re.compile(_REST_OF_HEADER).match(text, start)) and _has_pairs(rest[0]):
        return (start, start + len(rest[0].rstrip())), rest.end()
    if scheme := re.compile(_SCHEME).match(lowered, start):
        start = scheme.end()
    bare = re.compile(_BARE).match(text, start)
    if not bare:
        return None, start
    value = _without_neighbours(bare[0])
    end = start + len(value)
    found = is_secret_value(name, value) and _is_literal(name, gap, value, text[end : end + 3])
    return ((start, end) if found else None), end


def _has_pairs(header: str) -> bool:
    return re.match(r"(?:[\w-]++ )?[\w.-]++=[^\s=$<{]", header) is not None


def _without_neighbours(word: str) -> str:
    """Cut off the next parameter of a query or connection string, and closing punctuation."""
    if word.startswith(REDACTED):
        return REDACTED
    neighbour = re.search(r"[&;,][\w.-]{1,40}+[=:]|&&", word[:512])
    word = word[: neighbour.start()] if neighbour else word[:512] if len(word) < 512 else word
    closers = "".join(close for opener, close in ("()", "[]", "{}") if opener not in word)
    return word.rstrip(",;." + closers) or word


def _is_literal(name: str, gap: str, value: str, following: str) -> bool:
    """Whether an unquoted value is the secret itself, not code that fetches it or prose about it."""
    if re.match(_CODE, value):
        return False
    if value.isidentifier() and value.lower().endswith(NAME_ENDINGS) and (gap != "=" or not name.isupper()):
        return False
    if looks_random(value):
        return not (value.isdigit() and len(value) < 3)
    if gap == "=":
        return name.isupper() or not following.startswith((",", ")"))
    if gap == " ":
        return value not in ("flag", "option", "argument", "and", "or", "to", "is", "for", "with", "instead")
    # A lone word that ends its line, as in YAML or an INI file. Code ends in a mark, prose goes on.
    ends_line = following[:1] in ("", "\n", "\r", "\\", '"') or following.startswith(" #")
    return ends_line and (value.islower() or "pass" in name.lower()) and "_" not in value
