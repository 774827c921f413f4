"""Dreams with a scripted model, over real HTTP."""

import time
from contextlib import closing
from pathlib import Path

import pytest

from afterturn.contracts.errors import DeadLettered
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.erasure.erase import erase
from afterturn.pipeline.stages.dream import consolidation
from afterturn.testing import Hang, Raw, Reply, ScriptedModel, default_script
from tests.inline import drain, dream, tell, texts

SAID = ["Mira keeps bees on the roof.", "Mira keeps bees and sells the honey."]
MERGED = "Mira keeps bees on the roof and sells the honey."


@pytest.fixture
def store(client):
    return client.store()


@pytest.fixture
def model(monkeypatch):
    """Set `model.dreams` to a function from a cluster's ids to tool calls, or to a reply."""

    def script(arguments):
        opening = arguments.task == "dream" and not arguments.tool_results
        if opening and (calls := server.dreams([memory["id"] for memory in arguments.memories])):
            return Reply(tool_calls=calls) if isinstance(calls, list) else calls
        return default_script(arguments)

    with ScriptedModel(script) as server:
        server.dreams = lambda ids: []
        settings = {"AFTERTURN_RETRY_SECONDS": "0", "AFTERTURN_MAX_ATTEMPTS": "2"}
        for name, value in (server.environment("openai") | settings).items():
            monkeypatch.setenv(name, value)
        yield server


def say(store, sentences, **fields):
    for sentence in sentences:
        tell(store, sentence, session=f"{sentence}{fields}", **fields)


def dream_requests(model):
    return [arguments for arguments in model.requests if arguments.task == "dream"]


def test_a_merge_is_validated_keeps_its_sources_and_is_not_paid_for_twice(client, store, model):
    say(store, SAID)
    model.dreams = lambda ids: [("merge", {"ids": ids, "text": MERGED})]
    assert dream(client).retired == 1
    (memory,) = store.list()
    assert (memory.text, len(memory.sources), len(memory.supersedes)) == (MERGED, 2, 2)
    assert (model.requests[-1].task, store.log()[0].model) == ("judge", memory.model)
    assert store.recall("Where does Mira keep bees?").items[0].id == memory.id
    calls = len(model.requests)
    assert (dream(client).outcome, len(model.requests)) == ("unchanged", calls)
    assert not store.verify().damage


def test_what_is_archived_can_still_be_found_in_its_message(client, store, model):
    say(store, SAID)
    model.dreams = lambda ids: [
        ("archive", {"id": ids[1], "why": "trivial"}),
        ("retype", {"id": ids[0], "kind": "fact", "label": "identity"}),
    ]
    dream(client)
    assert [(memory.text, memory.label) for memory in store.list()] == [(SAID[1], "identity")]
    assert SAID[0] in [item.text for item in store.recall("What is on the roof?").items]


@pytest.mark.parametrize("replacement", ["Zed owns 40 goats in Peru.", "Mira keeps hive 0."])
def test_ten_memories_outlive_an_invalid_replacement(client, store, model, replacement):
    say(store, [f"Mira keeps hive {number}." for number in range(10)])
    before = store.list(all=True), store.log(all=True)
    model.dreams = lambda ids: [("merge", {"ids": ids, "text": replacement})]
    with pytest.raises(DeadLettered, match="The model wrote a memory"):
        dream(client)
    assert (store.list(all=True), store.log(all=True)) == before
    assert "dream failed in store default" in client.status().problems[0]
    model.dreams = lambda ids: []
    assert (dream(client).examined, client.status().problems) == (10, [])


def test_the_model_sees_neither_two_users_together_nor_what_a_person_decided(client, store, model):
    say(store, SAID[:1], user="ann")
    say(store, SAID[1:], user="bob")
    store.remember("Mira keeps bees in a shed.", user="ann")
    assert (dream(client).changes, dream_requests(model)) == ([], [])


@pytest.mark.parametrize("noticed", [False, True])
@pytest.mark.one_machine
def test_an_edit_during_a_dream_survives_and_the_dream_plans_again(client, store, model, noticed):
    say(store, [*SAID, "Mira sells wax."])
    file = Path(store.list()[0].path)

    def dreams(ids):
        if len(ids) == 3:
            file.write_text(file.read_text().replace(f"\n{SAID[0]}", "\nMira keeps doves."))
            if noticed:
                store.list()
        return [("archive", {"id": memory_id, "why": "trivial"}) for memory_id in ids]

    model.dreams = dreams
    assert (dream(client).retired, texts(store)) == (2, ["Mira keeps doves."])


def test_a_dream_does_not_bring_back_what_was_erased_while_it_thought(client, store, model, home):
    say(store, SAID, user="ann")

    def dreams(ids):
        erase(client, "default", user="ann")
        return [("archive", {"id": ids[0], "why": "trivial"})]

    model.dreams = dreams
    assert dream(client).outcome == "unchanged"
    assert [
        file for file in (home / "stores").rglob("*") if file.is_file() and b"bees" in file.read_bytes()
    ] == []


def test_dreams_that_time_out_all_day_have_bounded_attempts(client, store, model, monkeypatch):
    say(store, [f"Mira keeps hive {number}." for number in range(5)])
    monkeypatch.setenv("AFTERTURN_MODEL_TIMEOUT", "0.3")
    model.dreams = lambda ids: Hang()
    started = time.time()
    for hour in [*range(24), 25]:
        assert len(dream_requests(model)) == (2 if hour else 0)
        monkeypatch.setattr(time, "time", lambda hour=hour: started + 3600 * hour)
        store.idle(session=str(hour))
        drain(allow_failures=True)
    assert len(dream_requests(model)) == 4
    assert "no answer within" in client.status().problems[0]


def test_an_outage_after_a_paid_call_uses_an_attempt(client, store, model):
    say(store, SAID)
    model.script = lambda arguments: Raw(401) if arguments.tool_results else Reply(tool_calls=[("merge", {})])
    with pytest.raises(DeadLettered):
        dream(client)
    with closing(Ledger(client.settings)) as ledger:
        assert [job.calls for job in ledger.jobs("stage = 'dream'")] == [4]


def test_what_one_dream_cannot_read_is_left_for_the_next(client, store, model, monkeypatch):
    monkeypatch.setattr(consolidation, "MAX_CLUSTERS", 1)
    say(store, SAID, user="ann")
    say(store, ["Olu rows on the lake.", "Olu rows at dawn."], user="bob")
    assert [dream(client).left for _ in range(3)] == [2, 0, 0]
    assert len(dream_requests(model)) == 2


def test_a_dream_is_shown_when_a_memory_was_said_not_when_it_became_true(client, store, model):
    dreaming = model.script

    def dated(asked):
        answer = dreaming(asked)
        if asked.task == "extract":
            answer["memories"] = [memory | {"occurred_on": "2021-05-04"} for memory in answer["memories"]]
        return answer

    model.script = dated
    say(store, [f"{sentence[:-1]} since 4 May 2021." for sentence in SAID], at="2024-03-10T12:00:00Z")
    dream(client)
    shown = {(memory["said"], memory["occurred_on"]) for memory in dream_requests(model)[0].memories}
    assert shown == {("2024-03-10", "2021-05-04")}


def trusting(script):
    """The script, with a judge that passes every claim on a real quote."""

    def answer(asked):
        if asked.task != "judge":
            return script(asked)
        return [{"claim": one["claim"], "quote": "keeps bees", "verdict": "pass"} for one in asked.claims]

    return answer


def test_a_reworded_merge_stands_if_the_judge_passes_it_and_it_invents_no_value(client, store, model):
    say(store, SAID)
    model.script = trusting(model.script)
    reworded = "Mira is a rooftop beekeeper who sells honey"
    model.dreams = lambda ids: [("merge", {"ids": ids, "text": f"{reworded} in Lisbon."})]
    with pytest.raises(DeadLettered, match="adds what its sources do not say"):
        dream(client)
    model.dreams = lambda ids: [("merge", {"ids": ids, "text": f"{reworded}."})]
    dream(client)
    assert texts(store) == [f"{reworded}."]
