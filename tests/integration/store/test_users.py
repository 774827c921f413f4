"""One store, many users: who gets what."""

import warnings
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import pytest

from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.errors import InvalidInput, NotFound, UsersLeftOut
from afterturn.contracts.memories import Memory
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.edits import adopt_edits
from tests.inline import assistant, drain, dream, tell, texts, user

pytestmark = pytest.mark.filterwarnings("ignore::afterturn.contracts.errors.UsersLeftOut")


@pytest.fixture
def store(client):
    return client.store()


def found(store, query, **reader):
    return {item.text for item in store.recall(query, limit=50, **reader).items}


@pytest.mark.one_machine
def test_each_read_gets_its_row_of_the_table(store, home):
    tell(store, "Our depot is Lyon.", user="ann")
    tell(store, "Our depot is Bergen.", user="bo")
    tell(store, "The depot runs on Debian.")
    tell(store, "The depot is hosted on Hetzner.", shared=True)
    store.remember("The depot closes at noon.")
    (home / "stores/default/memories/fact/keys.md").write_text("The depot keys hang by the door.")
    (home / "stores/default/memories/fact/bike.md").write_text(
        "---\nuser_id: bo\n---\nThe depot bike is red."
    )
    words = ("Lyon", "Bergen", "Debian", "Hetzner", "noon", "keys", "bike")
    for reader, expected in [
        ({"user": "ann"}, "Lyon Hetzner noon keys"),
        ({"user_id": "bo"}, "Bergen Hetzner noon keys bike"),
        ({"user": "stranger"}, "Hetzner noon keys"),
        ({}, "Debian Hetzner noon keys"),
        ({"user": None}, "Debian Hetzner noon keys"),
        ({"user": ""}, "Debian Hetzner noon keys"),
        ({"all_users": True}, " ".join(words)),
    ]:
        for read in (
            texts(store, **reader),
            found(store, "depot", **reader),
            store.summary(**reader).summary,
        ):
            assert " ".join(word for word in words if word in str(read)) == expected, reader


def test_a_read_with_no_user_is_warned_only_when_there_are_users(store):
    tell(store, "Our depot is Lyon.")
    with warnings.catch_warnings(action="error"):
        assert store.list() and not store.recall("depot").warnings
    tell(store, "Our depot is Bergen.", user="bo")
    with pytest.warns(UsersLeftOut, match="all_users"):
        store.list()
    assert "all_users" in store.recall("depot").warnings[0] == store.summary().warnings[0]
    assert not store.recall("depot", user="bo").warnings


@pytest.mark.parametrize(
    "options, error",
    [
        ({"user": "ann", "all_users": True}, "not both"),
        ({"user": "ann", "user_id": "bo"}, "disagree"),
        ({"usr": "ann"}, "usr"),
        ({"all_users": "no"}, "true or false"),
    ],
)
def test_an_unclear_reader_is_refused(store, options, error):
    tell(store, "Our depot is Lyon.", user="ann")
    for read in (store.list, store.sessions, store.summary, lambda **named: store.recall("depot", **named)):
        with pytest.raises(InvalidInput, match=error):
            read(**options)


def test_an_event_with_no_user_takes_its_sessions_only_user(store):
    tell(store, "Hello.", session="own", user="ann")
    for who in ("ann", "bo"):
        tell(store, "Hello.", session="both", user=who)
    store.compaction([user("Our kiln is Rohde.")], session="own")
    store.compaction([user("Our kiln is Skutt.")], session="both")
    drain()
    readers = [{"user": "ann"}, {"user": "bo"}, {}, {"all_users": True}]
    assert [found(store, "kiln", **reader) for reader in readers] == [
        {"Our kiln is Rohde."},
        set(),
        set(),
        {"Our kiln is Rohde.", "Our kiln is Skutt."},
    ]


def test_an_erased_users_session_does_not_become_nobodys(store):
    tell(store, "I live in Lyon, by the river.", session="own", user="ann")
    store.erase(user="ann")
    store.compaction(
        [user("I live in Lyon, by the river."), assistant("Summary: she is in Lyon.")], session="own"
    )
    drain()
    assert found(store, "Lyon") == set()
    assert found(store, "Lyon", all_users=True) == {"Summary: she is in Lyon."}


def test_remember_in_a_users_session_is_theirs_even_before_workers_have_run(store):
    store.turn_end([user("Hello.")], session="own", user="ann")
    memories = [store.remember("Our kiln is Rohde.", session="own"), store.remember("A", user="")]
    memories += [store.remember("B", shared=False), store.remember("C", session="other")]
    assert [(m.user, m.shared) for m in memories] == [
        ("ann", False),
        (None, False),
        (None, False),
        (None, True),
    ]


def test_another_users_memory_does_not_exist(store):
    tell(store, "Ada lives in Lyon.", user="ann")
    store.remember("The depot closes at noon.")
    [theirs, common] = store.list(user="ann")
    for act in (store.read, store.why, store.forget):
        with pytest.raises(NotFound):
            act(theirs.id, user="bo")
    with pytest.raises(NotFound):
        store.timeline("Ada", user="bo")
    with pytest.raises(NotFound):
        store.feedback("That is wrong.", memory=theirs.id, shared=False)
    assert store.feedback("Ada lives in Rome, not Lyon.").candidates == []
    with pytest.raises(InvalidInput, match="shared with every user"):
        store.forget(common.id, user="bo")
    assert store.list(user="ann") == [theirs, common]


def test_why_names_no_other_users_file(store):
    store.turn_end([user("Our kiln is Rohde.")], user="ann")
    store.turn_end([user("Our kiln is Skutt.")], user="bo")
    drain()
    explained = store.why(store.list(user="ann")[0].id, user="ann")
    assert explained.history and "skutt" not in explained.model_dump_json().lower()


def test_two_users_called_alex_are_two_entities(client, store):
    for who, text in (("u1", "I live in Lyon. Call me Lex."), ("u2", "I live in Bergen.")):
        store.turn_end([user(text, name="Alex")], user=who, session="1")
    drain()
    dream(client)
    assert "Lex" not in store.timeline("Alex", user="u2").model_dump_json()
    assert texts(store, user="u2") == ["Alex lives in Bergen."]
    assert "Alex lives in Lyon." in texts(store, user="u1")


def test_the_same_words_with_the_same_ids_give_each_user_a_memory(store):
    for who in ("ann", "bo"):
        store.turn_end([user("Our kiln is Rohde.", id="1")], user=who, session="1")
    drain()
    assert [(memory.user, len(memory.sources)) for memory in store.list(all_users=True)] == [
        ("ann", 1),
        ("bo", 1),
    ]
    assert [(one.user, one.memories, one.sessions) for one in store.users()] == [("ann", 1, 1), ("bo", 1, 1)]
    assert [(one.session, one.user, one.messages) for one in store.sessions(user="bo")] == [("1", "bo", 1)]


def test_nobody_but_the_operator_changes_what_users_were_given(store):
    common = store.remember("Our depot is Lyon.")
    tell(store, "Our depot is Bergen.", user="bo")
    tell(store, "Our depot is Rome.")
    tell(store, "Forget that our depot is Lyon.")
    assert (texts(store), texts(store, user="ann")) == (["Our depot is Rome."], [common.text])
    assert found(store, "depot", user="ann") == {common.text}
    assert "Lyon" in store.summary(user="ann").summary
    assert "Rome" not in store.why(common.id, user="ann").model_dump_json()
    store.remember("Our depot is Oslo.")
    assert texts(store) == texts(store, user="ann") == ["Our depot is Oslo."]


def test_a_correction_keeps_the_owner(store):
    store.remember("The port is 3000.")
    store.remember("The timeout is 15 seconds.", user="ann")
    store.feedback("The port is 8080, not 3000.")
    store.feedback("The timeout is 45 seconds, not 15.", all_users=True)
    assert [(m.text, m.user, m.shared) for m in store.list(all_users=True)] == [
        ("The port is 8080.", None, True),
        ("The timeout is 45 seconds.", "ann", False),
    ]
    store.feedback("The port is 9090, not 8080.", shared=False)
    assert (texts(store), texts(store, user="bo")) == (["The port is 9090."], ["The port is 8080."])


def test_an_edit_that_removes_the_frontmatter_keeps_the_owner(client, store):
    tell(store, "Our kiln is Rohde.", user="ann")
    Path(store.list(user="ann")[0].path).write_text("Our kiln is Skutt.\n")
    for _ in range(2):
        assert (texts(store, user="ann"), texts(store, user="bo")) == (["Our kiln is Skutt."], [])
        held = client.stores.existing("default")
        adopt_edits(held)
        held.index.discard()


def test_a_commit_is_not_read_again_for_the_owner_of_each_of_its_files(client):
    def record_reads(count):
        since = datetime(2024, 1, 1, tzinfo=UTC)
        memories = [
            Memory(
                id=f"{n:012x}", text=f"Kiln {n} is hot.", valid_from=since, path=f"memories/fact/kiln-{n}.md"
            )
            for n in range(count)
        ]
        with (
            patch.object(journal, "record", wraps=journal.record) as record,
            client.stores.for_writing(f"kilns{count}").writing() as writer,
        ):
            writer.commit(ChangeSet(stage="remember", memories=memories))
        assert len(texts(client.store(f"kilns{count}"))) == count
        return record.call_count

    assert record_reads(20) == record_reads(1)


def test_a_team_has_one_memory(store):
    assert store.configure(sharing="team").sharing == "team"
    tell(store, "Our kiln is Rohde.", "2026-01-01", user="ann")
    tell(store, "Our kiln is Skutt.", "2026-02-01", user="bo")
    assert texts(store, user="ann") == texts(store) == ["Our kiln is Skutt."]
    assert not store.recall("kiln").warnings
