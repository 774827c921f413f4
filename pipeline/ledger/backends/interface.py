"""What the ledger needs of a database."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

Parameters = Sequence[Any] | Mapping[str, Any]
Row = Any
"""Its values are read by position or by their column's name, and `dict(row)` has them all."""
PER_ROW = "LIMIT 1 OFFSET 0"
"""Ends an EXISTS subquery that must be one lookup for each row. PostgreSQL would otherwise plan it as a join."""


class ListParameter:
    """A list as one parameter, which a query reads with `json_each(?)`."""

    def __init__(self, values: Iterable[str] | Iterable[int]) -> None:
        self.values = list(values)

    def __conform__(self, protocol: object) -> str:
        """How `sqlite3` binds it."""
        return json.dumps(self.values)


class Result(Protocol):
    @property
    def rowcount(self) -> int: ...
    def fetchone(self) -> Row: ...
    def fetchall(self) -> list[Row]: ...
    def __iter__(self) -> Iterator[Row]: ...


class Queries(Protocol):
    """The part of `sqlite3.Connection` that the ledger uses."""

    def execute(self, sql: str, parameters: Parameters = (), /) -> Result: ...
    def executemany(self, sql: str, parameters: Iterable[Parameters], /) -> Result: ...


class Backend(Protocol):
    is_shared: bool
    """Whether other nodes use it too."""
    new_job_number: str
    """An SQL expression for the number of the job that is being inserted."""

    @property
    def db(self) -> Queries: ...

    @property
    def is_read_only(self) -> bool: ...

    def node(self) -> str: ...

    def writing(self, locks: Iterable[str], *, durable: bool) -> AbstractContextManager[None]:
        """A write transaction, beside which no other runs that names one of the same locks."""

    def lock(self, locks: Iterable[str]) -> None:
        """Take further locks within `writing`."""

    def excluding_other_nodes(self, lock: str) -> AbstractContextManager[None]:
        """Hold a lock against other nodes across reads and writes, which need not be durable."""

    def flush(self) -> bool:
        """Make sure that no later write outlasts the earlier ones in a crash. False if it cannot."""

    def reopen_if_outdated(self) -> bool: ...
    def replacing_if_damaged(self) -> AbstractContextManager[None]: ...
    def check(self, beat: Callable[[], None]) -> None: ...
    def close(self) -> None: ...
