"""A model names the memories that a statement ends, live and in a backlog. It is scripted, over real HTTP."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date
from unittest.mock import patch

import pytest

from afterturn.contracts.candidates import Verdict
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import Releaser
from afterturn.pipeline.stages import earlier_turns
from afterturn.pipeline.stages.runner import Runner
from afterturn.pipeline.stages.validate import stage as validation
from afterturn.pipeline.store.queries.embedding_texts import TextCursor, memory_texts
from afterturn.testing import ScriptedModel, default_script
from tests.inline import assistant, drain, tell, texts, user

MADRID, SEVILLE = "Ana vive en Madrid.", "Ana se mudó a Sevilla."
TO_DO, DONE = "Ana tiene que renovar el pasaporte.", "Ana ya renovó el pasaporte."
STORY = [MADRID, TO_DO, SEVILLE, DONE]
FIELDS = {
    MADRID: {"subject": "Ana", "attribute": "ciudad", "value": "Madrid", "single": True},
    # Another attribute, so that only naming the earlier memory can end it.
    SEVILLE: {"subject": "Ana", "attribute": "mudanza", "value": "Sevilla"},
    TO_DO: {"subject": "Ana", "kind": "task"},
    DONE: {"subject": "Ana", "kind": "task"},
}
ENDS = {SEVILLE: ("supersedes", MADRID), DONE: ("completes", TO_DO)}


def known(request):
    return {row["text"]: row["n"] for row in map(json.loads, request.section("known"))}


def script(request):
    """Copies each line, and names what it ends if that was shown or is earlier in the answer."""
    if request.task != "extract":
        return default_script(request)
    numbers, memories = known(request), []
    for line in request.new_lines:
        memory = {
            "text": line.text,
            "lines": [line.number],
            "quote": line.text,
            "n": chr(ord("a") + line.number),
        }
        field, earlier = ENDS.get(line.text, ("", ""))
        if earlier in numbers:
            memory[field] = [numbers[earlier]]
        numbers[line.text] = memory["n"]
        memories.append(memory | FIELDS.get(line.text, {}))
    return memories


@pytest.fixture
def store(client):
    return client.store()


@pytest.fixture(autouse=True)
def model(monkeypatch):
    with ScriptedModel(script) as server:
        for name, value in server.environment("openai").items():
            monkeypatch.setenv(name, value)
        yield server


def answer_with(model, **fields):
    model.script = lambda r: [memory | fields for memory in script(r)] if r.task == "extract" else script(r)


def assert_story_is_stored(store):
    assert {memory.text: memory.kind for memory in store.list()} == {SEVILLE: "fact", DONE: "event"}
    ids = {memory.text: memory.id for memory in store.list()}
    ended = {memory.text: memory.superseded_by for memory in store.list(status="superseded")}
    assert ended == {MADRID: ids[SEVILLE], TO_DO: ids[DONE]}


@pytest.mark.parametrize(("live", "sessions"), [(True, "aabb"), (False, "aaaa"), (False, "abcd")])
def test_live_and_backlog_give_the_same_memories(store, live, sessions):
    for text, session in zip(STORY, sessions, strict=True):
        store.turn_end([user(text)], session=session)
        if live:
            drain()
    drain()
    assert_story_is_stored(store)


def run_side_by_side(stage):
    settings = load_settings()
    with closing(Ledger(settings)) as ledger:
        batches = Releaser(ledger, uses_model=True).release(stage, 4, [])
    assert len(batches) == 4
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda batch: Runner(settings).run(batch.id), reversed(batches)))


def test_batches_that_run_side_by_side_give_the_same_memories(store, model):
    for text in STORY:
        store.turn_end([user(text)], session=text)
    drain([Stage.INTAKE])
    all_in_flight = threading.Barrier(4, timeout=30)

    def held_script(request):
        if len(model.requests) <= 4:
            all_in_flight.wait()
        return script(request)

    model.script = held_script
    run_side_by_side(Stage.EXTRACT)
    run_side_by_side(Stage.VALIDATE)
    assert_story_is_stored(store)


def test_a_backlog_reads_each_waiting_proposal_once_and_forgets_it_when_erased(store, model):
    with patch.object(earlier_turns, "load_proposals", wraps=earlier_turns.load_proposals) as load:
        for text in STORY:
            store.turn_end([user(text)], session=text)
        drain([Stage.INTAKE, Stage.EXTRACT])
    assert load.call_count == len(STORY) - 1
    assert MADRID in known(model.requests[-1])

    store.erase(session=MADRID)
    store.turn_end([user("Ana vive cerca del río.")], session="later")
    drain([Stage.INTAKE, Stage.EXTRACT])
    assert MADRID not in known(model.requests[-1])


def test_a_current_value_is_shown_though_no_word_matches(store, model):
    tell(store, MADRID)
    tell(store, "Nos trasladamos ayer.")
    assert list(known([r for r in model.requests if r.task == "extract"][-1])) == [MADRID]


def test_another_users_proposals_are_not_shown(store, model):
    store.turn_end([user(MADRID)], session="s", user="ana")
    store.turn_end([user(SEVILLE)], session="s", user="bo")
    drain()
    assert not any(map(known, model.requests))
    assert texts(store, user="ana") == [MADRID]


def test_a_user_cannot_end_a_shared_memory(store, model):
    tell(store, MADRID, shared=True)
    tell(store, SEVILLE, user="bo")
    assert any(MADRID in known(request) for request in model.requests)
    assert sorted(texts(store, user="bo")) == [SEVILLE, MADRID]


def test_what_was_said_earlier_cannot_end_what_was_said_later(store):
    tell(store, MADRID, at="2024-06-01T10:00:00Z")
    tell(store, SEVILLE, at="2023-06-01T10:00:00Z")
    assert sorted(texts(store)) == [SEVILLE, MADRID]


def test_an_assistant_may_finish_a_task_but_not_overrule_a_user(store, monkeypatch):
    def pass_all(claims, _reasoner):
        return [Verdict(verdict="pass", candidate=claim.candidate) for claim in claims]

    monkeypatch.setattr(validation, "judge", pass_all)
    for message in (user(MADRID), user(TO_DO), assistant(SEVILLE), assistant(DONE)):
        store.turn_end([message], session=message["content"])
        drain()
    assert texts(store, status="superseded") == [TO_DO]


@pytest.mark.parametrize(
    ("said", "until", "expires"),
    [
        ("Ana is on leave until 30 June 2099.", "2099-06-30", date(2099, 6, 30)),
        ("Ana está de baja hasta el 30 de junio de 2099.", "2099-06-30", date(2099, 6, 30)),
        ("Ana is on leave until 30 June 2099.", "2099-01-30", None),
        ("Ana is on leave.", "2099-06-30", None),
    ],
)
def test_an_end_date_counts_only_if_the_sentence_gives_it(store, model, said, until, expires):
    answer_with(model, until=until)
    tell(store, said)
    assert [memory.expires_on for memory in store.list()] == [expires]


def test_a_fact_expires_after_its_end_date(store, model):
    answer_with(model, until="2024-06-30")
    tell(store, "Ana is on leave until 30 June 2024.", at="2024-06-01T10:00:00Z")
    assert (len(texts(store, status="expired")), texts(store)) == (1, [])


def test_a_memory_is_found_by_its_likely_questions(store, model):
    answer_with(model, questions=["Which pets does she own?"])
    tell(store, "Mira adopted a beagle.")
    assert store.recall("pets").items[0].id == store.list()[0].id


def test_a_memory_is_embedded_with_its_likely_questions(client, store, model):
    answer_with(model, questions=["Which pets does she own?", "dog"])
    tell(store, "Mira adopted a beagle.")
    db = client.stores.existing("default").index.db
    embedded = {number: text for table, number, text in TextCursor(db).fresh() if table == "memories"}
    assert list(embedded.values()) == ["Mira adopted a beagle. Which pets does she own?"]
    assert memory_texts(db, list(embedded)) == embedded
