"""What became of recent events: their jobs, their memories, and the dead letters."""

from contextlib import closing

from afterturn.contracts.errors import NotFound
from afterturn.contracts.jobs import Job
from afterturn.contracts.memories import Memory
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger import job_queries, statistics
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.store.queries.browsing import memories_from_event

# A long conversation is one event with very many jobs and memories. These keep its page small.
_MAX_JOBS = 200
_MAX_MEMORIES = 50

EventState = tuple[str, Job]
"""Pending, dead or done, and the job that accounts for that."""


def recent_events(
    settings: Settings, store: str, before_turn: int, limit: int
) -> list[tuple[Job, EventState]]:
    """Each event's intake job and state, newest first. An empty store name means every store."""
    with closing(Ledger(settings)) as ledger:
        intakes = job_queries.latest_intake_jobs(ledger, store, before_turn, limit)
        return [(job, event_state(job_queries.jobs_of_event(ledger, job.event))) for job in intakes]


def event_details(home: LocalHome, key: str) -> tuple[list[Job], list[Memory]]:
    with closing(Ledger(home.settings)) as ledger:
        jobs = job_queries.jobs_of_event(ledger, key, _MAX_JOBS)
    if not jobs:
        raise NotFound("The ledger has no job of that event. Finished jobs are pruned after a while.")
    store = home.stores.find(jobs[0].store)
    return jobs, memories_from_event(store.catalog.unexpired(), key, _MAX_MEMORIES) if store else []


def event_state(jobs: list[Job]) -> EventState:
    for state, job_states in (("pending", ("waiting", "queued", "running")), ("dead", ("dead",))):
        if found := next((job for job in jobs if job.state in job_states), None):
            return state, found
    return "done", jobs[-1]


def latest_dead_letters(settings: Settings, limit: int) -> tuple[list[Job], int]:
    """The newest, and how many there are in all."""
    with closing(Ledger(settings)) as ledger:
        return job_queries.latest_dead_jobs(ledger, limit), statistics.dead_by_stage(ledger).total()
