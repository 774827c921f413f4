"""Deliver: post what is new in a store's feed to one webhook, in order, and record how far it got.

The job carries only the webhook's id. Each change is read just before it is sent, so an erasure also
reaches those that are still waiting.
"""

import time
from collections.abc import Sequence

from afterturn.contracts.feed import Feed
from afterturn.contracts.jobs import Ending, Job
from afterturn.pipeline.ledger.webhooks import StoredWebhook, Webhooks
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.store.feed.reading import last_indexed_commit, read_feed
from afterturn.pipeline.store.store import Store

_TURN_SECONDS = 2
"""A job then leaves the rest to the next one, so that a backlog does not keep other webhooks waiting."""


def run(context: Context, jobs: Sequence[Job]) -> list[Ending]:
    webhooks, endings = Webhooks(context.settings), []
    for job in jobs:
        webhook = webhooks.find(job.argument or "")
        sent = _deliver(context.store, webhooks, webhook, job) if webhook else 0
        endings.append(Ending(job=job.id, count=sent, skipped=None if sent else "nothing to deliver"))
    return endings


def _read(store: Store, cursor: str) -> tuple[Feed, int]:
    """The next change, if there is one, and the number of the last commit that was looked at."""
    store.refresh()
    covered = last_indexed_commit(store.catalog)  # First, so that a commit in between counts as news.
    return read_feed(store.catalog, cursor, limit=1), covered


def _deliver(store: Store, webhooks: Webhooks, webhook: StoredWebhook, job: Job) -> int:
    """Returns how many changes were sent. After a crash, those whose progress was not saved are sent again."""
    from afterturn.pipeline.stages.deliver.sending import send  # Only this stage's worker needs it.

    progress = saved = webhooks.progress(webhook)
    if progress.job != job.id:  # This worker was paused for so long that a later job has begun.
        return 0
    deadline, sent = time.monotonic() + _TURN_SECONDS, 0
    try:
        while time.monotonic() < deadline and webhooks.find(webhook.id):
            feed, covered = _read(store, progress.cursor)
            if not feed.items:
                progress = progress.but(commit=covered, skip=False)
                break
            if not progress.skip:
                send(webhook, feed.items[0])
                sent += 1
            progress = progress.but(cursor=feed.cursor, skip=False)
            if webhooks.is_shared:  # Another node may take the job over at any moment, and go on from here.
                if not webhooks.save_progress(webhook, saved, progress):
                    break
                saved = progress
    finally:
        if progress != saved:
            webhooks.save_progress(webhook, saved, progress)
    return sent
