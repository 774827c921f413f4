"""Using a server: a background thread sends it the outbox, and waits poll it until events are processed."""

import atexit
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from urllib.parse import quote

from afterturn.contracts.errors import NotFound, Unavailable, WaitTimeout
from afterturn.contracts.results import Status
from afterturn.pipeline.events.connection import Deadline, ServerConnection
from afterturn.pipeline.events.courier import Courier
from afterturn.pipeline.events.outbox import outbox_for
from afterturn.pipeline.home import waiting
from afterturn.pipeline.home.disk import AnyPath

_FLUSH_SECONDS = 2  # How long closing waits for unsent events, which are safe on disk anyway.
_POLL_SECONDS = 0.05  # Between two looks at the outbox while something in it is unsent.
_TIMEOUT_SECONDS = 10  # For one request of a wait, which a healthy server answers at once.
_log = logging.getLogger("afterturn")


def connect(home: AnyPath, url: str, token: str | None) -> "Remote":
    return Remote(Courier(outbox_for(home, url, token), ServerConnection(url, token)))


class Remote:
    def __init__(self, courier: Courier) -> None:
        self.server = courier.server
        self.courier = courier
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._report_obstacles = waiting.report_once(partial(_log.warning, "afterturn is waiting: %s"))

    def send(self) -> None:
        """Start sending the outbox in the background, unless that is already happening."""
        with self._lock:
            if not (self._thread and self._thread.is_alive()) and self.courier.waiting():
                self._thread = threading.Thread(
                    target=self._send_until_empty, name="afterturn-courier", daemon=True
                )
                self._thread.start()
                atexit.unregister(self.close)
                atexit.register(self.close)

    def close(self) -> None:
        """What is not sent within a moment stays in the outbox, for the next client or hook."""
        if thread := self._thread:
            thread.join(_FLUSH_SECONDS)
        with self._lock:
            self._thread = None
            atexit.unregister(self.close)

    def status(self, store: str | None, seconds: float) -> Status:
        """The server's status, plus the events that are still in the local outbox."""
        courier = self.courier
        pending = len({key for name in courier.waiting(store) for key in courier.outbox.keys(name)})
        refused = courier.refused(store)
        dead = sum(path.read_bytes().count(b"\n") for path in refused)
        problems = courier.obstacles(store)
        if refused:
            problems.append(f"the server refused {dead} for good; they are kept in {refused[0].parent}")
        try:
            there = self._server_status(store, seconds)
        except Unavailable as error:
            there = Status.model_validate(
                {"up": False, "workers": [], "events": {}, "problems": [str(error)]}
            )
        counts = there.events
        counts = counts.but(
            accepted=counts.accepted + pending + dead,
            pending=counts.pending + pending,
            dead=counts.dead + dead,
        )
        return there.but(events=counts, problems=list(dict.fromkeys(problems + there.problems)))

    def wait_for_all(self, store: str | None, timeout: float | None) -> None:
        def finished(seconds: float) -> bool:
            # Not the status, which is closed to a token that is bound to a user.
            path = f"/v1/pending?store={store}" if store else "/v1/pending"
            return (
                not self.courier.waiting(store)
                and not self.server.call_before(Deadline(seconds), "GET", path)["pending"]
            )

        self._wait_until(finished, store, timeout)

    def wait_for(self, deliveries: Sequence[str], timeout: float | None) -> tuple[list[str], int]:
        """A cause for each event that was refused or dead-lettered, and how many messages were stored."""
        unsent, receipts = deque(deliveries), deque[str]()
        causes: list[str] = []
        stored: list[int] = []

        def finished(seconds: float) -> bool:
            while unsent and not self.courier.outbox.holds(unsent[0]):
                if not (outcome := self.courier.outcome(unsent.popleft())):
                    raise NotFound("this receipt is no longer kept; `afterturn status` has the totals")
                receipts.extend(outcome["receipts"])
                causes.extend(f"the server refused an event: {cause}" for cause in outcome["refusals"])
            while receipts:
                receipt = self.server.call_before(
                    Deadline(seconds), "GET", f"/v1/receipts/{quote(receipts[0], safe='')}"
                )
                if receipt["state"] == "pending":
                    return False
                causes.extend(receipt["reasons"])
                stored.append(receipt["stored"])
                receipts.popleft()
            return not unsent

        self._wait_until(finished, None, timeout)
        return causes, sum(stored)

    def _server_status(self, store: str | None, seconds: float) -> Status:
        path = f"/v1/status?store={store}" if store else "/v1/status"
        return Status.model_validate(self.server.call_before(Deadline(seconds), "GET", path))

    def _wait_until(
        self, finished: Callable[[float], bool], store: str | None, timeout: float | None
    ) -> None:
        started = time.monotonic()
        while True:
            self.send()
            waited = time.monotonic() - started
            left = float("inf") if timeout is None else timeout - waited
            pause, obstacles = min(0.01 + waited / 10, 1), []
            try:
                if finished(min(max(left, 1), _TIMEOUT_SECONDS)):
                    return
            except Unavailable as error:
                pause, obstacles = max(pause, error.retry_after or 0), [str(error)]
                self._report_obstacles(obstacles)
            if left <= 0:
                causes = "".join(f"; {cause}" for cause in {*obstacles, *self.courier.obstacles(store)})
                raise WaitTimeout(f"work is still pending after {timeout:g} s, and stays queued{causes}")
            waiting.pause(min(pause, left))

    def _send_until_empty(self) -> None:
        self.courier.tidy()
        while True:
            self.courier.send_due()
            self._report_obstacles(self.courier.obstacles())
            with self._lock:
                if self._thread is not threading.current_thread():
                    return
                if not self.courier.waiting():
                    self._thread = None
                    atexit.unregister(self.close)
                    return
            time.sleep(_POLL_SECONDS)
