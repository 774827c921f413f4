"""Webhooks: each one's address and secret, how far it has delivered, and its job.

They are kept outside the stores, so that no export or Git repository holds a secret.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from pydantic import Field, ValidationError

from afterturn.contracts.base import Contract, Moment
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.documents import documents_of
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.ledger import Ledger

_WEBHOOK = "/webhook.json"
_PROGRESS = "/progress.json"
"""The names of a webhook's two documents, after its id."""


class Progress(Contract):
    """While the webhook's job is open, only that job writes it. At other times only a sweeper does."""

    cursor: str
    """All of the feed up to here is delivered."""
    commit: int = -1
    """The number of the store's last commit when nothing was left to deliver. Any other may mean news."""
    job: str = ""
    """Its latest job. It has one at a time, which keeps the changes in order."""
    skip: bool = False
    """An operator discarded the dead letter, so the next change is passed over."""


class StoredWebhook(Contract):
    id: str
    store: str
    url: str = Field(repr=False)
    secret: str = Field(repr=False)
    created_at: Moment
    start: str
    """The feed's cursor when it was added."""


class Webhooks:
    def __init__(self, settings: Settings) -> None:
        self._documents = documents_of(settings, "webhooks")
        self.is_shared = self._documents.is_shared

    def all(self) -> list[StoredWebhook]:
        """Oldest first."""
        found = map(_parse_webhook, self._documents.read_all(_WEBHOOK).values())
        return sorted(filter(None, found), key=lambda webhook: webhook.created_at)

    def find(self, webhook_id: str) -> StoredWebhook | None:
        return _parse_webhook(self._documents.read(webhook_id + _WEBHOOK))

    def add(self, webhook: StoredWebhook) -> None:
        self._documents.write(webhook.id + _WEBHOOK, webhook.model_dump_json().encode())

    def remove(self, webhook: StoredWebhook) -> None:
        with self._documents.excluding_other_nodes(webhook.id):
            self._documents.delete([webhook.id + _WEBHOOK, webhook.id + _PROGRESS])

    def progress(self, webhook: StoredWebhook) -> Progress:
        return _parse_progress(webhook, self._documents.read(webhook.id + _PROGRESS))

    def progress_of_all(self, webhooks: Sequence[StoredWebhook]) -> list[Progress]:
        stored = self._documents.read_all(_PROGRESS)
        return [_parse_progress(webhook, stored.get(webhook.id + _PROGRESS)) for webhook in webhooks]

    @contextmanager
    def saving_progress(self, webhook: StoredWebhook, before: Progress, after: Progress) -> Iterator[bool]:
        """Save `after`, and give True, only if the webhook exists and its progress is still `before`.

        So a node that was paused cannot undo what another has done meanwhile. In a cluster, what the block
        writes to the ledger is part of the same transaction.
        """
        with self._documents.excluding_other_nodes(webhook.id):
            if is_current := self.find(webhook.id) is not None and self.progress(webhook) == before:
                with suppress(FileNotFoundError):  # It was removed just now.
                    self._documents.write(webhook.id + _PROGRESS, after.model_dump_json().encode())
            yield is_current

    def save_progress(self, webhook: StoredWebhook, before: Progress, after: Progress) -> bool:
        with self.saving_progress(webhook, before, after) as saved:
            return saved


def _parse_webhook(data: bytes | None) -> StoredWebhook | None:
    try:
        return StoredWebhook.model_validate_json(data or b"")
    except ValidationError:
        return None


def _parse_progress(webhook: StoredWebhook, data: bytes | None) -> Progress:
    """Without a readable record it begins again: sending a change twice is better than losing it."""
    try:
        return Progress.model_validate_json(data or b"")
    except ValidationError:
        return Progress(cursor=webhook.start)


def delete_jobs_of(ledger: Ledger, webhook: StoredWebhook) -> None:
    """Delete a removed webhook's unfinished job or dead letter."""
    with ledger.writing():
        ledger.db.execute(
            "DELETE FROM jobs WHERE stage = ? AND argument = ? AND state NOT IN ('done', 'skipped')",
            (Stage.DELIVER.value, webhook.id),
        )
