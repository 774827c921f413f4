"""The home's webhooks: each one's address and secret, how far it has delivered, and its job.

They are kept in `webhooks/`, outside the stores, so that no export or Git repository holds a secret.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from afterturn.contracts.base import Contract, Moment
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.disk import read_file, replace_file, sync, writing_to
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.ledger.ledger import Ledger


class Progress(Contract):
    """While the webhook's job is open, only that job writes it. At other times only the sweeper does."""

    cursor: str
    """All of the feed up to here is delivered."""
    journal_bytes: int = -1
    """The journal's size when nothing was left to deliver. Any other size means that there may be news."""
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


class WebhookFiles:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._folder = home / "webhooks"

    def all(self) -> list[StoredWebhook]:
        """Oldest first."""
        found = (self.find(path.parent.name) for path in self._folder.glob("*/webhook.json"))
        return sorted(filter(None, found), key=lambda webhook: webhook.created_at)

    def find(self, webhook_id: str) -> StoredWebhook | None:
        try:
            return StoredWebhook.model_validate_json(
                read_file(self._folder / webhook_id / "webhook.json") or b""
            )
        except ValidationError:
            return None

    def add(self, webhook: StoredWebhook) -> None:
        with writing_to(self._home):
            folder = Path(make_folder(make_folder(self._home, self._folder.name), webhook.id))
            replace_file(folder / "webhook.json", webhook.model_dump_json().encode())
            sync(self._folder)
            sync(self._home)

    def remove(self, webhook: StoredWebhook) -> None:
        with writing_to(self._folder):
            (self._folder / webhook.id / "webhook.json").unlink(missing_ok=True)
            sync(self._folder / webhook.id)
        shutil.rmtree(self._folder / webhook.id, ignore_errors=True)  # Its job may still be writing there.

    def progress(self, webhook: StoredWebhook) -> Progress:
        """Without a readable record it begins again: sending a change twice is better than losing it."""
        try:
            return Progress.model_validate_json(read_file(self._folder / webhook.id / "progress.json") or b"")
        except ValidationError:
            return Progress(cursor=webhook.start)

    def save_progress(self, webhook: StoredWebhook, progress: Progress) -> None:
        with writing_to(self._folder), suppress(FileNotFoundError):  # It was removed meanwhile.
            replace_file(self._folder / webhook.id / "progress.json", progress.model_dump_json().encode())


def delete_jobs_of(ledger: Ledger, webhook: StoredWebhook) -> None:
    """Delete a removed webhook's unfinished job or dead letter."""
    with ledger.writing():
        ledger.db.execute(
            "DELETE FROM jobs WHERE stage = ? AND argument = ? AND state NOT IN ('done', 'skipped')",
            (Stage.DELIVER.value, webhook.id),
        )
