"""Paging through a store's memories and commits. Memories are first re-read if their files were edited by hand."""

from dataclasses import dataclass
from itertools import islice

from afterturn.contracts.changes import Record
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory, Status
from afterturn.contracts.queries import Filter
from afterturn.contracts.results import Commit
from afterturn.contracts.users import Reader
from afterturn.pipeline.recall.freshness import reread_changed, scan_if_small
from afterturn.pipeline.store import diffs, journal
from afterturn.pipeline.store.layout import message_key, message_ref, session_key
from afterturn.pipeline.store.lookup import find
from afterturn.pipeline.store.queries import browsing as queries
from afterturn.pipeline.store.queries import commit_log
from afterturn.pipeline.store.store import Store


@dataclass(frozen=True)
class QuoteInContext:
    cited: Evidence
    messages: list[Source]
    """The cited message and its neighbours. Empty if the store does not hold it."""
    around: tuple[str, str] | None = None
    """The message's text before and after the quote. None if the message does not hold those exact words."""

    @property
    def ref(self) -> str:
        return message_ref(message_key(self.cited))


def list_memories(
    store: Store, reader: Reader, *, status: Status | None, only: Filter, after: str, limit: int
) -> list[Memory]:
    """By id, starting after the id `after`."""
    if not after:
        scan_if_small(store)
    seen = store.seen_by(reader)

    def read_page() -> list[Memory]:
        memories = map(seen.for_display, queries.memories_by_id(seen.catalog.matching(only), status, after))
        return list(islice((memory for memory in memories if status in (None, memory.status)), limit))

    page = read_page()
    return read_page() if reread_changed(store, (memory.id for memory in page)) else page


def search_memories(
    store: Store, reader: Reader, words: str, *, kind: str, status: str, before: int, limit: int
) -> list[tuple[int, Memory]]:
    """Newest first, each with the number to pass as `before` for the next page."""
    scan_if_small(store)
    seen = store.seen_by(reader)
    rows = queries.search_memories(seen.catalog, words, kind=kind, status=status, before=before, limit=limit)
    return [(number, seen.for_display(memory)) for number, memory in rows]


def get_memory(store: Store, reader: Reader, memory_id: str) -> Memory:
    seen = store.seen_by(reader)
    reread_changed(store, [find(seen, memory_id).id])
    return seen.for_display(find(seen, memory_id))


def quote_in_context(store: Store, cited: Evidence) -> QuoteInContext:
    if (source := store.catalog.source(*message_key(cited))) is None:
        return QuoteInContext(cited, [])
    near = store.catalog.span(session_key(cited.session, cited.user), source.place - 1, source.place + 1)
    before, found, after = source.content.partition(cited.quote) if cited.quote else ("", "", "")
    return QuoteInContext(cited, near, (before, after) if found else None)


def list_commits(store: Store, stage: str, before: str, limit: int) -> list[Commit]:
    """Newest first, from the commit before the id `before`, or from the last one if that is empty."""
    number = diffs.commit_number(store, before) if before else store.catalog.last_commit() + 1
    return list(commit_log.commits_before(store, number, stage, limit))


def get_commit(store: Store, commit_id: str) -> tuple[commit_log.CommitRow, Record | None]:
    """The record is None if its file is missing or damaged."""
    number = diffs.commit_number(store, commit_id)
    return commit_log.commit_row(store.catalog, number), journal.record(store.layout, number)
