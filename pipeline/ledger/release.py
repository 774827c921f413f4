"""Scheduling: choosing which jobs go to the broker next.

Only as many batches are released as workers can start at once, so this module decides the order and the
broker's queue does not: live work before backfill, stores in rotation, and each session's turns in order.
"""

import itertools
import json
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.ledger.budget import Budgets
from afterturn.pipeline.ledger.control import is_paused
from afterturn.pipeline.ledger.ledger import Ledger

_BATCH_JOBS = 256  # Without a model, a batch is large so that many jobs share one commit.
_BATCH_CHARACTERS = 1_000_000  # Of message text, to bound a batch's memory and time.
_MODEL_BATCH_JOBS = 64
_MODEL_BATCH_CHARACTERS = 10_000  # With a model, a batch holds about the text of one call.

# Lists the stores with waiting jobs by skipping through the index, so the cost is independent of backlogs.
_WAITING_STORES = """
WITH RECURSIVE walk (store) AS (
    SELECT min(store) FROM jobs WHERE state = 'waiting' AND stage = :stage
    UNION ALL
    SELECT (SELECT min(store) FROM jobs WHERE state = 'waiting' AND stage = :stage AND store > walk.store)
    FROM walk WHERE store IS NOT NULL
)
SELECT store, (SELECT min(backfill) FROM jobs WHERE state = 'waiting' AND stage = :stage AND store = walk.store)
FROM walk WHERE store IS NOT NULL
"""
_WAITING_STAGES = (
    "SELECT value FROM json_each(?) WHERE EXISTS "
    "(SELECT 1 FROM jobs INDEXED BY waiting_jobs WHERE state = 'waiting' AND stage = value)"
)
_COLUMNS = "SELECT number, session, size, alone, due, reason FROM jobs AS job"
_WAITING = "state = 'waiting' AND stage = :stage AND store = :store"
# An earlier turn of the session holds a job back, unless it can go into the same batch.
_AFTER_EARLIER_TURNS = """
AND NOT EXISTS (
    SELECT 1 FROM jobs INDEXED BY open_jobs
    WHERE open = 1 AND store = job.store AND session = job.session AND turn < job.turn
    AND stage IN ('extract', 'validate')
    AND NOT (stage = 'validate' AND state = 'waiting' AND due <= :now AND backfill <= job.backfill)
)
"""

# An internal job waits for the events accepted before it; a low-priority one, for all of its store's.
_AFTER_PENDING_EVENTS = """
AND NOT EXISTS (
    SELECT 1 FROM jobs AS turn INDEXED BY open_jobs JOIN events ON events.key = turn.event
    WHERE turn.open = 1 AND turn.store = job.store AND (job.backfill OR events.accepted <= job.created)
)
"""


@dataclass(frozen=True)
class Batch:
    id: str
    stage: Stage
    store: str
    running: bool = False


def outstanding(ledger: Ledger) -> list[Batch]:
    """The batches that are queued or running."""
    found = ledger.db.execute(
        "SELECT batch, stage, store, state FROM jobs INDEXED BY released_jobs WHERE batch IS NOT NULL GROUP BY batch"
    )
    return [Batch(batch, Stage(stage), store, state == "running") for batch, stage, store, state in found]


def waiting_stages(ledger: Ledger) -> list[Stage]:
    """The stages that have waiting jobs, in pipeline order."""
    return [Stage(row[0]) for row in ledger.db.execute(_WAITING_STAGES, (json.dumps([*Stage]),))]


class Releaser:
    def __init__(self, ledger: Ledger, *, uses_model: bool) -> None:
        self._ledger = ledger
        self._uses_model = uses_model
        self._clock = itertools.count(1)
        self._last_served: dict[tuple[Stage, str], int] = {}

    def release(self, stage: Stage, capacity: int, released: list[Batch]) -> list[Batch]:
        """Mark further batches as queued, until the stage has `capacity` of them."""
        active = [batch for batch in released if batch.stage == stage]
        hold = self._ledger.db.execute("SELECT until FROM holds WHERE stage = ?", (stage.value,)).fetchone()
        if hold:
            # During a model outage nothing is released. When the hold ends, a single batch tests the provider.
            capacity = min(capacity, int(hold["until"] <= time.time()))
        before = len(active)
        while len(active) < capacity and (
            batch := self._queue_next(stage, active, self._batches_per_store(stage, capacity))
        ):
            active.append(batch)
        return active[before:]

    def _batches_per_store(self, stage: Stage, capacity: int) -> int:
        """How many batches one store may have under way."""
        if stage == Stage.DELIVER:
            return capacity  # Each is for another webhook.
        if stage == Stage.INTAKE or stage.own:
            return 1
        # Without a model, batches are large, so one worker is kept free for other stores.
        return capacity if self._uses_model else max(capacity - 1, 1)

    def _queue_next(self, stage: Stage, active: list[Batch], batches_per_store: int) -> Batch | None:
        waiting = self._ledger.db.execute(_WAITING_STORES, {"stage": stage.value}).fetchall()
        # Stores with live work before those with only backfill; then the one served longest ago.
        waiting.sort(key=lambda row: (row[1], self._last_served.get((stage, row[0]), 0)))
        spends = self._uses_model and stage not in (Stage.INTAKE, Stage.DELIVER)
        budgets = Budgets(self._ledger) if waiting and spends else None
        for store, _ in waiting:
            if sum(batch.store == store for batch in active) >= batches_per_store:
                continue
            if is_paused(self._ledger, store, stage):
                continue
            if budgets and (used_up := budgets.used_up(store)):
                self._record_reason(stage, store, used_up.notice())
            elif numbers := list(self._fill_batch(stage, self._runnable(stage, store))):
                batch = Batch(random_id(16), stage, store)
                with self._ledger.writing(durable=False):
                    # Checked again in the transaction: a new pause has promised that nothing more starts.
                    if is_paused(self._ledger, store, stage):
                        continue
                    self._ledger.db.execute(
                        "UPDATE jobs SET state = 'queued', batch = ? WHERE +state = 'waiting' "
                        "AND number IN (SELECT value FROM json_each(?))",
                        (batch.id, json.dumps(numbers)),
                    )
                self._last_served[stage, store] = next(self._clock)
                return batch
        return None

    def _record_reason(self, stage: Stage, store: str, reason: str) -> None:
        """Store the reason on the next waiting job, where `status` finds it whatever its own settings are."""
        sql = f"{_COLUMNS} INDEXED BY waiting_jobs WHERE {_WAITING} ORDER BY backfill, turn LIMIT 1"
        job = self._ledger.db.execute(sql, {"stage": stage.value, "store": store}).fetchone()
        if job and job["reason"] != reason:
            with self._ledger.writing():
                self._ledger.db.execute(
                    "UPDATE jobs SET reason = ? WHERE number = ? AND open = 1", (reason, job["number"])
                )

    def _runnable(self, stage: Stage, store: str) -> list[sqlite3.Row]:
        now = time.time()
        values = {"stage": stage.value, "store": store, "now": now, "limit": _BATCH_JOBS}
        if stage == Stage.INTAKE:
            # Strictly as they arrived, since an event's place is found by aligning it with those before.
            sql = f"{_COLUMNS} INDEXED BY open_jobs WHERE open = 1 AND session IS NULL AND {_WAITING} ORDER BY turn"
            found = self._ledger.db.execute(f"{sql} LIMIT :limit", values).fetchall()
            return list(itertools.takewhile(lambda row: row["due"] <= now, found))
        ordering = _AFTER_EARLIER_TURNS if stage == Stage.VALIDATE else ""
        if stage.own and stage != Stage.DELIVER:
            ordering = _AFTER_PENDING_EVENTS
        sql = f"{_COLUMNS} INDEXED BY waiting_jobs WHERE {_WAITING} AND due <= :now {ordering}"
        return self._ledger.db.execute(f"{sql} ORDER BY backfill, turn LIMIT :limit", values).fetchall()

    def _fill_batch(self, stage: Stage, jobs: list[sqlite3.Row]) -> Iterator[int]:
        """The numbers of the first jobs that fit in one batch. A job marked `alone` gets its own."""
        most, characters = _BATCH_JOBS, _BATCH_CHARACTERS
        if stage.own:
            most = 1
        elif self._uses_model and stage != Stage.INTAKE:
            # About one call's worth, of one session, so that a backlog spreads over the calls in flight.
            most, characters = _MODEL_BATCH_JOBS, _MODEL_BATCH_CHARACTERS
            jobs = [job for job in jobs if job["session"] == jobs[0]["session"]]
        for count, job in enumerate(jobs[:most]):
            characters -= job["size"]
            if count and (job["alone"] or characters < 0):
                return
            yield job["number"]
            if job["alone"]:
                return
