"""How the API shares its threads between stores, and its clients between processes."""

import asyncio
import logging
import threading
import time

import httpx2
import pytest

from afterturn.pipeline.client.store_client import StoreClient
from afterturn.workers.broker.logs import _OutOfFilesFilter
from afterturn.workers.web.api import processes, threads
from afterturn.workers.web.api.app import create_app
from afterturn.workers.web.api.load import Balancer, shared_loads
from tests.rig import turn, until
from tests.serving import bearer, serve


def api_of(app, client):
    return httpx2.AsyncClient(
        transport=httpx2.ASGITransport(app), base_url="http://test", headers=bearer(client)
    )


def test_stuck_stores_hold_up_neither_other_stores_nor_the_door(client, monkeypatch):
    freed, stuck, recall = threading.Event(), [], StoreClient.recall

    def slow_recall(store, query, **options):
        if store.name.startswith("slow"):
            stuck.append(store.name)
            freed.wait(60)
        return recall(store, query, **options)

    async def scenario(api):
        def ask(store):
            return api.post(f"/v1/stores/{store}/recall", json={"query": "port"})

        held = [asyncio.create_task(ask(f"slow{number % 2}")) for number in range(80)]
        try:
            while len(stuck) < 32:
                await asyncio.sleep(0.01)
            assert (await ask("other")).status_code == 200
            assert (await api.post("/v1/events", json=turn("Hello.", store="slow0"))).status_code == 202
            assert "nothing runs" in (await api.get("/readyz")).text
            assert len(stuck) == 32 and not any(request.done() for request in held)
        finally:
            freed.set()
        assert {answer.status_code for answer in await asyncio.gather(*held)} == {200}

    monkeypatch.setattr(StoreClient, "recall", slow_recall)
    asyncio.run(scenario(api_of(create_app(client), client)))


def test_changes_that_wait_for_a_lock_do_not_hold_up_that_stores_reads_or_events(client, monkeypatch):
    client.store("acme").remember("The port is 8080.")
    monkeypatch.setattr(threads, "_QUEUE_SECONDS", 0.05)

    async def scenario(api):
        with client.stores.for_writing("acme").writing():
            changes = [
                asyncio.create_task(
                    api.post("/v1/stores/acme/remember", json={"content": f"Room {n} is free."})
                )
                for n in range(threads.AT_ONCE["change"] + 1)
            ]
            refused = await next(asyncio.as_completed(changes))
            assert refused.status_code == 503 and refused.headers["retry-after"]
            assert (await api.post("/v1/stores/acme/recall", json={"query": "port"})).json()["items"]
            sent = await api.post("/v1/stores/acme/ingest", json={"messages": turn("Hello.")["messages"]})
            assert sent.status_code == 202
        assert sorted(answer.status_code for answer in await asyncio.gather(*changes)) == [200] * 4 + [503]

    asyncio.run(scenario(api_of(create_app(client), client)))


def test_running_out_of_files_is_a_503_and_one_log_line(client, monkeypatch):
    error = OSError(24, "Too many open files")

    def recall(*_, **__):
        raise error

    monkeypatch.setattr(StoreClient, "recall", recall)
    answer = serve(client).post("/v1/stores/default/recall", json={"query": "port"})
    assert answer.status_code == 503 and "ulimit -n" in answer.text
    log_filter = _OutOfFilesFilter()
    records = [logging.makeLogRecord({"exc_info": (OSError, error, None)}) for _ in range(100)]
    assert sum(map(log_filter.filter, records)) == 1
    assert log_filter.filter(logging.makeLogRecord({"msg": "another line"}))


@pytest.mark.parametrize(("others_clients", "closed"), [(0, 4), (8, 0)])
def test_a_busy_process_closes_connections_past_its_share(monkeypatch, others_clients, closed):
    own, other = loads = shared_loads(2)
    other.at, other.clients = 1, others_clients
    monkeypatch.setattr(time, "process_time", lambda: 0)
    answers = []

    async def app(scope, receive, send):
        await asyncio.sleep(0)
        balancer.report()
        await send({"type": "http.response.start"})

    async def send(message):
        answers.append(message.get("headers"))

    async def scenario():
        for _ in range(2):
            await asyncio.gather(*(balancer({"type": "http", "client": n}, None, send) for n in range(8)))

    balancer = Balancer(app, own, loads)
    monkeypatch.setattr(time, "process_time", lambda: 10**9)
    asyncio.run(scenario())
    assert answers.count([(b"connection", b"close")]) == closed


def test_processes_follow_the_load_and_a_dead_one_is_replaced(client, monkeypatch):
    def report_once(own, _):
        own.at = time.monotonic()
        time.sleep(60)

    pool = processes.ApiProcesses(client.settings.model_copy(update={"api_processes": 2}), report_once)

    def settles_at(count):
        def tick():
            pool._remove_ended()
            pool._follow_load()
            return len(pool._running) == count and all(pool._loads[place].at for place in pool._running)

        until(tick)
        return tick()

    try:
        assert settles_at(1)
        (first := pool._running[0]).kill()
        first.join()
        assert settles_at(1) and pool._running[0] is not first
        pool._loads[0].busy = True
        assert settles_at(2)
        pool._loads[1].busy = True
        assert settles_at(2)
        pool._loads[0].busy = pool._loads[1].busy = False
        monkeypatch.setattr(processes, "_QUIET_SECONDS", 0)
        assert settles_at(1)
    finally:
        for process in pool._running.values():
            process.kill()
            process.join()
