"""`StoreClient`: every operation on one store, in the local home or on a server.

Each method imports its own implementation, so that a short command such as `afterturn list` does not
spend most of its time importing code that it never runs.

A read's `timeout` is its deadline in seconds on a server, which `served` applies. Locally it has no effect.
"""

from typing import TYPE_CHECKING

from afterturn.pipeline.client.store.changing import Changing
from afterturn.pipeline.client.store.configuring import Configuring
from afterturn.pipeline.client.store.maintaining import Maintaining
from afterturn.pipeline.client.store.publishing import Publishing
from afterturn.pipeline.client.store.reading import Reads

if TYPE_CHECKING:
    from afterturn.pipeline.client.remote.skills import ServedSkills
    from afterturn.pipeline.client.webhooks import StoreWebhooks


class StoreClient(Publishing, Changing, Reads, Configuring, Maintaining):
    @property
    def skills(self) -> "ServedSkills":
        from afterturn.pipeline.client.remote.skills import ServedSkills

        return ServedSkills(self._client, self.name)

    @property
    def webhooks(self) -> "StoreWebhooks":
        from afterturn.pipeline.client.webhooks import StoreWebhooks

        return StoreWebhooks(self._client, self.name)
