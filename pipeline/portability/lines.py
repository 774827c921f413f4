"""An export as JSON Lines: one line for each memory or message, with its fields and its exact bytes."""

import base64
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import IO, Any

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.events import Source
from afterturn.contracts.portability import Manifest, Seal
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.portability.contents import ExportedFile, ExportPart, damaged, read_manifest
from afterturn.pipeline.store import memory_file, traces
from afterturn.pipeline.store.layout import is_memory_path

_LINE_CHARACTERS = 64 << 20
"""The longest line that is read. It is well above one chunk after JSON escaping, and bounds memory use."""


def write(parts: Iterable[ExportPart], stream: IO[bytes]) -> None:
    for part in parts:
        if isinstance(part, ExportedFile):
            records: Iterable[dict[str, Any]] = _records(part)
        else:
            records = [{"type": type(part).__name__.lower(), **part.model_dump(mode="json")}]
        stream.writelines(json.dumps(record).encode() + b"\n" for record in records)


def _records(file: ExportedFile) -> Iterator[dict[str, Any]]:
    place = {"path": file.path, **({"executable": True} if file.executable else {})}
    if not file.size:
        yield {"type": "file", **place, "raw": ""}
    for chunk in file.chunks:
        try:
            exact = {"raw": chunk.decode()}
        except UnicodeDecodeError:
            exact = {"base64": base64.b64encode(chunk).decode()}
        record = {**_fields(file, chunk), **place, **exact}
        yield {**record, "check": _record_hash(record)}


def _record_hash(record: dict[str, Any]) -> str:
    """Detects edits to a line's readable fields, which import would otherwise ignore: it uses only the bytes."""
    return digest({name: value for name, value in record.items() if name != "check"}, length=8)


def _fields(file: ExportedFile, chunk: bytes) -> dict[str, Any]:
    if is_memory_path(file.path) and len(chunk) == file.size:
        with suppress(InvalidInput):  # A broken memory travels as a file.
            return {"type": "memory", **memory_file.parse(chunk, file.path).model_dump(mode="json")}
    if file.path.startswith("sources/") and (item := next(traces.parse(chunk), None)):
        return {"type": "message" if isinstance(item, Source) else "outcome", **item.model_dump(mode="json")}
    return {"type": "file"}


def read(stream: IO[bytes]) -> Iterator[ExportPart]:
    for (path, executable), group in groupby(_parsed(stream), _file_key):
        if path is None:
            yield from (part for part in group if not isinstance(part, ExportedFile))
        else:
            chunks = (chunk for part in group if isinstance(part, ExportedFile) for chunk in part.chunks)
            yield ExportedFile(path, executable, chunks)


def _file_key(part: ExportPart) -> tuple[str | None, bool]:
    return (part.path, part.executable) if isinstance(part, ExportedFile) else (None, False)


def _parsed(stream: IO[bytes]) -> Iterator[ExportPart]:
    text = io.TextIOWrapper(stream, "utf-8-sig")
    opened, number = False, 0
    try:
        while line := text.readline(_LINE_CHARACTERS):
            number += 1
            if len(line) == _LINE_CHARACTERS:
                raise LimitExceeded(f"line {number} is past the limit of {_LINE_CHARACTERS >> 20} MiB")
            if line.strip():
                yield _part(line, number) if opened else _first_line(line)
                opened = True
    except UnicodeDecodeError:
        raise InvalidInput(
            "the export is neither tar.gz nor UTF-8 text; if you saved it from an editor, save it as UTF-8"
        ) from None


def _first_line(line: str) -> Manifest:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        fields = None
    return read_manifest(fields)


def _part(line: str, number: int) -> ExportPart:
    try:
        match record := json.loads(line):
            case {"path": str(path), "raw": str(raw)}:
                data = raw.encode()
            case {"path": str(path), "base64": str(encoded)}:
                data = base64.b64decode(encoded)
            case _:
                return Seal.model_validate(record)
    except (ValueError, RecursionError):
        raise damaged(f"line {number} is {'no record' if line.endswith(chr(10)) else 'cut short'}") from None
    if "check" in record and record["check"] != _record_hash(record):
        raise damaged(f"line {number} was changed, and does not match its hash")
    return ExportedFile(path, bool(record.get("executable")), [data])
