"""The overview's numbers, from the ledger. Each query reads only what is open or recent."""

import time
from dataclasses import dataclass
from pathlib import Path

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home import locks
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.stores import Stores

_MINUTES = 60
_RATE_MINUTES = 5


@dataclass(frozen=True)
class StageFigures:
    stage: Stage
    pending: int
    oldest_seconds: float
    per_minute: float
    retrying: int
    dead: int


def stage_figures(ledger: Ledger) -> list[StageFigures]:
    now, query = time.time(), ledger.db.execute
    waiting = {
        row[0]: tuple(row[1:])
        for row in query(
            "SELECT stage, count(*), min(created), count(reason) FROM jobs WHERE open = 1 GROUP BY +stage"
        )
    }
    ended = dict(
        query(
            "SELECT stage, count(*) FROM jobs WHERE finished > ? GROUP BY +stage", (now - 60 * _RATE_MINUTES,)
        )
    )
    dead = dict(query("SELECT stage, count(*) FROM jobs WHERE state = 'dead' GROUP BY +stage"))
    return [
        StageFigures(
            stage, pending, now - since, ended.get(stage, 0) / _RATE_MINUTES, retrying, dead.get(stage, 0)
        )
        for stage in Stage
        for pending, since, retrying in [waiting.get(stage, (0, now, 0))]
    ]


def last_hour(ledger: Ledger) -> dict[str, list[float]]:
    """By minute, oldest first: events taken in, seconds until they could be recalled, and tokens."""
    series: dict[str, list[float]] = {name: [0] * _MINUTES for name in ("events", "delay", "tokens")}
    this_minute = int(time.time() // 60)
    found = ledger.db.execute(
        "SELECT CAST(finished / 60 AS INTEGER) AS minute, total(stage = 'intake' AND event NOT NULL), "
        "coalesce(avg(finished - created) FILTER (WHERE stage = 'intake' AND state = 'done'), 0), "
        "total(input_tokens + output_tokens) "
        "FROM jobs WHERE finished >= ? GROUP BY minute",
        ((this_minute - _MINUTES + 1) * 60,),
    )
    for minute, *values in found:
        for points, value in zip(series.values(), values, strict=True):
            points[min(minute - this_minute, 0) - 1] = value
    return series


def lock_holders(stores: Stores) -> list[tuple[str, int]]:
    lock = Layout(Path()).lock  # A layout for each store would cost more than looking at its lock.
    held = ((name, locks.holder(stores.folder.joinpath(name, lock))) for name in stores.names())
    return [(name, pid) for name, pid in held if pid is not None]
