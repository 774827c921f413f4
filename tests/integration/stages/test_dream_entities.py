"""A dream merges entities that are one, and they are separated again. With a scripted model, over real HTTP."""

import json
from pathlib import Path

import pytest

from afterturn.pipeline.operations.entities import list_entities
from afterturn.pipeline.operations.erasure.erase import erase
from afterturn.pipeline.store.store import Store
from afterturn.testing import ScriptedModel, default_script
from tests.inline import dream, tell, texts

PARIS, BERLIN, ROME = "Bob lives in Paris.", "R. Stone lives in Berlin.", "R. Stone lives in Rome."
BOBS_MAIL, STONES_MAIL = "Bob uses rs@example.org.", "R. Stone uses rs@example.org."
MERGE = "R. Stone is also known as Bob."


def extracted(line):
    verb = "lives in" if " lives in " in line.text else "uses"
    subject, value = line.text.removesuffix(".").split(f" {verb} ")
    said = {"text": line.text, "lines": [line.number], "quote": line.text}
    return said | {"subject": subject, "attribute": verb, "value": value, "single": True}


@pytest.fixture
def model(monkeypatch):
    """It merges the two names in `model.pair`, on the quotes in `model.quotes`, and judges `model.verdict`."""

    def script(asked):
        if asked.task == "extract":
            return {"memories": [extracted(line) for line in asked.new_lines]}
        if asked.task == "entities":
            numbers = {row["text"]: row["message"] for row in map(json.loads, asked.section("messages"))}
            evidence = [{"message": numbers.get(quote, 1), "quote": quote} for quote in server.quotes]
            return {"merges": [{"evidence": evidence, "name": server.pair[0], "alias": server.pair[1]}]}
        if asked.task == "judge":
            opinion = {"quote": server.quotes[0], "verdict": server.verdict}
            return [{"claim": one["claim"], **opinion} for one in asked.claims]
        return default_script(asked)

    with ScriptedModel(script) as server:
        server.pair, server.quotes, server.verdict = ("R. Stone", "Bob"), [BOBS_MAIL, STONES_MAIL], "pass"
        for name, value in server.environment("openai").items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def store(client, model):
    store = client.store()
    for day, sentence in enumerate([PARIS, BOBS_MAIL, BERLIN, STONES_MAIL], 1):
        tell(store, sentence, at=f"2024-03-0{day}T12:00:00Z", session=sentence, user="ann")
    return store


def held(store, text):
    return next(memory for memory in store.list(all=True, user="ann") if memory.text == text)


def active(store, user="ann"):
    return set(texts(store, user=user))


def test_a_merge_cites_its_evidence_and_makes_one_timeline(client, store, model, home):
    assert dream(client).retired == 1
    assert [cited.quote for cited in held(store, MERGE).sources] == [BOBS_MAIL, STONES_MAIL]
    assert held(store, PARIS).superseded_by == held(store, BERLIN).id
    timeline = store.timeline("Bob", user="ann")
    assert (timeline.entity, timeline.aliases) == ("R. Stone", ["Bob"])
    assert [span.value for span in timeline.properties["lives in"]] == ["Paris", "Berlin"]
    assert BERLIN in [item.text for item in store.recall("Where does Bob live?", user="ann").items]
    assert len(list_entities(Store(home / "stores" / "default"), "", ("", ""), 10)) == 1
    calls = len(model.requests)
    assert (dream(client).outcome, len(model.requests)) == ("unchanged", calls)
    assert not store.verify().damage


@pytest.mark.parametrize(
    ("quotes", "verdict", "fault"),
    [
        ([BOBS_MAIL, "Bob signs as R. Stone."], "pass", "does not quote"),
        ([BOBS_MAIL], "pass", "names R. Stone"),
        ([BOBS_MAIL, STONES_MAIL], "drop", "do not bear it out"),
    ],
)
def test_a_merge_without_evidence_is_refused_and_reported(client, store, model, quotes, verdict, fault):
    model.quotes, model.verdict = quotes, verdict
    (warning,) = dream(client).health
    assert fault in warning.fault
    assert active(store) == {PARIS, BOBS_MAIL, BERLIN, STONES_MAIL}


def test_a_merge_is_one_users(client, store, model):
    theirs = ["Bob lives in Oslo.", "R. Stone lives in Lima."]
    for sentence in theirs:
        tell(store, sentence, user="eve")
    dream(client)
    assert MERGE in active(store)
    assert active(store, "eve") == set(theirs)
    assert store.timeline("Bob", user="eve").aliases == []
    assert not [asked for asked in model.requests if "Oslo" in asked.text and "Paris" in asked.text]


UNDOINGS = {
    "revert the dream": lambda client, store, commit: store.revert(commit),
    "forget the merge": lambda client, store, commit: store.forget(held(store, MERGE).id),
    "delete its file": lambda client, store, commit: Path(held(store, MERGE).path).unlink(),
    "forget its evidence": lambda client, store, commit: store.forget(held(store, STONES_MAIL).id),
    "revert its evidence": lambda client, store, commit: store.revert(session=STONES_MAIL, user="ann"),
    "erase its evidence": lambda client, store, commit: erase(client, "default", session=STONES_MAIL),
}


@pytest.mark.parametrize("undoing", UNDOINGS)
@pytest.mark.one_machine
def test_an_undone_merge_gives_back_what_it_replaced_and_is_not_made_again(client, store, model, undoing):
    commit = dream(client).commit
    tell(store, ROME, at="2024-04-01T12:00:00Z", user="ann")
    UNDOINGS[undoing](client, store, commit)
    if undoing != "delete its file":  # A hand edit is followed up by the next dream.
        assert {PARIS, BOBS_MAIL, ROME} <= active(store)
    model.pair, model.requests[:] = ("Bob", "R. Stone"), []
    dream(client)
    assert "entities" in [asked.task for asked in model.requests]
    assert active(store) - {STONES_MAIL} == {PARIS, BOBS_MAIL, ROME}
    assert (STONES_MAIL in active(store)) == ("evidence" not in undoing)
    assert store.timeline("Bob", user="ann").aliases == []
    assert not store.verify().damage


def test_a_revert_separates_what_was_said_after_the_merge(client, store):
    commit = dream(client).commit
    tell(store, "Bob lives in Oslo.", at="2024-04-01T12:00:00Z", user="ann")
    assert BERLIN not in active(store)
    store.revert(commit)
    assert active(store) == {"Bob lives in Oslo.", BOBS_MAIL, BERLIN, STONES_MAIL}


def test_a_reverted_merge_is_not_made_again_through_a_third_name(client, store, model):
    store.revert(dream(client).commit)
    for name in ("R. Stone", "Bob"):
        tell(store, "Robert uses rs@example.org.", user="ann", session=name)
        model.pair = name, "Robert"
        model.quotes = [f"{name} uses rs@example.org.", "Robert uses rs@example.org."]
        dream(client)
    assert store.timeline("R. Stone", user="ann").aliases == ["Robert"]
    assert PARIS in active(store)


@pytest.mark.parametrize("target", [{"user": "ann"}, {"session": STONES_MAIL}])
def test_erasure_reaches_a_merge_and_its_history(client, store, home, target):
    def files_with_merge():
        files = (file for file in (home / "stores").rglob("*") if file.is_file())
        return [file for file in files if MERGE.encode() in file.read_bytes()]

    dream(client)
    assert files_with_merge()
    erase(client, "default", **target)
    assert files_with_merge() == []


def test_a_message_that_links_two_names_is_read_though_it_gave_no_memory(client, store, model):
    model.verdict = "drop"
    dream(client)
    merging, link = model.script, "Everyone calls R. Stone Bob."
    model.script = lambda asked: {"memories": []} if asked.task == "extract" else merging(asked)
    tell(store, link, user="ann")
    model.quotes, model.verdict = [link], "pass"
    dream(client)
    assert [cited.quote for cited in held(store, MERGE).sources] == [link]
