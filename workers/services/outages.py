"""How a long-running process rides out an outage: it logs it once, and is not taken for stalled meanwhile."""

import threading
import time
from collections.abc import Callable

import structlog

_REMINDER_SECONDS = 60
_PATIENCE_SECONDS = 60
"""Longer than any wait for the database: for a connection to each host, or for a lock."""
_BEAT_SECONDS = 0.5

log = structlog.get_logger()


class OutageLog:
    """Logs the start of an outage, a reminder every minute, and its end."""

    def __init__(self, failing: str, recovered: str) -> None:
        self._failing = failing
        self._recovered = recovered
        self._logged_at: float | None = None

    def failed(self, error: Exception) -> None:
        if self._logged_at is None or time.monotonic() - self._logged_at >= _REMINDER_SECONDS:
            self._logged_at = time.monotonic()
            log.warning(self._failing, reason=str(error))

    def succeeded(self) -> None:
        if self._logged_at is not None:
            self._logged_at = None
            log.info(self._recovered)


class Patience:
    """A heartbeat that goes on for a minute after each call, since a silent database blocks its callers."""

    def __init__(self, beat: Callable[[], None]) -> None:
        self._beat = beat
        self._called_at = time.monotonic()
        threading.Thread(target=self._keep_beating, daemon=True).start()

    def __call__(self) -> None:
        self._called_at = time.monotonic()

    def _keep_beating(self) -> None:
        while True:
            if time.monotonic() - self._called_at < _PATIENCE_SECONDS:
                self._beat()
            time.sleep(_BEAT_SECONDS)
