"""Reads the events and the questions of an evaluation. Bad input is refused before any token is spent."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.envelope import Envelope, seal_again
from afterturn.pipeline.events.fields import json_object, parse_name, shown_name, split_fields, user_name
from afterturn.pipeline.events.files import Rejection, read_events
from afterturn.pipeline.events.json_records import read_records
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.pipeline.recall.recall import read_query

_CATEGORY_FIELDS = ("category", "ability", "hops")
"""Public data sets have different names for a question's group."""
_FIELDS = (
    "question",
    "store",
    "user",
    "evidence",
    "answer",
    "answers",
    "states",
    "standing",
    *_CATEGORY_FIELDS,
)


@dataclass(frozen=True)
class Question:
    line: int
    text: str
    store: str
    user: str | None
    category: str | None
    evidence: frozenset[str]
    """The ids of the messages that answer it."""
    answers: tuple[tuple[str, ...], ...]
    """The right answers, of which any one is enough. Each has one or more parts, which are all needed."""
    standing: bool
    """Whether its evidence is an instruction or a preference, which any block may hold."""


def load_events(path: Path, default_store: str) -> list[Envelope]:
    events = []
    with path.open("rb") as file:
        for found in read_events(file, {"store": default_store}):
            if isinstance(found, Rejection):
                raise InvalidInput(f"{path}{f', line {found.line}' if found.line else ''}: {found.cause}")
            events.append(found)
    if not events:
        raise InvalidInput(f"{path} holds no events")
    return events


def accepted_from(start: datetime, events: Sequence[Envelope]) -> list[Envelope]:
    """The events as if they had arrived in order from that moment, which dates those that give no time."""
    moments = (start + timedelta(microseconds=place) for place in range(len(events)))
    return [
        seal_again(json.loads(event.line) | {"accepted_at": moment.isoformat()}, "")
        for event, moment in zip(events, moments, strict=True)
    ]


def load_questions(path: Path, events: Sequence[Envelope], default_store: str) -> list[Question]:
    """A question that names no store is put to the events' only store, or else to the default one."""
    stores = {event.store for event in events}
    unnamed = events[0].store if len(stores) == 1 else default_store
    questions = [question for question, _ in read_questions(path, unnamed)]
    if stray := next((question for question in questions if question.store not in stores), None):
        raise InvalidInput(
            f"{path}, line {stray.line}: no event is in the store {stray.store}; give the question a `store` "
            "that the events have, or give both one with --store"
        )
    return questions


def read_questions(path: Path, default_store: str) -> list[tuple[Question, Any]]:
    """Each question of a file, with the record that it was read from."""
    questions = []
    with path.open("rb") as file:
        for line, record in read_records(file):
            for value in record if isinstance(record, list) else [record]:
                try:
                    if isinstance(value, InvalidInput):
                        raise value
                    questions.append((parse_question(line, value, default_store), value))
                except InvalidInput as error:
                    raise InvalidInput(f"{path}, line {line}: {error}") from None
    if not questions:
        raise InvalidInput(f"{path} holds no questions")
    return questions


def mismatches(questions: Sequence[Question], events: Sequence[Envelope]) -> list[str]:
    """Warnings about questions that name what the events lack, which would otherwise look like bad recall."""
    ids: defaultdict[str, set[object]] = defaultdict(set)
    users: defaultdict[str, set[object]] = defaultdict(lambda: {None})
    for event in events:
        fields = json.loads(event.line)
        ids[event.store].update(message.get("id") for message in fields.get("messages") or ())
        users[event.store].add(fields.get("user"))
    lacking = {
        "evidence that is no message's `id`": [q for q in questions if not q.evidence <= ids[q.store]],
        "a user who has no events": [q for q in questions if q.user not in users[q.store]],
    }
    return [
        f"{counted(len(found), 'question')} with {what}, the first on line {found[0].line}"
        for what, found in lacking.items()
        if found
    ]


def parse_question(line: int, record: object, default_store: str) -> Question:
    fields, unknown = split_fields(json_object(record, "a question"), _FIELDS, "a question")
    others = f" (this one has {', '.join(map(shown_name, unknown[:5]))})" if unknown else ""
    text = fields.get("question")
    if not isinstance(text, str) or not (text := read_query(text).text):
        raise InvalidInput(f"a question needs its text in `question`{others}")
    answers: list[tuple[str, ...]] = [
        (answer,) for name in ("answer", "answers") for answer in _texts(fields.get(name), name)
    ]
    if states := _texts(fields.get("states"), "states"):
        answers.append(states)
    evidence = frozenset(filter(None, (parse_name(id, "evidence") for id in _listed(fields.get("evidence")))))
    if not (evidence or answers):
        raise InvalidInput(f"a question needs `evidence` or an `answer` to be scored by{others}")
    categories = (parse_name(fields.get(name), name) for name in _CATEGORY_FIELDS)
    return Question(
        line=line,
        text=text,
        store=store_name(default_store if fields.get("store") in (None, "") else fields["store"]),
        user=user_name(fields.get("user")),
        category=next(filter(None, categories), None),
        evidence=evidence,
        answers=tuple(answers),
        standing=bool(fields.get("standing")),
    )


def _listed(value: object) -> list[object]:
    """A single value is a list of one."""
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _texts(value: object, name: str) -> tuple[str, ...]:
    texts = []
    for item in _listed(value):
        if isinstance(item, list | dict):
            raise InvalidInput(f"`{name}` must be a text or a number, or a list of them")
        # Data frames write 2022 as 2022.0.
        texts.append(str(int(item) if isinstance(item, float) and item.is_integer() else item).strip())
    return tuple(filter(None, texts))
