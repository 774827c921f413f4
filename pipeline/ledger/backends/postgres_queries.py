"""Running the ledger's queries on PostgreSQL. The package's docstring lists what is translated."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import psycopg

from afterturn.pipeline.home.postgres.database import Database
from afterturn.pipeline.ledger.backends.interface import ListParameter, Parameters, Row

_PLACEHOLDER = re.compile(r"'[^']*'|\?(?P<number>\d*)|:(?P<name>[a-z_]+)")
"""It matches quoted text too, so that nothing within it is taken for a placeholder."""
_REWRITES = (
    (r" INDEXED BY \w+", ""),
    # The statistics of a queue are always out of date. After an idle spell they make the indexes of waiting and of
    # open jobs look free to read, so a condition that would qualify a query for them is hidden from the planner.
    (r"\+(state|open|batch) =", r"coalesce(\1, \1) ="),
    (r"(?<=[\s(])\+(?=[a-z])", ""),
    (r"(?<!IS) NOT NULL", " IS NOT NULL"),
    (r"IN \(SELECT value FROM json_each\((\$\d+)\)\)", r"= ANY(\1)"),
    (r"json_each\((\$\d+)\)", r"unnest(\1::text[]) AS list (value)"),
)


@lru_cache(maxsize=512)
def translate(sql: str) -> tuple[str, list[str]]:
    """The statement for PostgreSQL, and the names of its parameters in their order, if they have names."""
    names: list[str] = []
    positions = itertools.count(1)

    def numbered(match: re.Match[str]) -> str:
        if name := match["name"]:
            if name not in names:
                names.append(name)
            return f"${names.index(name) + 1}"
        return match[0] if match["number"] is None else f"${match['number'] or next(positions)}"

    sql = _PLACEHOLDER.sub(numbered, sql)
    for pattern, replacement in _REWRITES:
        sql = re.sub(pattern, replacement, sql)
    return sql, names


class PostgresQueries:
    def __init__(self, database: Database) -> None:
        self._database = database

    def execute(self, sql: str, parameters: Parameters = (), /) -> "_Result":
        statement, names = translate(sql)
        with self._database.connection() as connection:
            cursor = psycopg.RawCursor(connection, row_factory=_row_maker)
            # A filter that may be left out needs a plan for each call, to use its index when it is given.
            prepare = False if "OR $1 IS NULL" in statement else None
            cursor.execute(statement, _bound(parameters, names), prepare=prepare)
            has_rows = cursor.pgresult is not None and cursor.pgresult.nfields > 0
            return _Result(cursor.fetchall() if has_rows else [], cursor.rowcount)

    def executemany(self, sql: str, parameters: Iterable[Parameters], /) -> "_Result":
        """All in one round trip."""
        statement, names = translate(sql)
        if not (bound := [_bound(one, names) for one in parameters]):
            return _Result([], 0)
        with self._database.connection() as connection:
            cursor = psycopg.RawCursor(connection)
            if len(bound) == 1:  # A pipeline costs more than it saves.
                cursor.execute(statement, bound[0])
            else:
                cursor.executemany(statement, bound)
            return _Result([], cursor.rowcount)


class _Result:
    def __init__(self, rows: list[Row], rowcount: int) -> None:
        self._rows = iter(rows)
        self.rowcount = rowcount

    def __iter__(self) -> Iterator[Row]:
        return self._rows

    def fetchone(self) -> Row:
        return next(self._rows, None)

    def fetchall(self) -> list[Row]:
        return list(self._rows)


class _Row:
    """Read like `sqlite3.Row`."""

    __slots__ = ("_positions", "_values")

    def __init__(self, positions: dict[str, int], values: Sequence[Any]) -> None:
        self._positions = positions
        self._values = values

    def __getitem__(self, key: int | str) -> Any:
        return self._values[self._positions[key] if isinstance(key, str) else key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def keys(self) -> Iterable[str]:
        return self._positions


def _row_maker(cursor: Any) -> Callable[[Sequence[Any]], _Row]:
    result = cursor.pgresult
    positions = {result.fname(n).decode(): n for n in range(result.nfields if result else 0)}
    return lambda values: _Row(positions, values)


def _bound(parameters: Parameters, names: list[str]) -> list[object]:
    values = [parameters[name] for name in names] if isinstance(parameters, Mapping) else parameters
    return [_adapted(value) for value in values]


def _adapted(value: object) -> object:
    if isinstance(value, str):
        # PostgreSQL's text cannot hold a NUL, which an id that someone typed or a provider's error may have.
        return str(value).replace("\0", "\N{REPLACEMENT CHARACTER}")
    if isinstance(value, ListParameter):
        return [_adapted(item) for item in value.values]
    return int(value) if isinstance(value, bool) else value
