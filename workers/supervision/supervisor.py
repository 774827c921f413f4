"""The supervisor: starts a pipeline's processes, restarts what dies or stalls, and leaves none behind.

Killing a process is always safe here, since the ledger and the journal take up whatever it was doing.
"""

import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import structlog

from afterturn.pipeline.home import locks
from afterturn.pipeline.home.processes import BROKER, RECONCILER, ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.workers.broker.transport import Broker
from afterturn.workers.services import children
from afterturn.workers.services.children import Child
from afterturn.workers.supervision.roles import Role, preload

_TICK_SECONDS = 0.1
_HEALTH_SECONDS = 1.0
_DRAIN_SECONDS = 30
_API_DRAIN_SECONDS = 11
"""Just past the time that the server gives its requests."""
_SETTLED_SECONDS = 3
_LONGEST_BACKOFF_SECONDS = 5

log = structlog.get_logger()


class Supervisor:
    def __init__(
        self,
        settings: Settings,
        broker: Broker,
        roles: Sequence[Role],
        own_locks: Sequence[locks.FileLock] = (),
    ) -> None:
        self._settings = settings
        self._broker = broker
        self._roles = roles
        self._own_locks = own_locks
        self._presence = ProcessRegistry(settings.home)
        self._children: dict[str, Child] = {}
        self._backoff: dict[str, float] = {}
        self._not_before: dict[str, float] = {}
        self._time_to_start: dict[str, float] = {}
        self._signs: dict[object, tuple[object, float]] = {}
        self._signals = 0

    def run(self, finished: Callable[[], bool] = lambda: False) -> None:
        """Until a signal comes or `finished` says so. Running jobs may then finish; a second signal ends them."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:
                signal.signal(number, self._count_signal)
        os.environ["AFTERTURN_HOME"] = str(self._settings.home)
        children.adopt_orphans()
        preload(self._settings, self._broker)
        checked = time.monotonic()
        try:
            while not self._signals and self._presence.run.is_dir() and not finished():
                self._bury()
                self._start_missing()
                if time.monotonic() - checked >= _HEALTH_SECONDS:
                    checked = time.monotonic()
                    self._end_stalled()
                time.sleep(_TICK_SECONDS)
        finally:
            self._stop()

    def _count_signal(self, *_: object) -> None:
        self._signals += 1

    def _start_missing(self) -> None:
        for role in self._roles:
            if role.name in self._children or time.monotonic() < self._not_before.get(role.name, 0):
                continue
            if not (slot := self._presence.take_slot(role.name, role.capacity, only=role.only)):
                self._not_before[role.name] = time.monotonic() + 5 * _TICK_SECONDS
                continue
            if role.name == BROKER and self._broker.socket:
                self._broker.socket.parent.mkdir(0o700, exist_ok=True)
            self._children[role.name] = children.fork(role.body, slot, self._own_locks)
            log.info("started", role=role.name, pid=self._children[role.name].pid)
            if role.name == BROKER:
                # A worker that finds no broker waits two seconds before it looks again.
                deadline = time.monotonic() + 2
                while not self._broker.answers() and time.monotonic() < deadline:
                    time.sleep(0.005)

    def _bury(self) -> None:
        ended = children.reap()
        for role, child in list(self._children.items()):
            if child.pid in ended:
                child.kill()
                del self._children[role]
                settled = time.monotonic() - child.started > _SETTLED_SECONDS
                pause = 0 if settled else min(2 * self._backoff.get(role, 0) or 0.1, _LONGEST_BACKOFF_SECONDS)
                self._backoff[role], self._not_before[role] = pause, time.monotonic() + pause
                log.warning("ended; it will be restarted", role=role, pid=child.pid)

    def _end_stalled(self) -> None:
        previous, self._signs = self._signs, {}

        def still(thing: object, sign: object) -> bool:
            """By this process's own clock, so that a laptop that slept finds nothing stalled."""
            seen, since = previous.get(thing, (None, 0.0))
            self._signs[thing] = (sign, since if thing in previous and seen == sign else time.monotonic())
            return time.monotonic() - self._signs[thing][1] >= self._settings.stall_seconds

        for role, child in self._children.items():
            if role == BROKER:
                silent, idle = False, still(child, time.monotonic() if self._broker.answers() else 0)
            else:
                silent, idle = still(child, _touched(child.slot)), self._leaves_work_lying(role, child)
            if silent or (idle and self._give_up_on(role, child)):
                log.warning("stalled; it will be restarted", role=role, pid=child.pid)
                child.kill()
        for claim, pid in self._own_claims():
            if still(claim, _touched(claim)):
                log.warning("stalled in a batch; it will be replaced", pid=pid, batch=claim.name)
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def _give_up_on(self, role: str, child: Child) -> bool:
        """One that does not serve may still be starting. So if it is ended young, the next has twice its time."""
        age = time.monotonic() - child.started
        if age < (given := self._time_to_start.get(role, 0)):
            return False
        young = age < 2 * max(given, self._settings.stall_seconds + _HEALTH_SECONDS)
        self._time_to_start[role] = min(2 * age, children.LONGEST_START_SECONDS) if young else 0
        return True

    def _leaves_work_lying(self, role: str, child: Child) -> bool:
        marked_ago = time.time() - _touched(self._presence.stall_mark(role))
        age = time.monotonic() - child.started
        return marked_ago < 2 * _HEALTH_SECONDS and age > self._settings.stall_seconds + marked_ago

    def _own_claims(self) -> Iterator[tuple[Path, int]]:
        with suppress(FileNotFoundError):
            for claim in self._presence.claims.iterdir():
                pid = locks.holder_in_this_namespace(claim) and locks.holder(claim)
                if pid and any(child.leads(pid) for child in self._children.values()):
                    yield claim, pid

    def _drain_api(self) -> None:
        """First, since a request in flight may be waiting for the stages."""
        if (api := self._children.get("api")) is None:
            return
        with suppress(ProcessLookupError):
            os.kill(api.pid, signal.SIGTERM)
        deadline = time.monotonic() + _API_DRAIN_SECONDS
        while api.pid not in children.reap() and self._signals < 2 and time.monotonic() < deadline:
            time.sleep(0.02)

    def _stop(self) -> None:
        self._drain_api()
        for role, child in self._children.items():
            if role == RECONCILER:
                child.kill()
            elif role != BROKER:
                with suppress(ProcessLookupError):
                    os.kill(child.pid, signal.SIGTERM)
        deadline = time.monotonic() + min(_DRAIN_SECONDS, self._settings.job_seconds)
        while any(self._own_claims()) and self._signals < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
        if BROKER in self._children:
            # While the slot is still ours: after that, the socket may be a successor's.
            self._broker.clear(self._settings.home)
        for child in reversed(self._children.values()):
            child.kill()
        for child in self._children.values():
            children.reap_group(child)
        children.reap()


def _touched(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0
