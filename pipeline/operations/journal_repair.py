"""Repairing a store's journal. The damaged one is kept beside it, and the repair is a commit of its own."""

import time

from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.errors import LockTimeout, StoreDamaged
from afterturn.contracts.results import JournalRepair
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.disk import read_file, replace_file, writing_to
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.operations.verify import verify
from afterturn.pipeline.recall.embeddings.vector_file import prune
from afterturn.pipeline.store import journal, journal_checks
from afterturn.pipeline.store.commit import commit, recover
from afterturn.pipeline.store.journal_repair import mended_entries
from afterturn.pipeline.store.origin import Origin
from afterturn.pipeline.store.store import Store

STAGE = "repair"


def repair_journal(store: Store) -> JournalRepair:
    """A journal that is whole is left as it is."""
    layout = store.layout
    if layout.origin:
        return _fetch_again(store, layout.origin)
    with writing_to(layout.root):
        layout.prepare()
        # Not `Store.writing`, which refuses a journal that has lost its end.
        if (lock := locks.acquire(layout.lock, store.index.timeout)) is None:
            raise LockTimeout(f"process {locks.holder(layout.lock)} holds the lock of store {store.name}")
        with lock:
            if journal_checks.damage(layout) is None:
                return JournalRepair(store=store.name, repaired=False)
            entries, lost = mended_entries(layout)
            kept = layout.private / f"journal.damaged-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
            replace_file(kept, read_file(layout.journal) or b"")
            replace_file(layout.journal, b"".join(map(journal.line, entries)))
            store.index.discard()  # Its position is in the old journal.
            recover(layout)
            commit(
                layout,
                ChangeSet(stage=STAGE, summary=f"Journal repaired, lines restored: {len(lost)}"),
                [],
                {},
            )
        with store.writing():
            prune(store)  # The vectors' position is in the old journal too.
        store.update_index_unlocked(cues=True)
    wake(layout.root.parent.parent)
    restored = [entries[number - 1].id for number in lost]
    return JournalRepair(store=store.name, repaired=True, restored=restored, kept=kept.name)


def _fetch_again(store: Store, origin: Origin) -> JournalRepair:
    """In a cluster the folder is only a cache. Damage that a new one has too is in the database."""
    if not verify(store).damage:
        return JournalRepair(store=store.name, repaired=False)
    store.index.close()
    origin.drop()
    origin.catch_up()
    if damage := verify(store).damage:
        raise StoreDamaged(
            f"store {store.name} is damaged in the database, which `repair` does not change; restore a "
            f"`pg_dump` or a base backup from before the damage. The first fault: {damage[0].partition('; run ')[0]}"
        )
    return JournalRepair(store=store.name, repaired=True)
