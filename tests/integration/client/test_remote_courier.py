"""The outbox for a server, against one that fails as it is told to."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from afterturn import Client
from afterturn.contracts.errors import DeadLettered, InvalidInput, WaitTimeout
from afterturn.pipeline.events.connection import ServerConnection
from afterturn.pipeline.events.courier import Courier
from afterturn.pipeline.events.envelope import seal
from afterturn.pipeline.events.outbox import PROCESS_LOCK, outbox_for
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.token_text import new_token
from afterturn.pipeline.hosts.bridge import Bridge
from tests.inline import user


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        events = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["events"]
        texts = [event["messages"][0]["content"] for event in events]
        self.server.asked.append(texts)
        status, headers = self.server.script(texts, self.headers["Authorization"])
        if status == 202:
            self.server.taken += texts
        self.answer(
            status, {"id": "r"} if status == 202 else {"error": {"code": "x", "message": "no"}}, headers
        )

    def do_GET(self):
        self.server.asked.append(self.path)
        self.answer(503, {}, {})

    def answer(self, status, body, headers):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.taken, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        server.script = lambda texts, token: (202, {})
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def courier(home, server, token="good"):
    return Courier(outbox_for(home, server.url, None), ServerConnection(server.url, token))


def put(home, server, *texts, store="acme"):
    events = [seal({"kind": "turn_end", "messages": [user(text)]}, store) for text in texts]
    return outbox_for(home, server.url, None).put(events)


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("status", [307, 401, 403, 404, 429, 500])
def test_a_held_store_keeps_its_order_and_holds_up_no_other(home, server, status):
    server.script = lambda texts, _: (status, {"Location": "/elsewhere"}) if texts == ["one"] else (202, {})
    put(home, server, "one")
    put(home, server, "two")
    put(home, server, "apart", store="other")
    first = courier(home, server)
    first.send_due()
    assert server.asked == [["one"], ["apart"]] and len(first.obstacles()) == 1
    server.script = lambda *_: (202, {})
    courier(home, server).send_due()
    assert server.taken == ["apart", "one", "two"] and not first.waiting() and not first.obstacles()


@pytest.mark.parametrize("pause", ["600", "Fri, 31 Dec 2100 23:59:59 GMT"])
def test_retry_after_binds_the_next_courier_too(home, server, pause):
    server.script = lambda *_: (429, {"Retry-After": pause})
    put(home, server, "one")
    courier(home, server).send_due()
    courier(home, server).send_due()
    assert server.asked == [["one"]] and courier(home, server).waiting()


def test_only_the_refused_event_is_set_aside(home, server):
    server.script = lambda texts, _: (422 if "bad" in texts else 202, {})
    put(home, server, "one", "bad", "two", "three")
    courier(home, server).send_due()
    assert server.taken == ["one", "two", "three"]
    (kept,) = courier(home, server).refused()
    assert json.loads(kept.read_text())["messages"][0]["content"] == "bad"
    with Client(url=server.url, token="good") as client:
        status = client.status()
        assert status.events.dead == 1 and str(kept.parent) in status.problems[0]
        with pytest.raises(DeadLettered, match="refused"):
            client.store().turn_end([user("bad")]).wait(10)


def test_a_wrong_token_waits_and_says_so(home, server):
    server.script = lambda _, token: (202 if token == "Bearer good" else 401, {})
    with Client(url=server.url, token="wrong") as client:
        receipt = client.store().turn_end([user("one")])
        until(client.remote.courier.obstacles)
        with pytest.raises(WaitTimeout, match="AFTERTURN_TOKEN"):
            receipt.wait(0)
    Client(url=server.url + "/", token="good").close()
    assert server.taken == ["one"]


@pytest.mark.parametrize(
    "url", ["127.0.0.1:1", "ftp://127.0.0.1", "http://a:b@127.0.0.1", "http://127.0.0.1:x"]
)
def test_a_malformed_url_is_named(url):
    with pytest.raises(InvalidInput, match="AFTERTURN_URL"):
        Client(url=url)


def hook(command, url, text):
    return subprocess.run(
        [sys.executable, "-m", "afterturn.pipeline.hosts.hook", command],
        input=text,
        env={**os.environ, "AFTERTURN_URL": url, "AFTERTURN_TOKEN": "good"},
        capture_output=True,
        text=True,
        timeout=10,
        check=True,
    )


def test_a_hook_does_not_wait_for_a_silent_server(home, server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert hook("recall", f"http://127.0.0.1:{silent.getsockname()[1]}", "Anything?").stdout == ""

    answering = threading.Event()
    server.script = lambda *_: (202 if answering.wait(30) else 500, {})
    hook("publish", server.url, json.dumps({"kind": "turn_end", "messages": [user("one")]}))
    outbox = outbox_for(home, server.url, None)
    until(lambda: server.asked)
    assert outbox.deliveries()
    answering.set()
    until(lambda: not outbox.deliveries() and locks.holder(Path(outbox.home, PROCESS_LOCK)) is None)
    assert server.taken == ["one"]


def test_hooks_with_two_users_tokens_do_not_share_an_outbox(home, monkeypatch):
    url, tokens = "http://127.0.0.1:9", [new_token("ann"), new_token("bo")]
    monkeypatch.setenv("AFTERTURN_URL", url)
    monkeypatch.setenv("AFTERTURN_TOKEN", tokens[0])
    gatherer = Bridge(store="acme").batcher()  # It only writes the outbox: nothing is sent.
    gatherer.add(seal({"kind": "idle"}, "acme"))
    gatherer.flush()
    assert [len(outbox_for(home, url, token).deliveries()) for token in [*tokens, None]] == [1, 0, 0]
