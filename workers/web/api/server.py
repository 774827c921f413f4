"""The API's process. It keeps no access log, since a query string may hold users' words."""

import socket

from afterturn.pipeline.home.database import require_sqlite
from afterturn.pipeline.home.settings import Settings
from afterturn.workers.services.children import Heartbeat

_DRAIN_SECONDS = 10
"""How long requests in progress may take to finish at shutdown."""


def run_server(settings: Settings, listener: socket.socket, beat: Heartbeat) -> None:
    # Imported here, so that the workers, which are forked from the same parent, do not carry them.
    import uvicorn

    from afterturn.pipeline.client.client import Client
    from afterturn.workers.web.api.app import create_app

    require_sqlite()

    async def heartbeat() -> None:
        beat()

    config = uvicorn.Config(
        create_app(Client(settings.home)),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        callback_notify=heartbeat,
        timeout_notify=0,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    uvicorn.Server(config).run([listener])
