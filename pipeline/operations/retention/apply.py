"""Deciding when retention is due, and applying it in one commit that rewrites history, as an erasure does."""

import math
import time
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta

from afterturn.contracts.changes import Change, Entry, Record
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Stage
from afterturn.contracts.retention import Retention
from afterturn.pipeline.home.disk import modified_at, read_file
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.home.reserve import release_reserve
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger import job_queries, rebuilds
from afterturn.pipeline.ledger.control import DAY_SECONDS, is_paused
from afterturn.pipeline.ledger.erased_jobs import ErasedJobs
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.erasure.selection import Item
from afterturn.pipeline.operations.retention.records import HistoryPruner
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.pipeline.recall.embeddings import vector_file
from afterturn.pipeline.store import journal, rewrite
from afterturn.pipeline.store.cues import write_cues
from afterturn.pipeline.store.edits import notice_edits
from afterturn.pipeline.store.layout import session_key
from afterturn.pipeline.store.queries import old_data, personal_data
from afterturn.pipeline.store.retention import history_horizon, length_of, read_retention
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.summary_files import summary_path
from afterturn.pipeline.store.tombstones import Tombstones

_MESSAGES_PER_COMMIT = 20_000
"""Bounds the memory that one commit takes. The rest go in the next."""
_PREVIEW_SECONDS = 7 * DAY_SECONDS
"""How long retention waits for someone to apply a finished re-consolidation."""


def apply_retention(settings: Settings, store: Store) -> Entry | None:
    """None if nothing is due."""
    with closing(Ledger(settings)) as ledger:
        if not _is_due(ledger, store):
            return None
        release_reserve(settings.home)
        with store.writing() as writer, store.erasure_lock(shared=False):
            # Asked again under the lock, which keeps the settings from changing and intake from storing more.
            if not _is_due(ledger, store):
                return None
            writer.adopt_edits(notice_edits(store))
            kept, now = read_retention(store.layout), datetime.now(UTC)
            items = _old_items(ledger, store, kept, now)
            return _commit(store, items, _old_commits(store, kept, now))


def next_due(store: Store) -> float:
    """The earliest Unix time at which something can be due, unless the store changes. It may be infinite."""
    kept, horizon = read_retention(store.layout), history_horizon(store.catalog)
    first_commit = old_data.first_commit_time_after(
        store.catalog, horizon.number if horizon else 0, rewrite.RETENTION_STAGE
    )
    oldest = [
        (kept.keep_sources, old_data.oldest_message_time(store.catalog)),
        (kept.keep_history, first_commit),
    ]
    return min(
        (
            at + (length + _grace(period)).total_seconds()
            for period, at in oldest
            if (length := length_of(period))
        ),
        default=math.inf,
    )


def _is_due(ledger: Ledger, store: Store) -> bool:
    if is_paused(ledger, store.name, Stage.INTAKE) or _is_being_rebuilt(ledger, store):
        return False
    if rebuilds.is_unfinished(ledger):  # It does not know yet which work is pending.
        return False
    kept, now = read_retention(store.layout), datetime.now(UTC)
    if _old_commits(store, kept, now - _grace(kept.keep_history)):
        return True
    if (length := length_of(kept.keep_sources)) is None:
        return False
    overdue = now - length - _grace(kept.keep_sources)
    return bool(old_data.messages_said_before(store.catalog, overdue, _in_use(ledger, store), limit=1))


def _grace(period: str) -> timedelta:
    """How far past its time the oldest data may be, so that a store is rewritten daily and not at every sweep."""
    return min((length_of(period) or timedelta()) / 10, timedelta(days=1))


def _is_being_rebuilt(ledger: Ledger, store: Store) -> bool:
    """Rewriting history ends a re-consolidation, whose shadow store holds copies of the messages."""
    planned = modified_at(store.layout.private / "shadow" / "plan.json")
    is_running = job_queries.open_stages(ledger, [store.name + SHADOW])
    return bool(is_running) or time.time() - planned < _PREVIEW_SECONDS


def _in_use(ledger: Ledger, store: Store) -> old_data.InUse:
    """Dead letters count too, since they may be retried."""
    jobs = job_queries.unfinished_jobs(ledger, store.name)
    # These two read whatever has arrived lately, which may be old conversations.
    is_learning = any(job.stage in (Stage.EVOLVE, Stage.DREAM) and job.state != "dead" for job in jobs)
    return old_data.InUse(
        sessions={store.catalog.job_session(job) for job in jobs if job.session},
        intakes=[job.id for job in jobs if job.stage == Stage.INTAKE],
        stored_since=time.time() - DAY_SECONDS if is_learning else math.inf,
    )


def _old_items(ledger: Ledger, store: Store, kept: Retention, now: datetime) -> list[Item]:
    if (length := length_of(kept.keep_sources)) is None:
        return []
    in_use = _in_use(ledger, store)
    messages = old_data.messages_said_before(store.catalog, now - length, in_use, _MESSAGES_PER_COMMIT)
    sessions = {session_key(message.session, message.user) for message in messages}
    return [*messages, *old_data.outcomes_before(store.catalog, now - length, sessions)]


def _old_commits(store: Store, kept: Retention, now: datetime) -> int:
    """The number of the last commit whose changes are to be dropped, or 0 if the horizon stays where it is."""
    if (length := length_of(kept.keep_history)) is None:
        return 0
    horizon = history_horizon(store.catalog)
    # Its own commits do not count, or an idle store would be rewritten for ever.
    return old_data.last_commit_before(
        store.catalog, now - length, horizon.number if horizon else 0, rewrite.RETENTION_STAGE
    )


def _commit(store: Store, items: list[Item], through: int) -> Entry:
    horizon = history_horizon(store.catalog)
    before = horizon.number if horizon else 0
    pruner = HistoryPruner(store, items, through or before)
    messages = [item for item in items if isinstance(item, Source)]
    summaries = _summaries_of_emptied_sessions(store, messages)
    last, _ = journal.head(store.layout)
    commits = counted(through and through - before, "commit")
    record = Record(
        number=store.catalog.last_commit() + 1,
        id=random_id(),
        salt=random_id(32),
        summary=f"Dropped {counted(len(messages), 'message')}, and the history of {commits}",
        changes=summaries,
        burial=Tombstones(store.catalog).burial_by_retention(items),
        history_through=through or before,
    )
    entry = journal.next_entry(last, record, rewrite.RETENTION_STAGE, rewrote=pruner.hashes)
    files = pruner.files | dict.fromkeys(change.path for change in summaries)
    # The index stays for its readers until the new one is built, which also frees its space.
    rewrite.commit(store.layout, entry, record, files, ErasedJobs(), update_index=lambda: None)
    store.index.close()
    store.index.rebuild()
    write_cues(store.layout, store.index)
    removed_vectors = vector_file.prune(store)
    rewrite.close(store.layout)
    if removed_vectors and store.layout.vectors.exists():
        with closing(vector_file.VectorFile(store.layout)) as vectors:
            vectors.shrink()
    return entry


def _summaries_of_emptied_sessions(store: Store, messages: list[Source]) -> list[Change]:
    """Their removal: a summary is never served without the messages that it rests on."""
    changes = []
    for (session, user), count in Counter((message.session, message.user) for message in messages).items():
        path, key = summary_path(user, session), session_key(session, user)
        data = read_file(store.layout.root / path)
        if data and personal_data.count_session_messages(store.catalog, "session", key) == count:
            changes.append(Change(path=path, before=data))
    return changes
