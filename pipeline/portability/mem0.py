"""Reading mem0's memories: what `get_all` returns, from its platform or its open-source library, saved as JSON."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

from afterturn.contracts.annotations import Metadata
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Source
from afterturn.contracts.limits import EXPORT_RECORD_BYTES, METADATA_KEYS
from afterturn.pipeline.events.annotations import read_metadata, read_tags
from afterturn.pipeline.events.fields import (
    Json,
    json_object,
    lowercase_keys,
    parse_name,
    parse_time,
    split_fields,
    user_name,
)
from afterturn.pipeline.events.file_kinds import mem0_memories
from afterturn.pipeline.events.json_records import read_records
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.portability.statements import ImportedStatement, statement_text
from afterturn.pipeline.reasoning.language.verbs import verb

_FIELDS = (
    "id",
    "memory",
    "user_id",
    "agent_id",
    "run_id",
    "session_id",
    "categories",
    "metadata",
    "created_at",
    "updated_at",
    "expiration_date",
)
"""The TypeScript library writes them in camel case."""
_THE_USER = re.compile(r"(?:the )?user(?P<possessive>['’]s)? ", re.IGNORECASE)


def read_mem0(stream: io.BufferedReader, user: str | None) -> Iterator[ImportedStatement | str]:
    """Each memory, or why it cannot be imported. `user` is for those that name none."""
    for number, (line, record) in enumerate(_records(stream), 1):
        where = f"line {line}, memory {number}"
        try:
            if isinstance(record, InvalidInput):
                raise record
            fields = split_fields(json_object(record, "each memory"), _FIELDS, "it")[0]
            statement = _statement(fields, user)
            metadata, left_out = _metadata(fields.get("metadata"))
        except InvalidInput as error:
            yield f"{where}: {error}"
            continue
        yield replace(statement, source=statement.source.but(metadata=metadata))
        yield from (f"{where}: imported without some of its metadata: {cause}" for cause in left_out)


def _records(stream: io.BufferedReader) -> Iterator[tuple[int, object]]:
    """A file may hold memories, lists of them, or pages of the API's answers."""
    for line, record in read_records(stream, EXPORT_RECORD_BYTES):
        for item in record if isinstance(record, list) else [record]:
            listed = mem0_memories(lowercase_keys(item, "a record")) if isinstance(item, dict) else None
            yield from ((line, memory) for memory in ([item] if listed is None else listed))


def _statement(fields: Json, user: str | None) -> ImportedStatement:
    if not isinstance(text := fields.get("memory"), str):
        raise InvalidInput("it has no `memory` text, as each record of mem0's `get_all` has")
    text = statement_text(text)
    created, updated, expiration = (
        parse_time(fields.get(name), name) for name in ("created_at", "updated_at", "expiration_date")
    )
    now = datetime.now(UTC)
    source = Source(
        role="user",
        content=text,
        id=f"mem0-{parse_name(fields.get('id'), 'id') or digest(text)}",
        # mem0 rewrites a memory when it changes, so these words date from its last update.
        # A time in the future would override all that is said until then.
        at=min(updated or created or now, now),
        session=parse_name(fields.get("run_id") or fields.get("session_id"), "run_id") or "mem0",
        user=user_name(fields.get("user_id"), "user_id") or user,
        agent=parse_name(fields.get("agent_id"), "agent_id"),
        tags=read_tags(fields.get("categories")),
    )
    return ImportedStatement(source, _in_first_person(text), expiration.date() if expiration else None)


def _in_first_person(text: str) -> str:
    """mem0 writes "Lives in Porto" or "User lives in Porto" for the user's "I live in Porto"."""
    named = _THE_USER.match(text)
    rest = text[named.end() :] if named else text
    if named and named["possessive"]:
        return f"My {rest}"
    first, _, after = rest.partition(" ")
    if first.lower() == "is":
        return f"I am {after}"
    if (found := verb(first.lower())) and found.form == "third":
        return f"I {found.base} {after}"
    return f"I {rest}" if named else text


def _metadata(sent: object) -> tuple[Metadata, list[str]]:
    """What fits our metadata, with lists and objects as their JSON, and the cause for each entry that does not."""
    metadata: Metadata = {}
    left_out = []
    entries = [
        (key, value) for key, value in json_object(sent or {}, "metadata").items() if value is not None
    ]
    if len(entries) > METADATA_KEYS:
        left_out.append(f"it is past the limit of {METADATA_KEYS} keys")
    for key, value in entries[:METADATA_KEYS]:
        try:
            is_nested = isinstance(value, list | dict)
            metadata |= read_metadata({key: json.dumps(value, ensure_ascii=False) if is_nested else value})
        except InvalidInput as error:
            left_out.append(str(error))
    return metadata, left_out
