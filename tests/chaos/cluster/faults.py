"""The faults. Each begins in the middle of a wave and ends on a thread of its own, so they overlap.

One node is always left alone, and PostgreSQL has one fault at a time.
"""

import itertools
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.postgres.database import SILENT_SECONDS
from tests.chaos.cluster.traps import PLANNED, STEPS
from tests.chaos.pipeline import Stuck
from tests.rig import kill

OVERTAKEN = "writers woke up to commit after another node had written to their store"

_AIMED_AT = (Stage.VALIDATE, Stage.INTAKE, Stage.DREAM, Stage.INTAKE, Stage.EVOLVE)
_AIM_SECONDS = 1
"""After this long, a trap takes a commit of any stage."""
_WRITER_FROZEN_SECONDS = SILENT_SECONDS + 2
"""Past the end of its session, and short of the 15 s after which its supervisor would kill it."""
_NODE_FROZEN_SECONDS = 20
"""Past the time at which other nodes take its work."""
_REDO_SECONDS = 90
"""Another node is sure to make a commit that was only planned, but may be slow on a busy machine."""


class Faults:
    def __init__(self, seed, nodes, database, redis, traps, progress, sender):
        self.seen = Counter()
        self._chance = random.Random(seed)
        self._nodes, self._database, self._redis = nodes, database, redis
        self._traps, self._progress, self._sender = traps, progress, sender
        self._threads, self._under_way = ThreadPoolExecutor(32), []
        self._disturbed = set()
        """The nodes that are down, starting or frozen."""
        self._database_is_free = threading.Event()
        self._database_is_free.set()
        self._stages = itertools.cycle(_AIMED_AT)
        self._steps = {blow: itertools.cycle(STEPS) for blow in ("node", "writer", "kill")}
        self.kinds = {
            "node frozen in a commit": (1, self._node_frozen),
            "node destroyed": (2, self._node_destroyed),
            "Redis wiped": (4, self._redis_wiped),
            "writer killed in a commit": (5, self._writer_killed),
            "PostgreSQL restarted": (2, self._database_restarted),
            "standby promoted": (1, self._standby_promoted),
            "writer frozen in a commit": (2, self._writer_frozen),
        }
        """By name: how often it comes in a round, and the fault, which sends one wave."""

    def plan(self, count):
        """Every kind comes once, in the order above, before any comes twice."""
        weighted = [name for name, (weight, _) in self.kinds.items() for _ in range(weight)]
        names = list(self.kinds)
        while len(names) < count:
            names += self._chance.sample(weighted, len(weighted))
        return names[:count]

    def inflict(self, name):
        """Returns the name of the fault that it turned out to be."""
        for fault in self._under_way:
            if fault.done():
                fault.result()
        try:
            self.kinds[name][1]()
        except psutil.NoSuchProcess:  # The trapped writer's supervisor, or the end of its node, was quicker.
            return "writer killed in a commit"
        return name

    def wait_until_over(self):
        for fault in self._under_way:
            fault.result()

    def close(self):
        self._threads.shutdown()

    def _in_background(self, action):
        self._under_way.append(self._threads.submit(action))

    def _in_a_wave(self, action):
        self._sender.send_up_to(self._chance.uniform(0.3, 0.7))
        self._in_background(action)
        self._sender.finish_wave()

    def _wait_for_spare_node(self):
        self._progress.reaches(lambda: len(self._disturbed) < len(self._nodes) - 1)

    def _node_destroyed(self):
        self._wait_for_spare_node()
        node = self._chance.choice([node for node in self._nodes if node not in self._disturbed])
        self._disturbed.add(node)

        def replace():
            node.destroy()
            node.start()
            node.wait_until_ready()
            self._disturbed.remove(node)

        self._in_a_wave(replace)

    def _redis_wiped(self):
        def wipe():
            with self._redis.connect() as connection:
                connection.flushall()
                time.sleep(0.3)
                connection.flushall()

        self._in_a_wave(wipe)

    def _database_restarted(self):
        seconds = self._chance.uniform(0, 1)
        self._hit_database(lambda: self._database.restart(seconds))

    def _standby_promoted(self):
        self._hit_database(self._database.fail_over)

    def _hit_database(self, action):
        self._database_is_free.wait()
        self._database_is_free.clear()

        def hit():
            try:
                action()
            finally:
                self._database_is_free.set()

        self._in_a_wave(hit)

    def _writer_killed(self):
        writer, *_ = self._catch_writer("kill")
        kill(writer)

    def _writer_frozen(self):
        writer, store, step = self._catch_writer("writer")

        def wake():
            self._wait_until_overtaken(store, step, _WRITER_FROZEN_SECONDS)
            with suppress(psutil.NoSuchProcess):
                writer.resume()

        self._in_background(wake)

    def _node_frozen(self):
        """As when a virtual machine is suspended. Other nodes take over the very batch that it is committing."""
        self._wait_for_spare_node()
        writer, store, step = self._catch_writer("node")
        if not (node := next((node for node in self._nodes if writer in node.processes()), None)):
            raise psutil.NoSuchProcess(writer.pid)
        self._progress.reaches(lambda: node not in self._disturbed)  # It may only just have started.
        self._disturbed.add(node)
        node.signal(signal.SIGSTOP)

        def wake():
            self._wait_until_overtaken(
                store, step, _REDO_SECONDS if step == PLANNED else _NODE_FROZEN_SECONDS
            )
            # The writer has a start on its supervisor, which may kill it for its long silence.
            with suppress(psutil.NoSuchProcess):
                writer.resume()
            time.sleep(0.5)
            node.signal(signal.SIGCONT)
            self._disturbed.remove(node)

        self._in_background(wake)

    def _catch_writer(self, blow):
        """Send a wave, and return a process that has stopped in a commit, its store, and the step."""
        traps, stage, step = self._traps, next(self._stages), next(self._steps[blow])
        traps.set(stage, step)
        self._sender.finish_wave()
        aim_until = time.monotonic() + _AIM_SECONDS
        self._progress.reaches(lambda: traps.caught() or time.monotonic() > aim_until)
        traps.widen(stage, step)
        self._progress.reaches(lambda: traps.caught() or not self._progress.backlog())
        if not (caught := traps.caught()):
            raise Stuck(f"the {stage} stage wrote nothing for a wave")
        pid, stage, store = caught
        self.seen[f"commits of {stage} were interrupted"] += 1
        writer = psutil.Process(pid)
        self._progress.reaches(lambda: writer.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE))
        return writer, store, step

    def _wait_until_overtaken(self, store, step, seconds):
        head, deadline = self._progress.head(store), time.monotonic() + seconds
        while time.monotonic() < deadline:
            if self._progress.head(store) > head:
                self.seen[OVERTAKEN] += step == PLANNED
                return
            time.sleep(0.2)
