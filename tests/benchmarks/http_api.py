"""The HTTP API of a real `afterturn up` under load, with a limit of 1,024 open files.

Usage: python -m tests.benchmarks.http_api [--stores 2000] [--clients 32] [--seconds 8] [PART ...]

The parts are files, rate, locked and backlog. Each ratio compares two measurements of the same run.
"""

import argparse
import asyncio
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from afterturn import Client
from afterturn.pipeline.ledger.tokens import admin_token
from afterturn.pipeline.operations.readiness import reasons_not_ready
from tests.benchmarks.http_load import load, request

SERVICES = 200
LARGE = "large"


def question():
    return f"What is the port of Service{random.randrange(SERVICES)}?"


def turn(number):
    return [{"role": "user", "content": f"The port of Service{number} is {8000 + number}."}]


def fill(client, stores):
    for number in range(SERVICES):
        client.store(LARGE).remember(turn(number)[0]["content"])
    for number in range(3):
        client.store("store-0").remember(turn(number)[0]["content"])
    client.stores.existing("store-0").index.close()
    for number in range(1, stores):
        shutil.copytree(client.stores.folder / "store-0", client.stores.folder / f"store-{number}")


class Bench:
    def __init__(self, client, up, log, options):
        self.client, self.up, self.log, self.options = client, up, log, options
        self.url = (client.settings.home / "run" / "url").read_text().strip()
        self.token = admin_token(client.settings)

    def recalls(self, store=lambda: LARGE, clients=None, pause=0):
        def ask():
            return request(self.token, f"/v1/stores/{store()}/recall", {"query": question()})

        return load(self.url, ask, clients or self.options.clients, self.options.seconds, pause)

    def servers(self):
        slot = next((self.client.settings.home / "run" / "slots").glob("api.*"))
        return psutil.Process(int(slot.read_bytes()[:10])).children()

    def cpu_seconds(self):
        return sum(sum(server.cpu_times()[:2]) for server in self.servers())

    async def files(self):
        lines, most = len(self.log.read_text().splitlines()), 0
        work = asyncio.ensure_future(self.recalls(lambda: f"store-{random.randrange(self.options.stores)}"))
        while not work.done():
            most = max(most, *(server.num_fds() for server in self.servers()))
            await asyncio.sleep(0.2)
        print(
            f"{self.options.stores} stores: {work.result().failed} of {len(work.result().seconds)} recalls failed "
            f"(target 0); at most {most} open files in a process; "
            f"{len(self.log.read_text().splitlines()) - lines} log lines"
        )

    async def rate(self):
        store, count = self.client.store(LARGE), 0
        store.recall(question())
        started, cpu = time.monotonic(), time.process_time()
        while time.monotonic() - started < self.options.seconds / 2:
            store.recall(question())
            count += 1
        alone, cpu_alone = count / (time.monotonic() - started), (time.process_time() - cpu) / count
        await self.recalls()  # Starts the further processes.
        cpu = self.cpu_seconds()
        answers = await self.recalls()
        cpu_served = (self.cpu_seconds() - cpu) / len(answers.seconds)
        served, cores = len(answers.seconds) / self.options.seconds, os.cpu_count()
        print(
            f"recalls a second: {alone:.0f} in process, {served:.0f} over HTTP by {len(self.servers())} processes "
            f"({answers.failed} failed): {served / alone / cores:.2f} of the rate times {cores} cores (target 0.6)\n"
            f"CPU for a recall: {1000 * cpu_alone:.2f} ms in process, {1000 * cpu_served:.2f} ms over HTTP"
        )

    async def locked(self):
        def others():
            event = {"store": "store-2", "kind": "turn_end", "messages": turn(0)}
            return asyncio.gather(
                self.recalls(clients=1, pause=0.05),
                self.recalls(lambda: "store-1", clients=1, pause=0.05),
                load(
                    self.url, lambda: request(self.token, "/v1/events", event), 1, self.options.seconds, 0.2
                ),
                load(self.url, lambda: request(self.token, "/readyz"), 1, self.options.seconds, 0.2),
            )

        change = request(self.token, "/v1/stores/store-1/remember", {"content": "The region is eu-west."})
        free = await others()
        with self.client.stores.for_writing("store-1").writing():
            blocked = asyncio.ensure_future(load(self.url, lambda: change, 100, 1))
            await asyncio.sleep(1)
            held = await others()
        print(f"100 changes wait for a locked store; {(await blocked).failed} failed once it was free")
        names = ("recall from another store", "recall from that store", "POST /v1/events", "/readyz")
        for name, before, during in zip(names, free, held, strict=True):
            print(
                f"  {name}: median {before.milliseconds(0.5):.1f} ms before, {during.milliseconds(0.5):.1f} ms "
                f"meanwhile; slowest {during.milliseconds(1):.0f} ms; {during.failed} failed"
            )

    async def backlog(self):
        loads = {"one client": (1, 0.005), f"{self.options.clients} clients": (None, 0)}
        await self.recalls()
        idle = [await self.recalls(clients=clients, pause=pause) for clients, pause in loads.values()]
        for number in range(self.options.events):
            self.client.store(f"store-{number % 50}").turn_end(turn(number), session=f"session-{number}")
        for (name, (clients, pause)), calm in zip(loads.items(), idle, strict=True):
            busy = await self.recalls(clients=clients, pause=pause)
            slow, usual = busy.milliseconds(0.99), calm.milliseconds(0.99)
            print(
                f"slowest 1%, {name}: {usual:.1f} ms idle, {slow:.1f} ms under a backlog: {slow / usual:.2f} "
                f"(target 2); {self.client.status().events.pending} events still pending"
            )


@contextmanager
def running(client, log):
    command = [Path(sys.executable).with_name("afterturn"), "up", "--port", "0"]
    environment = os.environ | {"AFTERTURN_HOME": str(client.settings.home)}
    with log.open("w") as output, subprocess.Popen(command, env=environment, stderr=output) as up:
        try:
            while reasons_not_ready(client.settings):
                if up.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.2)
            yield up
        finally:
            up.terminate()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["rate", "locked", "files", "backlog"])
    for name, default in (("stores", 2000), ("clients", 32), ("seconds", 8), ("events", 8000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    with tempfile.TemporaryDirectory() as folder, Client(Path(folder, "home")) as client:
        fill(client, options.stores)
        with running(client, log := Path(folder, "log")) as up:
            bench = Bench(client, up, log, options)
            asyncio.run(
                bench.recalls(clients=1)
            )  # Waits for the server, and has it import what recall needs.
            for part in options.parts:
                asyncio.run(getattr(bench, part)())


if __name__ == "__main__":
    main()
