import asyncio
import threading

import pytest

from afterturn import AsyncClient
from afterturn.pipeline.operations.lease import Lease
from tests.inline import drain, user
from tests.rig import until


def test_awkward_text_and_session_names_are_stored_safely(client, home, tmp_path):
    store = client.store("acme")
    store.turn_end([user("Zebra\0crossing \ud800 <|endoftext|>")], session="../../../../out/\0")
    drain()
    assert "Zebra crossing \ufffd <|endoftext|>" in store.recall("zebra").context
    assert not store.verify().damage
    [trace] = (home / "stores/acme/sources").rglob("*.jsonl")
    assert "Zebra" in trace.read_text() and list(tmp_path.iterdir()) == [home]


def test_a_secret_never_reaches_the_outbox(client, home):
    client.store().turn_end([user("Deploy with DB_PASSWORD=Qz7Qz7Qz7 please")])
    [delivery] = (home / "outbox").iterdir()
    assert b"DB_PASSWORD=[REDACTED] please" in delivery.read_bytes()


def test_a_mistyped_field_is_refused(client):
    with pytest.raises(TypeError, match="sesion"):
        client.store().turn_end([user("Hello")], sesion="s")


def test_the_async_client_publishes_and_recalls():
    async def converse():
        async with AsyncClient() as client:
            store = client.store("acme")
            receipt = await store.turn_end([user("Our package manager is pnpm.")], session="s-42")
            drain()
            await receipt.wait(timeout=30)
            return await store.recall("Which package manager?")

    assert "pnpm" in asyncio.run(converse()).context


def test_open_waits_hold_up_no_publishing_and_end_when_cancelled(monkeypatch):
    monkeypatch.setattr(Lease, "ensure", lambda _: None)

    async def converse():
        async with AsyncClient() as client:
            receipt = await client.store().turn_end([user("We use Go.")])
            waits = [asyncio.create_task(wait()) for wait in [receipt.wait, client.wait] * 20]
            await asyncio.sleep(0)
            await client.store().turn_end([user("We use Rust.")])
            for wait in waits:
                wait.cancel()

    before = set(threading.enumerate())
    asyncio.run(converse())
    until(lambda: set(threading.enumerate()) <= before)
