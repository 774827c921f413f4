"""One node's guards. The other node is a second home whose API runs in this process."""

import io
from contextlib import closing, contextmanager

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

from afterturn import Client
from afterturn.contracts.errors import Conflict, InvalidInput, NotFound, Unavailable, WaitTimeout
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.events.connection import ServerConnection
from afterturn.pipeline.ledger import control
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.nodes.node import FORWARDED
from afterturn.pipeline.ledger.nodes.placement import read_placement
from afterturn.pipeline.operations import moves
from afterturn.pipeline.portability.imports import import_store
from afterturn.workers.cli.main import main
from afterturn.workers.web.api.app import create_app
from tests.inline import drain, texts, user
from tests.serving import bearer, serve

NODES = '[nodes]\na = "http://127.0.0.1:1"\nb = "http://127.0.0.1:2"\n'


def place(client, node):
    (client.settings.home / "placement.toml").write_text(f'default = "{node}"\n{NODES}')


class Answer(io.BytesIO):
    def __init__(self, response):
        super().__init__(response.content)
        self.status = response.status_code
        self.getheader = response.headers.get


@pytest.fixture
def reachable(monkeypatch):
    """The APIs that answer, by port. No socket is opened."""
    servers = {}

    @contextmanager
    def relay(self, method, path, body, seconds):
        if not (server := servers.get(self._address[1])):
            raise Unavailable("no answer")
        yield Answer(server.request(method, path, content=body, headers=self._headers))

    monkeypatch.setattr(ServerConnection, "relay", relay)
    return servers


@pytest.fixture
def pair(home, tmp_path, reachable):
    clients = []
    for port, (name, folder) in enumerate((("a", home), ("b", tmp_path / "b")), 1):
        folder.mkdir(exist_ok=True)
        (folder / "afterturn.toml").write_text(f'placement = "placement.toml"\nnode = "{name}"\ntoken = "t"')
        clients.append(client := Client(folder))
        place(client, "a")
        reachable[port] = TestClient(create_app(client))
    yield clients
    for client in clients:
        client.close()


def test_a_name_goes_before_a_pattern_in_a_file_as_windows_saves_it(tmp_path):
    text = f'default = "A"\n{NODES}[stores]\n"team-*" = "B"\n"Team-Red" = "a"\n'
    (path := tmp_path / "p.toml").write_text(text, "utf-8-sig", newline="\r\n")
    assert [*map(read_placement(path).node_of, ("team-red", "team-blue", "acme"))] == ["a", "b", "a"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "default"),
        ("default = ", "Invalid value"),
        (f'default = "c"\n{NODES}', "'c' is not under"),
        ('default = "a"\n[nodes]\na = "ftp://a"', "HTTP URL"),
        (f'default = "a"\n{NODES}[stores]\nacme.eu = "b"', "quotes"),
        (f'default = "a"\n{NODES}[store]\nacme = "b"', "'store'"),
    ],
)
def test_a_broken_placement_makes_work_wait(pair, text, cause):
    a, _ = pair
    (a.settings.home / "placement.toml").write_text(text)
    a.store().turn_end([user("Our package manager is pnpm.")])
    drain()
    assert a.status().events.pending == 1
    assert cause in a.status().problems[0]
    place(a, "a")
    drain()
    assert texts(a.store()) == ["Our package manager is pnpm."]


def test_the_token_is_checked_before_a_request_is_passed_on(pair):
    a, b = pair
    a.store().remember("Our package manager is pnpm.")
    api, reader = serve(b), bearer(b, "default", level="read")
    assert len(api.get("/v1/stores/default/memories", headers=reader).json()["items"]) == 1
    assert api.post("/v1/stores/default/remember", json={"content": "No."}, headers=reader).status_code == 403


def test_nothing_loops_when_placements_disagree(pair):
    a, b = pair
    place(a, "b")
    api = serve(a)
    event = {"kind": "turn_end", "messages": [user("Our package manager is pnpm.")]}
    for answer in (
        api.get("/v1/stores/default/memories"),
        api.get("/v1/status?store=default", headers={FORWARDED: "b"}),
        api.post("/v1/deliveries", json={"events": [event]}, headers={FORWARDED: "b"}),
    ):
        assert answer.status_code == 503
        assert "disagree" in answer.text
    assert not a.outbox.deliveries() + b.outbox.deliveries()


def test_a_store_that_has_not_arrived_is_not_created(pair, reachable):
    a, b = pair
    a.store().remember("Our package manager is pnpm.")
    b.node.remember(b.node.placement())
    place(b, "b")
    with pytest.raises(Unavailable, match="has not arrived"):
        b.store().remember("Our editor is Vim.")
    del reachable[1]
    with pytest.raises(Unavailable, match="may still be on node a"):
        b.store().remember("Our editor is Vim.")
    assert not b.node.holds("default")


def test_a_move_drains_first_and_never_has_two_writers(pair, monkeypatch):
    a, b = pair
    with pytest.raises(NotFound):
        moves.pause(a, "default")
    a.store().turn_end([user("Our package manager is pnpm.")])
    drain([Stage.INTAKE])
    with closing(Ledger(a.settings)) as ledger:
        control.pause(ledger, store="default")
        with pytest.raises(InvalidInput, match="resume --store default"):
            moves.pause(a, "default")
        control.resume(ledger)
    held_open = a.stores.for_writing("default")
    monkeypatch.setattr(a.lease, "ensure", lambda: None)
    with pytest.raises(WaitTimeout):
        moves.pause(a, "default", 0)
    a.store().turn_end([user("Our editor is Vim.")])
    drain()
    a.store().export(stream := io.BytesIO())
    stream.seek(0)
    import_store(b.stores, stream)
    place(b, "b")
    with pytest.raises(Conflict, match="has not paused"):
        moves.resume(b, "default")
    with pytest.raises(Unavailable, match="paused"):
        b.store().remember("Too early.")

    moves.pause(a, "default")
    moves.resume(b, "default")
    with pytest.raises(Unavailable, match="paused"), held_open.writing():
        pass
    with pytest.raises(Conflict):
        moves.resume(a, "default")
    assert texts(b.store()) == ["Our package manager is pnpm."]
    place(a, "b")
    a.peers.named("b").courier.send_due()
    assert (a.status().events.pending, b.status().events.pending) == (0, 1)


@pytest.mark.parametrize("words", ["list", "recall pnpm"])
def test_a_command_reads_a_store_on_the_other_node(pair, words):
    a, b = pair
    a.store().remember("Our package manager is pnpm.")
    result = CliRunner().invoke(main, words, env={"AFTERTURN_HOME": str(b.settings.home)})
    assert (result.exit_code, "pnpm" in result.stdout, result.stderr) == (0, True, "")


def test_a_bound_token_stays_bound_on_the_stores_node(pair):
    a, b = pair
    a.store().remember("I live in Oslo.", user="alice")
    theirs = a.store().remember("I live in Rome.", user="bob")
    api, store = serve(b), "/v1/stores/default"
    api.headers.update(bearer(b, "default", user="alice"))
    assert [memory["user"] for memory in api.get(f"{store}/memories").json()["items"]] == ["alice"]
    assert api.post(f"{store}/remember", json={"content": "I like rye."}).json()["user"] == "alice"
    assert api.get(f"{store}/memories?user_id=bob").status_code == api.get(f"{store}/log").status_code == 403
    assert api.delete(f"{store}/memories/{theirs.id}").status_code == 404
    assert api.post(f"{store}/erase").json()["memories"] == 2
    assert a.store().list(all_users=True) == [theirs]
