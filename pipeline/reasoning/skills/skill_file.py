"""Read a package's `SKILL.md`, tolerating the ways in which people save and type it."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.skills import Package
from afterturn.pipeline.home.yaml_errors import QUOTE_COLONS, naming_no_break_spaces

SKILL_FILE = "SKILL.md"

_HEAD_CHARACTERS = 8_000
"""The longest frontmatter. It is ample for the format's fields, and bounds the work of parsing."""
_HEAD = re.compile(r"---[ \t]*(\n.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_UNQUOTED = re.compile(r"^((?:description|compatibility):) +([^\s\"'|>#].*(?:\n +\S.*)*)", re.MULTILINE)


def skill_file_among(paths: Iterable[str]) -> str | None:
    """The path that is `SKILL.md`, in any letter case."""
    return min((path for path in paths if path.lower() == SKILL_FILE.lower()), default=None)


def saved_bytes(package: Package) -> bytes:
    return package.files.get(skill_file_among(package.files) or SKILL_FILE, b"")


def text_of(package: Package, errors: str = "replace") -> str:
    """The text with line ends, tabs and unquoted colons repaired, so that a strict parser accepts it."""
    text = saved_bytes(package).decode("utf-8-sig", errors)
    text = text.replace("\r\n", "\n").replace("\r", "\n").lstrip()
    if not (found := _HEAD.match(text[:_HEAD_CHARACTERS])):
        return text
    spaced = found[1].expandtabs(4).replace("\xa0", " ")
    for head in dict.fromkeys((found[1], spaced, _UNQUOTED.sub(_quoted, spaced))):
        with suppress(InvalidInput):
            description_in(parse_head(head))
            return f"---{head}---{text[found.end() :]}"
    return text


def _quoted(line: re.Match[str]) -> str:
    value = " ".join(line[2].split())
    return (
        f"{line[1]} {json.dumps(value, ensure_ascii=False)}"
        if ":" in value and value.isprintable()
        else line[0]
    )


def tidied(package: Package) -> bytes:
    """`text_of` as bytes. Invalid UTF-8 is preserved, so that the package checks can report it."""
    return text_of(package, "surrogateescape").encode(errors="surrogateescape")


def head_of(data: bytes) -> str:
    """The frontmatter's text. Unlike `text_of`, this repairs nothing."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        raise InvalidInput("SKILL.md: it is not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise InvalidInput("SKILL.md: it holds NUL bytes; save it as UTF-8")
    if text.startswith("\ufeff"):
        raise InvalidInput("SKILL.md: a byte order mark hides its frontmatter from other programs")
    text = text.replace("\r\n", "\n")[:_HEAD_CHARACTERS]
    if not (found := _HEAD.match(text)):
        with naming_no_break_spaces(text):
            raise InvalidInput(
                f"SKILL.md: it must open with frontmatter between --- lines, of {_HEAD_CHARACTERS:,} characters at most"
            )
    return found[1]


def parse_head(head: str) -> dict[str, Any]:
    with naming_no_break_spaces(head):
        return _fields(head)


def _fields(head: str) -> dict[str, Any]:
    from afterturn.pipeline.home.yaml_files import load_yaml  # YAML is slow to import.

    fields = load_yaml(head, "SKILL.md: its frontmatter", advice=QUOTE_COLONS)
    if not isinstance(fields, dict):
        raise InvalidInput("SKILL.md: its frontmatter must be lines of `key: value`")
    return fields


def description_in(fields: dict[str, Any]) -> str:
    description = {str(name).lower(): value for name, value in fields.items()}.get("description")
    if not isinstance(description, str) or not description.strip():
        raise InvalidInput("SKILL.md: it needs a `description`")
    return description.strip()


def read_description(package: Package) -> str:
    head = head_of(tidied(package))
    with naming_no_break_spaces(head):
        return description_in(_fields(head))


def describe(package: Package) -> str:
    """Empty if `SKILL.md` is missing or broken."""
    try:
        return read_description(package)
    except InvalidInput:
        return ""
