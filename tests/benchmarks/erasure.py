"""What erasing one user costs as a store gains users, and whether other requests wait for it.

Usage: python -m tests.benchmarks.erasure [FEW MANY MOST]

One store grows to each size in turn. Each user has 8 messages, 4 memories and their finished jobs. CPU time is
compared at FEW and MANY users, and includes child processes. At MOST users, a real server is asked over HTTP
while it erases, and while it does not.
"""

import random
import resource
import sqlite3
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import httpx

from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Job, Stage
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.tokens import admin_token
from afterturn.pipeline.store.layout import memory_path, session_key
from tests.rig import Rig

USERS_PER_COMMIT = 10
ERASURES = 7
AT = datetime(2025, 1, 1, tzinfo=UTC)
TOPICS = ("city", "employer", "editor", "drink")


def data_of(number):
    """A user's messages and memories. Each user's values are words that nobody else has."""
    chance, user, session = random.Random(number), f"user-{number}", f"chat-{number}"
    sources, memories = [], []
    for turn, topic in enumerate(TOPICS):
        text = f"My {topic} is {''.join(chance.choices('bcdfgklmnprstvz', k=8)).title()}."
        for place, (role, content) in enumerate(
            [("user", text), ("assistant", f"I noted your {topic}.")], 2 * turn
        ):
            sources.append(
                Source(
                    role=role, content=content, id=f"m{place}", at=AT, session=session, user=user, place=place
                )
            )
        name = f"{chance.getrandbits(48):012x}"
        cited = Evidence(session=session, message=f"m{2 * turn}", quote=text, user=user, at=AT)
        path = memory_path("fact", text, name)
        memories.append(Memory(id=name, text=text, path=path, user=user, valid_from=AT, sources=[cited]))
    return sources, memories


def fill(client, start, end):
    for first in range(start, end, USERS_PER_COMMIT):
        users = [data_of(number) for number in range(first, min(first + USERS_PER_COMMIT, end))]
        with client.stores.for_writing("default").writing() as writer:
            writer.commit(ChangeSet(stage="intake", sources=[one for said, _ in users for one in said]))
            writer.commit(ChangeSet(stage="validate", memories=[one for _, held in users for one in held]))
    with closing(Ledger(client.settings)) as ledger, ledger.writing():
        ledger.add(
            Job(
                id=f"{n}-{turn}",
                stage=Stage.EXTRACT,
                store="default",
                session=session_key(f"chat-{n}", f"user-{n}"),
            )
            for n in range(start, end)
            for turn in range(8)
        )
        ledger.db.execute("UPDATE jobs SET state = 'done', open = 0")


def cpu_seconds():
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(one.ru_utime + one.ru_stime for one in used)


def erasure_cost(rig, numbers):
    costs = []
    for number in numbers:
        started = cpu_seconds()
        assert rig.store.erase(user=f"user-{number}").messages == 8
        costs.append(cpu_seconds() - started)
    values = [memory.text.split()[-1][:-1].lower().encode() for n in numbers for memory in data_of(n)[1]]
    # Closing a database's file would drop the locks of this process's connection to it.
    rig.client.stores.existing("default").index.close()
    for path in filter(Path.is_file, rig.home.rglob("*")):
        held = path.read_bytes().lower()
        assert not any(value in held for value in values), path
    return statistics.median(costs)


def other_requests(rig, numbers):
    rig.client.store("other").remember("Our region is Frankfurt.")
    rig.start("serve", "--port", "0")
    headers = {"Authorization": f"Bearer {admin_token(rig.client.settings)}"}
    event = {
        "kind": "turn_end",
        "store": "other",
        "session": "s",
        "messages": [{"role": "user", "content": "Hi"}],
    }
    with httpx.Client(base_url=rig.url(), headers=headers, timeout=120) as http, ThreadPoolExecutor() as pool:
        requests = {
            "recall": lambda: http.post(
                "/v1/stores/default/recall", json={"query": "city", "user": "user-0"}
            ),
            "another store": lambda: http.post("/v1/stores/other/recall", json={"query": "region"}),
            "POST /v1/events": lambda: http.post("/v1/events", json=event),
            "/readyz": lambda: http.get("/readyz"),
        }

        def ask_while(going_on):
            times = {name: [] for name in requests}
            while going_on():
                for name, request in requests.items():
                    started = time.perf_counter()
                    response = request()
                    assert response.is_success or name == "/readyz", response.text  # No workers are up.
                    times[name].append(1000 * (time.perf_counter() - started))
            return times

        def erase():
            for number in numbers:
                http.post("/v1/stores/default/erase", json={"user": f"user-{number}"}).raise_for_status()

        for seconds in (1, 3):  # The first round warms the server up.
            end = time.monotonic() + seconds
            idle = ask_while(lambda end=end: time.monotonic() < end)
        started, erasing = time.perf_counter(), pool.submit(erase)
        busy = ask_while(lambda: not erasing.done())
        erasing.result()
    print(f"an erasure over HTTP: {1000 * (time.perf_counter() - started) / len(numbers):.0f} ms")
    for name in requests:
        quiet, during = statistics.median(idle[name]), statistics.median(busy[name])
        print(
            f"{name}: median {quiet:.1f} ms idle and {during:.1f} ms during erasures, ratio {during / quiet:.2f}; "
            f"slowest {max(idle[name]):.0f} and {max(busy[name]):.0f} ms (target: none waits for an erasure)"
        )


def main(few=500, many=5000, most=10_000):
    print(f"SQLite {sqlite3.sqlite_version}")
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Rig(Path(folder, "home"), Path(folder, "log"))) as rig,
    ):
        costs = []
        for start, end in ((0, few), (few, many)):
            fill(rig.client, start, end)
            costs.append(erasure_cost(rig, random.Random(0).sample(range(start + 1, end), ERASURES)))
            print(f"erasing one of {end:,} users: {1000 * costs[-1]:.0f} ms of CPU")
        print(f"ratio {costs[1] / costs[0]:.2f} (target: at most 1.5)")
        fill(rig.client, many, most)
        other_requests(rig, random.Random(0).sample(range(many, most), ERASURES))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
