"""The files that `afterturn ingest` is given: hosts' transcripts, and JSON files of events or messages."""

import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.envelope import Envelope
from afterturn.pipeline.events.fields import Json
from afterturn.pipeline.events.files import Rejection, read_events
from afterturn.pipeline.hosts.backfill import Reader, reader_of

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_SUFFIXES = (*_JSON_SUFFIXES, ".db", ".sqlite", ".zst")  # Some hosts keep databases or compressed files.
_EVENTS_PER_REPORT = 500  # Reporting progress for each event would slow the reading.


def find_input_files(paths: Sequence[Path]) -> Iterator[tuple[Path, Reader | None]]:
    """Each file among these files and folders, with its host's reader if it is a transcript."""
    for path in paths:
        if not path.is_dir():
            yield path, reader_of(path) if path.is_file() else None
            continue
        readers = {file: reader_of(file) for file in sorted(path.rglob("*")) if _is_input(file, path)}
        # Other JSON files beside a host's transcripts are its settings and caches, not conversations.
        transcripts = [file for file, reader in readers.items() if reader]
        if not (files := transcripts or [file for file in readers if file.suffix.lower() in _JSON_SUFFIXES]):
            raise InvalidInput(f"{path} holds no transcript, and no .json or .jsonl file")
        yield from ((file, readers[file]) for file in files)


def read_json_file(
    stream: io.BufferedReader,
    size: int,
    defaults: Json,
    on_ignored: Callable[[str], None],
    on_progress: Callable[[int, int], None],
) -> Iterator[Envelope | Rejection]:
    """Read events, and report the bytes read out of `size`. A pipe has the size 0, and gives no reports."""
    for count, found in enumerate(read_events(stream, defaults, on_ignored)):
        if size and count % _EVENTS_PER_REPORT == 0:
            on_progress(stream.tell(), size)
        yield found


def _is_input(path: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    return not hidden and path.suffix.lower() in _SUFFIXES and path.is_file()
