"""One stage's Celery worker. It takes batch ids from the broker, and hands them to its pool of processes."""

import math
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

import structlog
from celery import signals

from afterturn.contracts.errors import AfterturnError, DatabaseUnavailable, Unavailable
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.isolation import needs_own_process
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import outstanding
from afterturn.pipeline.stages.runner import Runner
from afterturn.workers.broker.app import make_app, queue_name, task_name
from afterturn.workers.broker.transport import Broker
from afterturn.workers.services.batch_logs import log_batch
from afterturn.workers.services.pool import Limits, Pool

_CONCURRENCY_WITHOUT_MODEL = 2
_DELIVERIES_AT_ONCE = 4  # So that a few slow receivers do not keep the others waiting.
_MODEL_BATCHES_PER_PROCESS = 32
"""More would crowd one core and the usual limit on open files, and a killed process would waste more calls."""
_HEARTBEAT_SECONDS = 1
_FIRST_BATCH_POLL_SECONDS = 0.25

log = structlog.get_logger()


def concurrency(settings: Settings, stage: Stage) -> int:
    """How many batches a stage's worker runs at once.

    The stages that process turns get at least two by default, so that one locked store does not stop the
    others.
    """
    if stage == Stage.DELIVER:
        return _DELIVERIES_AT_ONCE
    if stage.own:
        return 2 if settings.model else 1
    return settings.model_concurrency if _waits_for_model(settings, stage) else _CONCURRENCY_WITHOUT_MODEL


def batches_per_process(settings: Settings, stage: Stage, batches: int) -> int:
    if not _waits_for_model(settings, stage):
        return 1
    # A full pool has at least two processes, since the threads of one can use only one core.
    return min(math.ceil(batches / 2), _MODEL_BATCHES_PER_PROCESS)


def _waits_for_model(settings: Settings, stage: Stage) -> bool:
    return settings.model is not None and stage in (Stage.EXTRACT, Stage.VALIDATE)


def run_worker(settings: Settings, broker: Broker, node: str, stage: Stage, beat: Callable[[], None]) -> None:
    if stage.own and not settings.database_url:  # In a cluster, polling would take a database connection.
        _wait_for_first_batch(settings, stage, beat)
    batches = concurrency(settings, stage)
    limits = Limits(
        batches=batches,
        batches_per_process=batches_per_process(settings, stage, batches),
        batch_seconds=settings.job_seconds,
        paused_seconds=settings.stall_seconds,
    )
    pool = Pool(_ThreadRunners(settings).run, limits)

    def hand_over(batch: str) -> None:
        if not batch.isalnum():  # The id becomes a file name, and anyone with access to Redis can send one.
            return
        isolated = False
        if _waits_for_model(settings, stage):
            try:
                with closing(
                    Ledger(settings)
                ) as ledger:  # Not kept, since a connection must not cross a fork.
                    isolated = needs_own_process(ledger, batch)
            except Unavailable:
                return  # The reconciler reports the outage, and publishes the batch again after it.
        pool.submit(batch, isolated=isolated)

    def keep_watch() -> None:
        while True:
            beat()
            pool.enforce_limits()
            time.sleep(_HEARTBEAT_SECONDS)

    # On a thread, because Celery's own timers stand still while it waits for the broker or for the pool.
    threading.Thread(target=keep_watch, daemon=True).start()
    # Any receiver of this signal keeps Celery from setting up logging of its own.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Celery prints its shutdown notice to standard output, bypassing logging.
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    os.environ["C_FORCE_ROOT"] = "1"  # Containers often run as root, and only JSON messages are accepted.
    app = make_app(broker)
    app.task(name=task_name(stage), shared=False)(hand_over)
    with closing(pool):
        app.Worker(
            hostname=f"{stage.value}-{os.getpid()}@{socket.gethostname()}",
            queues=[queue_name(node, stage)],
            # One message at a time, so a worker whose pool is full leaves the next to other workers.
            pool_cls="solo",
            concurrency=1,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
            quiet=True,
        ).start()


def _wait_for_first_batch(settings: Settings, stage: Stage, beat: Callable[[], None]) -> None:
    """A stage that is seldom used starts Celery only then, which spares 12 MB and part of every start."""
    with closing(Ledger(settings)) as ledger:
        while True:
            with suppress(DatabaseUnavailable):  # The reconciler reports an outage.
                if any(batch.stage == stage for batch in outstanding(ledger)):
                    return
            beat()
            time.sleep(_FIRST_BATCH_POLL_SECONDS)


class _ThreadRunners(threading.local):
    """Gives each thread of a pool process a runner of its own, since a runner holds database connections."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runner: Runner | None = None

    def run(self, batch: str) -> None:
        try:
            self._runner = self._runner or Runner(self._settings)
            if report := self._runner.run(batch):
                log_batch(report)
        except AfterturnError as error:
            log.error("the ledger cannot be written; the batch will be released again", reason=str(error))
        except Exception as error:  # noqa: BLE001 (a thread's boundary; a library's message may quote text)
            log.error("a batch failed; it will be released again", error=type(error).__name__)
