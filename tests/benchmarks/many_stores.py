"""Whether searching and sorting 2,000 stores is as quick as 200, and what the list costs a commit.

Usage: python -m tests.benchmarks.many_stores [FEW MANY]

Both homes are measured in turn within one run, so that the ratios hold on a busy machine. Every store has
memories and has spent tokens today. In each home, 20 have a backlog and 10 a dead letter, and a store is
written to before each request.
"""

import random
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing

from fastapi.testclient import TestClient

from afterturn import Client
from afterturn.contracts.candidates import Usage
from afterturn.pipeline.ledger.budget import Account
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.tokens import admin_token
from afterturn.pipeline.operations.store_listing import ORDERS
from afterturn.workers.web.api.app import create_app

ROUNDS = 21
SIZES = 10


def fill(client, count):
    chance, folder = random.Random(0), client.stores.folder
    names = [f"store-{number:04d}" for number in range(count)]
    for size, name in enumerate(names[:SIZES], 1):
        for number in range(size):
            client.store(name).remember(f"The port of Service{number} is {8000 + number}.")
        client.stores.existing(name).index.close()
    for name in names[SIZES:]:
        shutil.copytree(folder / chance.choice(names[:SIZES]), folder / name)
    for name in names:
        Account(client.settings, name, can_wait=False).charge(
            Usage(calls=1, input_tokens=chance.randrange(1, 10**6))
        )
    for name in chance.sample(names, 30):
        client.store(name).turn_end([{"role": "user", "content": "Our region is eu-west."}])
    with closing(Ledger(client.settings)) as ledger:
        ledger.register(client.outbox, client.outbox.deliveries())
        ledger.db.execute("UPDATE jobs SET state = 'dead', open = 0 WHERE number <= 10")


def milliseconds(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - started)


def signed_in(client):
    token = admin_token(client.settings)
    browser = TestClient(create_app(client), headers={"Authorization": f"Bearer {token}"})
    browser.post("/sign-in", data={"token": token}, follow_redirects=False)
    return browser


def compare(clients, browsers, address):
    times = [[], []]
    for number in range(ROUNDS):
        for client, browser, found in zip(clients, browsers, times, strict=True):
            client.store("store-0000").remember(f"Round {number} of {address} has begun.")
            found.append(milliseconds(lambda one: one.get(address).raise_for_status(), browser))
    few, many = map(statistics.median, times)
    print(f"{address}: {few:.1f} ms and {many:.1f} ms, ratio {many / few:.2f}")


def commit_cost(client):
    """All that a commit does for the list is to leave a mark, so the two are timed side by side."""
    commits, marks, mark = [], [], client.stores.marks / "store-0001"
    for number in range(100):
        commits.append(milliseconds(client.store("store-0001").remember, f"Ticket {number} is open."))
        mark.unlink()
        marks.append(milliseconds(mark.touch))
    commit, marking = statistics.median(commits), statistics.median(marks)
    print(f"a commit: {commit:.2f} ms, of which its mark {marking:.3f} ms, or {marking / commit:.1%}")


def main(few=200, many=2000):
    with ExitStack() as stack:
        clients = []
        for count in (few, many):
            client = stack.enter_context(Client(stack.enter_context(tempfile.TemporaryDirectory())))
            fill(client, count)
            print(f"{count} stores, counted for the first time: {milliseconds(client.list_stores):.0f} ms")
            print(f"{count} stores, all of them listed again: {milliseconds(client.list_stores):.0f} ms")
            clients.append(client)
        browsers = [stack.enter_context(signed_in(client)) for client in clients]
        for query in ("q=store-01", *(f"sort={order}" for order in ORDERS)):
            compare(clients, browsers, f"/stores?{query}")
            compare(clients, browsers, f"/v1/stores?limit=25&{query}")
        commit_cost(clients[1])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
