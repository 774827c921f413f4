"""Internal jobs: dreams and skill evolution, which belong to no event. Requesting one twice queues it once.

A store runs one at a time in each stage, after the turns that it had accepted earlier. A low-priority one
(stored as `backfill`) waits until the store has no pending turns, and is not queued again for a day after it
dies.
"""

from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.accepted import accepted_events
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.lock_names import store_lock


def internal_job(store: str, stage: Stage, argument: str, *, low_priority: bool = False) -> Job:
    return Job(id=random_id(20), stage=stage, store=store, argument=argument, backfill=low_priority)


def request(settings: Settings, ledger: Ledger, job: Job) -> str:
    """Queue an internal job, and return its id or that of an equal job that was already queued."""
    accepted = accepted_events(settings)
    accepted.register(ledger)  # So that the job waits for the turns accepted so far.
    with ledger.writing(store_lock(job.store)):
        job_id = ledger.add_internal(job)
    accepted.announce()
    return job_id


def failures(ledger: Ledger, store: str | None) -> list[str]:
    """A message for the latest dead internal job of each store and stage, unless one has succeeded since."""
    found = ledger.db.execute(
        "SELECT stage, store, reason FROM jobs AS job INDEXED BY dead_jobs "
        "WHERE state = 'dead' AND argument IS NOT NULL AND (store = ?1 OR ?1 IS NULL) AND NOT EXISTS ("
        "SELECT 1 FROM jobs WHERE event IS NULL AND store = job.store AND stage = job.stage "
        "AND (stage != 'deliver' OR argument = job.argument) "  # One webhook says nothing about another.
        "AND state = 'done' AND finished > job.finished) ORDER BY finished",
        (store,),
    )
    latest = {(stage, name): reason for stage, name, reason in found}
    return [
        f"{stage} failed in store {name}, and {'lost' if stage == Stage.DELIVER else 'changed'} nothing: {reason}"
        for (stage, name), reason in sorted(latest.items())
        if Stage(stage).own
    ]
