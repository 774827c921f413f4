"""The application: every route of the API, on one home."""

from importlib.metadata import version

from fastapi import FastAPI

from afterturn.pipeline.client.client import Client
from afterturn.workers.web.api import (
    changes,
    event_history,
    events,
    imports,
    journal,
    learning,
    memories,
    metrics,
    overview,
    schemas,
    tokens,
    users,
)
from afterturn.workers.web.api import jobs as job_routes
from afterturn.workers.web.api.errors import answer_errors
from afterturn.workers.web.api.waiting import ServerClient
from afterturn.workers.web.dashboard import jobs, pipeline, sign_in, store
from afterturn.workers.web.dashboard.error_pages import answer_errors_with_pages
from afterturn.workers.web.mcp import mount_mcp

_SECTIONS = {
    "events": (*events.ROUTERS, *event_history.ROUTERS),
    "memories": memories.ROUTERS,
    "skills and dreams": learning.ROUTERS,
    "schema": schemas.ROUTERS,
    "users and tokens": (*users.ROUTERS, *tokens.ROUTERS),
    "changes and webhooks": changes.ROUTERS,
    "journal": (*journal.ROUTERS, *imports.ROUTERS),
    "jobs": job_routes.ROUTERS,
    "server": (*overview.ROUTERS, *metrics.ROUTERS),
}
_API_PATHS = ("/mcp", "/metrics", "/healthz", "/readyz", "/openapi.json")
"""The API's routes outside /v1."""
_PAGES = (*sign_in.ROUTERS, *pipeline.ROUTERS, *jobs.ROUTERS, *store.ROUTERS)


def create_app(client: Client) -> FastAPI:
    app = FastAPI(
        title="afterturn",
        version=version("afterturn"),
        # The description is served behind a token, and FastAPI's pages for it would load scripts from a CDN.
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.client = client = ServerClient(client.settings.home)
    answer_errors(app)
    answer_errors_with_pages(app, _API_PATHS)
    for tag, routers in _SECTIONS.items():
        for router in routers:
            app.include_router(router, tags=[tag])
    for router in _PAGES:
        app.include_router(router)
    mount_mcp(app, client)
    return app
