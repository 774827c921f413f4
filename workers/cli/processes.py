"""Commands that run the pipeline. Celery is imported only once one of them runs."""

import click

from afterturn.contracts.errors import Unavailable
from afterturn.contracts.jobs import Stage
from afterturn.pipeline import locks
from afterturn.pipeline.presence import RECONCILER, Presence
from afterturn.pipeline.settings import Settings, load_settings


@click.command()
def up() -> None:
    """Run the broker, the workers and the reconciler, until stopped."""
    settings = load_settings()
    path = Presence(settings.home).up
    if (lock := locks.acquire(path, 0.2)) is None:
        raise Unavailable(f"`afterturn up` already runs for {settings.home}, as process {locks.holder(path)}")
    with lock:
        lock.sign()
        _supervise(settings, list(Stage), lock)


@click.command()
@click.argument(
    "stage", type=click.Choice([*(stage.value for stage in Stage), RECONCILER], case_sensitive=False)
)
def worker(stage: str) -> None:
    """Run one stage's Celery worker, beside any others.

    It also runs the reconciler and the private broker for as long as no other process does.
    """
    _supervise(load_settings(), [] if stage == RECONCILER else [Stage(stage)], None)


def _supervise(settings: Settings, stages: list[Stage], lock: locks.FileLock | None) -> None:
    import structlog

    from afterturn.workers.broker import choose_broker
    from afterturn.workers.logs import configure_logs
    from afterturn.workers.roles import service_roles, stage_role
    from afterturn.workers.supervisor import Supervisor

    configure_logs(settings)
    broker = choose_broker(settings)
    structlog.get_logger().info(
        "starting", home=str(settings.home), broker=broker.name, reasoner=settings.model or "builtin"
    )
    workers = [stage_role(settings, broker, stage, only=lock is not None) for stage in stages]
    Supervisor(settings, broker, service_roles(settings, broker) + workers, [lock] if lock else []).run()


COMMANDS = (up, worker)
