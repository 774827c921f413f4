"""Erasure. Once `erase` returns, no file of the home holds the erased data, and no rebuild can restore it."""

from datetime import UTC, datetime

from afterturn.contracts.changes import Entry
from afterturn.contracts.erasure import ErasureReceipt
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.operations.erasure.plan import ErasurePlan
from afterturn.pipeline.operations.erasure.queued import deliveries
from afterturn.pipeline.operations.erasure.target import read_target
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.recall.embeddings.vector_file import prune
from afterturn.pipeline.store import journal, rewrite
from afterturn.pipeline.store.cues import write_cues
from afterturn.pipeline.store.edits import notice_edits
from afterturn.pipeline.store.lookup import no_such_memory
from afterturn.pipeline.store.skills.mirror import refresh
from afterturn.pipeline.store.store import Store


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
    # Events that no worker has seen yet need a store to hold their tombstones.
    store = home.stores.for_writing(name) if deliveries(home.outbox, name) else home.stores.open_as_is(name)
    with store.writing() as writer, store.erasure_lock(shared=False):
        writer.adopt_edits(notice_edits(store))
        last, _ = journal.head(store.layout)
        # Generated ids are in lower case, and people may type them otherwise.
        if target.memory and not store.catalog.memory(target.memory):
            target = target.but(memory=target.memory.lower())
        plan = ErasurePlan(store, home.outbox, target, last.number + 1 if last else 1)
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
        _commit(store, plan, receipt, last)
    refresh(str(home.settings.home), name)
    wake(home.settings.home)
    return receipt.but(commit=plan.record.id)


def _commit(store: Store, plan: ErasurePlan, receipt: ErasureReceipt, last: Entry | None) -> None:
    """Write the plan as one commit, then bring the index, the cues and the vectors in line with it."""
    record = plan.record.but(summary=f"{receipt.messages} messages and {receipt.memories} memories erased")
    covered = store.catalog.covered(plan.leftovers.intakes)
    jobs = [job for job in plan.leftovers.intakes if job not in covered]
    entry = journal.next_entry(last, record, rewrite.STAGE, jobs=jobs, rewrote=plan.history.hashes)
    store.index.close()
    rewrite.commit(store.layout, entry, record, plan.files, plan.leftovers)
    store.index.catch_up()
    write_cues(store.layout, store.index)
    prune(store)
    rewrite.close(store.layout)
