"""What an operator does with jobs: pausing them, tracing an event, and retrying or discarding dead letters."""

import math
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from afterturn.contracts.base import Contract
from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.nodes import reconciling_nodes
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.home.short_ids import id_prefix
from afterturn.pipeline.ledger import control, counts
from afterturn.pipeline.ledger.accepted import accepted_events
from afterturn.pipeline.ledger.budget import Budget, Budgets
from afterturn.pipeline.ledger.control import Pause, Spend
from afterturn.pipeline.ledger.event_queries import register_waiting
from afterturn.pipeline.ledger.job_queries import dead_jobs
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import outstanding

if TYPE_CHECKING:  # It loads the HTTP contracts, which would slow `afterturn status`.
    from afterturn.pipeline.ledger.tokens import Grant

SPENDING_DAYS = 7
MAX_SPENDING_DAYS = 36_500
_POLL_SECONDS = 0.05  # Short enough that a person notices no delay.


class Paused(Contract):
    pauses: list[Pause]


class Spending(Contract):
    budgets: list[Budget]
    spend: list[Spend]


class Retried(Contract):
    retried: int
    jobs: list[str]


class Discarded(Contract):
    discarded: int


def pause_and_wait(ledger: Ledger, store: str | None, stage: str | None, seconds: float = math.inf) -> bool:
    """Pause a store, a stage or everything. Returns whether its running jobs ended within `seconds`."""
    control.pause(ledger, store=store, stage=stage)
    deadline = time.monotonic() + seconds
    while _any_is_alive(ledger, control.running(ledger, store=store, stage=stage)):
        if time.monotonic() >= deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def _any_is_alive(ledger: Ledger, batches: Sequence[str]) -> bool:
    """A batch whose worker died stays `running` until a reconciler notices, and none may be up.

    So on this node the claim's lock decides. Another node's word is taken for as long as its reconciler lives.
    """
    claim = ProcessRegistry(ledger.settings.home).claim
    if any(locks.holder(claim(batch)) is not None for batch in batches):
        return True
    if database := database_of(ledger.settings):
        others = reconciling_nodes(database) - {ledger.node}
        return any(batch.id in batches and batch.node in others for batch in outstanding(ledger))
    return False


def spending(ledger: Ledger, store: str | None, days: int) -> Spending:
    return Spending(
        budgets=Budgets(ledger).over(store) if store else Budgets(ledger).today(),
        spend=[day for day in control.spend(ledger, days) if store in (None, day.store)],
    )


def trace_event(ledger: Ledger, event_or_receipt: str) -> list[Job]:
    register_waiting(ledger)
    if jobs := counts.trace(ledger, event_or_receipt.strip()):
        return jobs
    raise nothing_to_trace(ledger.settings)


def nothing_to_trace(settings: Settings) -> NotFound:
    days = settings.keep_jobs_days
    return NotFound(f"no job has that event key or receipt id; finished jobs are kept for {days:g} days")


def require_jobs_or_all(job_ids: Sequence[str], everything: bool) -> None:
    """Discarding cannot be undone, so an empty list never stands for all dead letters."""
    if bool(job_ids) == everything:
        raise InvalidInput("give either the jobs to discard, or --all")


def choose_dead_letters(ledger: Ledger, store: str | None, job_ids: Sequence[str]) -> Sequence[str]:
    """The ids of the dead letters that are named. With none named, the ids of all dead letters."""
    dead = {job.id: job for job in dead_jobs(ledger, store)}
    if not job_ids:
        return [*dead]
    named = (dead_letters_named(dead, typed) for typed in job_ids)
    return [*dict.fromkeys(job.id for jobs in named for job in jobs)]


def dead_letters_named(dead: Mapping[str, Job], typed: str) -> list[Job]:
    """The dead letter with this id, or those of the event with this key. The start of either will do."""
    if typed in dead:
        return [dead[typed]]
    start = id_prefix(typed)
    found = [
        job
        for job in dead.values()
        if start and (job.id.startswith(start) or (job.event or "").startswith(start))
    ]
    if not found:
        raise NotFound(f"{typed} is not a dead letter; `afterturn dead list` shows them")
    if len({job.event or job.id for job in found}) > 1:
        raise InvalidInput("several dead letters start that way; give more of the id")
    return found


# These wake the reconciler, so that it acts on the change at once.


def set_paused(settings: Settings, paused: bool, *, store: str | None, stage: Stage | None) -> None:
    with closing(Ledger(settings)) as ledger:
        (control.pause if paused else control.lift)(ledger, store=store, stage=stage)
    accepted_events(settings).announce()


def retry(settings: Settings, job_ids: Sequence[str]) -> int:
    with closing(Ledger(settings)) as ledger:
        count = ledger.revive(job_ids)
    accepted_events(settings).announce()
    return count


def discard(settings: Settings, job_ids: Sequence[str], grant: "Grant | None" = None) -> int:
    """`grant` is the token that asks. Without one, it is this process."""
    # An account is recorded by number: its name may also be a user's, and no erasure would reach it here.
    by = f"token {grant.name or grant.id}" if grant else f"the local account with uid {os.getuid()}"
    with closing(Ledger(settings)) as ledger:
        count = control.discard(ledger, accepted_events(settings), job_ids, by)
    accepted_events(settings).announce()
    return count
