"""Pausing work, and retrying or discarding dead letters. Each wakes the reconciler, so that it acts at once."""

from collections.abc import Sequence
from contextlib import closing

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger import control
from afterturn.pipeline.ledger.ledger import Ledger


def set_paused(settings: Settings, paused: bool, *, store: str | None, stage: Stage | None) -> None:
    with closing(Ledger(settings)) as ledger:
        (control.pause if paused else control.resume)(ledger, store=store, stage=stage)
    wake(settings.home)


def retry(settings: Settings, job_ids: Sequence[str]) -> int:
    with closing(Ledger(settings)) as ledger:
        count = ledger.revive(job_ids)
    wake(settings.home)
    return count


def discard(settings: Settings, job_ids: Sequence[str]) -> int:
    with closing(Ledger(settings)) as ledger:
        count = control.discard(ledger, Outbox(settings.home), job_ids)
    wake(settings.home)
    return count
