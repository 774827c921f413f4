"""The part of `Client` that operations use. It is a protocol because the client is in a higher layer."""

from typing import Protocol

from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.operations.lease import Lease
from afterturn.pipeline.store.stores import Stores


class LocalHome(Protocol):
    settings: Settings
    outbox: Outbox

    @property
    def stores(self) -> Stores: ...

    @property
    def lease(self) -> Lease:
        """Keeps workers running while an operation waits for them."""

    def require_local(self) -> None:
        """Raises if the caller works on a server, and not on this home."""
