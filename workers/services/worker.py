"""One stage's Celery worker."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from celery import signals

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home import tracing
from afterturn.pipeline.home.settings import Settings
from afterturn.workers.broker.app import make_app, queue_name
from afterturn.workers.broker.transport import Broker
from afterturn.workers.services.children import paused_child

_CONCURRENCY_WITHOUT_MODEL = 2
_DELIVERIES_AT_ONCE = 4  # So that a few slow receivers do not keep the others waiting.
_HEARTBEAT_SECONDS = 1


def concurrency(settings: Settings, stage: Stage) -> int:
    """How many batches a stage's worker runs at once.

    The stages that process turns get at least two by default, so that one locked store does not stop the
    others.
    """
    if stage == Stage.DELIVER:
        return _DELIVERIES_AT_ONCE
    if stage.own:
        return 2 if settings.model else 1
    return (
        settings.model_concurrency if settings.model and stage != Stage.INTAKE else _CONCURRENCY_WITHOUT_MODEL
    )


def run_worker(settings: Settings, broker: Broker, node: str, stage: Stage, beat: Callable[[], None]) -> None:
    def keep_beating() -> None:
        paused, since = None, 0.0
        while True:
            beat()
            # A stopped pool process still gets tasks, but holds no claim that the supervisor could watch.
            if (pid := paused_child()) != paused:
                paused, since = pid, time.monotonic()
            elif pid and time.monotonic() - since >= settings.stall_seconds:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(_HEARTBEAT_SECONDS)

    # On a thread, because Celery's own timers stand still while it waits for the broker to come back.
    threading.Thread(target=keep_beating, daemon=True).start()
    # Any receiver of this signal keeps Celery from setting up logging of its own.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Pool processes end without running exit handlers.
    signals.worker_process_shutdown.connect(lambda **_: tracing.flush(), weak=False)
    # Celery prints its shutdown notice to standard output, bypassing logging.
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    os.environ["C_FORCE_ROOT"] = "1"  # Containers often run as root, and only JSON messages are accepted.
    make_app(settings, broker).Worker(
        hostname=f"{stage.value}-{os.getpid()}@{socket.gethostname()}",
        queues=[queue_name(node, stage)],
        # Prefork, because only a process can be stopped at a time limit.
        pool_cls="prefork",
        concurrency=concurrency(settings, stage),
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        quiet=True,
    ).start()
