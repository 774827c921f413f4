"""For any interleaving of several users' events, nothing of one user reaches another's read or prompt."""

import json
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from afterturn.contracts.errors import NotFound
from afterturn.pipeline.home.settings import load_settings
from afterturn.testing import ScriptedModel, default_script
from tests.inline import assistant, drain, dream, user

pytestmark = pytest.mark.filterwarnings("ignore::afterturn.contracts.errors.UsersLeftOut")

# Everything that a user says holds their own word, so any text shows whose it is.
WORDS = {"u1": "Quillon", "u2": "Zarvik", "u3": "Moxtel", None: "Nobbert"}
SENTENCES = [
    "I live in {}.",
    "Our database is {}.",
    "Alex works at {}.",
    "Call me {}.",
    "Always sign replies with {}.",
    "Actually, our database is {}, not the other one.",
    "{} is a word that I like.",
]
ACTS = st.tuples(
    st.sampled_from(
        ["turn_end", "turn_end", "turn_end", "compaction", "remember", "feedback", "shared", "work"]
    ),
    st.sampled_from([*WORDS]),
    st.sampled_from(["1", "2"]),
    st.sampled_from(SENTENCES),
    st.sampled_from([None, "1", "__fake_id__"]),
)
_stores = count()


def play(client, acts):
    """Returns the store's name."""
    store = client.store(f"s{next(_stores)}")
    store.remember("Alex runs the database, and likes a word of thanks.")
    for act, who, session, sentence, message_id in acts:
        text = sentence.format(WORDS[who])
        # With no user it would join a user's session, and be that user's by right.
        session = session if who else f"anonymous-{session}"
        if act == "work":
            drain()
        elif act == "shared":
            store.turn_end(
                [user(sentence.format("Commons"), name="Alex")], session=session, user=who, shared=True
            )
        elif act == "remember":
            store.remember(text, session=session, user=who, shared=False)
        elif act == "feedback":
            store.feedback(text, session=session, user=who, shared=False)
        else:
            turn = [user(text, name="Alex", id=message_id), assistant(f"Noted: {text}", id=message_id)]
            getattr(store, act)(turn, session=session, user=who)
    drain()
    dream(client, store.name)
    return store


def everything_read(store, who):
    question = "Where does Alex live and work, what is our database, and which word? " + " ".join(
        WORDS.values()
    )
    reads = [store.recall(question, user=who, limit=100, effort=effort) for effort in ("low", "high")]
    reads += [store.summary(user=who), *store.sessions(user=who), *store.dropped(user=who)]
    for memory in store.list(all=True, all_users=True):
        with suppress(NotFound):
            reads.append(store.why(memory.id, user=who))
            if memory.status != "quarantined":
                reads.append(store.read(memory.id, user=who, around=5))
    for entity in ("Alex", "we", "database"):
        with suppress(NotFound):
            reads.append(store.timeline(entity, user=who))
    return " ".join(read.model_dump_json() for read in [*reads, *store.list(all=True, user=who)])


def rewording(asked):
    """Only a memory that is not a copy of its source is sent to the judge."""
    answer = default_script(asked)
    if asked.task == "extract":
        answer["memories"] = [one | {"text": f"It was said: {one['text']}"} for one in answer["memories"]]
    return answer


def speakers_in(text):
    return {who for who, word in WORDS.items() if word.lower() in text.lower()}


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(acts=st.lists(ACTS, min_size=6, max_size=16))
def test_no_read_holds_another_users_words(client, acts):
    store = play(client, acts)
    spoke = {who for act, who, *_ in acts if act in ("turn_end", "compaction", "remember")}
    for who in WORDS:
        assert spoke & {who} <= speakers_in(everything_read(store, who)) <= {who}


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(acts=st.lists(ACTS, min_size=8, max_size=14))
def test_no_prompt_holds_two_users_words(client, monkeypatch, acts):
    with ScriptedModel(rewording) as model:
        for name, value in model.environment("openai").items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(client, "settings", load_settings())
        store = play(client, [("turn_end", "u1", "1", SENTENCES[1], None), *acts])
        for who in WORDS:
            store.recall("What is our database?", user=who, effort="high", answer=True)
    assert {"extract", "judge", "answer"} <= {asked.task for asked in model.requests}
    for asked in model.requests:
        assert len(speakers_in(json.dumps(asked.body))) <= 1, asked.task
        if asked.task == "extract" and any("Commons" in line.text for line in asked.new_lines):
            assert not speakers_in(json.dumps(asked.body))
