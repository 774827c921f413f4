"""The Celery app. A task carries one batch id. The ledger, not Celery, handles retries and lost messages."""

import functools
import os

import structlog
from celery import Celery

from afterturn.contracts.errors import AfterturnError
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.settings import Settings, load_settings
from afterturn.pipeline.stages.runner import Runner
from afterturn.workers.broker.transport import Broker

log = structlog.get_logger()


def task_name(stage: Stage) -> str:
    return f"afterturn.{stage.value}"


def queue_name(node: str, stage: Stage) -> str:
    return f"afterturn.{node}.{stage.value}"


def make_app(settings: Settings, broker: Broker) -> Celery:
    # Celery puts these before its own configuration, and an agent that uses Celery itself may have set them.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("afterturn", broker=broker.url, fixups=[])
    app.conf.update(
        broker_transport_options=broker.options,
        broker_use_ssl=broker.tls,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        accept_content=["json"],
        task_ignore_result=True,
        task_acks_late=True,
        # Celery would requeue a task that kills its worker without end. The ledger limits the attempts.
        task_reject_on_worker_lost=False,
        task_time_limit=settings.job_seconds,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        # Without this listener, a busy worker can miss that Redis went away and never consume again.
        worker_enable_remote_control=broker.folder is None,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_proc_alive_timeout=60,
    )
    for stage in Stage:
        app.task(name=task_name(stage), shared=False)(_run_batch)
    return app


@functools.cache
def _runner() -> Runner:
    return Runner(load_settings())


def _run_batch(batch: str) -> None:
    try:
        if batch.isalnum():  # The id becomes a file name, and anyone with access to Redis can send one.
            _runner().run(batch)
    except AfterturnError as error:
        log.error("the ledger cannot be written; the batch will be released again", reason=str(error))
