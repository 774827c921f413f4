"""Decide when a store dreams automatically: if it has changed, a day or five sessions after its last dream."""

import math
import time
from contextlib import closing

from afterturn.contracts.dreams import Occasion
from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.home.disk import read_file, replace_file
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.internal_jobs import internal_job, request
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.stages.dream.bookmark import read_bookmark
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.queries import activity, summary_inputs
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.stores import Stores

_DAY_SECONDS = 24 * 3600
_SESSIONS_PER_DREAM = 5
_ASK_AGAIN_SECONDS = 3600
"""How long to wait for a queued dream before it is requested again."""


def gate_check(store: str) -> Job:
    """A low-priority job that dreams if a dream is due once the store's pending turns are done."""
    return internal_job(store, Stage.DREAM, Occasion.IF_DUE, low_priority=True)


def due_at(store: Store, *, uses_model: bool) -> float:
    """When a dream becomes due, in seconds since the epoch. Infinite while nothing has changed."""
    bookmark, catalog = read_bookmark(store.layout), store.catalog
    # A model also summarises sessions that gave no memory.
    to_summarise = uses_model and (
        bookmark.summaries_left or summary_inputs.has_commit_after(catalog, bookmark.through)
    )
    if not (activity.has_changes_after(catalog, bookmark.through) or bookmark.left or to_summarise):
        return math.inf
    since = bookmark.at or activity.first_commit_time(catalog)
    if activity.has_sessions_since(catalog, since, at_least=_SESSIONS_PER_DREAM):
        return 0
    return since.timestamp() + _DAY_SECONDS


def ask_if_quiet(settings: Settings, stores: Stores, name: str) -> None:
    """Queue a dream if the store has been idle and one is due.

    The sweeper calls this for every store, so the answer is cached in a small file until the journal grows.
    """
    layout, now = Layout(stores.folder / name), time.time()
    try:
        journal = layout.journal.stat()
    except FileNotFoundError:
        return
    if now - journal.st_mtime < settings.quiet_seconds:
        return
    note = layout.private / "quiet"
    size, _, look_again = (read_file(note) or b"").decode().partition(" ")
    if (size == str(journal.st_size) and now < float(look_again)) or not (store := stores.find(name)):
        return
    replace_file(note, f"{journal.st_size} {ask_if_due(settings, store)}".encode(), durable=False)


def ask_if_due(settings: Settings, store: Store) -> float:
    """Queue a dream if one is due. Returns when to look again, unless the store changes before that."""
    if (due := due_at(store, uses_model=settings.model is not None)) > time.time():
        return due
    with closing(Ledger(settings)) as ledger:
        request(settings, ledger, gate_check(store.name))
    return time.time() + _ASK_AGAIN_SECONDS
