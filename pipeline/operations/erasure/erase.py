"""Erasure. Once `erase` returns, no file of the home holds the erased data, and no rebuild can restore it.

In a cluster that holds for the home of every live node. One that was down clears up as it starts.
"""

from contextlib import suppress
from datetime import UTC, datetime

from afterturn.contracts.erasure import ErasureReceipt, Target
from afterturn.contracts.errors import LockTimeout
from afterturn.contracts.events import Source
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.scrubbing import scrub
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.accepted import accepted_events
from afterturn.pipeline.operations.erasure.plan import ErasurePlan
from afterturn.pipeline.operations.erasure.target import read_target
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.recall.embeddings.vector_file import erase_vectors, prune
from afterturn.pipeline.store import folder_stamps, journal, rewrite
from afterturn.pipeline.store.cues import write_cues
from afterturn.pipeline.store.edits import has_unnoticed_edits, notice_added_files, notice_edits
from afterturn.pipeline.store.lookup import no_such_memory
from afterturn.pipeline.store.memory_file import parsed
from afterturn.pipeline.store.purging import Purge, purge
from afterturn.pipeline.store.queries.embedding_texts import message_text, text_of_memory, texts_of_files
from afterturn.pipeline.store.rewording import with_fields_of_its_text
from afterturn.pipeline.store.skills.mirror import refresh
from afterturn.pipeline.store.store import Store

_NODES_SECONDS = 10


def erase(
    home: LocalHome,
    name: str,
    *,
    session: str | None = None,
    user: str | None = None,
    memory: str | None = None,
    message: str | None = None,
    everything: bool = False,
    dry_run: bool = False,
    by_name: bool = True,
) -> ErasureReceipt:
    """Erase a session, a user, a memory, a message or everything. With `dry_run`, only count what would go."""
    target = read_target(session, user, memory, message, everything).but(by_name=by_name)
    accepted = accepted_events(home.settings)
    accepted.hand_over()
    # Events that no worker has seen yet need a store to hold their tombstones.
    store = home.stores.for_writing(name) if accepted.deliveries(name) else home.stores.open_as_is(name)
    with store.writing() as writer, store.erasure_lock(shared=False):
        writer.adopt_edits(edited := notice_added_files(store))
        plan = _plan(home, store, target)
        if has_unnoticed_edits(store, plan.scope.paths):
            writer.adopt_edits(edited := notice_edits(store))
            plan = _plan(home, store, target)
        if target.memory and not plan.files:
            raise no_such_memory(store)
        receipt = ErasureReceipt(
            store=name,
            at=datetime.now(UTC),
            dry_run=dry_run,
            sessions=len(plan.sessions) if plan.files else 0,
            messages=plan.messages,
            memories=plan.memories,
            memories_changed=plan.memories_changed,
            records=len(plan.history.records),
            queued_events=plan.queued_events,
        )
        if dry_run or not plan.files:
            return receipt
        _commit(store, plan, receipt, prune_all=target.everything or bool(edited))
    refresh(str(home.settings.home), name)
    accepted.announce()
    return receipt.but(commit=plan.record.id, nodes_behind=_wait_for_nodes(home.settings, name))


def _wait_for_nodes(settings: Settings, name: str) -> int:
    """In a cluster, until every live node has cleared its cache. Returns how many have not done so in time."""
    if (database := database_of(settings)) is None:
        return 0
    from afterturn.pipeline.store.cluster import rewrites

    return rewrites.wait_for_nodes(database, name, _NODES_SECONDS)


def _plan(home: LocalHome, store: Store, target: Target) -> ErasurePlan:
    last, _ = journal.head(store.layout)
    # Generated ids are in lower case, and people may type them otherwise.
    if target.memory and not store.catalog.memory(target.memory):
        target = target.but(memory=target.memory.lower())
    return ErasurePlan(store, accepted_events(home.settings), target, last.number + 1 if last else 1)


def _commit(store: Store, plan: ErasurePlan, receipt: ErasureReceipt, *, prune_all: bool) -> None:
    """Write the plan as one commit, and bring the index, the cues and the vectors in line with it."""
    layout, index, scope = store.layout, store.index, plan.scope
    record = plan.record.but(summary=f"{receipt.messages} messages and {receipt.memories} memories erased")
    covered = store.catalog.covered(plan.leftovers.intakes)
    jobs = [job for job in plan.leftovers.intakes if job not in covered]
    last, _ = journal.head(layout)
    entry = journal.next_entry(last, record, rewrite.STAGE, jobs=jobs, rewrote=plan.history.hashes)
    erased = Purge(plan.erased, scope.paths, scope.memory_ids, plan.history.rewritten)
    in_place = not (scope.is_everything or plan.history.lost_records)
    texts = _embedded_texts(store, plan) if in_place and layout.vectors.exists() else set()

    def update_index() -> None:
        if in_place:
            # If a paused process holds the index, it is rebuilt below.
            with suppress(LockTimeout):
                purge(index, erased, entry, record)

    paths = {*scope.paths, *plan.files}
    with folder_stamps.committing(index, paths):
        rewrite.commit(layout, entry, record, plan.files, plan.leftovers, update_index)
        rewrite.remove_empty_folders(layout, None if scope.is_everything else paths)
    index.close_if_replaced()
    is_purged = index.is_current()
    index.close()
    if not (is_purged and scrub(layout.index)):
        index.rebuild()
    write_cues(layout, index)
    if in_place and not prune_all:
        erase_vectors(layout, texts - texts_of_files(index.db, scope.paths))
    else:
        prune(store)
    rewrite.close(layout)


def _embedded_texts(store: Store, plan: ErasurePlan) -> set[str]:
    """The texts that may have a vector: of the erased messages, and of every version of the memories in scope."""
    messages = (message_text(one.name, one.content) for one in plan.erased if isinstance(one, Source))
    versions = filter(None, (parsed(*version) for version in plan.scope.versions(plan.scope.paths)))
    memories = (text_of_memory(store.index.db, with_fields_of_its_text(memory)) for memory in versions)
    return {*messages, *memories}
