"""The supervisor: starts a pipeline's processes, restarts those that die or stall, and stops them all on
exit.

Killing a process is always safe, because the ledger and the journal recover whatever it was doing.
"""

import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import structlog

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.disk import modified_at
from afterturn.pipeline.home.processes import BROKER, RECONCILER, ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.workers.broker.transport import Broker
from afterturn.workers.services import children
from afterturn.workers.services.children import Child
from afterturn.workers.supervision.membership import Membership
from afterturn.workers.supervision.preload import preload
from afterturn.workers.supervision.roles import Role

_TICK_SECONDS = 0.1  # Between checks for processes that have exited.
_HEALTH_SECONDS = 1.0  # Between checks for processes that have stalled.
_DRAIN_SECONDS = 30  # How long running jobs may take to finish at shutdown.
_API_DRAIN_SECONDS = 11
"""Just past the time that the server gives its requests."""
_STABLE_SECONDS = 3  # A process that exits sooner after its start is restarted with backoff.
_LONGEST_BACKOFF_SECONDS = 5  # So that work resumes soon after the cause is fixed.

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
        self._roles = {role.name: role for role in roles}.values()  # Of two with one name, the later counts.
        self._own_locks = own_locks
        self._presence = ProcessRegistry(settings.home)
        self._children: dict[str, Child] = {}
        self._backoff: dict[str, float] = {}
        self._not_before: dict[str, float] = {}
        self._time_to_start: dict[str, float] = {}
        self._observations: dict[object, tuple[object, float]] = {}
        self._signals = 0

    def run(self, finished: Callable[[], bool] = lambda: False) -> None:
        """Run until a signal arrives or `finished` returns True. Running jobs may then end; a second signal
        kills them.
        """
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            # Under `nohup`, SIGHUP stays ignored.
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:
                signal.signal(number, self._count_signal)
        os.environ["AFTERTURN_HOME"] = str(self._settings.home)
        children.adopt_orphans()
        recall = any(role.name == "recaller" and role.needed() for role in self._roles)
        preload(self._settings, self._broker, recall=recall)
        membership = Membership(self._settings, self._presence)
        checked = time.monotonic()
        try:
            while not self._signals and self._presence.run.is_dir() and not finished():
                self._handle_exits()
                self._start_missing()
                if time.monotonic() - checked >= _HEALTH_SECONDS:
                    checked = time.monotonic()
                    self._kill_stalled()
                time.sleep(_TICK_SECONDS)
        finally:
            self._stop()
            membership.end()
        # Imported late, so that the processes forked from this one do not carry it.
        from afterturn.pipeline.store.write_ahead_logs import remove_logs

        remove_logs(self._settings.home)

    def _count_signal(self, *_: object) -> None:
        self._signals += 1

    def _start_missing(self) -> None:
        for role in self._roles:
            if role.name in self._children or time.monotonic() < self._not_before.get(role.name, 0):
                continue
            if not (
                role.needed() and (slot := self._presence.take_slot(role.name, role.capacity, only=role.only))
            ):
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

    def _handle_exits(self) -> None:
        ended = children.reap()
        for role, child in list(self._children.items()):
            if child.pid in ended:
                child.kill()
                del self._children[role]
                stable = time.monotonic() - child.started > _STABLE_SECONDS
                pause = 0 if stable else min(2 * self._backoff.get(role, 0) or 0.1, _LONGEST_BACKOFF_SECONDS)
                self._backoff[role], self._not_before[role] = pause, time.monotonic() + pause
                log.warning("ended; it will be restarted", role=role, pid=child.pid)

    def _kill_stalled(self) -> None:
        previous, self._observations = self._observations, {}

        def unchanged_too_long(key: object, value: object) -> bool:
            """Measured on the monotonic clock, so that nothing looks stalled after a laptop has slept."""
            seen, since = previous.get(key, (None, 0.0))
            self._observations[key] = (
                value,
                since if key in previous and seen == value else time.monotonic(),
            )
            return time.monotonic() - self._observations[key][1] >= self._settings.stall_seconds

        for role, child in self._children.items():
            if role == BROKER:
                silent, idle = (
                    False,
                    unchanged_too_long(child, time.monotonic() if self._broker.answers() else 0),
                )
            else:
                silent, idle = (
                    unchanged_too_long(child, modified_at(child.slot)),
                    self._ignores_queued_work(role, child),
                )
            if silent or (idle and self._start_time_is_over(role, child)):
                log.warning("stalled; it will be restarted", role=role, pid=child.pid)
                child.kill()
        for claim, pid in self._own_claims():
            if unchanged_too_long(claim, modified_at(claim)):
                log.warning("stalled in a batch; it will be replaced", pid=pid, batch=claim.name)
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def _start_time_is_over(self, role: str, child: Child) -> bool:
        """Whether to kill a process that does no work. It may only be slow to start, so if it is killed
        young, its replacement gets twice the time.
        """
        age = time.monotonic() - child.started
        if age < (given := self._time_to_start.get(role, 0)):
            return False
        young = age < 2 * max(given, self._settings.stall_seconds + _HEALTH_SECONDS)
        self._time_to_start[role] = min(2 * age, children.LONGEST_START_SECONDS) if young else 0
        return True

    def _ignores_queued_work(self, role: str, child: Child) -> bool:
        """Whether the reconciler has just reported that this worker does not start its batches."""
        marked_ago = time.time() - modified_at(self._presence.stall_mark(role))
        age = time.monotonic() - child.started
        return marked_ago < 2 * _HEALTH_SECONDS and age > self._settings.stall_seconds + marked_ago

    def _own_claims(self) -> Iterator[tuple[Path, int]]:
        with suppress(FileNotFoundError):
            for claim in self._presence.claims.iterdir():
                pid = locks.holder_in_this_namespace(claim) and locks.holder(claim)
                if pid and any(child.leads(pid) for child in self._children.values()):
                    yield claim, pid

    def _drain_api(self) -> None:
        """Stop the API before the workers, since a request in flight may be waiting for them."""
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
            # A slow receiver must not delay the stop. What was being delivered is sent again.
            if role in (RECONCILER, Stage.DELIVER):
                child.kill()
            elif role != BROKER:
                with suppress(ProcessLookupError):
                    os.kill(child.pid, signal.SIGTERM)
        deadline = time.monotonic() + min(_DRAIN_SECONDS, self._settings.job_seconds)
        while any(self._own_claims()) and self._signals < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
        if BROKER in self._children:
            # Do this while we hold the broker's slot. Later the socket may be another supervisor's.
            self._broker.clear(self._settings.home)
        for child in reversed(self._children.values()):
            child.kill()
        for child in self._children.values():
            children.reap_group(child)
        children.reap()
