"""Two nodes with their own homes on one Redis: a death and a move lose and repeat nothing."""

import json
import socket
from contextlib import ExitStack

import httpx2
import pytest

from afterturn import Client
from afterturn.contracts.errors import Unavailable
from afterturn.pipeline.hosts import resident
from tests.rig import kill, turn, until

TOKEN = "shared-by-both-nodes"


def free_ports():
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in "ab"]


@pytest.fixture
def http():
    with httpx2.Client(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60, trust_env=False) as client:
        yield client


def test_a_node_dies_and_a_store_moves(http, rig, make_rig, redis_server, tmp_path):
    a, b = rig, make_rig(tmp_path / "b")
    ports = dict(zip("ab", free_ports(), strict=True))
    placement = tmp_path / "placement.toml"

    def place(node):
        urls = "".join(f'{name} = "http://127.0.0.1:{port}"\n' for name, port in ports.items())
        placement.write_text(f'default = "a"\n[nodes]\n{urls}[stores]\n"ac*" = "{node}"\n')

    def ask(node, method, path, body=None):
        return http.request(method, f"http://127.0.0.1:{ports[node]}/v1/{path}", json=body)

    def up(name, node):
        node.start("up", "--port", str(ports[name]))
        return lambda: (node.home / "run" / "url").exists() and node.client.status().up

    said, receipts = [], []

    def send(node, count):
        for _ in range(count):
            said.append(f"My locker number {len(said)} is in hall {len(said) * 7}.")
            answer = ask(node, "POST", "events", turn(said[-1], session=node, store="acme"))
            assert answer.status_code == 202
            receipts.append((node, answer.json()["id"], said[-1]))

    place("b")
    for name, node in (("a", a), ("b", b)):
        node.home.mkdir(exist_ok=True)
        settings = f'placement = "{placement}"\nnode = "{name}"\ntoken = "{TOKEN}"\nrecall_seconds = 30'
        (node.home / "afterturn.toml").write_text(settings)
        node.environment["AFTERTURN_REDIS_URL"] = redis_server.url
    for ready in [up("a", a), up("b", b)]:
        until(ready)

    send("a", 5)
    assert ask("a", "GET", f"receipts/{receipts[-1][1]}?wait=30").json()["state"] == "done"
    assert "locker" in ask("a", "POST", "stores/acme/recall", {"query": "locker"}).json()["context"]
    send("b", 10)
    send("a", 10)
    while left := b.processes():
        for process in left:
            kill(process)
    send("a", 5)
    down = ask("a", "POST", "stores/acme/recall", {"query": "locker"})
    assert (down.status_code, down.headers["retry-after"]) == (503, "1")
    until(lambda: "events wait for node b" in str(ask("a", "GET", "status").json()["problems"]))
    assert ask("a", "GET", "status").json()["events"]["pending"] >= 5
    assert ask("a", "GET", f"receipts/{receipts[-1][1]}").json()["state"] == "pending"
    assert not (a.home / "stores" / "acme").exists()

    until(up("b", b))
    send("b", 10)
    b.run("nodes", "pause", "--store", "acme")
    send("a", 3)
    send("b", 3)
    assert ask("b", "POST", "stores/acme/remember", {"content": "Too late."}).status_code == 503
    b.run("export", str(tmp_path / "acme.tar.gz"), "--store", "acme")
    a.run("import", str(tmp_path / "acme.tar.gz"))
    place("a")
    a.run("nodes", "resume", "--store", "acme")
    send("b", 3)
    send("a", 3)

    for node, receipt, _ in receipts:
        assert ask(node, "GET", f"receipts/{receipt}?wait=30").json()["state"] == "done"
    held = [
        json.loads(line)
        for path in (a.home / "stores" / "acme" / "sources").glob("*.jsonl")
        for line in path.read_text().splitlines()
    ]
    for node in "ab":
        in_order = [text for sent_to, _, text in receipts if sent_to == node]
        assert [message["content"] for message in held if message["session"] == node] == in_order
    with Client(b.home) as client:
        store = client.store("acme")
        expected = [text.replace("My", "The user's") for text in said]
        assert sorted(memory.text for memory in store.list(all=True)) == sorted(expected)
        assert not store.verify().damage
        store.turn_end([{"role": "user", "content": "Our package manager is pnpm."}]).wait(30)
        assert "pnpm" in store.recall("package manager").context
        assert "pnpm" in resident.recall(str(b.home), "acme", "package manager", {}, 30)
        with pytest.raises(Unavailable, match="lives on node a"):
            client.stores.for_writing("acme")
