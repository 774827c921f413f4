"""Routes for who is in a store, and whether they share one memory."""

from afterturn.contracts.http import Page, StoreSettings
from afterturn.contracts.users import StoreSummary, UserSummary
from afterturn.workers.web.api.access import STORE, TheStore, guarded
from afterturn.workers.web.api.paging import ThePlace

reading, ruling = guarded("read", STORE), guarded("admin", STORE)
ROUTERS = (reading, ruling)


@reading.get("/users")
def users(store: TheStore, place: ThePlace) -> Page[UserSummary]:
    """By name."""
    return place.page_of({summary.user: summary for summary in store.users()})


@reading.get("/settings")
def settings(store: TheStore) -> StoreSummary:
    return store.describe()


@ruling.post("/settings")
def configure(wanted: StoreSettings, store: TheStore) -> StoreSummary:
    """In a `team` store every read gets every user's memories. The store is created if it does not exist."""
    return store.configure(sharing=wanted.sharing)
