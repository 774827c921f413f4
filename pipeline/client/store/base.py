"""What the operations of `StoreClient` share: the store's name, and where the store is."""

import warnings
from typing import TYPE_CHECKING

from afterturn.contracts.errors import UsersLeftOut
from afterturn.pipeline.store import users
from afterturn.pipeline.store.ownership import read_reader
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.stores import Stores

if TYPE_CHECKING:
    from afterturn.pipeline.client.client import Client
    from afterturn.pipeline.client.remote.remote import Remote


class StoreHandle:
    def __init__(self, client: "Client", name: str) -> None:
        self.name = name
        self.timeout = client.timeout
        self._client = client

    @property
    def remote(self) -> "Remote | None":
        return self._client.remote

    @property
    def _stores(self) -> Stores:
        return self._client.stores

    def _view(self, user: str | None, all_users: bool) -> Store:
        """The store, restricted to what this reader may see."""
        reader = read_reader(user, all_users)
        return self._stores.existing(self.name).seen_by(reader)

    def _view_if_exists(self, user: str | None, all_users: bool) -> Store | None:
        """Like `_view`, for reads that return a plain list. Data that is left out is reported as a Python
        warning.
        """
        reader = read_reader(user, all_users)
        if (store := self._stores.find(self.name)) is None:
            return None
        seen = store.seen_by(reader)
        if warning := users.left_out_warning(seen):
            warnings.warn(warning, UsersLeftOut, stacklevel=2)
        return seen
