"""Queuing a deliver job for each webhook that is behind its store's journal.

No writer queues one. The sweeper compares the two, so a commit costs nothing more, and no crash can come
between a commit and its notification.
"""

import time

from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger.internal_jobs import internal_job
from afterturn.pipeline.ledger.job_queries import find_job
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.webhooks import StoredWebhook, WebhookFiles
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.stores import Stores

_SHORTEST_REST_SECONDS = 30
_LONGEST_REST_SECONDS = 3600


def queue_deliveries(ledger: Ledger, stores: Stores, webhooks: list[StoredWebhook]) -> None:
    files = WebhookFiles(ledger.settings.home)
    for webhook in webhooks:
        if _queue(ledger, files, webhook, Layout(stores.folder / webhook.store)):
            wake(ledger.settings.home)


def _queue(ledger: Ledger, files: WebhookFiles, webhook: StoredWebhook, layout: Layout) -> bool:
    """Whether there is a new job to release."""
    last = find_job(ledger, files.progress(webhook).job)
    if last and last.state == "dead":
        return _has_rested(last, ledger.settings.max_attempts) and ledger.revive([last.id]) > 0
    if last and last.state not in ("done", "skipped"):
        return False
    progress = files.progress(webhook)  # Read again, since the job may have ended only just now.
    if not layout.journal.exists() or layout.journal.stat().st_size == progress.journal_bytes:
        return False
    job = internal_job(webhook.store, Stage.DELIVER, webhook.id)
    discarded = last is not None and last.reason == "discarded"
    # Before the job exists, so that the two never write at once. If the job is then lost, another is made.
    files.save_progress(webhook, progress.but(job=job.id, skip=progress.skip or discarded))
    with ledger.writing(durable=False):
        ledger.add([job])
    return True


def _has_rested(dead: Job, max_attempts: int) -> bool:
    """A dead letter is retried after as long again as it has been failing, so that an outage mends itself.

    One that died with attempts to spare was refused for good, and is left to an operator.
    """
    died = dead.finished or 0
    rest = min(max(died - dead.created, _SHORTEST_REST_SECONDS), _LONGEST_REST_SECONDS)
    return dead.attempts >= max_attempts and time.time() - died >= rest
