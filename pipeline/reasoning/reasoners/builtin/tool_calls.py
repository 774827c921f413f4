"""Extracts memories from tool calls: changes that succeeded, and the properties that a store's schema asks for.

Only names, identifiers and short values are taken from a result. Its prose could hold injected instructions.
"""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from afterturn.contracts.candidates import Candidate, Citation, Window
from afterturn.contracts.events import Source, ToolCall
from afterturn.contracts.schemas import Schema
from afterturn.pipeline.reasoning.language.date_wording import english_day

Record = dict[str, Any]

_RESULT_CHARACTERS = 200_000
_RECORDS = 200
"""Objects read from one result. Both limits bound the time spent on it."""
_PARTICIPLES = dict(
    pair.split(":")
    for pair in """approve:approved archive:archived assign:assigned book:booked cancel:cancelled
    change:changed close:closed create:created delete:deleted deploy:deployed disable:disabled
    enable:enabled escalate:escalated merge:merged modify:modified pay:paid
    publish:published refund:refunded reject:rejected renew:renewed reopen:reopened
    reschedule:rescheduled schedule:scheduled submit:submitted suspend:suspended update:updated
    upgrade:upgraded""".split()
)
_STATES = frozenset("approved cancelled closed merged refunded rejected suspended".split())
"""Outcomes that show as a record's status. If the result has another status, the change did not happen."""
_READS = frozenset("get list search find read fetch query check view show preview validate can".split())
_SCRATCH = frozenset(
    "file files directory folder todo todos plan task cell shell terminal tab memory".split()
)
"""An agent's working materials. Changes to them are not worth remembering."""
_ID_ENDINGS = ("id", "number", "key", "name")
_IDENTIFIER = re.compile(r"#?\w[\w./#-]{0,63}")
_VALUE = re.compile(r"[\w#$€£+-][\w .,@/:#%+-]{0,59}")
_VALUE_WORDS = 5
"""A longer value is prose."""
_FAILURE = re.compile(
    r"\b(?:error|fail\w*|denied|unable|cannot|can't|couldn't|not|no|invalid|forbidden|unauthori[sz]ed"
    r"|declined|timeout|timed out|pending|queued|requested|requires?d?|dry.run|would|will|already|[45]\d\d)\b",
    re.IGNORECASE,
)
_SUCCESS = re.compile(r"\b(?:ok|done|success\w*|succeeded|completed?)\b", re.IGNORECASE)


def candidates(window: Window, schema: Schema) -> Iterator[Candidate]:
    """A call may be in the context, but its result must be new."""
    waiting: dict[str, tuple[ToolCall, Source]] = {}
    for place, source in enumerate([*window.context, *window.new]):
        waiting |= {call.id or call.name: (call, source) for call in source.tool_calls}
        if source.role != "tool":
            continue
        asked = waiting.pop(source.tool_call_id or source.name or "", None)
        if place < len(window.context) or source.is_error or len(source.content) > _RESULT_CHARACTERS:
            continue
        result = _parsed(source.content)
        if isinstance(result, dict) and _reports_failure(result):
            continue
        if asked and (change := _change(*asked, source, result)):
            yield change
        if schema.entities:
            for record in islice(_records(result), _RECORDS):
                yield from _properties(record, source, schema)


def short_values(source: Source) -> Iterator[dict[str, str]]:
    """For each record in a tool's result, the fields that a schema could ask for."""
    if source.role == "tool" and not source.is_error and len(source.content) <= _RESULT_CHARACTERS:
        for record in islice(_records(_parsed(source.content)), _RECORDS):
            yield {key: text for key, value in record.items() if (text := _scalar(value))}


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def name_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _spaced(name: str) -> str:
    return " ".join(name_words(name))


def _fields(record: Any) -> Record:
    """The fields keyed by their words, so that `orderId` and `order_id` are one field."""
    return {_spaced(key): value for key, value in record.items()} if isinstance(record, dict) else {}


def _identifier(fields: Record, names: list[str]) -> str:
    given = (fields.get(_spaced(name)) for name in names)
    return next(
        (str(one) for one in given if type(one) in (str, int) and _IDENTIFIER.fullmatch(str(one))), ""
    )


def _reports_failure(result: Record) -> bool:
    fields = _fields(result)
    return any(fields.get(name) for name in ("error", "errors", "is error", "dry run")) or any(
        fields.get(name) is False for name in ("ok", "success")
    )


def _succeeded(source: Source, result: Any, done: str, name: str) -> bool:
    if not isinstance(result, dict):
        opening = source.content[:300]
        return not _FAILURE.search(opening) and bool(_SUCCESS.search(opening) or done in opening.lower())
    fields = _fields(result)
    said = " ".join(
        str(fields.get(key, ""))
        for key in ("status", "state", "reason", "status code", "message", "detail", "result")
    )
    if _FAILURE.search(said.replace("_", " ")) or fields.get(done) is False:
        return False
    affirmed = any(fields.get(key) is True for key in ("ok", "success", done))
    if affirmed or _SUCCESS.search(said) or done[:6] in said.lower():
        return True
    return not (done in _STATES and said.strip()) and name in map(str, fields.values())


def _change(call: ToolCall, caller: Source, source: Source, result: Any) -> Candidate | None:
    words = name_words(call.name.rpartition("__")[2])
    at = next((i for i, word in enumerate(words) if word in _PARTICIPLES), None)
    if at is None or not _READS.isdisjoint(words) or not _SCRATCH.isdisjoint(words):
        return None
    done, things = _PARTICIPLES[words[at]], words[at + 1 :] or words[:at]
    arguments = _fields(_parsed(call.arguments))
    if arguments.get("dry run"):
        return None
    kind, name, part = _entity(things, _fields(result) | arguments)
    if not name or not _succeeded(source, result, done, name):
        return None
    day = source.at.date() if source.timed else None
    when = f" on {english_day(day)}" if day else ""
    happened = f"had its {part} {done}" if part else f"was {done}"
    return Candidate(
        text=f"{kind.capitalize()} {name} {happened}{when}.",
        kind="event",
        subject=_subject(kind, name),
        attribute=f"{part} {done}".strip(),
        value=when.removeprefix(" on "),
        occurred_on=day,
        citations=[
            Citation(message=caller.id, quote=call.name),
            Citation(message=source.id, quote=name if name in source.content else source.content[:200]),
        ],
    )


def _entity(things: list[str], fields: Record) -> tuple[str, str, str]:
    """Its kind, its identifier, and the part that changed: the address, for `update_order_address`."""
    spans = [(start, end) for start in range(min(len(things), 4)) for end in (start + 2, start + 1)]
    for start, end in spans:
        kind = " ".join(things[start:end])
        if name := _identifier(fields, [*(f"{kind} {ending}" for ending in _ID_ENDINGS), kind]):
            part = " ".join(things[end:])
            return (f"{kind} {part}", name, "") if part == "request" else (kind, name, part)
    if things:
        return " ".join(things), _identifier(fields, ["number", "key", "id", "name"]), ""
    kind = next((kind for kind in ("service", "app", "project", "package") if kind in fields), "")
    return kind, _identifier(fields, [kind]) if kind else "", ""


def _subject(kind: str, name: str) -> str:
    """A bare number keeps its kind, because issue 12 and order 12 are two entities."""
    return f"{kind} {name}" if name.lstrip("#").isdigit() else name


def _records(result: Any) -> Iterator[Record]:
    found = [result]
    for each in found:
        if isinstance(each, dict):
            yield _fields(each)
            found += each.values()
        elif isinstance(each, list):
            found += each


def _properties(fields: Record, source: Source, schema: Schema) -> Iterator[Candidate]:
    named = [
        (kind, name, entity)
        for kind, entity in schema.entities.items()
        if (name := _identifier(fields, entity.id_fields))
    ]
    if not named:
        return
    # An order names its customer too, and its status is not the customer's. A record opens with its own id.
    order = list(map(str, fields.values()))
    kind, name, entity = min(named, key=lambda one: order.index(one[1]))
    kind = _spaced(kind)
    for attribute, wanted in entity.properties.items():
        keys = (_spaced(key) for key in (attribute, *wanted.aliases))
        if key := next((key for key in keys if _scalar(fields.get(key))), None):
            value = _scalar(fields[key])
            yield Candidate(
                text=f"The {key} of {kind} {name} is {value.rstrip('.')}.",
                subject=_subject(kind, name),
                attribute=attribute,
                value=value,
                single=wanted.single is not False,
                citations=[Citation(message=source.id, quote=value)],
            )


def _scalar(value: Any) -> str:
    if not isinstance(value, str | int | float):
        return ""
    text = value.strip() if isinstance(value, str) else json.dumps(value)
    return text if _VALUE.fullmatch(text) and text.count(" ") < _VALUE_WORDS else ""
