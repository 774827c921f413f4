"""How much each of a cluster's stores holds, for all nodes. It has the methods of `StoreSizes`.

Counting needs the store's index. So it is left to the nodes that have the store in their cache, as the one that
wrote to it does. Another node fetches a store only if it cannot wait for them, or if none of them has counted it.
"""

import math
import random
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Self

from afterturn.contracts.errors import NotFound
from afterturn.contracts.stores import StoreFigures
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.sizes import count_store
from afterturn.pipeline.store.stores import Stores

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

_OVERDUE_SECONDS = 120
"""A store that stays uncounted for this long, which is over two sweeps, is in no running node's cache."""
_FETCHING_SECONDS = 2
"""How long one list spends on fetching stores that have just changed. The rest show their last count."""
_SWEEP_SECONDS = 10
"""How long one sweep spends on stores that are not in its node's cache."""

_ALL = "stores LEFT JOIN store_sizes AS size ON size.store = name WHERE strpos(name, '@') = 0"
_OUTDATED = """(
    (size.generation, size.version) IS DISTINCT FROM (stores.generation, stores.version)
    OR size.valid_until <= extract(epoch FROM now())
)"""
# A slower node's count of an earlier state must not replace a later one.
_SAVE = """
INSERT INTO store_sizes SELECT name, %s, %s, %s, %s, %s, %s FROM stores WHERE name = %s FOR KEY SHARE
ON CONFLICT (store) DO UPDATE SET (generation, version, valid_until, memories, messages, figures) = (
    excluded.generation, excluded.version, excluded.valid_until, excluded.memories, excluded.messages,
    excluded.figures
) WHERE store_sizes.version <= excluded.version
"""


class ClusterSizes:
    def __init__(self, database: "Database", stores: Stores) -> None:
        self._database = database
        self._stores = stores
        self._unreadable: dict[str, StoreFigures] = {}
        """Not saved, since the fault may be this node's alone."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def update(self, seconds: float = math.inf) -> None:
        """For about `seconds`, count the cached stores that have changed, and then those never counted."""
        deadline = time.monotonic() + seconds
        self._recount(self._outdated(self._stores.cached_names()), deadline)
        self._recount(self.uncounted(), deadline)

    def keep_current(self) -> None:
        self._recount(self._outdated(self._stores.cached_names()))
        sql = f"SELECT name FROM {_ALL} AND {_OUTDATED} AND changed_at < now() - make_interval(secs => %s)"
        overdue = self._names(sql, _OVERDUE_SECONDS)
        random.shuffle(overdue)  # So that the nodes share them.
        self._recount(overdue, time.monotonic() + _SWEEP_SECONDS)

    def uncounted(self) -> list[str]:
        return self._names(f"SELECT name FROM {_ALL} AND size.store IS NULL")

    def names(self, containing: str = "") -> list[str]:
        return [name for name in self._stores.names() if containing in name]

    def largest_first(self) -> Iterator[tuple[str, int, int]]:
        sql = "SELECT store, memories, messages FROM store_sizes ORDER BY memories DESC, messages DESC, store"
        yield from self._database.query(sql)

    def figures(self, names: Sequence[str]) -> dict[str, StoreFigures]:
        outdated = self._outdated(names)
        at_any_cost = {*self._stores.cached_names(), *self.uncounted()} if outdated else set()
        self._recount(name for name in outdated if name in at_any_cost)
        self._recount(
            (name for name in outdated if name not in at_any_cost), time.monotonic() + _FETCHING_SECONDS
        )
        rows = self._database.query(
            "SELECT store, figures FROM store_sizes WHERE store = ANY(%s)", ([*names],)
        )
        return {name: StoreFigures.model_validate_json(figures) for name, figures in rows} | self._unreadable

    def _outdated(self, names: Sequence[str]) -> list[str]:
        return self._names(f"SELECT name FROM {_ALL} AND {_OUTDATED} AND name = ANY(%s)", [*names])

    def _names(self, sql: str, *parameters: object) -> list[str]:
        return [name for (name,) in self._database.query(sql, parameters)]

    def _recount(self, names: Iterable[str], deadline: float = math.inf) -> None:
        sql = f"SELECT stores.generation, stores.version FROM {_ALL} AND {_OUTDATED} AND name = %s"
        for name in names:
            if time.monotonic() >= deadline:
                return
            # The state before counting, so that a commit in between outdates the row. There is none if
            # another node has counted the store meanwhile.
            if name not in self._unreadable and (found := self._database.query(sql, (name,))):
                self._count(name, *found[0])

    def _count(self, name: str, generation: str, version: int) -> None:
        try:
            figures, valid_until = count_store(self._stores, name)
        except NotFound:
            return
        if figures.error:
            self._unreadable[name] = figures
            return
        # The file's time says only when this node fetched it.
        last, _ = journal.head(Layout(self._stores.folder / name))
        figures = figures.but(changed_at=last.at if last else None)
        with self._database.transaction(durable=False):
            counts = (figures.memories, figures.messages, figures.model_dump_json())
            self._database.query(_SAVE, (generation, version, valid_until, *counts, name))
