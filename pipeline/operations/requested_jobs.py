"""Following a dream or a skill evolution that someone asked for."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from afterturn.contracts.errors import NotFound
from afterturn.contracts.jobs import Job, Stage
from afterturn.contracts.results import Commit
from afterturn.pipeline.ledger import job_queries
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.store import history
from afterturn.pipeline.store.store import Store


@dataclass(frozen=True)
class Progress:
    job: Job
    ended: bool
    pending_events: int = 0
    """The store's events that are not yet processed. The job waits for those that came before it."""
    obstacles: list[str] = field(default_factory=list)
    """Why it is not progressing."""


def progress(home: LocalHome, store: str, stage: Stage, job_id: str) -> Progress:
    with Watch(home.settings) as watch:
        # Asked first: a job that ends between the two reads is then reported as ended at the next look.
        is_open = job_queries.is_open(watch.ledger, job_id)
        job = job_queries.find_job(watch.ledger, job_id)
        if job is None or (job.store, job.stage) != (store, stage):
            raise NotFound(
                f"store {store} has no such {stage} job; `afterturn log` shows what old ones changed"
            )
        if not is_open:
            return Progress(job, ended=True)
        status = watch.status(store)
        obstacles = watch.obstacles(store)
    if not any(worker.stage == stage for worker in status.workers):
        obstacles.append(f"No {stage} worker runs, so this waits. `afterturn up` starts the workers.")
    return Progress(job, ended=False, pending_events=status.events.pending, obstacles=obstacles)


def commits_of(store: Store, job: Job) -> list[Commit]:
    """What its stage committed during its last attempt. A store runs one job of such a stage at a time."""
    if job.started is None or job.finished is None:
        return []
    first, last = (datetime.fromtimestamp(at, UTC).isoformat() for at in (job.started, job.finished))
    return list(history.commits(store, "stage = ? AND at BETWEEN ? AND ?", job.stage.value, first, last))
