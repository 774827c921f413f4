"""What was forgotten or corrected is given by no read, whoever said it again before."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from afterturn import Client
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Source
from afterturn.pipeline.recall.embeddings.backlog import embed_backlog
from afterturn.pipeline.recall.known import KnownMemories
from afterturn.testing import ScriptedModel, default_script
from tests.embedder import ScriptedEmbedder
from tests.inline import assistant, drain, tell, texts, user

QUERIES = [
    "coeliac disease",
    "What was I diagnosed with?",
    "risotto",
    "travel",
    "What did I have before?",
    "bread",
]


@pytest.fixture
def store(client):
    return client.store("s")


def turn(store, session, *messages, **fields):
    store.turn_end(list(messages), session=session, **fields)
    drain()


def id_of(store, words, **reader):
    return next(memory.id for memory in store.list(**reader) if words in memory.text)


def recalled(store, *queries, **options):
    """All that the results hold, quotes and answers included."""
    results = [
        store.recall(query, effort=effort, answer=True, **options)
        for query in queries
        for effort in ("low", "high")
    ]
    return " ".join(result.model_dump_json() for result in results)


@pytest.fixture
def diagnosed(store):
    turn(store, "one", user("I was diagnosed with coeliac disease."), assistant("Sorry to hear it."))
    turn(
        store,
        "one",
        user("I love jazz. What's for dinner?"),
        assistant("Since you have coeliac disease, try a risotto."),
    )
    turn(store, "two", user("My coeliac disease makes travel hard. The ferry leaves at noon."))
    turn(store, "three", user("I have coeliac disease."), user("as a coeliac I miss bread"))
    return store


def forget_by_id(store):
    store.forget(id_of(store, "diagnosed"))


def forget_by_feedback(store):
    store.feedback("Forget that I was diagnosed with coeliac disease")


def forget_in_conversation(store):
    reply = assistant("Done, I will not mention your coeliac disease again.")
    turn(store, "four", user("Please forget that I was diagnosed with coeliac disease."), reply)


@pytest.mark.parametrize("forget", [forget_by_id, forget_by_feedback, forget_in_conversation])
def test_no_read_gives_it_or_its_restatements(client, diagnosed, forget):
    store, ids = diagnosed, [id_of(diagnosed, "diagnosed"), id_of(diagnosed, "has coeliac")]
    forget(store)
    for _ in ("as it is", "with the index rebuilt"):
        shown = [
            recalled(store, *QUERIES),
            recalled(store, *QUERIES, as_of=datetime.now(UTC)),
            store.summary().summary,
            store.timeline("the user").model_dump_json(),
            store.read(id_of(store, "jazz"), around=3).model_dump_json(),
            # A memory that says more is hidden from recall, and stays in the list.
            *(text for text in texts(store) if "travel" not in text),
        ]
        assert "coeliac" not in " ".join(shown)
        assert "try a risotto" in shown[0] and "ferry" in recalled(store, "ferry")
        client.stores.existing("s").index.discard()
    for memory_id in ids:
        with pytest.raises(InvalidInput, match="forgotten"):
            store.read(memory_id)


def test_a_reasoner_is_not_shown_it(client, diagnosed):
    memory_id = id_of(diagnosed, "diagnosed")
    diagnosed.forget(memory_id)
    source = Source(role="user", content="", id="1", at=datetime.now(UTC), session="s")
    known = KnownMemories(client.stores.existing("s"), source)
    assert known.search("coeliac disease", 10) == [] and known.read(memory_id) is None


def test_reverting_the_commit_brings_all_back(diagnosed):
    before = texts(diagnosed)
    forget_by_id(diagnosed)
    diagnosed.revert(diagnosed.log()[0].id)
    assert texts(diagnosed) == before
    assert "Since you have coeliac" in recalled(diagnosed, "risotto")


def test_other_uses_of_the_words_stay(diagnosed):
    turn(diagnosed, "five", user("My sister has coeliac disease."), user("what is coeliac disease?"))
    forget_by_id(diagnosed)
    shown = recalled(diagnosed, "coeliac disease")
    assert "sister has coeliac" in shown and "what is coeliac" in shown


@pytest.mark.parametrize("sharing", ["private", "team"])
def test_another_users_words_stay(store, sharing):
    store.configure(sharing=sharing)
    for name in ("ada", "bob"):
        turn(store, "one", user("I have asthma."), user(f"my asthma hates {name}'s attic"), user=name)
    store.forget(id_of(store, "ada has", user="ada"))
    shown = recalled(store, "asthma attic", all_users=True)
    assert "bob has asthma" in shown and "bob's attic" in shown
    assert "ada has" not in shown and "ada's attic" not in shown


def test_what_is_said_afterwards_is_new(diagnosed):
    forget_by_id(diagnosed)
    turn(
        diagnosed,
        "five",
        user("I have coeliac disease."),
        assistant("With your coeliac disease, try polenta."),
    )
    assert "has coeliac" in recalled(diagnosed, "coeliac disease")
    assert "your coeliac disease, try polenta" in recalled(diagnosed, "polenta")
    assert "Since you have" not in recalled(diagnosed, "risotto")


def test_a_request_in_a_transcript_counts_from_when_it_was_said(store):
    tell(store, "I have asthma.", at="2026-01-05T10:00:00Z")
    tell(store, "Forget that I have asthma.", at="2026-02-05T10:00:00Z")
    tell(store, "my asthma is bad in the attic", at="2026-03-05T10:00:00Z")
    assert "my asthma is bad" in recalled(store, "attic")


def test_a_restatement_that_was_still_queued_is_withheld(store):
    tell(store, "I was diagnosed with coeliac disease.")
    store.turn_end([user("I have coeliac disease.")], session="late")
    forget_by_id(store)
    drain()
    assert "coeliac" not in recalled(store, "coeliac disease", "What do I have?") + store.summary().summary


def test_a_memory_from_the_same_sentence_stays_without_the_forgotten_words(store):
    turn(store, "one", user("I live in Paris and I work at Acme."))
    store.forget(id_of(store, "Paris"))
    shown = recalled(store, "Where do I work?", "Acme") + store.read(id_of(store, "Acme")).model_dump_json()
    assert "works at Acme" in shown and "Paris" not in shown
    assert store.read(id_of(store, "Acme")).messages[0].content == "and I work at Acme."


def test_chinese(store):
    turn(store, "one", user("我对花生过敏。"))
    turn(
        store,
        "two",
        user("晚饭吃什么？"),
        assistant("因为你对花生过敏，推荐清蒸鱼。"),
        user("花生多少钱一斤？"),
    )
    store.forget(id_of(store, "花生"))
    shown = recalled(store, "花生", "清蒸鱼", "过敏")
    assert "过敏" not in shown and "推荐清蒸鱼" in shown and "花生多少钱" in shown


def test_the_first_of_many_forgotten_memories_is_still_withheld(store):
    turn(store, "one", *(user(f"I have badge {n}.") for n in range(100, 130)))
    turn(store, "two", user("Can I get in?"), assistant("Since you have badge 100, use the side door."))
    for memory in store.list():
        store.forget(memory.id)
    shown = recalled(store, "side door")
    assert "side door" in shown and "badge" not in shown


@pytest.fixture
def in_paris(store):
    turn(store, "one", user("I live in Paris."), at="2026-01-05T10:00:00Z")
    said = [
        user("living in Paris, I have a tiny flat"),
        assistant("Since you live in Paris, rent a storage box."),
    ]
    turn(store, "two", *said, at="2026-02-05T10:00:00Z")
    return store


@pytest.mark.parametrize("by_feedback", [False, True])
def test_a_corrected_value_is_not_given_by_its_restatements(in_paris, by_feedback):
    if by_feedback:
        in_paris.feedback("I live in Berlin, not Paris")
    else:
        tell(in_paris, "I moved to Berlin.", at="2026-03-05T10:00:00Z")
    items = [i for query in ("tiny flat", "storage box", "Paris") for i in in_paris.recall(query).items]
    assert items and not [item for item in items if "Paris" in item.text and "Berlin" not in item.text]
    assert "living in Paris" in recalled(in_paris, "tiny flat", as_of="2026-02-10T00:00:00Z")


@pytest.mark.parametrize("by_feedback", [False, True])
def test_forgetting_a_wrong_update_restores_what_it_replaced(in_paris, by_feedback):
    tell(in_paris, "I live in Berlin.", at="2026-03-05T10:00:00Z")
    if by_feedback:
        in_paris.feedback("Forget that I live in Berlin")
    else:
        in_paris.forget(id_of(in_paris, "Berlin"))
    assert [text for text in texts(in_paris) if "lives" in text] == ["The user lives in Paris."]
    shown = recalled(in_paris, "Where do I live?", "tiny flat", "storage box")
    assert "living in Paris" in shown and "you live in Paris" in shown and "Berlin" not in shown
    in_paris.revert(in_paris.log()[0].id)
    assert [text for text in texts(in_paris) if "lives" in text] == ["The user lives in Berlin."]


@pytest.mark.parametrize(
    ("stated", "echo", "value"),
    [
        ("My salary is 85,000 euros.", "On your salary of 85,000 euros, rent a loft.", "85,000"),
        ("I love C++.", "Since you love C++, rent a loft.", "C++"),
        ("I live in Zürich.", "Since you live in Zurich, rent a loft.", "Zurich"),
        ("我有一只猫", "既然你有一只猫，rent a loft.", "猫"),
    ],
)
def test_a_remembered_value_with_signs_or_accents(store, stated, echo, value):
    memory = store.remember(stated)
    turn(store, "one", user("Any advice?"), assistant(echo))
    store.forget(memory.id)
    shown = recalled(store, "loft")
    assert "rent a loft" in shown and value not in shown


def test_it_is_withheld_with_an_embedder_too(home, monkeypatch):
    with closing(ScriptedEmbedder()) as embedder:
        for name, value in embedder.environment().items():
            monkeypatch.setenv(name, value)
        with Client() as client:
            store = client.store("s")
            turn(store, "one", user("I live in Paris."))
            turn(store, "two", user("Ideas?"), assistant("Since you live in Paris, walk by the river."))
            embed_backlog(client.stores.existing("s"), client.settings)
            assert "you live in Paris" in recalled(store, "city", "a city with a river")
            store.forget(id_of(store, "Paris"))
            assert "Paris" not in recalled(store, "city", "a city with a river")
            assert "a city with a river" in embedder.texts


@pytest.mark.parametrize(
    "forgotten, kept",
    [
        ("Ticket 100 belongs to the billing team.", "Ticket 124 belongs to the billing team."),
        ("The staging server runs on Debian.", "The mail server runs on Debian."),
        ("Anna Berg lives in Leeds.", "Anna Roth lives in Leeds."),
    ],
)
def test_the_same_thing_said_of_another_subject_stays(client, forgotten, kept):
    store = client.store()
    store.remember(kept)
    store.forget(store.remember(forgotten).id)
    assert [memory.text for memory in store.list()] == [kept]
    assert [item.text for item in store.recall(kept).items] == [kept]


def test_what_a_forgotten_memory_says_beyond_its_quote_is_left_out_of_its_message(client, monkeypatch):
    said = "I have diabetes. The doctor put me on insulin. Our boat is moored in Bergen."
    memory = {"text": "The user has diabetes and is on insulin.", "quote": "I have diabetes."}

    def script(asked):
        if asked.task == "extract":
            return {"memories": [memory | {"lines": [asked.new_lines[0].number]}]}
        return default_script(asked)

    store = client.store()
    with ScriptedModel(script) as server:
        for name, value in server.environment("openai").items():
            monkeypatch.setenv(name, value)
        tell(store, said)
    store.forget(store.list()[0].id)
    assert not store.recall("insulin").items
    (found,) = store.recall("Where is the boat moored?").items
    assert found.text == store.read(found.ref).messages[0].content == "Our boat is moored in Bergen."
