"""Renders messages for a prompt: one row each, JSON-quoted so that no text can imitate the prompt's format."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta

from afterturn.contracts.events import THE_USER, Source
from afterturn.pipeline.reasoning.language.dates import DateMention, describe, find_dates
from afterturn.pipeline.reasoning.language.words import has_cjk
from afterturn.pipeline.reasoning.models.markers import escape_markers

_TOOL_OUTPUT_CHARACTERS = 4_000
_ARGUMENT_CHARACTERS = 500
_HALF_A_YEAR = timedelta(days=183)


@dataclass(frozen=True)
class Line:
    number: int
    source: Source
    text: str
    """All of the message, or a part of a long one."""


def quoted(value: object) -> str:
    """One row of JSON. A model that copies an escape into its own JSON gives the original back."""
    return escape_markers(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]} … {text[-limit // 2 :]}"


def text_of(source: Source) -> str:
    """Empty for a system message, which is never shown."""
    if source.role == "system":
        return ""
    if source.role == "tool":
        return clipped(source.content, _TOOL_OUTPUT_CHARACTERS).strip()
    calls = [f"[calls {c.name} {clipped(c.arguments, _ARGUMENT_CHARACTERS)}]" for c in source.tool_calls]
    return " ".join([source.content, *calls]).strip()


def section(tag: str, rows: Iterable[str]) -> str:
    body = "\n".join(rows)
    return f"<{tag}>\n{body}\n</{tag}>\n" if body else ""


def rows_of(lines: Iterable[Line]) -> Iterator[str]:
    day = None
    for line in lines:
        if line.source.at.date() != day:
            day = line.source.at.date()
            yield f"Said on {day:%A} {day.isoformat()}:"
        yield f"{line.number} {_author(line.source)}: {quoted(line.text)}{_dates(line)}"


def _dates(line: Line) -> str:
    """A line's relative dates, resolved because models count days badly. The text stays exact for quoting."""
    meanings = {}
    for mention in [] if line.source.role == "tool" else find_dates(line.text, line.source.at):
        said = line.text[mention.start : mention.end]
        if mention.relative and not _is_year_doubtful(mention, line):
            is_day = mention.first == mention.last
            meanings[said] = mention.first.isoformat() if is_day else describe(mention, has_cjk(said))
    return f" {quoted(meanings)}" if meanings else ""


def _is_year_doubtful(mention: DateMention, line: Line) -> bool:
    """Whether only a guess at the sentence's tense puts the date in a year other than the nearest.

    "I noticed two flights on May 22", said on 16 May, is not about last year. The model reads tense better.
    """
    today = line.source.at.date()
    if max(mention.first - today, today - mention.last) <= _HALF_A_YEAR:
        return False
    other_way = find_dates(line.text, line.source.at, "future" if mention.last < today else "past")
    return any(other.start == mention.start and other.first != mention.first for other in other_way)


def _author(source: Source) -> str:
    named = source.speaker not in (THE_USER, f"the {source.role}")
    return source.role + (f" {quoted(source.speaker)}" if named else "") + (" failed" * source.is_error)
