"""Copying a home's ledger and outbox into a cluster's database. Call all of it within one transaction."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from afterturn.pipeline.events.outbox import Outbox, parse_delivery_name
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.ledger.ledger import Ledger

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

_ROWS_PER_STEP = 1000
_FINISHED = ("done", "skipped")
_TOTALS = {
    "spend": (("day", "store"), ("calls", "input_tokens", "output_tokens")),
    "pruned": (("store", "stage", "state"), ("jobs",)),
}
"""The tables whose rows are added up: the columns of the key, and those to add."""


@contextmanager
def long_transaction(database: "Database") -> Iterator[None]:
    """Between two of its statements a large home is read, which may take longer than a session may be silent."""
    with database.transaction():
        database.query("SET LOCAL idle_in_transaction_session_timeout = '10min'")
        yield


def claim(database: "Database", kind: str, keys: Iterable[str]) -> set[str]:
    """Record these as copied, and return those that no earlier migration has copied."""
    sql = "INSERT INTO migrated SELECT %s, unnest(%s::text[]) ON CONFLICT DO NOTHING RETURNING key"
    return {key for (key,) in database.query(sql, (kind, [*keys]))}


def copy_jobs(old: Ledger, database: "Database", unchanged: Set[str]) -> Counter[str]:
    """Copy the events and the jobs, and count the added jobs by state.

    `unchanged` are the stores that have no commits beyond the home's.
    """
    last_number, last_turn = old.db.execute("SELECT max(number), max(turn) FROM jobs").fetchone()
    is_new = bool(claim(database, "ledger", [f"{old.node} {last_number}"]))
    shadows = {name for (name,) in database.query("SELECT name FROM stores WHERE strpos(name, '@') > 0")}
    for events in _rows(old, "SELECT * FROM events") if is_new else ():
        _insert(database, "events", events)
    added = Counter[str]()
    for jobs in _rows(old, "SELECT * FROM jobs ORDER BY number"):
        # Finished jobs are too many to record one by one, and can do no harm.
        wanted = claim(database, "job", (job["id"] for job in jobs if job["state"] not in _FINISHED))
        copies = [
            _for_cluster(job, last_turn, unchanged)
            for job in jobs
            if (is_new if job["state"] in _FINISHED else job["id"] in wanted)
            and (job["store"] in shadows or not job["store"].endswith(SHADOW))
        ]
        added.update(job["state"] for job in _insert(database, "jobs", copies))
    return added


def copy_totals(old: Ledger, database: "Database") -> None:
    """Add the spend, and the counts of pruned jobs, to those of the other homes."""
    for table, (key, amounts) in _TOTALS.items():
        sums = ", ".join(f"{column} = {table}.{column} + excluded.{column}" for column in amounts)
        for rows in _rows(old, f"SELECT * FROM {table}"):
            # By content, so that a copy of this home adds nothing either.
            named = {" ".join(str(row[column]) for column in (*key, *amounts)): row for row in rows}
            new = [named[name] for name in claim(database, table, named)]
            _insert(database, table, new, f"({', '.join(key)}) DO UPDATE SET {sums}")


def copy_pauses(old: Ledger, database: "Database") -> list[tuple[str, str]]:
    """Returns the store and the stage of each that was added. An empty name stands for all."""
    rows = [dict(row) for row in old.db.execute("SELECT store, stage FROM pauses")]
    new = [row for row in rows if claim(database, "pause", [f"{old.node} {row['store']} {row['stage']}"])]
    return [(row["store"], row["stage"]) for row in _insert(database, "pauses", new)]


def copy_deliveries(cluster: Ledger, database: "Database", outbox: Outbox, deliveries: list[str]) -> int:
    """Call it after `copy_jobs`. Returns how many of their events have yet to be stored."""
    new = sorted(claim(database, "delivery", deliveries))
    cluster.register(outbox, new)
    unfinished = "SELECT count(*) FROM jobs WHERE stage = 'intake' AND delivery = %s AND state <> ALL(%s)"
    events = 0
    for delivery in new:
        if waiting := database.query(unfinished, (delivery, [*_FINISHED]))[0][0]:
            row = {"name": delivery, "store": parse_delivery_name(delivery)[2], "data": outbox.read(delivery)}
            events += waiting * len(_insert(database, "deliveries", [row]))
    return events


def delete_shadow_jobs(database: "Database", shadow: str) -> None:
    database.query("DELETE FROM jobs WHERE store = %s AND store LIKE '%%@shadow'", (shadow,))


def _for_cluster(job: dict[str, Any], last_turn: int, unchanged: Set[str]) -> dict[str, Any]:
    copy = {column: value for column, value in job.items() if column != "number"}
    # Negative ranks put them before the events that another former node had yet to forward, and before new ones.
    copy["turn"] -= last_turn + 1
    if job["batch"] is not None:
        copy |= {"state": "waiting", "batch": None}
    copy["node"] = None
    if job["state"] in _FINISHED and job["store"].removesuffix(SHADOW) not in unchanged:
        copy["session"] = None  # A later commit may have erased it.
    return copy


def _rows(ledger: Ledger, sql: str) -> Iterator[list[dict[str, Any]]]:
    found = iter(ledger.db.execute(sql))
    while rows := [dict(row) for row in itertools.islice(found, _ROWS_PER_STEP)]:
        yield rows


def _insert(
    database: "Database", table: str, rows: list[dict[str, Any]], on_conflict: str = "DO NOTHING"
) -> list[dict[str, Any]]:
    """Returns the rows that were written."""
    if not rows:
        return []
    values = ", ".join(f"%({column})s" for column in rows[0])
    sql = f"INSERT INTO {table} ({', '.join(rows[0])}) VALUES ({values}) ON CONFLICT {on_conflict}"
    with database.connection() as connection, connection.cursor() as cursor:
        cursor.executemany(sql, rows, returning=True)  # So that each row has a count of its own.
        written = []
        for row in rows:
            if cursor.rowcount:
                written.append(row)
            cursor.nextset()
        return written
