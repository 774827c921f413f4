"""Edits to JSON5 text that leave every other character, comments included, where it was."""

import json
import re
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""(?P<gap>\s+|//[^\n]*|/\*.*?\*/)|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|[\w$+.-]+|[][{}:,]""",
    re.DOTALL,
)
_CLOSING = {"{": "}", "[": "]"}


@dataclass
class Value:
    """A parsed value with its offsets in the text. `members` is keyed by key or, in an array, by item text."""

    token: str
    opens: int
    start: int
    end: int
    """`start` to `end` includes the value's key and trailing comma. `opens` is where the value itself begins."""
    members: dict[str, "Value"] = field(default_factory=dict)

    def find(self, *path: str) -> "Value | None":
        if not path:
            return self
        return self.members[path[0]].find(*path[1:]) if path[0] in self.members else None


def parse(text: str) -> Value:
    """Raises `ValueError`, whose text names a line."""
    tokens, position = [], 0
    while match := _TOKEN.match(text, position):
        if not match["gap"]:
            tokens.append(match)
        position = match.end()
    tokens.reverse()
    try:
        root = _value(tokens)
        if not tokens and position == len(text):
            return root
    except (LookupError, RecursionError):
        pass
    line = text.count("\n", 0, tokens[-1].start() if tokens else position) + 1
    raise ValueError(f"line {line} is not valid JSON5")


def with_member(text: str, path: list[str], value: object) -> str:
    """The text with a value at `path`, and the objects that lead to it. What is there already stays."""
    parent = parse(text)
    for depth, key in enumerate(path):
        if parent.token != "{":
            raise ValueError(f"{'.'.join(path[:depth]) or 'the file'} is not an object")
        if key not in parent.members:
            for outer in reversed(path[depth + 1 :]):
                value = {outer: value}
            return _inserted(text, parent, f"\n{'  ' * (depth + 1)}{json.dumps(key)}: {json.dumps(value)}")
        parent = parent.members[key]
    return text


def with_item(text: str, array: Value, item: str) -> str:
    return text if item in array.members else _inserted(text, array, json.dumps(item))


def without(text: str, *path: str) -> str:
    parent, member = parse(text).find(*path[:-1]), parse(text).find(*path)
    if not (parent and member):
        return text
    earlier = [other.end for other in parent.members.values() if other.end <= member.start]
    previous = max(earlier, default=parent.opens + 1)
    comments = text[previous : member.start]
    if earlier and text[member.end - 1] != ",":
        previous -= 1  # The comma that would now end the list.
    return text[:previous] + (comments if comments.strip() else "") + text[member.end :]


def _inserted(text: str, parent: Value, member: str) -> str:
    return text[: parent.opens + 1] + member + ("," if parent.members else "") + text[parent.opens + 1 :]


def _value(tokens: list[re.Match[str]]) -> Value:
    if tokens[-1][0] in "]}:,":
        raise LookupError
    first = tokens.pop()
    value = Value(first[0], first.start(), first.start(), first.end())
    if closing := _CLOSING.get(value.token):
        while tokens[-1][0] != closing:
            key = member = _value(tokens)
            if value.token == "{":
                _take(tokens, ":")
                member = _value(tokens)
                member.start = key.start
            if tokens[-1][0] != closing:
                member.end = _take(tokens, ",")
            value.members[key.token.strip("\"'")] = member
        value.end = _take(tokens, closing)
    return value


def _take(tokens: list[re.Match[str]], wanted: str) -> int:
    if tokens[-1][0] != wanted:
        raise LookupError
    return tokens.pop().end()
