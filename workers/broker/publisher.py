"""Publishing batches to the broker. A failure is recorded for `status`, and the reconciler tries again."""

import os
import time
from contextlib import suppress
from typing import Any

import structlog

from afterturn.pipeline.home.disk import replace_file
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.release import Batch
from afterturn.workers.broker.app import make_app, queue_name, task_name
from afterturn.workers.broker.transport import Broker

_RETRY_SECONDS = 0.5  # After a failure, so that a dead broker does not cost a timeout for each batch.

log = structlog.get_logger()


class Publisher:
    def __init__(self, settings: Settings, broker: Broker, node: str) -> None:
        self._app = make_app(broker)
        self._broker = broker
        self._node = node
        self._error_file = ProcessRegistry(settings.home).broker_fault
        self._error_file.unlink(missing_ok=True)
        self._producer: Any = None
        self._failed_at: float | None = None

    def publish(self, batch: Batch) -> bool:
        if self._failed_at and time.monotonic() - self._failed_at < _RETRY_SECONDS:
            return False
        try:
            self._send(batch)
        except Exception as error:  # noqa: BLE001 (the broker's boundary: kombu, redis-py and sockets all raise)
            self._record_failure(error)
            return False
        if self._failed_at:
            log.info("the broker is back")
            self._error_file.unlink(missing_ok=True)
            self._failed_at = None
        return True

    def _send(self, batch: Batch) -> None:
        if self._producer is None:
            connection = self._app.connection_for_write(transport_options={"max_retries": 0})
            self._producer = self._app.amqp.Producer(connection, auto_declare=False)
        queue = queue_name(self._node, batch.stage)
        self._app.send_task(
            task_name(batch.stage), (batch.id,), queue=queue, producer=self._producer, retry=False
        )
        if self._broker.folder:
            # kombu writes a message in place, where a worker could read half of it.
            for draft in (self._broker.folder / "drafts").iterdir():
                if draft.stat().st_size:
                    os.replace(draft, self._broker.folder / "ready" / draft.name)

    def _record_failure(self, error: Exception) -> None:
        if self._producer is not None:
            with suppress(Exception):
                self._producer.connection.collect()
            self._producer = None
        # Only the error's kind: its message may quote the URL, with its password.
        kind = type(error.__cause__ or error).__name__
        trouble = f"cannot publish to {self._broker.name} ({kind}); events wait on disk"
        if self._failed_at is None:
            log.warning(trouble)
            with suppress(OSError):
                replace_file(self._error_file, trouble.encode(), durable=False)
        self._failed_at = time.monotonic()
