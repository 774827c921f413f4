"""Connections, transactions and advisory locks. A `Database` may be shared between threads, and survives a fork.

A thread has at most one connection, which nested uses share. So a query inside a transaction's block is part of
that transaction, and a thread never waits for a connection while it holds one.

The server ends a session that goes silent in a transaction or under a lock, so a frozen or cut-off node holds
nobody up for long. Whatever relies on a lock must therefore check, when it writes, that nothing has changed.
"""

import hashlib
import os
import select
import socket
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, cast

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from afterturn.contracts.errors import DatabaseUnavailable, InvalidInput
from afterturn.pipeline.home.postgres import schema

Connection = psycopg.Connection[tuple[Any, ...]]
Parameters = Sequence[object] | Mapping[str, object]

SILENT_SECONDS = 10
"""How long a session may be silent in a transaction or under a lock."""
_WAIT_SECONDS = 30  # For a free connection, or for a lock on a row.
_DEFAULTS = {
    "connect_timeout": "3",
    # Of several hosts in the URL, the primary. A standby may be behind, and serve what was erased.
    "target_session_attrs": "read-write",
    # So that a query to a server that has vanished fails in seconds, and not in a quarter of an hour.
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
"""The URL overrides these."""
_SESSION = (
    f"SET search_path = {schema.NAME}; SET lock_timeout = '{_WAIT_SECONDS}s'; "
    f"SET idle_in_transaction_session_timeout = '{SILENT_SECONDS}s'; "
    # A queue's size changes faster than its statistics, and a plan made while it was empty must still be good once
    # it is long. Plain index scans also mark the entries of finished jobs as dead, so that the next scan skips them.
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off"
)
_OUTAGES = (
    psycopg.OperationalError,
    psycopg.errors.IdleInTransactionSessionTimeout,
    psycopg.errors.ReadOnlySqlTransaction,
)


class _Borrowed(threading.local):
    connection: Connection | None = None
    transactions = 0
    locks = 0
    streams: ExitStack | None = None
    """Closes the streams that were opened in the innermost `transaction` block."""


class Database:
    def __init__(self, url: str, connections: int) -> None:
        try:
            self._options: dict[str, Any] = {**_DEFAULTS, **conninfo_to_dict(url)}
        except psycopg.ProgrammingError:
            # Its message may quote the password.
            raise InvalidInput(
                "AFTERTURN_DATABASE_URL is malformed; it is postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
                "with the password percent-encoded"
            ) from None
        self._connections = connections
        self._is_migrated = False
        self._inherited: list[object] = []
        self._reset()

    def query(self, sql: str, parameters: Parameters | None = None) -> list[tuple[Any, ...]]:
        """Run one statement, with psycopg's placeholders, and return its rows, if it has any."""
        with self.connection() as connection:
            # Binary results spare the server and us from spelling every byte of a file in hexadecimal.
            cursor = connection.execute(sql, parameters, binary=True)
            return cursor.fetchall() if cursor.description else []

    def stream(self, sql: str, parameters: Parameters) -> Iterator[tuple[Any, ...]]:
        """A query's rows one by one, so that any number of them fits in memory. Only inside `transaction`."""
        connection, streams = self._borrowed.connection, self._borrowed.streams
        if connection is None or streams is None:
            raise RuntimeError("rows are streamed only in a transaction")
        rows = connection.cursor(binary=True).stream(sql, parameters)
        return streams.enter_context(closing(cast("Generator[tuple[Any, ...]]", rows)))

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """This thread's connection, in autocommit mode. An outage in the block becomes `DatabaseUnavailable`."""
        borrowed = self._borrowed
        outermost = borrowed.connection is None
        if outermost and not self._free.acquire(timeout=_WAIT_SECONDS):
            raise DatabaseUnavailable(
                "all of this process's database connections are busy; raise AFTERTURN_DATABASE_CONNECTIONS"
            )
        try:
            if borrowed.connection is None:
                borrowed.connection = self._idle_or_new()
            elif not borrowed.transactions and _has_ended(borrowed.connection):
                borrowed.connection.close()
                borrowed.connection = self.connect()
            yield borrowed.connection
        except _OUTAGES as error:
            raise _unavailable(error) from None
        finally:
            if outermost:
                self._give_back()

    @contextmanager
    def transaction(self, *, durable: bool = True, snapshot: bool = False) -> Iterator[Connection]:
        """Commit on success and roll back on an error. Inside another transaction, it is part of that one.

        Without `durable` the commit waits for neither the disk nor a standby, so a crash of the server may undo
        it. With `snapshot` it only reads, and all its queries see the same moment.
        """
        with self.connection() as connection:
            if self._borrowed.transactions:
                with self._closing_streams():
                    yield connection
                return
            begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if snapshot else "BEGIN"
            self._borrowed.transactions = 1
            try:
                connection.execute(begin if durable else f"{begin}; SET LOCAL synchronous_commit = off")
                with self._closing_streams():
                    yield connection
                if connection.execute("COMMIT").statusmessage != "COMMIT":
                    raise DatabaseUnavailable("the database rolled a transaction back")
            finally:
                self._borrowed.transactions = 0
                if connection.info.transaction_status != TransactionStatus.IDLE:
                    with suppress(psycopg.Error):
                        connection.execute("ROLLBACK")

    def lock_for_transaction(self, name: str, *, shared: bool = False) -> None:
        """Wait for an advisory lock, which the end of the current transaction releases."""
        self.query(f"SELECT pg_advisory_xact_lock{'_shared' if shared else ''}(%s)", (_lock_key(name),))

    @contextmanager
    def locked(self, name: str, timeout: float) -> Iterator[bool]:
        """Hold an advisory lock across transactions. Gives False if another session kept it for `timeout` seconds."""
        key, deadline, pause = _lock_key(name), time.monotonic() + timeout, 0.001
        attempt = (
            "SELECT CASE WHEN pg_try_advisory_lock(%s) "
            f"THEN set_config('idle_session_timeout', '{SILENT_SECONDS}s', false) END"
        )
        while True:
            # It polls, so that waiting for one store does not take up a connection that others need.
            with self.connection() as connection:
                if self.query(attempt, (key,))[0][0]:
                    self._borrowed.locks += 1
                    try:
                        yield True
                    finally:
                        self._unlock(connection, key)
                    return
            if time.monotonic() >= deadline:
                yield False
                return
            time.sleep(pause)
            pause = min(pause * 1.5, 0.02)

    def lock_holders(self, names: Iterable[str]) -> dict[str, str]:
        """Those of these advisory locks that are held, each with the name that the holder's session goes by."""
        holders = dict(
            self.query(
                "SELECT classid::bigint << 32 | objid::bigint, application_name "
                "FROM pg_locks JOIN pg_stat_activity USING (pid) "
                "WHERE locktype = 'advisory' AND granted AND datname = current_database()"
            )
        )
        keys = {name: _lock_key(name) for name in names} if holders else {}
        return {name: holders[key] for name, key in keys.items() if key in holders}

    def connect(self) -> Connection:
        """A connection outside the pool, for LISTEN. The first of a process brings the schema up to date."""
        try:
            connection = psycopg.connect(
                autocommit=True, fallback_application_name=_own_name(), **self._options
            )
        except psycopg.Error as error:
            raise _unavailable(error) from None
        try:
            connection.execute(_SESSION)
            if not self._is_migrated:
                schema.migrate(connection)
                self._is_migrated = True
        except BaseException as error:
            connection.close()
            if isinstance(error, _OUTAGES):
                raise _unavailable(error) from None
            raise
        return connection

    def close(self) -> None:
        """Close the idle connections. A later use opens new ones."""
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    @contextmanager
    def _closing_streams(self) -> Iterator[None]:
        """A half-read stream, as a full disk leaves one, would block the connection's next statement for ever."""
        outer = self._borrowed.streams
        try:
            with ExitStack() as self._borrowed.streams:
                yield
        finally:
            self._borrowed.streams = outer

    def _unlock(self, connection: Connection, key: int) -> None:
        self._borrowed.locks -= 1
        timeout = f"{SILENT_SECONDS}s" if self._borrowed.locks else "0"
        try:
            connection.execute(
                "SELECT pg_advisory_unlock(%s), set_config('idle_session_timeout', %s, false)", (key, timeout)
            )
        except psycopg.Error:
            connection.close()  # The end of the session releases the lock too.

    def _idle_or_new(self) -> Connection:
        with suppress(IndexError):
            while _has_ended(connection := self._idle.pop()):
                connection.close()
            return connection
        return self.connect()

    def _give_back(self) -> None:
        connection, self._borrowed.connection = self._borrowed.connection, None
        if connection and connection.info.transaction_status == TransactionStatus.IDLE:
            self._idle.append(connection)
        elif connection:
            connection.close()
        self._free.release()

    def _reset(self) -> None:
        self._idle: list[Connection] = []
        self._free = threading.Semaphore(self._connections)
        self._borrowed = _Borrowed()

    def _after_fork(self) -> None:
        """The parent's connections must be neither used nor closed here."""
        self._inherited += [self._idle, self._borrowed.connection]
        self._reset()


_handles: dict[str, Database] = {}


def shared_handle(url: str, connections: int) -> Database:
    return _handles.get(url) or _handles.setdefault(url, Database(url, connections))


def _after_fork() -> None:
    for database in _handles.values():
        database._after_fork()


os.register_at_fork(after_in_child=_after_fork)


def _has_ended(connection: Connection) -> bool:
    """An idle connection has something to read only if the server has said goodbye."""
    if connection.closed:
        return True
    waiting = select.poll()
    waiting.register(connection.fileno(), select.POLLIN)
    return bool(waiting.poll(0))


def _own_name() -> str:
    """How this process appears in `pg_stat_activity`."""
    return f"afterturn process {os.getpid()} on {socket.gethostname()}"


def _lock_key(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"afterturn {name}".encode(), digest_size=8).digest(), signed=True)


def _unavailable(error: psycopg.Error) -> DatabaseUnavailable:
    # The first line only: a detail may quote a row.
    cause = error.diag.message_primary or str(error).partition("\n")[0]
    return DatabaseUnavailable(f"the database at AFTERTURN_DATABASE_URL is unavailable: {cause}")
