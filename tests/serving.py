"""The API in this process, and tokens for it."""

from fastapi.testclient import TestClient
from starlette.routing import Route

from afterturn.pipeline.ledger import tokens
from afterturn.workers.web.api.app import create_app

_first_routes = {}


def bearer(client, *stores, level="admin", **limits):
    """With no store, the admin token. `limits` are `user` and `expires_at`."""
    settings = client.settings
    token = tokens.create(settings, stores, level, **limits).token if stores else tokens.admin_token(settings)
    return {"Authorization": f"Bearer {token}"}


def app_for(client):
    """A new application, which shares the included routers of this process's first one.

    FastAPI takes a quarter of a second to prepare them, and they find their client through the request.
    """
    app = create_app(client)
    for position, route in enumerate(app.routes):
        if not isinstance(route, Route):  # /mcp holds its client.
            app.routes[position] = _first_routes.setdefault(position, route)
    return app


def serve(client):
    return TestClient(app_for(client), headers=bearer(client))
