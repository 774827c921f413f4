"""The store in a page's address, ready to be read. One that does not exist is said to be missing."""

from typing import Annotated

from fastapi import Depends, Query, Request

from afterturn.contracts.users import ALL_USERS, Reader
from afterturn.pipeline.store.ownership import read_reader
from afterturn.pipeline.store.store import Store
from afterturn.workers.web.api.access import TheClient, TheStore

PREFIX = "/stores/{store}"

Words = Annotated[str, Query(max_length=500)]


def _opened(request: Request, client: TheClient, handle: TheStore) -> Store:
    store = client.stores.find(handle.name) or client.stores.existing(handle.name)
    request.state.has_users = store.catalog.has_users()
    return store


Opened = Annotated[Store, Depends(_opened)]


async def _reader(request: Request) -> Reader:
    """All users, unless the address or the form has `user`. A blank one is no user, as it is in the API."""
    # Not a declared form field, since FastAPI takes a blank one for one that was not sent.
    user = (await request.form()).get("user", request.query_params.get("user"))
    request.state.reader = reader = ALL_USERS if user is None else read_reader(user)
    return reader


TheReader = Annotated[Reader, Depends(_reader)]


def _narrowed(store: Opened, reader: TheReader) -> Store:
    return store.seen_by(reader)


Narrowed = Annotated[Store, Depends(_narrowed)]
"""The store as the chosen user sees it. A page that takes this offers the choice."""
