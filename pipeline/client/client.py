"""The Python client. Publishing returns once the event is on disk; reading needs no worker."""

import os
import weakref
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Self

from afterturn.contracts.errors import InvalidInput, Unavailable
from afterturn.contracts.results import Status
from afterturn.contracts.stores import StoreFigures, StoreOrder
from afterturn.pipeline.client.timeouts import READ_SECONDS, parse_timeout
from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.operations.lease import Lease
from afterturn.pipeline.store.stores import Stores

# The methods import these, and `Watch`, when they are called: each command then loads only what it uses.
if TYPE_CHECKING:
    from afterturn.contracts.portability import Imported
    from afterturn.pipeline.client.receipt import Receipt
    from afterturn.pipeline.client.remote.remote import Remote
    from afterturn.pipeline.client.store_client import StoreClient
    from afterturn.pipeline.events.envelope import Envelope


class Client:
    """The entry point for programs. Safe to share between threads.

    It uses the first that is given of: the server at `url`, the folder `home`, the server at `AFTERTURN_URL`,
    and the default home. If `wait` has to start workers, they run until the client is closed.
    `timeout` is the deadline, in seconds, of each read from a server that is given none of its own.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        timeout: float | None = None,
    ) -> None:
        self.timeout = parse_timeout(timeout)
        self.settings = load_settings(home)
        self.remote: Remote | None = None
        self.outbox = Outbox(self.settings.home)
        self._stores = Stores(self.settings)
        self._lease = Lease(self.settings)
        weakref.finalize(self, self._lease.close)
        if url := url or (None if home else self.settings.url):
            from afterturn.pipeline.client.remote import remote

            self.remote = remote.connect(self.settings.home, url, token or self.settings.token)
            self.outbox = self.remote.courier.outbox
            self.remote.send()

    @property
    def stores(self) -> Stores:
        self.require_local()
        return self._stores

    @property
    def lease(self) -> Lease:
        self.require_local()
        return self._lease

    def require_local(self) -> None:
        """Raise if the client uses a server, so that a local-only operation does not act on the wrong data."""
        if self.remote:
            raise InvalidInput(
                f"this cannot be done through {self.remote.server.url}; "
                "run it on the server, or unset AFTERTURN_URL to use the local home"
            )

    def put(self, envelopes: list["Envelope"], *, backfill: bool = False) -> "Receipt":
        """Write events of one store to the outbox."""
        from afterturn.pipeline.client.receipt import Receipt

        delivery = self.outbox.put(envelopes, backfill=backfill)
        if self.remote:
            self.remote.send()
        return Receipt(self, delivery, envelopes[0])

    def store(self, name: str | None = None) -> "StoreClient":
        from afterturn.pipeline.client.store_client import StoreClient

        return StoreClient(self, self.settings.store if name is None else store_name(name))

    def list_stores(
        self,
        *,
        q: str = "",
        sort: StoreOrder = "name",
        limit: int | None = None,
        timeout: float | None = None,
    ) -> list[StoreFigures]:
        """The stores with `q` in their name. On a server, those that the token may read.

        Every `sort` but `name` puts the largest figure first.
        """
        from afterturn.pipeline.client.remote.routes import all_pages
        from afterturn.pipeline.operations.store_listing import list_stores

        seconds = self._read_seconds(timeout)
        if limit is not None and limit < 1:
            raise InvalidInput("limit must be at least 1")
        if self.remote:
            found = all_pages(
                self.remote.server, "/v1/stores", {"q": q, "sort": sort, "limit": limit}, seconds
            )
            return [*map(StoreFigures.model_validate, found)]
        return [*list_stores(self, q=q, sort=sort, limit=limit).by_position.values()]

    def import_store(
        self, source: str | os.PathLike[str] | IO[bytes], store: str | None = None, *, user: str | None = None
    ) -> "Imported":
        """Import a file, a folder or a binary stream, as `afterturn import` does."""
        if self.remote:
            from afterturn.pipeline.client.remote.transfers import upload_import

            return upload_import(self.remote.server, source, store, self.settings.store, user)
        from afterturn.pipeline.portability.imports import import_store

        return import_store(self._stores, source, store, self.settings.store, user=user)

    def status(self, store: str | None = None, *, timeout: float | None = None) -> Status:
        """A server that does not answer within `timeout` is reported as down."""
        from afterturn.pipeline.operations.status import Watch

        seconds = self._read_seconds(timeout)
        if self.remote:
            return self.remote.status(store and store_name(store), seconds)
        with Watch(self.settings) as watch:
            return watch.status(store and store_name(store))

    def wait(self, timeout: float | None = None, store: str | None = None) -> None:
        """Wait until no work is pending, starting workers if none run. Raises `WaitTimeout`."""
        from afterturn.pipeline.operations.status import Watch

        if self.remote:
            self.remote.wait_for_all(store and store_name(store), timeout)
            return
        with Watch(self.settings) as watch:
            watch.wait_for_all(self.lease, store and store_name(store), timeout)

    def close(self) -> None:
        self._lease.close()
        if self.remote:
            self.remote.close()
        elif self.settings.database_url and not wake(self.settings.home):
            from afterturn.pipeline.ledger.accepted import accepted_events

            # No reconciler is here to relay them. In an outage the events stay in its outbox, for the next chance.
            with suppress(Unavailable):
                accepted_events(self.settings).hand_over()

    def _read_seconds(self, timeout: float | None) -> float:
        return parse_timeout(timeout) or self.timeout or READ_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
