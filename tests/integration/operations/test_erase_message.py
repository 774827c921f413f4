"""Erasing one message takes its turn and what was learned from it, and nothing else."""

import json

import pytest
from click.testing import CliRunner

from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.pipeline.store.layout import message_key, message_ref
from afterturn.workers.cli.erase import erase_command
from tests.inline import assistant, drain, texts, user
from tests.serving import bearer, serve

TURNS = [
    user("Our CI is Jenkins.", id="1"),
    assistant("Noted.", id="2"),
    user("I live in Zanzibar and have done so for years.", id="3"),
    assistant("Zanzibar sounds lovely.", id="4"),
    user("Our database is Postgres.", id="5"),
]


@pytest.fixture
def store(client):
    store = client.store()
    store.turn_end(TURNS, session="chat", user="ada")
    store.turn_end([user("I live in Lima.", id="3")], session="chat", user="bob")
    drain()
    return store


def ref_of(store, word, name):
    (memory,) = [memory for memory in store.list(user=name) if word in memory.text]
    return message_ref(message_key(memory.sources[0]))


@pytest.mark.parametrize("owner", [[], ["--user", "ada"]])
def test_the_turn_is_gone_for_good_and_the_rest_stays(store, home, owner):
    store.turn_end([user("Our cache is Redis.")], session="chat", user="ada")  # It is still queued.
    arguments = ["--message", ref_of(store, "Zanzibar", "ada"), *owner, "--yes", "--json"]
    receipt = json.loads(CliRunner().invoke(erase_command, arguments).stdout)
    assert (receipt["messages"], receipt["memories"]) == (2, 1)
    store.turn_end(TURNS, session="chat", user="ada")
    drain()
    assert not [path for path in home.rglob("*") if path.is_file() and b"Zanzibar" in path.read_bytes()]
    left = " ".join(texts(store, all_users=True))
    assert all(word in left for word in ("Jenkins", "Postgres", "Redis", "Lima"))
    assert store.verify().damage == []


def test_a_recalled_reply_goes_alone(store):
    (reply,) = [item for item in store.recall("what sounds lovely?", user="ada").items if item.id == "4"]
    receipt = store.erase(message=reply.ref)
    assert (receipt.messages, receipt.memories) == (1, 0)
    assert "lovely" not in store.recall("what sounds lovely?", user="ada").context


def test_an_unclear_target_erases_nothing(store):
    for unknown in ("3", "no-such-id"):  # Two users' messages have the id 3.
        with pytest.raises(NotFound):
            store.erase(message=unknown)
    for target in ({"message": " ", "user": "ada"}, {"message": "1", "session": "chat"}):
        with pytest.raises(InvalidInput):
            store.erase(**target)
    assert len(store.list(all_users=True)) == 4


@pytest.mark.parametrize("sharing", ["private", "team"])
def test_a_user_s_token_reaches_only_their_own_messages(client, store, sharing):
    store.configure(sharing=sharing)
    bob = bearer(client, "default", level="write", user="bob")
    with serve(client) as web:
        answers = [
            web.post("/v1/stores/default/erase", json={"message": message}, headers=bob)
            for message in (ref_of(store, "Jenkins", "ada"), "3")
        ]
    assert [answer.status_code for answer in answers] == [404, 200]
    left = " ".join(texts(store, all_users=True))
    assert ("Jenkins" in left, "Zanzibar" in left, "Lima" in left) == (True, True, False)
