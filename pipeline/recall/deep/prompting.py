"""Formats a question and its items for a model: redacted, one JSON row each, with markup escaped."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.reasoning.models.markers import escape_markers
from afterturn.pipeline.reasoning.models.questions import Prompt

Row = dict[str, object]

# Together these fit a prompt into a small model's context of about 8,000 tokens.
_QUESTION_CHARACTERS = 2000
_ITEM_CHARACTERS = 1200
_ALL_CHARACTERS = 16_000
_MAX_ITEMS = 50


def prompt(task: str) -> Prompt:
    return Prompt.load(Path(__file__).with_name("prompts") / f"{task}.md")


def today(query: Query) -> datetime:
    """The moment from which the question is asked."""
    return query.as_of or query.known_at or datetime.now(UTC)


def section(tag: str, rows: Iterable[object]) -> str:
    return "\n".join(
        [f"<{tag}>", *(escape_markers(json.dumps(row, ensure_ascii=False)) for row in rows), f"</{tag}>"]
    )


def question_section(query: Query) -> str:
    text = redact(query.text)[:_QUESTION_CHARACTERS]
    return section("question", [{"text": text, "today": f"{today(query):%A %Y-%m-%d}"}])


def labelled(items: Sequence[Item]) -> dict[str, Item]:
    """The first items, as many as a small context holds, by id.

    Messages of two sessions may share an id. The later ones get a suffix, so that a model can tell them apart.
    """
    shown: dict[str, Item] = {}
    room = _ALL_CHARACTERS
    for place, item in enumerate(items[:_MAX_ITEMS], 1):
        room -= min(len(item.text), _ITEM_CHARACTERS)
        if room < 0:
            break
        shown[f"{item.id}~{place}" if item.id in shown else item.id] = item
    return shown


def shown_text(item: Item) -> str:
    """A person may have typed a secret into a memory's file, which intake never saw."""
    return redact(item.text)[:_ITEM_CHARACTERS]


def item_row(label: str, item: Item) -> Row:
    row: Row = {"id": label, "type": item.type, "text": shown_text(item)}
    if item.speaker:
        row["speaker"] = item.speaker
    if item.at:
        row["said"] = f"{item.at:%A %Y-%m-%d %H:%M}"
    if item.history:
        row["history"] = f"held until {item.valid_to:%Y-%m-%d}" if item.valid_to else "no longer holds"
    return row
