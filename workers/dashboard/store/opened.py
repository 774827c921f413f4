"""The store in a page's address, ready to be read. One that does not exist is said to be missing."""

from typing import Annotated

from fastapi import Depends, Query

from afterturn.pipeline.store.store import Store
from afterturn.workers.api.access import TheClient, TheStore

PREFIX = "/stores/{store}"

Words = Annotated[str, Query(max_length=500)]


def _opened(client: TheClient, handle: TheStore) -> Store:
    return client.stores.find(handle.name) or client.stores.existing(handle.name)


Opened = Annotated[Store, Depends(_opened)]
