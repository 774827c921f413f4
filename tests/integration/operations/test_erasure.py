"""After an erasure, no file or file name of the home holds a canary, whatever is sent again."""

import itertools
import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from afterturn import Client
from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.events.envelope import seal
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.operations.erasure.erase import erase
from afterturn.pipeline.reasoning.reasoners.builtin import BuiltinReasoner
from afterturn.pipeline.recall.embeddings.backlog import embed_backlog
from afterturn.pipeline.stages.validate import stage as validate
from afterturn.pipeline.store.draft import commit_draft
from afterturn.pipeline.store.layout import session_key
from afterturn.workers.cli.erase import erase_command
from tests.embedder import ScriptedEmbedder
from tests.inline import assistant, drain, texts, user
from tests.rig import Rig
from tests.stored import places_with

CANARIES = ("zanzibar", "quokka", "xylo")
HERS = {"session": "quokka-chat", "user": "xylo7"}
TURN = [user("I live in Zanzibar and have done so for years."), assistant("Zanzibar sounds lovely.")]
TURN_2 = [user("Our database is Zanzibardb."), assistant("Noted.")]


def found(home):
    return [(place, canary) for canary in CANARIES for place in places_with(home, canary)]


def send(store):
    store.turn_end(TURN, outcome={"score": 1}, **HERS)
    store.turn_end(TURN_2, **HERS)


@pytest.fixture
def store(client):
    store = client.store("s")
    store.turn_end([user("Our CI is Jenkins.")], session="other", user="bob", at="2026-01-01T00:00:00Z")
    drain()
    return store


@pytest.mark.parametrize("stages", [0, 2, 3])
@pytest.mark.parametrize("target", [{"user": "xylo7"}, {"session": "quokka-chat"}, {"everything": True}])
@pytest.mark.both_backends
def test_nothing_is_left_at_any_stage_and_nothing_returns(client, store, home, target, stages):
    send(store)
    drain((Stage.INTAKE, Stage.EXTRACT, Stage.VALIDATE)[:stages])
    other = Client().store("s")
    other.list(all_users=True)
    assert found(home)

    receipt = erase(client, "s", **target)

    assert receipt.commit and receipt.messages == 4 + ("everything" in target)
    assert not found(home)
    left = [] if "everything" in target else ["Our CI is Jenkins."]
    assert texts(other, all=True, all_users=True) == left
    (home / "stores/s/.afterturn/index.sqlite").unlink()
    send(store)
    store.compaction(TURN + TURN_2, outcome={"score": 1}, **HERS)
    store.turn_end(TURN, at="2030-01-01T00:00:00Z", **HERS)
    store.turn_end([{**m, "id": f"m{n}"} for n, m in enumerate(TURN + TURN_2)], **HERS)
    drain()
    assert not found(home)
    assert not store.verify().damage

    store.turn_end([*TURN, *TURN_2, user("Our region is Frankfurt.")], **HERS)
    drain()
    assert texts(store, all=True, all_users=True) == [*left, "Our region is Frankfurt."]
    assert {canary for _, canary in found(home)} == {"quokka", "xylo"}
    assert not store.verify().damage


def test_others_in_the_same_delivery_and_session_stay_though_no_store_exists(client, home):
    said = [user("I live in Zanzibar.", name="xylo7"), user("Our CI is Jenkins.", name="Bob")]
    events = [
        {"kind": "turn_end", "session": "group", "messages": said},
        {"kind": "turn_end", "session": "own", "user": "cy", "messages": [user("Our region is Frankfurt.")]},
    ]
    client.outbox.put([seal(event, "s") for event in events])
    erase(client, "s", user="xylo7")
    assert not found(home)
    client.store("s").compaction(said, session="group")
    drain()
    assert sorted(texts(client.store("s"), all_users=True)) == [
        "Our CI is Jenkins.",
        "Our region is Frankfurt.",
    ]
    assert not found(home)
    assert (client.store("s").verify().messages, client.store("s").verify().damage) == (2, [])


def test_what_was_superseded_holds_again_and_shared_memories_lose_only_evidence(client, home):
    store = client.store("s")
    for day, (session, text) in enumerate(
        [
            ("quokka", "Our CI is Jenkins."),
            ("a", "Our CI is Jenkins."),
            ("a", "Our database is MySQL."),
            ("quokka", "Our database is Zanzibardb."),
        ],
        1,
    ):
        store.turn_end([user(text)], session=session, at=f"2026-01-0{day}T00:00:00Z")
        drain()
    receipt = erase(client, "s", session="quokka")
    assert (receipt.memories, receipt.memories_changed) == (1, 2)
    assert [(m.text, len(m.sources)) for m in store.list(all_users=True)] == [
        ("Our CI is Jenkins.", 1),
        ("Our database is MySQL.", 1),
    ]
    assert not found(home)
    assert (store.verify().damage, store.verify().edits) == ([], [])


def test_a_memory_goes_with_its_turn_and_its_hand_edits(client, store, home):
    store.turn_end([*TURN_2, user("Our region is Frankfurt.")], session="other")
    drain()
    memory = next(m for m in store.list(all_users=True) if "Zanzibar" in m.text)
    with open(memory.path, "a") as file:
        file.write("Quokka runs it.\n")
    erase(client, "s", memory=memory.id)
    assert not found(home)
    assert texts(store, all=True, all_users=True) == ["Our CI is Jenkins.", "Our region is Frankfurt."]
    assert not store.verify().damage
    with pytest.raises(NotFound):
        erase(client, "s", memory=memory.id)


@pytest.mark.parametrize("in_shadow", [False, True])
@pytest.mark.parametrize(("owner", "name"), [(BuiltinReasoner, "extract"), (validate, "judge")])
def test_a_stage_in_flight_writes_nothing_afterwards(store, home, monkeypatch, owner, name, in_shadow):
    real = getattr(owner, name)

    def thinking(*arguments, **options):
        result = real(*arguments, **options)
        if "Zanzibar" in str(result):
            erase(Client(), "s", user="xylo7")
        return result

    store.turn_end(TURN_2, **HERS)
    if in_shadow:
        drain()
        store.reconsolidate(wait=False)
    monkeypatch.setattr(owner, name, thinking)
    drain()
    assert not found(home)
    assert texts(store, all=True, all_users=True) == ["Our CI is Jenkins."]


@pytest.mark.one_machine
def test_verify_still_detects_tampering_with_a_rewritten_record(client, store, home):
    send(store)
    drain()
    erase(client, "s", user="xylo7")
    erase(client, "s", session="other")
    assert not store.verify().damage
    record = home / "stores/s/.afterturn/history/00000/00000003.json"
    record.write_bytes(record.read_bytes().replace(b"Rewritten", b"Written"))
    assert "altered" in store.verify().damage[0]


def test_what_is_left_of_a_rewritten_commit_can_be_reverted(client, store):
    send(store)
    store.turn_end([user("Our region is Frankfurt.")], session="other", user="bob")
    drain()
    commit = store.log()[0]
    assert len(commit.paths) > 1
    erase(client, "s", user="xylo7")
    assert not store.revert(commit.id).conflicts
    assert texts(store, all_users=True) == ["Our CI is Jenkins."]


def test_vectors_and_dead_letters_go(client, store, home, monkeypatch):
    send(store)
    drain()
    with closing(ScriptedEmbedder()) as server, monkeypatch.context() as patch:
        for name, value in server.environment().items():
            patch.setenv(name, value)
        embed_backlog(client.stores.existing("s"), load_settings())
    damaged = home / "outbox" / store.turn_end([user("Zanzibar is warm.")], **HERS).id
    damaged.write_bytes(damaged.read_bytes()[:-9] + b"\n")
    drain(allow_failures=True)
    assert client.status().events.dead == 1

    erase(client, "s", user="xylo7")
    assert not found(home)
    drain()
    assert (client.status().events.dead, client.outbox.deliveries()) == (0, [])
    with closing(sqlite3.connect(home / "stores/s/.afterturn/vectors.sqlite")) as vectors:
        # Bob's message and his memory have the same words.
        assert vectors.execute("SELECT count(*) FROM vectors").fetchone() == (1,)


def test_while_workers_run_and_a_replay_counts_as_duplicates(store, home, tmp_path):
    events = tmp_path / "events.jsonl"
    events.write_text(json.dumps({"kind": "turn_end", "store": "s", "messages": TURN + TURN_2, **HERS}))
    with closing(Rig(home, tmp_path / "log")) as rig:
        rig.up()
        assert rig.json("ingest", str(events))["duplicates"] == 0
        rig.run("erase", "--user", "xylo7", "--store", "s", status=2)
        assert rig.json("erase", "--user", "xylo7", "--store", "s", "--yes")["messages"] == 4
        assert rig.json("ingest", str(events))["duplicates"] == 4
    assert not found(home)
    assert not store.verify().damage


class Killed(BaseException):
    pass


@pytest.mark.one_machine
def test_it_is_whole_or_absent_wherever_it_dies(store, home, tmp_path, monkeypatch):
    send(store)
    drain()
    store.turn_end([user("Zanzibar is warm at this time of year.")], **HERS)
    endings = set()
    for step in itertools.count(1):
        copy = shutil.copytree(home, tmp_path / str(step))
        calls = itertools.count(1)

        def dying(real, calls=calls, step=step):
            def call(*arguments, **options):
                if next(calls) == step:
                    raise Killed
                return real(*arguments, **options)

            return call

        with monkeypatch.context() as patch:
            for name in ("write", "replace", "unlink", "rmdir"):
                patch.setattr(os, name, dying(getattr(os, name)))
            try:
                erase(Client(copy), "s", user="xylo7")
                break
            except Killed:
                pass
        reopened = Client(copy).store("s")
        erased = len(reopened.list(all_users=True)) == 1
        assert (
            not found(copy)
            if erased
            else len(reopened.list(all_users=True)) == len(store.list(all_users=True))
        )
        assert not reopened.verify().damage
        endings.add(erased)
    assert endings == {True, False}


@pytest.mark.parametrize("target", [{}, {"user": ""}, {"session": " "}, {"user": "a", "everything": True}])
def test_an_empty_or_double_filter_is_refused(client, store, target):
    with pytest.raises(InvalidInput):
        erase(client, "s", **target)


def test_the_command_erases_only_when_told_yes(store):
    arguments = ["--user", "bob", "--store", "s", "--json"]
    asked = CliRunner().invoke(erase_command, arguments)
    assert isinstance(asked.exception, InvalidInput) and json.loads(asked.stdout)["dry_run"]
    assert texts(store, all_users=True)
    done = CliRunner().invoke(erase_command, [*arguments, "--yes"])
    assert json.loads(done.stdout)["memories"] == 1 and "bob" not in done.stdout
    assert not texts(store, all_users=True)


def test_remembered_words_feedback_and_brief_messages_go_too(client, store, home):
    brief = [user("Zanzibar!"), assistant("Quokka?")]
    store.remember("Our office is in Zanzibar.", user="xylo7")
    store.turn_end(brief, id="e1", **HERS)
    store.turn_end([user("Our CI is Jenkins, says the quokka.")], **HERS)
    store.turn_end([user("No, that's wrong. Our office is in Quokkaville.")], **HERS)
    drain()
    erase(client, "s", user="xylo7")
    store.turn_end(brief, id="e2", **HERS)
    store.turn_end(brief, at="2030-01-01T00:00:00Z", **HERS)
    store.idle(outcome={"score": 0}, **HERS)
    drain()
    assert not found(home)
    assert texts(store, all=True, all_users=True) == ["Our CI is Jenkins."]


def test_a_memory_whose_words_rest_on_erased_messages_goes_despite_other_evidence(client, store, home):
    store.turn_end([user("Our CI is Jenkins.")], session="quokka")
    store.turn_end([user("Zanzibar hosts it.")], session="quokka")
    drain()
    live = client.stores.existing("s")
    [memory] = live.catalog.citing(
        session_key("other", "bob"), store.list(all_users=True)[0].sources[0].message
    )
    hosted = live.catalog.sources("body LIKE '%Zanzibar%'")[0]
    evidence = memory.sources[0].but(session="quokka", message=hosted.id, quote=hosted.content, user=None)
    merged = memory.but(text="Our CI is Jenkins, in Zanzibar.", sources=[*memory.sources, evidence])
    commit_draft(live, lambda draft: draft.put(merged), stage="dream")
    erase(client, "s", session="quokka")
    assert not found(home)
    assert (store.verify().damage, store.verify().edits) == ([], [])
