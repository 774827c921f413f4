"""The API in this process, and tokens for it."""

from fastapi.testclient import TestClient

from afterturn.pipeline.ledger import tokens
from afterturn.workers.web.api.app import create_app


def bearer(client, *stores, level="admin", **limits):
    """With no store, the admin token. `limits` are `user` and `expires_at`."""
    settings = client.settings
    token = tokens.create(settings, stores, level, **limits).token if stores else tokens.admin_token(settings)
    return {"Authorization": f"Bearer {token}"}


def serve(client):
    return TestClient(create_app(client), headers=bearer(client))
