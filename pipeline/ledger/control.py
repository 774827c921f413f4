"""An operator's controls in the ledger: pauses, discarding dead letters, and the record of token use."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from afterturn.contracts.base import Contract
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.paths import SHADOW, store_name
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger.backends.interface import ListParameter
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.lock_names import ALL_RELEASE_LOCKS, store_lock

DAY_SECONDS = 24 * 3600
COVERING_PAUSES = "SELECT 1 FROM pauses WHERE store IN ('', ?) AND stage IN ('', ?)"


@dataclass(frozen=True)
class Pause:
    """A paused store, stage, or stage of one store. None stands for every store or every stage."""

    store: str | None
    stage: str | None

    def covers(self, store: str, stage: str) -> bool:
        return self.store in (None, store.removesuffix(SHADOW)) and self.stage in (None, stage)

    def __str__(self) -> str:
        if self.store and self.stage:
            return f"{self.stage} in store {self.store}"
        return f"store {self.store}" if self.store else self.stage or "the pipeline"

    def notice(self) -> str:
        return f"{self} is paused; `afterturn resume{self.options}` lets it go on"

    @property
    def options(self) -> str:
        """The options with which `afterturn resume` removes this pause."""
        return (f" --store {self.store}" if self.store else "") + (
            f" --stage {self.stage}" if self.stage else ""
        )


class Spend(Contract):
    day: str
    store: str
    calls: int
    input_tokens: int
    output_tokens: int


def pause(ledger: Ledger, *, store: str | None = None, stage: str | None = None) -> None:
    """Record a pause, and put its queued jobs back to waiting. Running jobs continue: see `running`."""
    paused = _parse_pause(store, stage)
    with ledger.writing(*ALL_RELEASE_LOCKS):
        ledger.db.execute(
            "INSERT INTO pauses VALUES (?, ?) ON CONFLICT DO NOTHING",
            (paused.store or "", paused.stage or ""),
        )
        queued = _batches(ledger, paused, "queued")
        ledger.lock(*map(store_lock, queued.values()))
        ledger.db.executemany(
            "UPDATE jobs SET state = 'waiting', batch = NULL WHERE batch = ? AND state = 'queued'",
            [(batch,) for batch in queued],
        )


def running(ledger: Ledger, *, store: str | None = None, stage: str | None = None) -> list[str]:
    """The ids of the running batches in this store and stage."""
    return list(_batches(ledger, _parse_pause(store, stage), "running"))


def lift(ledger: Ledger, *, store: str | None = None, stage: str | None = None) -> bool:
    """Remove exactly this pause. Returns whether it held."""
    named = _parse_pause(store, stage)
    with ledger.writing():
        sql = "DELETE FROM pauses WHERE store = ? AND stage = ?"
        held = ledger.db.execute(sql, (named.store or "", named.stage or "")).rowcount > 0
    wake(ledger.settings.home)
    return held


def resume(ledger: Ledger, *, store: str | None = None, stage: str | None = None) -> None:
    """Undo the `pause` with the same options. If there was none, remove the narrower pauses that it would cover."""
    if lift(ledger, store=store, stage=stage):
        return
    named = _parse_pause(store, stage)
    with ledger.writing():
        ledger.db.execute(
            "DELETE FROM pauses WHERE store = coalesce(?, store) AND stage = coalesce(?, stage)",
            (named.store, named.stage),
        )
    wake(ledger.settings.home)


def pauses(ledger: Ledger) -> list[Pause]:
    found = ledger.db.execute("SELECT store, stage FROM pauses ORDER BY store, stage")
    return [Pause(store or None, stage or None) for store, stage in found]


def is_paused(ledger: Ledger, store: str, stage: Stage) -> bool:
    return (
        ledger.db.execute(COVERING_PAUSES, (store.removesuffix(SHADOW), stage.value)).fetchone() is not None
    )


def discard(ledger: Ledger, outbox: Outbox, job_ids: Iterable[str], by: str) -> int:
    """Mark dead letters as skipped. An event that died in intake is deleted from the outbox, and is lost."""
    dead, listed = "+state = 'dead' AND id IN (SELECT value FROM json_each(?))", ListParameter(job_ids)
    sql = (
        "UPDATE jobs SET state = 'skipped', reason = 'discarded', discarded_by = ?, discarded_at = ? "
        f"WHERE {dead} RETURNING delivery"
    )
    with ledger.writing(*{store_lock(job.store) for job in ledger.jobs(dead, listed)}):
        deliveries = [delivery for (delivery,) in ledger.db.execute(sql, (by, time.time(), listed))]
    ledger.clear_outbox(outbox, set(filter(None, deliveries)))
    return len(deliveries)


def spend(ledger: Ledger, days: int) -> list[Spend]:
    """Token use by store on each of the last `days` UTC days, today included, oldest first."""
    sql = "SELECT * FROM spend WHERE day >= ? ORDER BY day, store"
    return [Spend.model_validate(dict(row)) for row in ledger.db.execute(sql, (utc_day(days - 1),))]


def utc_day(days_ago: int = 0) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(max(time.time() - days_ago * DAY_SECONDS, 0)))


def _parse_pause(store: str | None, stage: str | None) -> Pause:
    return Pause(None if store is None else store_name(store), None if stage is None else Stage(stage).value)


def _batches(ledger: Ledger, paused: Pause, state: str) -> dict[str, str]:
    """The store of each batch in this state that the pause covers."""
    found = ledger.db.execute(
        "SELECT DISTINCT batch, store, stage FROM jobs INDEXED BY released_jobs WHERE batch IS NOT NULL AND state = ?",
        (state,),
    )
    return {batch: store for batch, store, stage in found if paused.covers(store, stage)}
