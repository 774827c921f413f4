"""How long a store is out of use after the loss of the node that was working on it."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from afterturn.testing import Hang, ScriptedModel, default_script
from tests.benchmarks.cluster.bench import scratch_cluster
from tests.benchmarks.speed.bench import against
from tests.cluster_rig import Node, start
from tests.rig import turn, until

TARGET_SECONDS = 30
_STORE = "/v1/stores/default"
_LOSSES = {
    "killed, and its home deleted": Node.destroy,
    # As after a power cut: its connections stay open, and nothing more comes over them.
    "silent": lambda node: node.signal(signal.SIGSTOP),
}


class HangsOnce:
    """A script that leaves one call unanswered, so that a job is running when its node is lost."""

    def __init__(self):
        self.armed = False
        self.hanging = threading.Event()

    def __call__(self, request):
        if self.armed and not self.hanging.is_set():
            self.hanging.set()
            return Hang()
        return default_script(request)


def takeover(_):
    for loss, lose in _LOSSES.items():
        seconds = _after_loss(lose)
        slowest = max(seconds.values())
        figures = ", ".join(f"{what} after {taken:.1f} s" for what, taken in seconds.items())
        yield f"{loss}: {figures} {against(f'{TARGET_SECONDS} s', slowest <= TARGET_SECONDS)}"


def _after_loss(lose):
    with ScriptedModel(script := HangsOnce()) as model, scratch_cluster(2, model.environment()) as (nodes, _):
        lost, other = nodes
        start([lost])
        _wait(lost, _send(lost, "Our package manager is pnpm."))
        script.armed = True
        under_way = _send(lost, "Our database is PostgreSQL.")
        assert script.hanging.wait(60)
        start([other])  # Only now, so that the job is the other's and this one has never seen the store.

        def written():
            other.call("POST", f"{_STORE}/remember", {"content": "Our editor is Helix."})
            assert _recalls(other, "Which editor?", "Helix")

        def finished():
            # The new turn is of the same session, so it has to wait for the one that was under way.
            following = _send(other, "Our queue is RabbitMQ.")
            _wait(other, under_way)
            _wait(other, following)
            assert _recalls(other, "Which database?", "PostgreSQL")
            assert _recalls(other, "Which queue?", "RabbitMQ")

        def seconds_until(step):
            step()
            return time.monotonic() - lost_at

        steps = {
            "served": lambda: until(lambda: _recalls(other, "Which package manager?", "pnpm")),
            "written": written,
            "its unfinished turn and the next recalled": finished,
        }
        lost_at = time.monotonic()
        lose(lost)
        with ThreadPoolExecutor(len(steps)) as threads:
            return dict(zip(steps, threads.map(seconds_until, steps.values()), strict=True))


def _send(node, text):
    return node.call("POST", "/v1/events", turn(text))["id"]


def _wait(node, receipt):
    until(lambda: node.call("GET", f"/v1/receipts/{receipt}?wait=10")["state"] == "done", 120)


def _recalls(node, query, word):
    return word in node.call("POST", f"{_STORE}/recall", {"query": query})["context"]
