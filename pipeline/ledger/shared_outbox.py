"""A cluster's accepted events, in the table `deliveries`, and their relay from a node's local outbox.

A delivery's row and its jobs are written in one transaction, and its local file is removed afterwards. So a
delivery that the ledger knows is never inserted again, even if its row has gone since.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path

from afterturn.contracts.errors import LockTimeout
from afterturn.pipeline.events.envelope import Envelope
from afterturn.pipeline.events.outbox import pack_delivery, parse_delivery_name, parse_header
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.disk import writing_to
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.home.postgres.database import Database
from afterturn.pipeline.home.postgres.wakeups import wake_nodes
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger.accepted import AcceptedEvents
from afterturn.pipeline.ledger.ledger import Ledger

_RELAYED_DELIVERIES = 100
_RELAYED_BYTES = 4 << 20
"""A transaction ends once it has moved this many deliveries or bytes."""


class SharedOutbox(AcceptedEvents):
    def __init__(self, settings: Settings, database: Database) -> None:
        super().__init__(settings)
        self._settings = settings
        self._database = database

    def put(self, envelopes: list[Envelope], *, backfill: bool = False) -> str:
        """Returns once the events and their jobs are durable in the database."""
        delivery, data = pack_delivery(envelopes, backfill=backfill)
        with closing(Ledger(self._settings)) as ledger, self._database.transaction():
            self._insert(delivery, data)
            ledger.register(self, [delivery])
        self.announce()
        return delivery

    def deliveries(self, store: str | None = None) -> list[str]:
        if store is None:
            rows = self._database.query("SELECT name FROM deliveries ORDER BY name")
        else:
            rows = self._database.query(
                "SELECT name FROM deliveries WHERE store = %s ORDER BY name", (store,)
            )
        return [name for (name,) in rows]

    def holds(self, delivery: str) -> bool:
        return bool(self._database.query("SELECT 1 FROM deliveries WHERE name = %s", (delivery,)))

    def header(self, delivery: str) -> tuple[list[str], dict[str, str]]:
        sql = r"SELECT substring(data FOR position('\x0a' IN data)) FROM deliveries WHERE name = %s"
        rows = self._database.query(sql, (delivery,))
        return parse_header(delivery, rows[0][0]) if rows else ([], {})

    def read(self, delivery: str) -> bytes | None:
        rows = self._database.query("SELECT data FROM deliveries WHERE name = %s", (delivery,))
        return rows[0][0] if rows else None

    def remove(self, *names: str) -> None:
        """Rows that an erasure has locked are skipped, to avoid a deadlock. A reconciler removes them later."""
        unlocked = "SELECT name FROM deliveries WHERE name = ANY(%s) FOR UPDATE SKIP LOCKED"
        with self._database.transaction(durable=False):
            self._database.query(f"DELETE FROM deliveries WHERE name = ANY(ARRAY({unlocked}))", ([*names],))

    def waiting_users(self, store: str, session: str) -> set[str]:
        # The local ones first: a delivery that is relayed meanwhile is then found in the database.
        return self.local.waiting_users(store, session) | super().waiting_users(store, session)

    def register(self, ledger: Ledger, deliveries: Iterable[str] | None = None) -> None:
        """Move them into the database, oldest first."""
        waiting = deque(self.local.deliveries() if deliveries is None else sorted(deliveries))
        while waiting:
            # One process of the node at a time, so that the jobs are in the order of the deliveries.
            with self._relay_lock():
                moved = self._relay_some(ledger, waiting)
                with writing_to(self.folder):
                    self.local.remove(*moved)

    def hand_over(self) -> None:
        if waiting := self.local.deliveries():
            with closing(Ledger(self._settings)) as ledger:
                self.register(ledger, waiting)
            self.announce()

    def announce(self) -> None:
        # This node's reconciler tells the others of whatever its own workers have no room for.
        if not wake(self.home):
            wake_nodes(self._database)

    def rewrite(self, deliveries: Mapping[str, bytes | None]) -> None:
        """For an erasure, inside its transaction. None deletes. A delivery that has gone meanwhile stays gone."""
        for name, data in deliveries.items():
            if data is None:
                self._database.query("DELETE FROM deliveries WHERE name = %s", (name,))
                self.local.remove(name)  # It may be a draft that a publisher left on this node.
            else:
                self._database.query("UPDATE deliveries SET data = %s WHERE name = %s", (data, name))

    def _relay_some(self, ledger: Ledger, waiting: deque[str]) -> list[str]:
        """Take deliveries from the front of `waiting`, and return them once they are in the database."""
        moved, size = list[str](), 0
        with self._database.transaction():
            while waiting and len(moved) < _RELAYED_DELIVERIES and size < _RELAYED_BYTES:
                delivery = waiting.popleft()
                if (data := self.local.read(delivery)) is None:
                    continue  # Another process has moved it.
                if not ledger.knows(delivery):
                    self._insert(delivery, data)
                moved.append(delivery)
                size += len(data)
            ledger.register(self.local, moved)
        return moved

    def _insert(self, delivery: str, data: bytes) -> None:
        self._database.query(
            "INSERT INTO deliveries VALUES (%s, %s, %s) ON CONFLICT DO NOTHING",
            (delivery, parse_delivery_name(delivery)[2], data),
        )

    def _relay_lock(self) -> locks.FileLock:
        with writing_to(self.home):
            path = Path(make_folder(self.home, "run"), "relay.lock")
            if lock := locks.acquire(path, self._settings.lock_seconds):
                return lock
        raise LockTimeout("another process is still moving this node's outbox into the database")
