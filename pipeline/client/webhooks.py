"""`store.webhooks`: the addresses that a store's changes are posted to. On a server it needs an admin's token."""

import builtins
from typing import TYPE_CHECKING

from afterturn.contracts.feed import NewWebhook, Webhook
from afterturn.pipeline.client.remote.routes import served
from afterturn.pipeline.operations import webhooks

if TYPE_CHECKING:
    from afterturn.pipeline.client.client import Client


class StoreWebhooks:
    def __init__(self, client: "Client", store: str) -> None:
        self.name = store
        self.remote = client.remote
        self.timeout = client.timeout
        self._client = client

    @served("POST", "webhooks")
    def add(self, url: str) -> NewWebhook:
        """Post every later change to `url`. The result has the secret, which is shown only once."""
        return webhooks.add_webhook(self._client, self.name, url)

    @served("GET", "webhooks")
    def list(self, *, timeout: float | None = None) -> builtins.list[Webhook]:
        """Oldest first, without their secrets."""
        return webhooks.list_webhooks(self._client, self.name)

    @served("DELETE", "webhooks/{id}")
    def remove(self, id: str) -> Webhook:
        """What it has not delivered yet is dropped."""
        return webhooks.remove_webhook(self._client, self.name, id)
