"""Reads one JSON file for `afterturn ingest`, or says what else the file is."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from afterturn.contracts.limits import EVENT_BYTES, EXPORT_RECORD_BYTES
from afterturn.pipeline.events import file_kinds
from afterturn.pipeline.events.envelope import Envelope
from afterturn.pipeline.events.fields import Json
from afterturn.pipeline.events.files import Rejection, read_events
from afterturn.pipeline.events.json_records import read_records
from afterturn.pipeline.hosts import zip_files

_EVENTS_PER_REPORT = 500  # Reporting progress for each event would slow the reading.
_EXPORT_FIELD = re.compile(r'"(?:mapping|chat_messages|projectHash)"\s*:', re.IGNORECASE)


@dataclass(frozen=True)
class JsonFile:
    name: str
    size: int
    """0 for a pipe."""
    open: Callable[[], io.BufferedReader]
    by_account: bool = False
    """It is part of a Claude.ai export that has several people's conversations."""


def read_json_file(
    file: JsonFile, defaults: Json, on_ignored: Callable[[str], None], on_progress: Callable[[int, int], None]
) -> Iterator[Envelope | Rejection]:
    """Read events, and report the bytes read out of the file's size. A pipe gives no reports."""
    try:
        with file.open() as stream:
            if cause := _other_kind(file.name, stream.peek()):
                yield Rejection(0, cause)
                return
            limit = EXPORT_RECORD_BYTES if _looks_like_export(stream) else EVENT_BYTES
            events = read_events(stream, defaults, on_ignored, limit=limit, by_account=file.by_account)
            for count, found in enumerate(events):
                if file.size and count % _EVENTS_PER_REPORT == 0:
                    on_progress(stream.tell(), file.size)
                yield found
    except zip_files.DAMAGED:
        yield Rejection(0, "the zip is damaged, so not all of this file was read; download it again")


def export_records(stream: io.BufferedReader) -> Iterator[tuple[int, object]]:
    """The records of what may be a chat product's export. Any other file gives none."""
    if _looks_like_export(stream):
        yield from read_records(stream, EXPORT_RECORD_BYTES)


def _looks_like_export(stream: io.BufferedReader) -> bool:
    return _EXPORT_FIELD.search(file_kinds.head_text(stream.peek())) is not None


def _other_kind(name: str, head: bytes) -> str | None:
    """Why the whole file is refused, if it is. Otherwise each of its lines would get an error."""
    if file_kinds.is_instruction_file(name):
        return "this is a file of instructions; use `afterturn import`"
    if head.startswith(file_kinds.ZIP_MAGIC):
        return "a zip cannot be read from a pipe; give its path"
    if head.startswith(file_kinds.GZIP_MAGIC):
        return (
            "this is a gzip file. If `afterturn export` wrote it, use `afterturn import`; otherwise unpack it"
        )
    text = file_kinds.head_text(head)
    if name.lower().endswith(zip_files.JSON_SUFFIXES) or not text.strip():
        return None
    if "\0" in text[:1000] or name.lower().endswith((".md", ".html")) or not file_kinds.has_json(text):
        return f"this is not JSON. {file_kinds.INGEST_READS}"
    return None
