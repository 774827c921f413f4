"""Deliver: post what is new in a store's feed to one webhook, in order, and record how far it got.

The job carries only the webhook's id. Each change is read just before it is sent, so an erasure also
reaches those that are still waiting.
"""

import time
from collections.abc import Sequence

from afterturn.contracts.feed import Feed
from afterturn.contracts.jobs import Ending, Job
from afterturn.pipeline.ledger.webhooks import StoredWebhook, WebhookFiles
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.store.feed.reading import indexed_bytes, read_feed
from afterturn.pipeline.store.store import Store

_TURN_SECONDS = 2
"""A job then leaves the rest to the next one, so that a backlog does not keep other webhooks waiting."""


def run(context: Context, jobs: Sequence[Job]) -> list[Ending]:
    files, endings = WebhookFiles(context.settings.home), []
    for job in jobs:
        webhook = files.find(job.argument or "")
        sent = _deliver(context.store, files, webhook) if webhook else 0
        endings.append(Ending(job=job.id, count=sent, skipped=None if sent else "nothing to deliver"))
    return endings


def _read(store: Store, cursor: str) -> tuple[Feed, int]:
    """The next change, if there is one, and how much of the journal was looked at."""
    store.refresh()
    covered = indexed_bytes(store.catalog)  # First, so that a commit in between counts as news.
    return read_feed(store.catalog, cursor, limit=1), covered


def _deliver(store: Store, files: WebhookFiles, webhook: StoredWebhook) -> int:
    """Returns how many changes were sent. After a crash, those of this job are sent again."""
    from afterturn.pipeline.stages.deliver.sending import send  # Only this stage's worker needs it.

    progress = saved = files.progress(webhook)
    deadline, sent = time.monotonic() + _TURN_SECONDS, 0
    try:
        while time.monotonic() < deadline and files.find(webhook.id):
            feed, covered = _read(store, progress.cursor)
            if not feed.items:
                progress = progress.but(journal_bytes=covered, skip=False)
                break
            if not progress.skip:
                send(webhook, feed.items[0])
                sent += 1
            progress = progress.but(cursor=feed.cursor, skip=False)
    finally:
        if progress != saved:
            files.save_progress(webhook, progress)
    return sent
