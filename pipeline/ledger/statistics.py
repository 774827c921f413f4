"""Aggregates over the ledger's jobs, for the dashboard, the metrics and the readiness probe.

They are polled, so each query reads only open, dead or recent jobs, or those of one store.
"""

import time
from collections import Counter
from dataclasses import dataclass

from afterturn.contracts.jobs import Stage
from afterturn.contracts.repairs import Rebuild
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.ledger.ledger import Ledger

_OF_STORE = f"(store = ?1 OR store = ?1 || '{SHADOW}' OR ?1 IS NULL)"
_HISTORY_MINUTES = 60
_RATE_MINUTES = 5
"""Throughput is averaged over this long, so that one quiet minute does not read as a stall."""


@dataclass(frozen=True)
class StageFigures:
    oldest_seconds: float = 0
    per_minute: float = 0
    retrying: int = 0


@dataclass(frozen=True)
class OpenJobs:
    """The unfinished jobs of one stage in one store."""

    stage: Stage
    store: str
    background: int
    """How many of them serve no event."""
    oldest: float
    """When the oldest was created."""
    reason: str | None = None
    """Why one of them waits to be tried again."""


def stage_figures(ledger: Ledger) -> dict[Stage, StageFigures]:
    now = time.time()
    # `+stage` keeps SQLite from scanning every job through the index on `stage`.
    sql = "SELECT stage, min(created), count(reason) FROM jobs WHERE open = 1 GROUP BY +stage"
    waiting = {stage: values for stage, *values in ledger.db.execute(sql)}
    sql = "SELECT stage, count(*) FROM jobs WHERE finished > ? GROUP BY +stage"
    finished = Counter(dict(ledger.db.execute(sql, (now - 60 * _RATE_MINUTES,))))
    return {
        stage: StageFigures(now - since, finished[stage] / _RATE_MINUTES, retrying)
        for stage in Stage
        for since, retrying in [waiting.get(stage, (now, 0))]
    }


def open_jobs(ledger: Ledger, store: str | None) -> list[OpenJobs]:
    found = ledger.db.execute(
        "SELECT stage, store, count(*) - count(event), min(created), max(reason) FROM jobs INDEXED BY open_jobs "
        f"WHERE open = 1 AND {_OF_STORE} GROUP BY store, stage",
        (store,),
    )
    return [OpenJobs(Stage(stage), *values) for stage, *values in found]


def started_since(ledger: Ledger, moment: float, stage: Stage | None = None) -> bool:
    """Whether a job of this stage, or of any, has started since then. It may read every job."""
    sql = "SELECT 1 FROM jobs WHERE started > ? AND stage = coalesce(?, stage) LIMIT 1"
    return ledger.db.execute(sql, (moment, stage)).fetchone() is not None


def last_hour(ledger: Ledger) -> dict[str, list[float]]:
    """By minute, oldest first: events taken in, seconds until they could be recalled, and tokens."""
    series: dict[str, list[float]] = {name: [0] * _HISTORY_MINUTES for name in ("events", "delay", "tokens")}
    this_minute = int(time.time() // 60)
    found = ledger.db.execute(
        # A cast to an integer cuts off in SQLite and rounds in PostgreSQL, so it is done in milliseconds.
        "SELECT CAST(finished * 1000 AS BIGINT) / 60000, count(event) FILTER (WHERE stage = 'intake'), "
        "coalesce(avg(finished - created) FILTER (WHERE stage = 'intake' AND state = 'done'), 0), "
        "sum(input_tokens + output_tokens) "
        "FROM jobs WHERE finished >= ? GROUP BY 1",
        ((this_minute - _HISTORY_MINUTES + 1) * 60,),
    )
    for minute, *values in found:
        for points, value in zip(series.values(), values, strict=True):
            points[min(minute - this_minute, 0) - 1] = float(value)
    return series


def open_by_queue(ledger: Ledger) -> list[tuple[str, bool, int, float]]:
    """For each queue: its stage, whether it is backfill, its open jobs, and when the oldest was accepted."""
    return ledger.db.execute(
        "SELECT stage, backfill, count(*), min(coalesce(accepted, created)) FROM jobs INDEXED BY open_jobs "
        "LEFT JOIN events ON key = event WHERE open = 1 GROUP BY stage, backfill"
    ).fetchall()


def dead_by_stage(ledger: Ledger, store: str | None = None) -> Counter[str]:
    sql = f"SELECT stage, count(*) FROM jobs INDEXED BY dead_jobs WHERE state = 'dead' AND {_OF_STORE} GROUP BY stage"
    return Counter(dict(ledger.db.execute(sql, (store,))))


def held_stages(ledger: Ledger) -> list[str]:
    """The stages that are waiting for the model's provider.

    Only a successful call lifts a hold, so a hold on a stage without open jobs may be stale, and is left out.
    """
    sql = (
        "SELECT stage FROM holds WHERE EXISTS "
        "(SELECT 1 FROM jobs INDEXED BY open_jobs WHERE open = 1 AND jobs.stage = holds.stage) ORDER BY stage"
    )
    return [stage for (stage,) in ledger.db.execute(sql)]


def rebuild_progress(ledger: Ledger, store: str) -> Rebuild:
    """The job and token counts of a store's re-consolidation."""
    sql = (
        "SELECT count(*), sum(open), count(*) FILTER (WHERE state = 'dead'), sum(input_tokens), "
        "sum(output_tokens) FROM jobs WHERE store = ? AND store LIKE '%@shadow'"
    )
    totals = ledger.db.execute(sql, (store + SHADOW,)).fetchone()
    jobs, pending, dead, read, written = (int(total or 0) for total in totals)
    return Rebuild(
        store=store, jobs=jobs, pending=pending, dead=dead, input_tokens=read, output_tokens=written
    )
