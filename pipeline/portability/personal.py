"""One user's data as a store of its own, which answers that person's request for it.

The store is built anew, in one commit. The original's journal, history, `MEMORY.md` and trace files mix
everyone's data, so none of them is copied.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.events import SourceOutcome
from afterturn.contracts.memories import Memory
from afterturn.pipeline.disk import writing_to
from afterturn.pipeline.portability.scratch import scratch
from afterturn.pipeline.store.edits import notice_edits
from afterturn.pipeline.store.store import Store


@contextmanager
def users_part(store: Store, user: str) -> Iterator[Store]:
    """It lies in the original's staging folder, which an erasure clears."""
    with writing_to(store.layout.root):
        store.refresh()
        store.layout.staging.mkdir(0o700, exist_ok=True)
    with scratch(store.layout.staging, "export-") as folder:
        part = Store(folder / store.name)
        # The bare lock, as for any export. It keeps an erasure out until the copy is whole.
        with closing(part.index), Store.writing(store), part.writing() as writer:
            notice_edits(store)
            writer.commit(_users_data(store, user))
        yield part


def _users_data(store: Store, user: str) -> ChangeSet:
    catalog = store.catalog
    outcomes = catalog.query("SELECT body FROM outcomes WHERE json_extract(body, '$.user') = ?", user)
    return ChangeSet(
        stage="import",
        summary="One user's data",
        sources=[
            *catalog.sources("user = ? ORDER BY number", user),
            *(SourceOutcome.model_validate_json(body) for (body,) in outcomes),
        ],
        memories=_memories(store, user),
    )


def _memories(store: Store, user: str) -> list[Memory]:
    return [memory for memory in store.catalog.memories() if {e.user for e in memory.sources} == {user}]
