"""Queuing a deliver job for each webhook that is behind its store's journal.

No writer queues one. The sweeper compares the two, so a commit costs nothing more, and no crash can come
between a commit and its notification. In a cluster every node's sweeper does, and one of them wins.
"""

import time

from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger.internal_jobs import internal_job
from afterturn.pipeline.ledger.job_queries import find_job
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.webhooks import Progress, StoredWebhook, Webhooks
from afterturn.pipeline.store.heads import last_commit_numbers

_SHORTEST_REST_SECONDS = 30
_LONGEST_REST_SECONDS = 3600


def queue_deliveries(ledger: Ledger, listed: list[StoredWebhook]) -> None:
    webhooks = Webhooks(ledger.settings)
    heads = last_commit_numbers(ledger.settings, {webhook.store for webhook in listed})
    for webhook, progress in zip(listed, webhooks.progress_of_all(listed), strict=True):
        is_behind = heads.get(webhook.store) not in (None, progress.commit)
        if is_behind and _queue(ledger, webhooks, webhook, progress):
            wake(ledger.settings.home)


def _queue(ledger: Ledger, webhooks: Webhooks, webhook: StoredWebhook, progress: Progress) -> bool:
    """Whether there is a new job to release."""
    last = find_job(ledger, progress.job)
    if last and last.state == "dead":
        return _has_rested(last, ledger.settings.max_attempts) and ledger.revive([last.id]) > 0
    if last and last.state not in ("done", "skipped"):
        return False
    job = internal_job(webhook.store, Stage.DELIVER, webhook.id)
    discarded = last is not None and last.reason == "discarded"
    queued = progress.but(job=job.id, skip=progress.skip or discarded)
    # Before the job exists, so that the two never write at once. If the job is then lost, another is made.
    with webhooks.saving_progress(webhook, progress, queued) as saved:
        if saved:
            with ledger.writing(durable=False):
                ledger.add([job])
    return saved


def _has_rested(dead: Job, max_attempts: int) -> bool:
    """A dead letter is retried after as long again as it has been failing, so that an outage mends itself.

    One that died with attempts to spare was refused for good, and is left to an operator.
    """
    died = dead.finished or 0
    rest = min(max(died - dead.created, _SHORTEST_REST_SECONDS), _LONGEST_REST_SECONDS)
    return dead.attempts >= max_attempts and time.time() - died >= rest
