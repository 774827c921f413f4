"""The journal: append-only, hash-chained, and the audit log. A commit exists once its line is whole."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from pydantic import ValidationError

from afterturn.contracts.changes import Entry, Record
from afterturn.contracts.errors import StoreDamaged
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.ids import content_hash, digest
from afterturn.pipeline.store.layout import Layout

ORIGIN = "0" * 64
"""What the first entry is chained to."""
NO_RECORD = ""
"""In place of the hash of a record that retention has deleted."""


class JournalDamaged(StoreDamaged):
    """The journal has lost lines, or some were altered. Commits wait until it is repaired."""


def damaged(layout: Layout, fault: str) -> JournalDamaged:
    name = layout.root.name
    return JournalDamaged(f"the journal of store {name} {fault}; run `afterturn repair --store {name}`")


def require_end(layout: Layout) -> None:
    """Raise if the journal has lost commits at its end. It needs no lock.

    A record enters the history only after its line is synced, so no crash leaves a record without a line.
    """
    try:
        last, end = head(layout)
        number = last.number if last else 0
        # The second look tells a loss from a commit that was made meanwhile.
        if layout.record(number + 1).exists() and head(layout)[1] == end:
            raise damaged(layout, f"has lost its end: it stops at commit {number}, but history goes on")
    except FileNotFoundError:
        raise damaged(layout, "is missing") from None


def chain_hash(entry: Entry) -> str:
    return digest(entry.model_dump(mode="json", exclude_defaults=True, exclude={"hash"}), length=64)


def next_entry(
    last: Entry | None,
    record: Record,
    stage: str,
    *,
    jobs: Sequence[str] = (),
    rewrote: Mapping[int, str] | None = None,
) -> Entry:
    """The entry for a record, chained to the last one."""
    entry = Entry(
        number=record.number,
        id=record.id,
        at=datetime.now(UTC),
        stage=stage,
        jobs=list(jobs),
        record=content_hash(recorded(record)),
        rewrote=dict(rewrote or {}),
        previous=last.hash if last else ORIGIN,
    )
    return entry.but(hash=chain_hash(entry))


def line(entry: Entry) -> bytes:
    return entry.model_dump_json(exclude_defaults=True).encode() + b"\n"


def recorded(record: Record) -> bytes:
    return record.model_dump_json(exclude_none=True).encode()


def record_hashes(layout: Layout) -> dict[int, str]:
    """The expected hash of each record: from its own entry, or from the last erasure or upgrade that rewrote it."""
    hashes: dict[int, str] = {}
    for entry, _ in entries(layout):
        hashes |= {**entry.rewrote, entry.number: entry.record}
    return hashes


def entries(layout: Layout, offset: int = 0) -> Iterator[tuple[Entry, int]]:
    """Each entry from a byte offset on, with the offset after it. A half-written last line is skipped."""
    try:
        file = layout.journal.open("rb")
    except FileNotFoundError:
        raise damaged(layout, "is missing") from None
    with file:
        file.seek(offset)
        for text in file:
            if not text.endswith(b"\n"):
                return
            entry = _parse(layout, text, offset)
            offset += len(text)
            yield entry, offset


def head(layout: Layout) -> tuple[Entry | None, int]:
    """The last entry and the offset after it, at a cost that does not grow with the journal."""
    with layout.journal.open("rb") as file:
        size, span = file.seek(0, 2), 4096
        while True:
            start = file.seek(max(0, size - span))
            whole = file.read(size - start).split(b"\n")
            end = size - len(whole.pop())
            if len(whole) > 1 or start == 0:
                return (_parse(layout, whole[-1], end - len(whole[-1]) - 1), end) if whole else (None, 0)
            span *= 8


def record(layout: Layout, number: int) -> Record | None:
    """A finished commit's record. None while the commit is under way, or if the record is lost or no longer kept."""
    try:
        return Record.model_validate_json(read_recorded(layout, number) or b"")
    except ValidationError:
        return None


def read_recorded(layout: Layout, number: int) -> bytes | None:
    """The record as it is stored."""
    return layout.origin.recorded(number) if layout.origin else read_file(layout.record(number))


def _parse(layout: Layout, text: bytes, offset: int) -> Entry:
    try:
        return Entry.model_validate_json(text)
    except ValidationError:
        raise damaged(layout, f"is unreadable at byte {offset}") from None


def past_versions(layout: Layout) -> Iterator[tuple[str, bytes]]:
    """The path and content of every file version that any commit wrote."""
    for entry, _ in entries(layout):
        found = record(layout, entry.number)
        for change in found.changes if found else ():
            if change.after is not None:
                yield change.path, change.after
