"""Dependencies that open the store named in a page's path, whole or as one user sees it."""

from typing import Annotated

from fastapi import Depends, Query, Request

from afterturn.contracts.users import ALL_USERS, Reader
from afterturn.pipeline.store.ownership import read_reader
from afterturn.pipeline.store.store import Store
from afterturn.workers.web.api.access import ClientDep, StoreDep

PREFIX = "/stores/{store}"

SearchText = Annotated[str, Query(max_length=500)]


def _whole_store(request: Request, client: ClientDep, store_client: StoreDep) -> Store:
    # `find` does not wait for a writer. If there is no such store, `existing` raises the error.
    store = client.stores.find(store_client.name) or client.stores.existing(store_client.name)
    request.state.has_users = store.catalog.has_users()
    return store


WholeStore = Annotated[Store, Depends(_whole_store)]


async def _reader(request: Request, in_address: Annotated[str | None, Query(alias="user")] = None) -> Reader:
    """All users, unless the address or the form has `user`. A blank one is no user, as it is in the API."""
    # Not a declared form field, since FastAPI takes a blank one for one that was not sent.
    user = (await request.form()).get("user", in_address)
    request.state.reader = reader = ALL_USERS if user is None else read_reader(user)
    return reader


ReaderDep = Annotated[Reader, Depends(_reader)]


def _visible_store(store: WholeStore, reader: ReaderDep) -> Store:
    return store.seen_by(reader)


VisibleStore = Annotated[Store, Depends(_visible_store)]
"""The store as the chosen user sees it. A page that takes this offers the choice."""
