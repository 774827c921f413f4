"""A store's commits, as people read them."""

from collections.abc import Iterator

from afterturn.contracts.results import Commit
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.store import Store


def log(store: Store, *, everything: bool = False, limit: int | None = None) -> Iterator[Commit]:
    """Newest first. Unless `everything`, only the commits that changed a memory or a skill."""
    found = store.catalog.query(
        "SELECT * FROM commits WHERE ? OR changes > 0 ORDER BY number DESC LIMIT ?", everything, limit or -1
    )
    for row in found.fetchall():
        commit = Commit(id=row["id"], at=row["at"], stage=row["stage"], paths=[])
        if record := journal.record(store.layout, row["number"]):
            paths = [change.path for change in record.changes] + [append.path for append in record.appends]
            commit = commit.but(paths=paths, summary=record.summary, model=record.model, prompt=record.prompt)
        yield commit
