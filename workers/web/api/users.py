"""Routes for who is in a store, and for its settings."""

from afterturn.contracts.http import Page, StoreSettings
from afterturn.contracts.users import StoreSummary, UserSummary
from afterturn.workers.web.api.access import STORE, StoreDep, guarded
from afterturn.workers.web.api.paging import PagingDep

read_routes, admin_routes = guarded("read", STORE), guarded("admin", STORE)
ROUTERS = (read_routes, admin_routes)


@read_routes.get("/users")
def users(store: StoreDep, paging: PagingDep) -> Page[UserSummary]:
    """By name."""
    return paging.page_of({summary.user: summary for summary in store.users()})


@read_routes.get("/settings")
def settings(store: StoreDep) -> StoreSummary:
    return store.describe()


@admin_routes.post("/settings")
def configure(wanted: StoreSettings, store: StoreDep) -> StoreSummary:
    """In a `team` store every read gets every user's memories. The store is created if it does not exist.

    `keep_sources` and `keep_history` are durations such as `90d`, or `forever`.
    """
    return store.configure(**dict(wanted))
