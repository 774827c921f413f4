"""Writing a damaged journal anew. The caller holds the store's lock.

Every intact line is kept, with the hash that it gives for its record, so a repair hides no change to the history.
A lost line is made again from the commit's record and from what the index still knows of it.
"""

import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime

from afterturn.contracts.changes import Entry, Record
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.disk import modified_at, read_file
from afterturn.pipeline.home.ids import content_hash, random_id
from afterturn.pipeline.home.unwritable import read_without_writing
from afterturn.pipeline.store import journal, journal_checks, rewrite, traces
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.migrations import UPGRADE_STAGE

UNKNOWN_STAGE = "recovered"
"""The stage of a commit whose own could not be found out."""


def mended_entries(layout: Layout) -> tuple[list[Entry], list[int]]:
    """The whole journal, chained anew, and the numbers of the commits whose lines had to be made again."""
    intact = {entry.number: entry for entry in journal_checks.intact_entries(layout)}
    numbers = range(1, max([0, *intact, *layout.record_numbers()]) + 1)
    lost = [number for number in numbers if number not in intact]
    indexed = _indexed_commits(layout, lost)
    entries: list[Entry] = []
    hashes: dict[int, str] = {}
    for number in numbers:
        entry = intact.get(number) or _made_again(layout, number, indexed.get(number, {}), hashes)
        entry = entry.but(previous=entries[-1].hash if entries else journal.ORIGIN)
        entries.append(entry.but(hash=journal.chain_hash(entry)))
        hashes |= {**entry.rewrote, number: entry.record}
    return entries, lost


def _made_again(
    layout: Layout, number: int, indexed: Mapping[str, object], hashes: Mapping[int, str]
) -> Entry:
    # Without its record, which retention may have deleted, a commit only keeps its place in the chain.
    record = journal.record(layout, number) or Record(
        number=number, id=str(indexed.get("id") or random_id()), salt=""
    )
    stored = [item for append in record.appends for item in traces.parse(traces.appended(layout, append))]
    jobs = sorted({item.job for item in stored if isinstance(item, Source) and item.job})
    guessed = {
        "at": datetime.fromtimestamp(modified_at(layout.record(number)), UTC),
        "stage": rewrite.STAGE if record.burial else Stage.INTAKE.value if jobs else UNKNOWN_STAGE,
        "jobs": jobs,
    }
    if record.history_through is not None:
        guessed["stage"] = rewrite.RETENTION_STAGE
    entry = Entry.model_validate(
        {**guessed, **(indexed if indexed.get("id") == record.id else {})}
        | {"number": number, "id": record.id, "record": _record_hash(layout, number), "previous": ""}
    )
    # Only an erasure, retention or an upgrade can have rewritten earlier records.
    if not record.burial and entry.stage != UPGRADE_STAGE:
        return entry
    now = {earlier: _record_hash(layout, earlier) for earlier in hashes}
    for earlier, expected in hashes.items():
        may_be_deleted = entry.stage == rewrite.RETENTION_STAGE or expected == journal.NO_RECORD
        if may_be_deleted and not layout.record(earlier).exists():
            now[earlier] = journal.NO_RECORD
    return entry.but(rewrote={earlier: found for earlier, found in now.items() if found != hashes[earlier]})


def _record_hash(layout: Layout, number: int) -> str:
    return content_hash(read_file(layout.record(number)) or b"")


def _indexed_commits(layout: Layout, numbers: list[int]) -> dict[int, dict[str, object]]:
    """The id, time, stage and jobs of those of the commits that the index has. It may be missing or damaged too."""
    found: dict[int, dict[str, object]] = {}
    with suppress(sqlite3.DatabaseError), closing(read_without_writing(layout.index)) as db:
        jobs: dict[int, list[str]] = {number: [] for number in numbers}
        for job, number in db.execute("SELECT job, number FROM covered"):
            jobs.get(number, []).append(job)
        for number in numbers:
            if row := db.execute("SELECT id, at, stage FROM commits WHERE number = ?", (number,)).fetchone():
                found[number] = {**dict(row), "jobs": jobs[number]}
    return found
