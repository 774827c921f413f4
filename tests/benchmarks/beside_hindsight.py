"""One LoCoMo conversation beside Hindsight and mem0, all extracting with a scripted model and using MiniLM.

Usage: python -m tests.benchmarks.beside_hindsight FOLDER HINDSIGHT_PYTHON DATABASE_URL MEM0_PYTHON

Each is running before the clock starts, and is given the conversation as a backlog. The script proposes every
message as a memory, so this measures cost and says nothing of quality.
"""

import json
import sys
import tempfile
from contextlib import ExitStack, closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from afterturn import Client
from afterturn.testing import ScriptedModel
from tests.benchmarks.hindsight_peer import HindsightPeer
from tests.benchmarks.mem0_peer import MODEL, Mem0Peer
from tests.benchmarks.speed.bench import medians, scratch_rig, timed, work_off
from tests.benchmarks.speed.calls import tokens

WARM_UP = "warm-up"


def sessions_of(events):
    """Each session's time and messages. The peers show their model no `name`, so it goes into the text."""
    for _, (*together,) in groupby(events, itemgetter("session")):
        said = [message for event in together for message in event["messages"]]
        yield (
            together[0]["at"],
            [{"role": m["role"], "content": f"{m['name']}: {m['content']}"} for m in said],
        )


class Ours:
    def __init__(self, stack):
        self.model = stack.enter_context(ScriptedModel())
        self._rig = stack.enter_context(scratch_rig(AFTERTURN_EMBEDDER=MODEL, **self.model.environment()))
        self._rig.up()
        token = self._rig.run("tokens", "admin").strip()
        self._remote = stack.enter_context(Client(url=self._rig.url(), token=token))

    def take_in(self, store, events):
        work_off(self._rig, [event | {"store": store} for event in events])

    def consolidate(self, store):
        self._rig.run("dream", "--store", store)

    def recall(self, store, question):
        return self._remote.store(store).recall(question).items


class Hindsight:
    def __init__(self, peer):
        self.model, self.recall, self.consolidate = peer.model, peer.recall, peer.wait_for_consolidation
        self._peer = peer

    def take_in(self, store, events):
        self._peer.retain(store, sessions_of(events))


class Mem0:
    def __init__(self, peer):
        self.model, self._peer = peer.model, peer

    def take_in(self, store, events):
        for _, messages in sessions_of(events):
            self._peer.extract(store, messages)

    def consolidate(self, store):
        """It has no such step."""

    def recall(self, store, question):
        return self._peer.search(store, question)[0]


def measure(folder, systems):
    events = [*map(json.loads, (folder / "events.jsonl").read_text().splitlines())]
    store = events[0]["store"]
    events = [event for event in events if event["store"] == store]
    rows = map(json.loads, (folder / "questions.jsonl").read_text().splitlines())
    questions = [row["question"] for row in rows if row["store"] == store]
    messages = sum(len(event["messages"]) for event in events)
    print(f"{messages} messages, {len(questions)} questions. Calls and tokens are per 100 messages.")
    for name, system in systems.items():
        system.take_in(WARM_UP, events[:1])
        system.consolidate(WARM_UP)
        system.model.requests.clear()
        seconds = timed(system.take_in, store, events)
        system.consolidate(store)
        assert system.recall(store, questions[0]), f"{name} recalls nothing"
        sent = [[request.body["messages"], request.body.get("tools")] for request in system.model.requests]
        print(
            f"{name}: {messages / seconds:.0f} messages made searchable a second; with consolidation, "
            f"{100 * len(sent) / messages:.1f} calls and {100 * tokens(sent) / messages:,.0f} prompt tokens"
        )
    askers = [lambda n, system=system: system.recall(store, questions[n]) for system in systems.values()]
    times = medians(len(questions), *askers)
    for name, milliseconds in zip(systems, times, strict=True):
        print(f"{name}: median recall {milliseconds:.1f} ms, {milliseconds / times[0]:.2f} times ours")


def main(folder, hindsight_python, database_url, mem0_python):
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        hindsight = stack.enter_context(closing(HindsightPeer(hindsight_python, database_url, scratch)))
        mem0 = stack.enter_context(closing(Mem0Peer(mem0_python, Path(scratch, "mem0"))))
        measure(
            Path(folder), {"afterturn": Ours(stack), "Hindsight": Hindsight(hindsight), "mem0": Mem0(mem0)}
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
