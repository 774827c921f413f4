"""Nothing that is sent again is stored twice, and nothing that is said again is lost."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.stages.intake.alignment import align
from tests.inline import assistant, drain, texts, user

CALL = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "ls", "arguments": "{}"}}]}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "a.txt"}
SYSTEM = {"role": "system", "content": "You are a bot"}


def lines(home):
    drain()
    return [json.loads(line) for path in home.glob("stores/*/sources/*") for line in path.open()]


def said(home):
    return [line.get("content", "call") for line in lines(home) if "role" in line]


def turn(text):
    return [user(text), assistant(f"re {text}")]


@pytest.mark.parametrize("drained_between", [True, False])
@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([turn("a"), turn("a")], turn("a")),
        ([turn("a"), turn("a") + turn("b")], turn("a") + turn("b")),
        ([turn("a") + turn("b"), turn("a")], turn("a") + turn("b")),
        ([turn("a") + turn("b"), turn("b") + turn("c")], turn("a") + turn("b") + turn("c")),
        ([turn("yes"), turn("yes") * 2, turn("yes") * 3], turn("yes") * 3),
        ([[user("a")], turn("a")], turn("a")),
        ([[SYSTEM, *turn("a")], [SYSTEM, *turn("b")]], [SYSTEM, *turn("a"), *turn("b")]),
        ([turn("yes"), [user("yes"), assistant("other")]], [*turn("yes"), user("yes"), assistant("other")]),
        (
            [[user("a"), CALL, RESULT], [user("b"), CALL, RESULT]],
            [user("a"), CALL, RESULT, user("b"), CALL, RESULT],
        ),
        ([turn("a") + turn("b"), turn("a") + turn("edited")], turn("a") + turn("b") + turn("edited")),
        (
            [
                turn("a") + turn("b"),
                [user("summary"), *turn("b"), *turn("c")],
                [user("summary"), *turn("b"), *turn("c"), *turn("d")],
            ],
            [*turn("a"), *turn("b"), user("summary"), *turn("c"), *turn("d")],
        ),
    ],
)
def test_events_are_aligned_with_their_session(client, home, events, expected, drained_between):
    for messages in events:
        client.store().turn_end(messages, session="s")
        if drained_between:
            drain()
    assert said(home) == [message.get("content", "call") for message in expected]


def test_a_turn_at_another_time_is_said_again_and_a_replay_of_both_adds_nothing(client, home):
    for _ in range(2):
        for minute in (1, 2):
            client.store().turn_end(turn("yes"), session="s", at=f"2026-01-01T00:0{minute}:00Z")
        assert said(home) == ["yes", "re yes"] * 2
    client.store().compaction(turn("yes") * 2, session="s", at="2026-01-01T00:09:00Z")
    assert len(said(home)) == 4


def test_a_message_is_known_by_its_id_within_its_session(client, home):
    client.store().turn_end([user("yes", id="1"), user("yes", id="2")], session="s")
    client.store().turn_end([user("yes", id="2"), user("yes", id="3")], session="s")
    client.store().turn_end([user("yes", id="1")], session="other")
    assert len(said(home)) == 4


def test_a_growing_transcript_without_a_session_stays_in_one(client, home):
    client.store().turn_end(turn("a"))
    client.store().turn_end(turn("a") + turn("b"))
    assert len(said(home)) == 4


def test_an_outcome_counts_once(client, home):
    store, outcome = client.store(), {"score": 1}
    store.turn_end(turn("a"), session="s", outcome=outcome)
    store.turn_end(turn("a"), session="s", outcome=outcome)
    store.idle(session="s", outcome=outcome)
    store.turn_end(turn("a") + turn("b"), session="s", outcome={"score": 0})
    store.compaction(turn("a"), session="s", outcome=outcome)
    assert [line["outcome"]["score"] for line in lines(home) if "outcome" in line] == [1, 0]


@pytest.mark.parametrize("stage", ["intake", "extract", "validate"])
def test_a_job_whose_worker_died_after_its_work_is_applied_once(client, home, monkeypatch, stage):
    real, died = Ledger.finish, []

    def finish(ledger, batch, *args):
        if not died and ledger.jobs("batch = ?", batch)[0].stage == stage:
            died.append(
                ledger.db.execute("UPDATE jobs SET state = 'waiting', batch = NULL WHERE batch NOT NULL")
            )
        else:
            real(ledger, batch, *args)

    monkeypatch.setattr(Ledger, "finish", finish)
    client.store().turn_end([user("Our region is eu-west.")], session="s")
    assert said(home) == ["Our region is eu-west."]
    assert died
    assert [len(memory.sources) for memory in client.store().list()] == [1]
    assert [commit.stage for commit in client.store().log(all=True)] == ["validate", "intake"]


@pytest.mark.one_machine
def test_candidates_lost_in_a_power_cut_are_extracted_again(client, home):
    client.store().turn_end([user("Our region is eu-west.")])
    drain([Stage.INTAKE, Stage.EXTRACT])
    (proposal,) = home.glob("stores/default/.afterturn/staging/*.json")
    proposal.write_bytes(b"")
    drain()
    assert texts(client.store()) == ["Our region is eu-west."]


@given(
    st.lists(st.tuples(st.sampled_from(["user", "assistant"]), st.sampled_from("ab")), min_size=2), st.data()
)
def test_whatever_a_transcript_repeats_only_its_growth_is_new(marks, data):
    held = data.draw(st.integers(1, len(marks)))
    assert align(marks[:held], marks) == [True] * held + [False] * (len(marks) - held)
