"""Wakes the reconcilers of other nodes, with LISTEN and NOTIFY. A lost wake-up only costs a second."""

from contextlib import suppress

import psycopg

from afterturn.contracts.errors import DatabaseUnavailable
from afterturn.pipeline.home.postgres.database import Connection, Database

_CHANNEL = "afterturn_work"


def wake_nodes(database: Database, sender: str = "") -> None:
    """Wake every node but `sender`. It never fails: what it announces is in the database already."""
    with suppress(DatabaseUnavailable):
        database.query("SELECT pg_notify(%s, %s)", (_CHANNEL, sender))


class Listener:
    """A connection that receives wake-ups. It can be passed to `select`."""

    def __init__(self, database: Database, node: str) -> None:
        self._node = node
        self._connection: Connection = database.connect()
        try:
            self._connection.execute(f"LISTEN {_CHANNEL}")
        except psycopg.Error:
            raise self._lost() from None

    def fileno(self) -> int:
        return self._connection.fileno()

    def was_woken(self) -> bool:
        """Whether another node has called since the last time. It does not wait."""
        try:
            senders = {notice.payload for notice in self._connection.notifies(timeout=0)}
        except psycopg.Error:
            raise self._lost() from None
        return bool(senders - {self._node})

    def close(self) -> None:
        self._connection.close()

    def _lost(self) -> DatabaseUnavailable:
        self.close()
        return DatabaseUnavailable("the database at AFTERTURN_DATABASE_URL has closed the connection")
