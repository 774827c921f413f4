"""Erasing, reverting and exporting one user's data, where other users have sessions of the same name."""

import gzip
import io
import json

import pytest
from click.testing import CliRunner

from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.portability.imports import import_store
from afterturn.pipeline.store.draft import commit_draft
from afterturn.workers.cli.portability import export
from tests.inline import assistant, drain, tell, texts, user
from tests.shelving import RELEASE, shelve
from tests.stored import places_with

HERS = [user("I live in Zanzibar.", id="1"), assistant("Zanzibar sounds lovely.", id="2")]
HIS = [user("I live in Lisbon.", id="1"), assistant("Lisbon sounds lovely.", id="2")]


@pytest.fixture
def store(client):
    return client.store("s")


def both_speak(store, stages=tuple(Stage)):
    store.turn_end(HERS, session="1", user="alice", outcome={"score": 1})
    store.turn_end(HIS, session="1", user="bob", outcome={"score": 0})
    drain(stages)


def files_with(home, *words):
    return [place for word in words for place in places_with(home, word)]


def write_by_hand(home, name, text):
    path = home / "stores/s/memories/fact" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize("stages", [0, 1, 2, 3])
@pytest.mark.parametrize("target", [{"user": "alice"}, {"user": "alice", "session": "1"}])
def test_another_users_session_of_that_name_stays_at_any_stage(store, home, target, stages):
    both_speak(store, (Stage.INTAKE, Stage.EXTRACT, Stage.VALIDATE)[:stages])
    with pytest.raises(InvalidInput, match="several users"):
        store.erase(session="1")
    assert files_with(home, "Zanzibar")

    receipt = store.erase(**target)

    assert (receipt.messages, receipt.queued_events) == (2, int(not stages))
    assert not files_with(home, "Zanzibar", "alice")
    store.turn_end(HERS, session="1", user="alice")
    store.compaction(HERS, session="1")
    drain()
    assert texts(store, all_users=True) == texts(store, user="bob") == ["bob lives in Lisbon."]
    assert (store.verify().messages, store.verify().damage) == (2, [])


@pytest.mark.parametrize("waiting", [False, True])
@pytest.mark.one_machine
def test_a_user_is_erased_with_all_that_may_be_theirs(store, home, waiting):
    store.turn_end([user("I live in Zanzibar."), assistant("The quokka agrees.")], session="1")
    store.turn_end([user("Our editor is Vim."), assistant("Noted.")], session="1")
    store.turn_end(HERS, session="1", user="alice")
    store.compaction([user("I am allergic to xylitol.")], session="1")
    store.turn_end(HIS, session="1", user="bob")
    store.turn_end([user("My dog is called Biscuit.")], session="1")
    store.turn_end([user("Our CI is Jenkins.")], session="1", user="bob", shared=True)
    store.remember("Our wiki is Outline.")
    write_by_hand(home, "note.md", "---\nuser: alice\n---\nShe collects theremins.\n")
    write_by_hand(home, "hours.md", "The shop opens at nine.\n")
    if not waiting:
        drain()

    store.erase(user="alice")

    drain()
    assert not files_with(home, "alice", "Zanzibar", "quokka", "xylitol", "Biscuit", "theremins")
    assert set(texts(store, all_users=True)) == {
        "Our editor is Vim.",
        "bob lives in Lisbon.",
        "Our CI is Jenkins.",
        "Our wiki is Outline.",
        "The shop opens at nine.",
    }
    assert store.verify().damage == []


def test_a_user_narrows_a_session_and_a_memory(store):
    both_speak(store)
    store.turn_end([user("I work at Initech.")], session="2", user="alice")
    shared = store.remember("Our wiki is Outline.")
    drain()
    his, hers = store.list(user="bob")[0], store.list(user="alice")[0]
    for memory in (his, shared):
        with pytest.raises(NotFound):
            store.erase(memory=memory.id, user="alice")
    assert store.erase(session="2", user="bob").commit is None
    assert store.erase(memory=hers.id, user="alice").messages == 2
    assert set(texts(store, all_users=True)) == {his.text, shared.text, "alice works at Initech."}


def test_only_an_operator_erases_by_a_speakers_name(store):
    store.turn_end([user("I live in Zanzibar.", name="alice")], session="group")
    store.turn_end([user("I live in Lisbon.", name="alice")], session="own", user="bob")
    drain()
    assert store.erase(user="alice", by_name=False).commit is None
    assert store.erase(user="alice").messages == 1
    assert texts(store, all_users=True) == ["alice lives in Lisbon."]


@pytest.mark.both_backends
def test_another_users_dead_letter_stays(store, home):
    both_speak(store)
    for name, text in (("alice", "Zanzibar is warm."), ("bob", "Porto is wet.")):
        damaged = home / "outbox" / store.turn_end([user(text)], session="1", user=name).id
        damaged.write_bytes(damaged.read_bytes()[:-3] + b"\n")
    store.erase(user="alice")
    assert not files_with(home, "Zanzibar") and files_with(home, "Porto")


def test_revert_takes_one_users_session(store):
    both_speak(store)
    for wrong in ({"session": "1"}, {"user": "alice"}, {"session": "1", "user": " "}):
        with pytest.raises(InvalidInput):
            store.revert(**wrong)
    store.revert(session="1", user="alice")
    assert texts(store, all_users=True) == ["bob lives in Lisbon."]


def team_speaks(client, store):
    store.configure(sharing="team")
    said = [
        ("alice", "Acme is based in Berlin."),
        ("bob", "Acme is based in Berlin."),
        ("alice", "Dana lives in Oslo."),
        ("bob", "Dana lives in Madrid."),
    ]
    for day, (name, text) in enumerate(said, 1):
        store.turn_end([user(text)], session=f"s{day}", user=name, at=f"2026-01-0{day}")
        drain()
    held = client.stores.existing("s")
    [acme] = held.catalog.memories("text LIKE 'Acme%'")
    first, second = acme.sources
    # As a model might word it, with a detail that only the first user gave.
    detailed = acme.but(
        text="Acme is based in Berlin, in Kreuzberg.",
        terms=["kreuzberg", "office"],
        sources=[first.but(quote="Acme is based in Berlin, in Kreuzberg."), second],
    )
    commit_draft(held, lambda draft: draft.put(detailed), stage="dream")
    return detailed


def test_a_team_store_that_turns_private_parts_its_users(client, store):
    acme = team_speaks(client, store)
    store.configure(sharing="private")
    assert texts(store, user="alice") == [acme.text, "Dana lives in Oslo."]
    assert texts(store, user="bob") == ["Acme is based in Berlin.", "Dana lives in Madrid."]
    assert store.list(user="alice")[0].id == acme.id
    assert "kreuzberg" not in str(store.list(user="bob")).lower()
    assert not [m for m in store.list(all_users=True) if m.supersedes or m.superseded_by]

    log = store.log()
    store.configure(sharing="team")
    store.configure(sharing="private")
    assert store.log() == log and store.verify().damage == []


def test_each_users_last_word_holds_once_they_are_apart(client, store):
    """As format 1 left it, where one memory took everyone's confirmations, whatever each had said in between."""
    for day, (name, database) in enumerate([("bob", "Postgres"), ("bob", "MySQL"), ("alice", "Postgres")], 1):
        store.turn_end(
            [user(f"Our database is {database}.")], session=f"s{day}", user=name, at=f"2026-01-0{day}"
        )
    store.turn_end([user("Yes, Postgres.")], session="s4", user="bob", at="2026-01-04")
    drain()
    held = client.stores.existing("s")
    first, _, hers = store.list(all=True, all_users=True)
    [again] = held.catalog.sources("body LIKE '%Yes, %'")
    repeat = first.sources[0].but(session="s4", message=again.id, at=again.at, quote=again.content)

    def merge(draft):
        draft.remove(hers.id)
        draft.put(draft.get(first.id).but(user=None, sources=[*first.sources, *hers.sources, repeat]))

    store.configure(sharing="team")
    commit_draft(held, merge, stage="dream")
    store.configure(sharing="private")

    his = store.list(all=True, user="bob")
    assert [(m.value, m.status) for m in his] == [
        ("Postgres", "superseded"),
        ("MySQL", "superseded"),
        ("Postgres", "active"),
    ]
    assert [m.superseded_by for m in his] == [his[1].id, his[2].id, None]
    assert [m.supersedes for m in his] == [[], [first.id], [his[1].id]]
    assert texts(store, user="alice") == ["Our database is Postgres."]


def test_a_rebuild_that_began_for_a_team_starts_over(client, store):
    team_speaks(client, store)
    store.reconsolidate(wait=False)
    drain()
    store.configure(sharing="private")
    assert store.reconsolidate(apply=True, wait=False).pending
    drain()
    store.reconsolidate(apply=True, wait=False)
    assert texts(store, user="alice") == ["Acme is based in Berlin.", "Dana lives in Oslo."]


def exported(store, format, name):
    stream = io.BytesIO()
    store.export(stream, format, user=name)
    return stream.getvalue()


@pytest.mark.parametrize("format", ["archive", "jsonl"])
@pytest.mark.one_machine
def test_a_users_export_holds_all_of_theirs_and_nothing_else(client, store, home, format):
    both_speak(store)
    store.turn_end([user("I moved to Oslo.")], session="2", user="alice")
    store.turn_end([user("My dog is called Biscuit.")], session="1")
    store.turn_end([user("Our editor is Vim.")], session="coding")
    drain()
    store.forget(store.remember("She plays the theremin.", user="alice").id)
    store.remember("Our wiki is Outline.")
    write_by_hand(home, "note.md", "---\nuser: alice\nticket: T-7\n---\nShe collects stamps.\n")

    data = exported(store, format, "alice")

    plain = gzip.decompress(data) if format == "archive" else data
    assert not [word for word in (b"bob", b"lisbon", b"biscuit", b"vim", b"outline") if word in plain.lower()]
    assert b"T-7" in plain
    imported = import_store(client.stores, io.BytesIO(data), "hers")
    copy = client.store("hers")
    own = [(m.id, m.text, m.status) for m in store.list(all=True, user="alice") if not m.shared]
    assert [(m.id, m.text, m.status) for m in copy.list(all=True, user="alice")] == own
    assert {status for _, _, status in own} == {"active", "superseded", "archived"}
    assert (imported.messages, copy.verify().damage, copy.verify().edits) == (4, [], [])
    assert (
        client.stores.existing("hers").catalog.query("SELECT user FROM outcomes").fetchall()[0][0] == "alice"
    )
    assert not list((home / "stores/s/.afterturn/staging").glob("export-*"))


def test_a_users_export_holds_their_own_skills_alone(client, home):
    store = client.store()
    for name in ("alice", "bob"):
        tell(store, "Release it.", session=name, user=name)
        shelve(client, RELEASE.replace("release", f"by-{name}", 1), sessions=[name], name=f"by-{name}")
    for name, line in (("for-alice", "user: alice\n"), ("for-everyone", "")):
        (folder := home / "stores/default/skills" / name).mkdir()
        (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: Tidy up.\n{line}---\nTidy up.\n")

    data = exported(store, "jsonl", "alice")

    assert b"bob" not in data and b"for-everyone" not in data
    import_store(client.stores, io.BytesIO(data), "hers")
    listed = client.store("hers").skills.list(user="alice")
    assert [(skill.name, skill.user) for skill in listed] == [("by-alice", "alice"), ("for-alice", "alice")]


def test_an_export_from_a_team_store_holds_no_other_users_words(client, store):
    team_speaks(client, store)
    data = exported(store, "jsonl", "bob").lower()
    assert b"berlin" in data and not [word for word in (b"alice", b"kreuzberg", b"oslo") if word in data]


def test_the_command_exports_a_user_and_refuses_a_blank_one(store):
    both_speak(store)

    def run(name):
        return CliRunner().invoke(export, ["--store", "s", "--format", "jsonl", "--user", name])

    records = [json.loads(line) for line in run("bob").stdout.splitlines()]
    assert records[0]["store"] == "s"
    assert [r["user"] for r in records if r["type"] in ("message", "outcome", "memory")] == ["bob"] * 4
    assert '"type": "message"' not in run("nobody-we-know").stdout
    assert isinstance(run("").exception, InvalidInput)
