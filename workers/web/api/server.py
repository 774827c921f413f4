"""The API's server. It keeps no access log, since a query string may hold users' words."""

import gc
import signal
import socket
import sys
from collections.abc import Sequence

from afterturn.pipeline.home import tracing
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
    from afterturn.workers.web.api.load import Balancer, Load
    from afterturn.workers.web.api.processes import ApiProcesses

    require_sqlite()

    app = create_app(Client(settings.home))

    def serve(own: Load, loads: Sequence[Load]) -> None:
        balancer = Balancer(app, own, loads)

        class Server(uvicorn.Server):
            async def on_tick(self, counter: int) -> bool:
                balancer.report()
                return await super().on_tick(counter)

        config = uvicorn.Config(
            balancer,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        for number in (signal.SIGTERM, signal.SIGINT):
            # The server finishes its requests and then raises the signal again.
            signal.signal(number, lambda *_: sys.exit(0))
        try:
            Server(config).run([listener])
        finally:
            tracing.flush()

    # Otherwise the garbage collector would write to every page, and each process would need its own copy.
    gc.collect()
    gc.freeze()
    ApiProcesses(settings, serve).run(beat)
