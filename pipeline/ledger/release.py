"""Scheduling: choosing which jobs go to the broker next.

Only as many batches are released as workers can start at once, so this module decides the order and the
broker's queue does not: live work before backfill, stores in rotation, and each session's turns in order.

In a cluster every node releases batches for its own workers, one node at a time in each stage.
"""

import itertools
import time
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.ledger.backends.interface import PER_ROW, ListParameter, Row
from afterturn.pipeline.ledger.budget import Budgets
from afterturn.pipeline.ledger.control import COVERING_PAUSES, is_paused
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.rotation import LocalRotation, SharedRotation

_BATCH_JOBS = 256  # Without a model, a batch is large so that many jobs share one commit.
_BATCH_CHARACTERS = 1_000_000  # Of message text, to bound a batch's memory and time.
_MODEL_BATCH_JOBS = 64
_MODEL_BATCH_CHARACTERS = 10_000  # With a model, a batch holds about the text of one call.
_LONG_LIST_STORES = 100
_SHARE_FOR_LISTING = 0.1  # Of a stage's time, while more stores than that are waiting.

# Lists the stores with waiting jobs by skipping through the index, so the cost is independent of backlogs.
_WAITING_IN_STAGE = "FROM jobs INDEXED BY waiting_jobs WHERE state = 'waiting' AND stage = :stage"
_WAITING_STORES = f"""
WITH RECURSIVE walk (store) AS (
    SELECT (SELECT store {_WAITING_IN_STAGE} ORDER BY store LIMIT 1)
    UNION ALL
    SELECT (SELECT store {_WAITING_IN_STAGE} AND store > walk.store ORDER BY store LIMIT 1)
    FROM walk WHERE store IS NOT NULL
)
SELECT store, (SELECT backfill {_WAITING_IN_STAGE} AND store = walk.store ORDER BY backfill LIMIT 1)
FROM walk WHERE store IS NOT NULL
"""
_WAITING_STAGES = (
    "SELECT value FROM json_each(?) WHERE EXISTS "
    f"(SELECT 1 FROM jobs INDEXED BY waiting_jobs WHERE state = 'waiting' AND stage = value {PER_ROW})"
)
_COLUMNS = "SELECT number, session, size, alone, due, reason FROM jobs AS job"
_WAITING = "state = 'waiting' AND stage = :stage AND store = :store"
# An earlier turn of the session holds a job back, unless it can go into the same batch.
_AFTER_EARLIER_TURNS = f"""
AND NOT EXISTS (
    SELECT 1 FROM jobs INDEXED BY open_jobs
    WHERE open = 1 AND store = job.store AND session = job.session AND turn < job.turn
    AND stage IN ('extract', 'validate')
    AND NOT (stage = 'validate' AND state = 'waiting' AND due <= :now AND backfill <= job.backfill)
    {PER_ROW}
)
"""

# An internal job waits for the events accepted before it; a low-priority one, for all of its store's.
_AFTER_PENDING_EVENTS = f"""
AND NOT EXISTS (
    SELECT 1 FROM jobs AS turn INDEXED BY open_jobs WHERE turn.open = 1 AND turn.store = job.store
    AND (SELECT job.backfill = 1 OR accepted <= job.created FROM events WHERE key = turn.event)
    {PER_ROW}
)
"""


@dataclass(frozen=True)
class Batch:
    id: str
    stage: Stage
    store: str
    running: bool = False
    node: str = ""
    """The node that released it, and whose workers run it."""


def outstanding(ledger: Ledger) -> list[Batch]:
    """The batches that are queued or running, on any node."""
    found = ledger.db.execute(
        "SELECT batch, min(stage), min(store), min(state), min(node) FROM jobs INDEXED BY released_jobs "
        "WHERE batch IS NOT NULL GROUP BY batch"
    )
    return [
        Batch(batch, Stage(stage), store, state == "running", node)
        for batch, stage, store, state, node in found
    ]


def waiting_stages(ledger: Ledger) -> list[Stage]:
    """The stages that have waiting jobs, in pipeline order."""
    found = {stage for (stage,) in ledger.db.execute(_WAITING_STAGES, (ListParameter(Stage),))}
    return [stage for stage in Stage if stage in found]


class Releaser:
    def __init__(self, ledger: Ledger, *, uses_model: bool) -> None:
        self._ledger = ledger
        self._uses_model = uses_model
        self._rotation = SharedRotation(ledger) if ledger.is_shared else LocalRotation()
        self._long_lists: dict[Stage, tuple[deque[str], float]] = {}
        """The stores that have yet to take their turn, and until when that list is used."""

    @cached_property
    def _node(self) -> str:
        return self._ledger.node

    def release(self, stage: Stage, capacity: int, released: list[Batch]) -> list[Batch]:
        """Mark further batches as queued, until this node has `capacity` of them in the stage.

        `released` holds this node's outstanding batches. Those of other nodes are read here, under the lock.
        """
        own = [batch for batch in released if batch.stage == stage and not self._is_foreign(batch)]
        if (before := len(own)) >= capacity:
            return []
        with self._ledger.releasing(stage):
            foreign = self._foreign_batches(stage)
            sql = "SELECT until FROM holds WHERE stage = ?"
            if hold := self._ledger.db.execute(sql, (stage.value,)).fetchone():
                # During a model outage nothing is released. When the hold ends, a single batch tests the provider.
                capacity = int(hold["until"] <= time.time() and not foreign)
            while len(own) < capacity and (
                batch := self._queue_next(stage, self._full_stores(stage, capacity, own, foreign))
            ):
                own.append(batch)
        return own[before:]

    def _is_foreign(self, batch: Batch) -> bool:
        return self._ledger.is_shared and batch.node != self._node

    def _foreign_batches(self, stage: Stage) -> list[Batch]:
        batches = outstanding(self._ledger) if self._ledger.is_shared else []
        return [batch for batch in batches if batch.stage == stage and self._is_foreign(batch)]

    def _full_stores(self, stage: Stage, capacity: int, own: list[Batch], foreign: list[Batch]) -> set[str]:
        """The stores that have as many batches under way as they may."""
        if stage == Stage.DELIVER:
            return set()  # Each batch is for another webhook.
        if stage == Stage.INTAKE or stage.own:
            return {batch.store for batch in own + foreign}
        # Without a model, batches are large, so each node keeps one worker free for other stores.
        most = capacity if self._uses_model else max(capacity - 1, 1)
        return {store for store, batches in Counter(batch.store for batch in own).items() if batches >= most}

    def _stores_in_turn(self, stage: Stage) -> Iterator[str]:
        """Stores with live work before those with only backfill; then the one served longest ago.

        Listing them costs time for each, so a long list serves several batches before it is made again.
        """
        rest, until = self._long_lists.get(stage, (deque(), 0))
        while rest and time.monotonic() < until:
            yield rest.popleft()
        started = time.monotonic()
        only_backfill = dict(self._ledger.db.execute(_WAITING_STORES, {"stage": stage.value}))
        last_served = self._rotation.last_served(stage, [*only_backfill]) if len(only_backfill) > 1 else {}
        rest = deque(
            sorted(only_backfill, key=lambda store: (only_backfill[store], last_served.get(store, 0)))
        )
        lasts = (time.monotonic() - started) / _SHARE_FOR_LISTING if len(rest) > _LONG_LIST_STORES else 0
        self._long_lists[stage] = rest, started + lasts
        while rest:
            yield rest.popleft()

    def _queue_next(self, stage: Stage, full_stores: set[str]) -> Batch | None:
        spends = self._uses_model and stage not in (Stage.INTAKE, Stage.DELIVER)
        budgets = None
        for store in self._stores_in_turn(stage):
            if store in full_stores or is_paused(self._ledger, store, stage):
                continue
            budgets = budgets or (Budgets(self._ledger) if spends else None)
            if budgets and (used_up := budgets.used_up(store)):
                self._record_reason(stage, store, used_up.notice())
            elif numbers := list(self._fill_batch(stage, self._runnable(stage, store))):
                batch = Batch(random_id(16), stage, store, node=self._node)
                if self._queue(batch, numbers):
                    self._rotation.serve(stage, store)
                    return batch
        return None

    def _queue(self, batch: Batch, numbers: list[int]) -> bool:
        """The pauses are checked again in the transaction: a new one has promised that nothing more starts."""
        with self._ledger.writing(durable=False):
            queued = self._ledger.db.execute(
                "UPDATE jobs SET state = 'queued', batch = ?, node = ? WHERE +state = 'waiting' "
                f"AND number IN (SELECT value FROM json_each(?)) AND NOT EXISTS ({COVERING_PAUSES})",
                (
                    batch.id,
                    batch.node,
                    ListParameter(numbers),
                    batch.store.removesuffix(SHADOW),
                    batch.stage.value,
                ),
            )
            return queued.rowcount > 0

    def _record_reason(self, stage: Stage, store: str, reason: str) -> None:
        """Store the reason on the next waiting job, where `status` finds it whatever its own settings are."""
        sql = f"{_COLUMNS} INDEXED BY waiting_jobs WHERE {_WAITING} ORDER BY backfill, turn LIMIT 1"
        job = self._ledger.db.execute(sql, {"stage": stage.value, "store": store}).fetchone()
        if job and job["reason"] != reason:
            with self._ledger.writing():
                self._ledger.db.execute(
                    "UPDATE jobs SET reason = ? WHERE number = ? AND +open = 1", (reason, job["number"])
                )

    def _runnable(self, stage: Stage, store: str) -> list[Row]:
        now = time.time()
        values = {"stage": stage.value, "store": store, "now": now, "limit": _BATCH_JOBS}
        if stage == Stage.INTAKE:
            # Strictly as they arrived, since an event's place is found by aligning it with those before.
            sql = f"{_COLUMNS} INDEXED BY open_jobs WHERE open = 1 AND session IS NULL AND +{_WAITING}"
            # Naming the session, though there is none, lets PostgreSQL take the order from the index.
            found = self._ledger.db.execute(f"{sql} ORDER BY session, turn LIMIT :limit", values).fetchall()
            return list(itertools.takewhile(lambda row: row["due"] <= now, found))
        ordering = _AFTER_EARLIER_TURNS if stage == Stage.VALIDATE else ""
        if stage.own and stage != Stage.DELIVER:
            ordering = _AFTER_PENDING_EVENTS
        sql = f"{_COLUMNS} INDEXED BY waiting_jobs WHERE {_WAITING} AND due <= :now {ordering}"
        return self._ledger.db.execute(f"{sql} ORDER BY backfill, turn LIMIT :limit", values).fetchall()

    def _fill_batch(self, stage: Stage, jobs: list[Row]) -> Iterator[int]:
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
