"""Dead letters, each with the event that it holds up."""

from collections.abc import Sequence
from contextlib import closing

from afterturn.contracts.event_history import EventSummary
from afterturn.contracts.jobs import Job
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.ledger.job_queries import dead_jobs, jobs_of_event
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.event_history.conversations import Conversations
from afterturn.pipeline.operations.event_history.summaries import summarize
from afterturn.pipeline.operations.local_home import LocalHome


def dead_letters(home: LocalHome, stores: Sequence[str] | None) -> dict[str, Job]:
    """By id, the one that failed last first."""
    with closing(Ledger(home.settings)) as ledger:
        dead = sorted(dead_jobs(ledger, None), key=lambda job: job.finished or 0, reverse=True)
    return {job.id: job for job in dead if stores is None or job.store.removesuffix(SHADOW) in stores}


def with_events(home: LocalHome, dead: Sequence[Job]) -> list[tuple[Job, EventSummary | None]]:
    """The pipeline's own jobs, such as dreams, have no event."""
    conversations = Conversations(home)
    with closing(Ledger(home.settings)) as ledger:

        def event_of(store: str, key: str) -> EventSummary:
            jobs = jobs_of_event(ledger, store, key)
            return summarize(store, key, jobs, conversations.messages(store, key, jobs)[0])

        return [(job, event_of(job.store, job.event) if job.event else None) for job in dead]
