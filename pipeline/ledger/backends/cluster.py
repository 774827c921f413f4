"""A cluster's ledger, in PostgreSQL. Transactions run side by side there, so each takes the locks that it names."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from afterturn.pipeline.home.postgres.database import Database
from afterturn.pipeline.ledger.backends.postgres_queries import PostgresQueries


class ClusterBackend:
    is_shared = True
    is_read_only = False
    new_job_number = "currval('job_numbers')"  # `number` is the first column, so it has just been drawn.

    def __init__(self, database: Database, node: Callable[[], str]) -> None:
        self._database = database
        self.db = PostgresQueries(database)
        self._node = node

    def node(self) -> str:
        return self._node()

    @contextmanager
    def writing(self, locks: Iterable[str], *, durable: bool) -> Iterator[None]:
        with self._database.transaction(durable=durable):
            self.lock(locks)
            yield

    def lock(self, locks: Iterable[str]) -> None:
        take_locks(self._database, locks)

    def excluding_other_nodes(self, lock: str) -> AbstractContextManager[None]:
        return self.writing([lock], durable=False)

    def flush(self) -> bool:
        """The outbox is in the same database, and a crash only ever undoes the last transactions."""
        return True

    def reopen_if_outdated(self) -> bool:
        return False

    def replacing_if_damaged(self) -> AbstractContextManager[None]:
        return nullcontext()

    def check(self, beat: Callable[[], None]) -> None:
        """PostgreSQL looks after its own files."""

    def close(self) -> None:
        """The connections belong to the process."""


def take_locks(database: Database, locks: Iterable[str]) -> None:
    """Until the current transaction ends."""
    for name in sorted(set(locks)):  # Always in one order, so that no two transactions wait for each other.
        database.lock_for_transaction(f"ledger {name}")
