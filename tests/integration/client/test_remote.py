"""A client and the commands on another home, against the real API on loopback."""

import asyncio
import json
import socket
import threading
from datetime import UTC, date, datetime

import pytest
import uvicorn
from click.testing import CliRunner

from afterturn import AsyncClient, Client
from afterturn.contracts.errors import (
    DeadLettered,
    InvalidInput,
    LimitExceeded,
    NotFound,
    Unavailable,
    UsersLeftOut,
    WaitTimeout,
)
from afterturn.contracts.skills import Owner
from afterturn.pipeline.events.envelope import seal
from afterturn.pipeline.ledger import tokens
from afterturn.workers.cli.main import main
from tests.inline import drain, user
from tests.serving import app_for
from tests.shelving import shelve


@pytest.fixture
def url(client):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app_for(client), log_config=None))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def far(client, url, tmp_path):
    with Client(tmp_path / "laptop", url=url, token=tokens.admin_token(client.settings)) as far:
        yield far


def test_an_event_is_followed_to_its_end(client, far):
    call = {"id": "c", "type": "function", "function": {"name": "bash", "arguments": '{"command": "ls"}'}}
    messages = [
        user("Our package manager is pnpm."),
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "a.txt"},
    ]
    receipt = far.store("acme").turn_end(messages, session="s")
    far.close()
    with pytest.raises(WaitTimeout):
        receipt.wait(0)
    assert far.status().events.pending == 1
    client.store("acme").turn_end(messages, session="s")
    drain()
    assert receipt.wait(10) is receipt
    far.wait(10)
    assert far.status().events == client.status().events
    assert far.status().events.accepted == 1  # Sent both ways, it is one event.
    assert "pnpm" in far.store("acme").recall("Which package manager?").context


def test_results_equal_the_local_ones(client, far, monkeypatch):
    monkeypatch.setattr("afterturn.contracts.http.PAGE_ITEMS", 2)
    there, here = far.store("acme"), client.store("acme")
    kept = [
        there.remember(f"{name} lives in Oslo.", session="s") for name in ("Zoe", "Ada", "Max", "Bo", "Cy")
    ]
    assert there.forget(kept[4].id).status == "archived"
    assert there.feedback("Bo lives in Rome, not Oslo.").actions
    for ask in [
        lambda store: store.list(),
        lambda store: store.list(all=True),
        lambda store: store.list(status="archived"),
        lambda store: store.why(kept[0].id),
        lambda store: store.read(kept[0].id, around=0),
        lambda store: store.timeline("Ada"),
        lambda store: store.summary(session="s"),
        lambda store: store.dropped(),
        lambda store: store.log(limit=3),
        lambda store: store.show(here.log()[0].id),
        lambda store: store.revert(here.log()[0].id, dry_run=True),
        lambda store: store.verify(),
        lambda store: store.skills.list(),
        lambda store: store.recall("Where does Ada live?", limit=1, as_of="2200-01-01").context,
        lambda store: store.recall("Ada", since="2020-01-01", until=date(2020, 1, 31)).context,
        lambda store: store.recall("Ada", since=datetime(2020, 1, 1, tzinfo=UTC)).context,
        lambda store: store.erase(session="s", dry_run=True).memories,
        lambda store: store.dream(wait=False).outcome,
        lambda store: store.skills.evolve(wait=False),
        lambda store: store.reconsolidate(wait=False).store,
    ]:
        assert ask(there) == ask(here)


def test_errors_are_of_the_local_classes(far, url, tmp_path):
    store = far.store()
    store.remember("We use Go.")
    for kind, act in [
        (NotFound, lambda: store.forget("a/b?c")),
        (NotFound, lambda: store.skills.rollback("absent")),
        (LimitExceeded, lambda: store.recall("word " * 2000)),
        (InvalidInput, lambda: store.remember(" ")),
        (Unavailable, lambda: Client(tmp_path / "laptop", url=url, token="wrong").store().list()),
    ]:
        with pytest.raises(kind):
            act()


def test_both_places_take_a_number_for_a_name_and_refuse_an_unknown_kind(client, far):
    for store in (client.store("here"), far.store("there")):
        assert store.remember("We use Go.", session=42, user=7).sources[0].user == "7"
        assert store.recall("Go", user=7).items and not store.recall("Go", user=8).items
        assert "budget of 50" in store.recall("Go", budget=50, user=7).warnings[0]
        store.revert(session=42)
        assert store.list(user=7) == []
        with pytest.raises(InvalidInput, match="kind"):
            store.list(kind="facts")


def test_a_misspelt_field_or_address_is_named(far, url, tmp_path):
    server = far.remote.server
    with pytest.raises(InvalidInput, match="unknown field: 'usr'"):
        server.call("POST", "/v1/stores/a/recall", {"query": "Go", "usr": "7"})
    with pytest.raises(NotFound, match="AFTERTURN_URL"):
        Client(tmp_path / "laptop", url=f"{url}/v1", token="any").store().list()


def test_the_async_client(client, url, tmp_path):
    async def run():
        async with AsyncClient(
            tmp_path / "laptop", url=url, token=tokens.admin_token(client.settings)
        ) as far:
            await far.store().turn_end([user("We use Rust.")])
            return await far.store().remember("We use Go."), await far.store().skills.list()

    assert asyncio.run(run()) == (*client.store().list(), [])
    assert client.status().events.accepted == 1


def test_commands_use_the_server_or_say_that_they_cannot(client, url, tmp_path):
    laptop, token = tmp_path / "laptop", tokens.admin_token(client.settings)
    runner = CliRunner(env={"AFTERTURN_HOME": str(laptop), "AFTERTURN_URL": url, "AFTERTURN_TOKEN": token})
    (tmp_path / "chat.json").write_text(json.dumps([user("Our database is Postgres.")]))

    def run(*words):
        result = runner.invoke(main, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    run("remember", "We use Go.")
    run("ingest", str(tmp_path / "chat.json"), "--no-wait")
    Client(laptop, url=url, token=token).close()
    drain()
    run("wait", "--timeout", "10")
    assert json.loads(run("status", "--json"))["events"]["done"] == 1
    assert "Postgres" in run("recall", "Which database?")
    assert len(json.loads(run("list", "--json"))) == len(client.store().list()) == 2
    for words in ("reindex", "dream --approve", "reconsolidate"):
        result = runner.invoke(main, words)
        assert result.exit_code == 2 and "AFTERTURN_URL" in result.stderr, words
    assert not (laptop / "stores").exists()


def test_bound_tokens_in_one_home_send_only_their_own_events(client, url, tmp_path):
    def connected(name):
        token = tokens.create(client.settings, ["default"], "write", user=name).token
        return Client(tmp_path / "app", url=url, token=token)

    with connected("alice") as alice:
        # Left in the outbox, as when the server is down.
        alice.outbox.put([seal({"kind": "turn_end", "messages": [user("I live in Oslo.")]}, "default")])
    with connected("bob") as bob:
        stray = bob.store().turn_end([user("I live in Lima.")], user="carol")
        bob.store().turn_end([user("I live in Rome.")])
        with pytest.raises(DeadLettered, match="bound to one user"):
            stray.wait(10)
    with connected("alice"):
        pass
    drain()
    with connected("alice") as alice:
        alice.wait(10)
        assert ["Oslo" in memory.text for memory in alice.store().list()] == [True]
        with pytest.raises(InvalidInput, match="bound to one user"):
            alice.store().recall("Where do I live?", user="bob")
    assert ["Rome" in memory.text for memory in client.store().list(user="bob")] == [True]


def test_skills_are_read_and_ruled_on_by_their_owner(client, far):
    client.store().turn_end([user("Hello")], session="s", user="ada")
    drain()
    shelve(client, owner=Owner(user="ada"))
    skills = far.store().skills
    assert [skill.user for skill in skills.evolve(wait=False, user="ada")] == ["ada"]
    assert (skills.list(user="bob"), len(skills.list(all_users=True))) == ([], 1)
    with pytest.warns(UsersLeftOut):
        assert skills.list() == []
    for call in (skills.show, skills.rollback):
        with pytest.raises(NotFound):
            call("release", user="bob")
    assert skills.rollback("release", user="ada").status == "rolled_back"
