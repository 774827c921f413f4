"""The faults. Each is a context that lasts while events are published, and touches only what the run started."""

import itertools
import random
import signal
import time
from contextlib import contextmanager, suppress
from functools import partial

import psutil

from afterturn.contracts.jobs import MEMORY_STAGES, Stage
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.testing import Hang, Raw, Reply
from tests.chaos import disk, workload
from tests.chaos.pipeline import Stuck
from tests.chaos.probes import STEPS

_AIMED_AT = (Stage.DREAM, Stage.VALIDATE, Stage.EVOLVE, Stage.INTAKE, Stage.EXTRACT)
_MISBEHAVIOUR = {
    "hangs": [Hang()],
    "fails": [Raw(500), Raw(503), Raw(429)],
    "babbles": [
        "Certainly! Here it is:",
        "",
        {"memories": 7},
        Reply('{"memo', cut_off=True),
        Raw(body="<p>"),
    ],
}


class Missed(Exception):
    """There was nothing to hit, so the fault does not count."""


class Faults:
    def __init__(self, seed, pipeline, redis, model, mount):
        self._chance = random.Random(seed)
        self._pipeline, self._redis, self._model = pipeline, redis, model
        self._mount = mount
        self._presence = ProcessRegistry(pipeline.rig.home)
        blows = [self._stop_in_write, self._kill_in_write, self._fill_in_write, self._kill_in_write]
        # The lengths share no factor, so that 60 aims are every combination.
        self._aims = zip(*map(itertools.cycle, (_AIMED_AT, STEPS, blows)), strict=True)
        victims = {
            "child": (4, self._child),
            "worker": (2, lambda: self._role(self._chance.choice(MEMORY_STAGES).value)),
            "reconciler": (1, lambda: self._role("reconciler")),
        }
        self.kinds = {}
        """By name: how often it comes in a round, and the fault."""
        for name, (weight, find) in victims.items():
            self.kinds[f"{name} killed"] = (2 * weight, partial(self._signalled, find, signal.SIGKILL))
            self.kinds[f"{name} stopped for a while"] = (weight, partial(self._paused, find))
            self.kinds[f"{name} stopped for good"] = (1, partial(self._signalled, find, signal.SIGSTOP))
        self.kinds |= {
            "supervisor killed": (1, partial(self._signalled, lambda: pipeline.up, signal.SIGKILL)),
            "supervisor stopped": (1, partial(self._paused, lambda: pipeline.up)),
            "Redis killed": (1, self._redis_killed),
            "Redis wiped": (3, self._redis_wiped),
            "Redis frozen": (2, partial(self._paused, lambda: redis.process)),
            "Redis out of memory": (2, self._redis_full),
        }
        for name, replies in _MISBEHAVIOUR.items():
            self.kinds[f"model {name}"] = (2, partial(self._model_gives, replies))
        if mount:
            self.kinds["disk full"] = (3, partial(disk.filled, mount))

    def plan(self, count):
        """Every kind comes once before any comes twice."""
        weighted = [name for name, (weight, _) in self.kinds.items() for _ in range(weight)]
        names = self._chance.sample(list(self.kinds), len(self.kinds))
        while len(names) < count:
            names += self._chance.sample(weighted, len(weighted))
        return names[:count]

    def aimed(self, send, seconds):
        """Catches a child in the middle of a write, which `send` must cause. Returns the name of the fault."""
        stage, step, blow = next(self._aims)
        pipeline, probes = self._pipeline, self._pipeline.probes
        probes.set_trap(stage, step)
        send()
        pipeline.reaches(lambda: pipeline.idle() or probes.caught())
        if not (caught := probes.caught()):
            raise Stuck(f"the {stage} stage wrote nothing for a wave")
        pid, store = caught
        try:
            victim = psutil.Process(pid)
            pipeline.reaches(lambda: victim.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE))
            return blow(victim, store, seconds)
        except psutil.NoSuchProcess:  # The supervisor was quicker.
            return "child killed in a write"

    def _kill_in_write(self, victim, store, seconds):
        victim.kill()
        return "child killed in a write"

    def _stop_in_write(self, victim, store, seconds):
        """A reader comes by. Only the lock tells it that the commit under way is not that of a crash."""
        self._pipeline.rig.client.stores.existing(store).refresh()
        time.sleep(seconds)
        victim.resume()
        return "child stopped in a write"

    def _fill_in_write(self, victim, store, seconds):
        if not self._mount:
            return self._kill_in_write(victim, store, seconds)
        with disk.filled(self._mount):
            victim.resume()
            time.sleep(seconds)
        return "disk full in a write"

    def _role(self, role):
        process = self._pipeline.rig.roles().get(role)
        if process not in self._pipeline.up.children():
            raise Missed
        return process

    def _child(self):
        """One that is in the middle of a batch."""
        ours = {process.pid: process for process in self._pipeline.up.children(recursive=True)}
        deadline = time.monotonic() + 0.3
        while time.monotonic() < deadline:
            if busy := sorted(ours.keys() & set(map(locks.holder, self._presence.claims.iterdir()))):
                return ours[self._chance.choice(busy)]
            time.sleep(0.002)
        raise Missed

    @contextmanager
    def _signalled(self, find, number):
        try:
            victim = find()
            victim.send_signal(number)
        except psutil.NoSuchProcess:
            raise Missed from None
        yield victim

    @contextmanager
    def _paused(self, find):
        with self._signalled(find, signal.SIGSTOP) as victim:
            yield
        with suppress(psutil.NoSuchProcess):
            victim.send_signal(signal.SIGCONT)

    @contextmanager
    def _redis_killed(self):
        self._redis.kill()
        yield
        self._redis.start()

    @contextmanager
    def _redis_wiped(self):
        with self._redis.connect() as connection:
            connection.flushall()
            yield
            connection.flushall()

    @contextmanager
    def _redis_full(self):
        with self._redis.connect() as connection:
            connection.config_set("maxmemory", 1)
            yield
            connection.config_set("maxmemory", 0)

    @contextmanager
    def _model_gives(self, replies):
        """It lasts for the next three requests, whenever they come."""
        self._model.due += [self._chance.choice(replies) for _ in range(3)]
        yield


class Moods:
    """A script that gives the bad replies that are due before it answers well again."""

    def __init__(self):
        self.due = []
        self.given = 0

    def __call__(self, request):
        try:
            reply = self.due.pop(0)
        except IndexError:
            return workload.script(request)
        self.given += 1
        return reply
