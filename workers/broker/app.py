"""The Celery app. A task carries one batch id. The ledger, not Celery, handles retries and lost messages."""

import os

from celery import Celery

from afterturn.contracts.jobs import Stage
from afterturn.workers.broker.transport import Broker


def task_name(stage: Stage) -> str:
    return f"afterturn.{stage.value}"


def queue_name(node: str, stage: Stage) -> str:
    return f"afterturn.{node}.{stage.value}"


def make_app(broker: Broker) -> Celery:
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
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        # Without this listener, a busy worker can miss that Redis went away and never consume again.
        worker_enable_remote_control=broker.folder is None,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    return app
