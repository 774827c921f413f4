"""The route that creates tokens, such as one for each user who signs in to an application."""

from contextlib import suppress

from fastapi import HTTPException, Request, Response

from afterturn.contracts.errors import NotFound
from afterturn.contracts.http import TokenOrder
from afterturn.pipeline.events.expiry import read_expiry
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.ledger import tokens
from afterturn.workers.web.api.access import ClientDep, GrantDep, guarded, require

admin_routes = guarded("admin", "/v1")
ROUTERS = (admin_routes,)


@admin_routes.post("/tokens")
def create_token(
    order: TokenOrder, request: Request, client: ClientDep, grant: GrantDep, response: Response
) -> tokens.Issued:
    """A token for one store. It is shown once, and reaches no further and lasts no longer than the caller's."""
    store = (grant.only_store or client.settings.store) if order.store is None else store_name(order.store)
    require(grant, store, "admin")
    expires_at = grant.expires_at if order.expires is None else read_expiry(order.expires)
    if expires_at and grant.expires_at and expires_at > grant.expires_at:
        own_end = grant.expires_at.isoformat(timespec="seconds")
        raise HTTPException(403, f"a new token may not outlast this one, which expires at {own_end}")
    response.headers["Cache-Control"] = "no-store"
    issued = tokens.create(
        client.settings,
        [store],
        order.level,
        order.name or "",
        user=order.user,
        expires_at=expires_at,
        made_by=grant.id,
    )
    # A revocation of the caller's token that ran during this request could not see the new one.
    if not tokens.authenticate(client.settings, request.headers["authorization"].partition(" ")[2]):
        with suppress(NotFound):
            tokens.revoke(client.settings, issued.id)
        raise HTTPException(401, "this token is no longer valid", {"WWW-Authenticate": "Bearer"})
    return issued
