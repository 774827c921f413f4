"""Reads from servers that never finish an answer. Without a deadline, each of these tests would hang."""

import asyncio
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner

from afterturn import AsyncClient, Client
from afterturn.contracts.errors import InvalidInput, TransientError
from afterturn.pipeline.events.connection import ServerConnection
from afterturn.workers.cli.main import main

READS = {
    "recall": ["tea"],
    "profile": [],
    "list": [],
    "read": ["id"],
    "why": ["id"],
    "timeline": ["Ada"],
    "dropped": [],
    "summary": [],
    "sessions": [],
    "users": [],
    "log": [],
    "show": ["commit"],
    "verify": [],
}


@pytest.fixture
def silent():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def endless():
    """A list always has another page, and any other answer trickles until the client hangs up."""
    hung_up = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                if "limit=" in self.path:
                    self.wfile.write(b'{"items": [], "cursor": "more"}')
                    return
                while True:
                    self.wfile.write(b" ")
                    time.sleep(0.01)
            hung_up.set()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", hung_up
        server.shutdown()


@pytest.mark.parametrize("name", READS)
def test_a_read_gives_up_on_a_silent_server(silent, monkeypatch, name):
    with pytest.raises(TransientError, match=r"within 0\.05 s"):
        getattr(Client(url=silent).store(), name)(*READS[name], timeout=0.05)
    monkeypatch.setenv("AFTERTURN_URL", silent)
    result = CliRunner().invoke(main, [name, *READS[name], "--store", "default", "--timeout", "0.05"])
    assert result.exit_code == 1 and "within 0.05 s" in result.output


def test_so_do_the_other_reads(silent):
    client = Client(url=silent)
    for read in (client.list_stores, client.store().describe, client.store().skills.list):
        with pytest.raises(TransientError, match="within"):
            read(timeout=0.05)
    with pytest.raises(TransientError, match="within"):
        asyncio.run(AsyncClient(url=silent, timeout=0.05).store().skills.show("release"))
    assert "within 0.05 s" in client.status(timeout=0.05).problems[0]


def test_the_deadline_covers_all_pages_and_a_trickle(endless):
    url, hung_up = endless
    store = Client(url=url).store()
    for read in (store.profile, store.list):
        with pytest.raises(TransientError, match="within"):
            read(timeout=0.5)
        assert hung_up.wait(30)


def test_the_deadline_covers_the_name_lookup(silent, monkeypatch):
    over = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: over.wait() and [])
    with pytest.raises(TransientError, match="within"):
        Client(url=silent).store().recall("tea", timeout=0.05)
    over.set()


def test_the_default_is_longer_where_a_model_is_asked(silent, monkeypatch):
    given = []

    def answer(_, deadline, *request):
        given.append(deadline.seconds)
        return {"context": ""}

    monkeypatch.setattr(ServerConnection, "call_before", answer)
    for options in ({}, {"answer": True}, {"effort": "high"}, {"answer": True, "timeout": 2}):
        Client(url=silent).store().recall("tea", **options)
    assert given == [5, 60, 60, 2]


def test_locally_a_timeout_is_checked_and_has_no_effect(client):
    store = client.store()
    store.remember("I like tea.")
    assert store.recall("tea", timeout=1e-9).items and store.list(timeout=float("inf"))
    for wrong in (0, -1, "5", True, float("nan")):
        with pytest.raises(InvalidInput, match="timeout"):
            store.recall("tea", timeout=wrong)
