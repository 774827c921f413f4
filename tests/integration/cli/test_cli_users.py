"""Commands in a store with several users, here and through a server."""

import asyncio
import json

import pytest
from click.testing import CliRunner

from afterturn.contracts.candidates import Candidate, Finding
from afterturn.contracts.changes import ChangeSet, Dropped
from afterturn.pipeline.client.asynchronous import AsyncClient
from afterturn.pipeline.ledger import tokens
from afterturn.workers.cli.main import main
from tests.inline import tell
from tests.integration.client.test_remote import url  # noqa: F401

CITIES = ("Oslo", "Lima", "Turin", "Quito")


def populate(store):
    """Four people called Alex: Ada's, Bob's, one from no user, and one that is shared. Gives the ids."""
    tell(store, "Alex lives in Oslo.", session="1", user="ada")
    tell(store, "Alex lives in Lima.", session="1", user="bob")
    tell(store, "Alex works in Turin.", session="2")
    store.remember("Alex was born in Quito.")
    return {city: m.id for m in store.list(all_users=True) for city in CITIES if city in m.text}


def drop_candidates(client):
    finding = Finding(check="support", reason="not said", by="rules")
    dropped = [
        Dropped(candidate=Candidate(text=f"In {city}."), session="1", user=user, findings=[finding])
        for city, user in (("Oslo", "ada"), ("Lima", "bob"))
    ]
    with client.stores.for_writing("default").writing() as writer:
        writer.commit(ChangeSet(stage="validate", dropped=dropped))


def cities(text):
    return [city for city in CITIES if city in text]


def invoke(words, status, env=None):
    done = CliRunner().invoke(main, words, env=env)
    assert done.exit_code == status, (done.output, done.exception)
    return done


@pytest.fixture
def ids(client):
    return populate(client.store())


@pytest.fixture(params=["local", "remote"])
def run(request, client, tmp_path):
    env = {}
    if request.param == "remote":
        env = {
            "AFTERTURN_URL": request.getfixturevalue("url"),
            "AFTERTURN_TOKEN": tokens.admin_token(client.settings),
            "AFTERTURN_HOME": str(tmp_path / "laptop"),
        }
    return lambda *words, status=0: invoke(words, status, env)


def test_recall_gives_users_data_only_when_asked(run, ids):
    plain = run("recall", "Alex")
    assert cities(plain.stdout) == ["Turin", "Quito"] and "--all-users" in plain.stderr
    assert json.loads(run("recall", "Alex", "--json").stdout)["warnings"]
    assert cities(run("recall", "Alex", "--user", "ada").stdout) == ["Oslo", "Quito"]
    everyone = run("recall", "Alex", "--all-users", "--explain")
    assert cities(everyone.stdout) == [*CITIES] and "user bob" in everyone.stdout and not everyone.stderr


def test_the_operators_commands_cover_all_users_until_one_is_named(run, ids):
    for words in (["list"], ["summary"], ["timeline", "Alex"]):
        everyone = run(*words)
        assert cities(everyone.stdout) == [*CITIES] and not everyone.stderr
        assert run(*words, "--all-users").stdout == everyone.stdout
        assert all("user ada" in line for line in everyone.stdout.splitlines() if "Oslo" in line)
        assert cities(run(*words, "--user", "ada").stdout) == ["Oslo", "Quito"]
        assert cities(run(*words, "--user", "").stdout) == ["Turin", "Quito"]
    for command in ("list", "summary", "sessions", "dropped"):
        assert run(command, "--user", "").stderr.startswith("afterturn: this store holds users' data")


def test_a_user_and_all_users_together_are_refused(run):
    alone = [["list"], ["summary"], ["sessions"], ["dropped"], ["recall", "-"]]
    with_word = [[c, "x"] for c in ("recall", "timeline", "read", "why", "forget", "feedback", "remember")]
    for words in alone + with_word:
        for user in ("ada", ""):
            assert "not both" in run(*words, "--user", user, "--all-users", status=2).stderr


def test_another_users_memory_is_out_of_reach(run, ids):
    for words in (["read"], ["why"], ["feedback", "That is right.", "--memory"], ["forget"]):
        for user in ("bob", ""):
            assert not cities(run(*words, ids["Oslo"], "--user", user, status=2).output)
        assert "user ada" in run(*words, ids["Oslo"]).stdout
    assert cities(run("list").stdout) == ["Lima", "Turin", "Quito"]


def test_feedback_in_a_session_corrects_only_its_users_memory(run, ids, client):
    tell(client.store(), "Hello!", session="3", user="bob")
    unclear = run("feedback", "Forget where Alex lives.").stdout
    assert "(user ada)" in unclear and "(user bob)" in unclear
    assert "user bob" in run("feedback", "Forget where Alex lives.", "--session", "3").stdout
    assert cities(run("list").stdout) == ["Oslo", "Turin", "Quito"]


def test_dropped_candidates_show_their_owner(run, ids, client):
    drop_candidates(client)
    assert "(user bob)  In Lima." in run("dropped").stdout
    assert cities(run("dropped", "--user", "ada").stdout) == ["Oslo"]


def test_remember_says_when_it_shares(run, ids):
    assert "shared with every user" in run("remember", "The office is closed on Fridays.").stdout
    for user in ("ada", ""):
        assert "shared" not in run("remember", "I like tea.", "--user", user).stdout
    assert "tea" not in run("list", "--user", "bob").stdout


def test_users_sessions_and_stores_are_listed(run, ids):
    users = json.loads(run("users", "--json").stdout)
    assert [(one["user"], one["memories"], one["sessions"]) for one in users] == [
        ("ada", 1, 1),
        ("bob", 1, 1),
    ]
    assert set(users[0]) == {"user", "memories", "sessions", "last_seen"}
    assert "ada" in run("sessions").stdout and "ada" not in run("sessions", "--user", "bob").stdout
    run("stores", "set", "--sharing", "team", "--store", "crew")
    stores = json.loads(run("stores", "--json").stdout)
    assert [(s["store"], s["sharing"], s["users"]) for s in stores] == [
        ("crew", "team", 0),
        ("default", "private", 2),
    ]
    run("stores", "set", "--sharing", "team")
    assert cities(run("recall", "Alex", "--user", "ada").stdout) == [*CITIES]


def test_the_asynchronous_client_lists_stores(ids):
    async def listed():
        async with AsyncClient() as client:
            return await client.list_stores()

    assert [(one.store, one.users) for one in asyncio.run(listed())] == [("default", 2)]


def test_with_a_bound_token_commands_act_as_its_user(request, client, ids, tmp_path):
    env = {
        "AFTERTURN_URL": request.getfixturevalue("url"),
        "AFTERTURN_TOKEN": tokens.create(client.settings, ["default"], "write", user="ada").token,
        "AFTERTURN_HOME": str(tmp_path / "laptop"),
    }
    for words in (["list"], ["summary"], ["timeline", "Alex"], ["recall", "Alex"]):
        assert cities(invoke(words, 0, env).stdout) == ["Oslo", "Quito"]
    assert "user ada" in invoke(["feedback", "Forget where Alex lives."], 0, env).stdout
    invoke(["list", "--all-users"], 2, env)


def test_a_store_without_users_shows_no_owners(run, client):
    memory = client.store().remember("Alex lives in Oslo.")
    for words in (["list"], ["sessions"], ["timeline", "Alex"], ["why", memory.id], ["read", memory.id]):
        assert not {"owner", "owner:", "user", "shared"} & set(run(*words).stdout.lower().split())


def test_a_users_name_stays_text(run, client):
    name = "[red]x[/]\x1b[2J\nshared"
    memory = client.store().remember("Alex lives in Oslo.", user=name)
    for words in (["list"], ["users"], ["sessions"], ["timeline", "Alex"], ["why", memory.id], ["summary"]):
        assert "[red]x[/]�[2J shared" in run(*words).stdout
    assert "Oslo" in run("list", "--user", name).stdout
