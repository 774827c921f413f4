"""Commands that run the pipeline. Celery is imported only once one of them runs."""

import signal
import socket
import sys

import click

from afterturn.contracts.errors import Unavailable
from afterturn.contracts.jobs import MEMORY_STAGES, Stage
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.processes import RECONCILER, ProcessRegistry
from afterturn.pipeline.home.settings import Settings, load_settings
from afterturn.pipeline.operations.unmigrated import require_database_of_node, require_migrated

_host_option = click.option(
    "--host", default="127.0.0.1", show_default=True, help="The address that HTTP is served on."
)
_port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="The HTTP port, or 0 for any free port. Default: 7317, or a free port if that is taken.",
)


@click.command()
@_host_option
@_port_option
def up(host: str, port: int | None) -> None:
    """Run the broker, the workers, the reconciler and the API, until stopped."""
    from afterturn.workers.broker.logs import configure_logs
    from afterturn.workers.web.api.listener import listening

    settings = _node_settings()
    path = ProcessRegistry(settings.home).up
    if (lock := locks.acquire(path, 0.2)) is None:
        raise Unavailable(f"`afterturn up` already runs for {settings.home}, as process {locks.holder(path)}")
    with lock:
        lock.record_holder()
        configure_logs(settings)
        with listening(settings, host, port) as listener:
            _supervise(settings, list(MEMORY_STAGES), lock, listener)


@click.command()
@_host_option
@_port_option
def serve(host: str, port: int | None) -> None:
    """Run only the HTTP API. Events wait until workers run."""
    from afterturn.workers.broker.logs import configure_logs
    from afterturn.workers.web.api.listener import listening
    from afterturn.workers.web.api.server import run_server

    settings = _node_settings()
    configure_logs(settings)
    for number in (signal.SIGTERM, signal.SIGINT):
        # For a signal that comes while the server is still being imported.
        signal.signal(number, lambda *_: sys.exit(0))
    with listening(settings, host, port) as listener:
        if settings.database_url:
            _serve_in_cluster(settings, listener)
        else:
            run_server(settings, listener, lambda: None)


@click.command()
@click.argument(
    "stage", type=click.Choice([*(stage.value for stage in Stage), RECONCILER], case_sensitive=False)
)
def worker(stage: str) -> None:
    """Run the Celery worker of one stage, alongside any other workers.

    It also runs the reconciler, the private broker and webhook delivery while no other process does.
    """
    _supervise(_node_settings(), [] if stage == RECONCILER else [Stage(stage)], None)


def _node_settings() -> Settings:
    require_migrated(settings := load_settings())
    require_database_of_node(settings)
    return settings


def _serve_in_cluster(settings: Settings, listener: socket.socket) -> None:
    from afterturn.workers.broker.transport import choose_broker
    from afterturn.workers.supervision.roles import serving_roles, with_api
    from afterturn.workers.supervision.supervisor import Supervisor

    Supervisor(settings, choose_broker(settings), with_api(settings, listener, serving_roles(settings))).run()


def _supervise(
    settings: Settings,
    stages: list[Stage],
    lock: locks.FileLock | None,
    listener: socket.socket | None = None,
) -> None:
    import structlog

    from afterturn.workers.broker.logs import configure_logs
    from afterturn.workers.broker.transport import choose_broker
    from afterturn.workers.supervision.roles import service_roles, stage_role, with_api
    from afterturn.workers.supervision.supervisor import Supervisor

    configure_logs(settings)
    broker = choose_broker(settings)
    structlog.get_logger().info(
        "starting", home=str(settings.home), broker=broker.name, reasoner=settings.model or "builtin"
    )
    workers = [stage_role(settings, broker, stage, only=lock is not None) for stage in stages]
    roles = service_roles(settings, broker) + workers
    if listener:
        roles = with_api(settings, listener, roles)
    Supervisor(settings, broker, roles, [lock] if lock else []).run()
