"""Learning a schema from a store's own messages."""

import json

import pytest
from click.testing import CliRunner

from afterturn import Client
from afterturn.contracts.errors import InvalidInput, OverBudget
from afterturn.pipeline.ledger import tokens
from afterturn.pipeline.operations.evaluation.scratch import spent
from afterturn.testing import ScriptedModel, default_script
from afterturn.workers.cli.main import main
from tests.inline import assistant, drain, tell, user
from tests.serving import serve

CARRIERS = ["Maersk", "Hermes", "Yodel", "Evri", "Aramex", "Purolator"]


def look_up(store, number, **fields):
    parcel = f"PX{number}00"
    call = {"id": "1", "name": "get_parcel", "arguments": json.dumps({"parcel": parcel})}
    result = {"role": "tool", "tool_call_id": "1", "content": json.dumps({"parcelId": parcel, **fields})}
    turn = [user(f"Where is {parcel}?"), assistant("", tool_calls=[call]), result]
    store.turn_end(turn, session=f"s{number}", user="ana")


@pytest.fixture
def store(client):
    store = client.store()
    for number in range(2):
        look_up(store, number, status="shipped")
    drain()
    return store


def test_it_shows_the_difference_and_changes_nothing_until_applied(store, capsys):
    store.set_schema("# Ours.\nentities:\n  depot: {description: A warehouse.}\n")
    held, log = store.schema(), store.log(all=True)
    capsys.readouterr()
    learned = store.learn_schema()
    assert [one.text for one in learned.added] == [
        f"The status of parcel PX{n}00 is shipped." for n in (0, 1)
    ]
    assert learned.text.startswith(held.text) and "+  parcel:" in learned.diff
    assert (store.schema(), store.log(all=True), capsys.readouterr().out) == (held, log, "")

    assert store.learn_schema(apply=True).applied and store.schema().text == learned.text
    look_up(store, 7, status="lost")
    drain()
    assert "The status of parcel PX700 is lost." in [memory.text for memory in store.list(user="ana")]
    assert store.learn_schema().diff == ""


def test_a_change_is_kept_only_if_the_held_out_score_rises(client):
    store = client.store()
    for number in range(6):
        look_up(store, number, status="shipped", carrier=CARRIERS[number])
    # Most parcels have no carrier, so the messages alone do not suggest it.
    for number in range(10, 17):
        look_up(store, number, status="shipped")
    drain()
    questions = [
        {
            "question": f"Which carrier has PX{n}00?",
            "answer": f"carrier of parcel PX{n}00 is {name}",
            "user": "ana",
        }
        for n, name in enumerate(CARRIERS)
    ]
    learned = store.learn_schema(questions, apply=True)
    assert [(one.number, one.kept) for one in learned.rounds] == [(0, False), (1, True)]
    assert (learned.held_out, learned.score_before, learned.score_after) == (3, 0, 1)
    assert [*store.schema().entities["parcel"].properties] == ["carrier"]


def with_model(monkeypatch, server):
    for name, value in server.environment().items():
        monkeypatch.setenv(name, value)
    return Client()


def test_a_model_is_not_shown_held_out_questions_and_cannot_add_personal_values(client, monkeypatch):
    tell(client.store(), "I live in Oslo. I am allergic to peanuts. I met Ingrid there.", user="ana")
    asked = []

    def script(request):
        if request.task != "schema":
            return default_script(request)
        asked.append(request)
        properties = [
            {"name": "allergy", "description": "What to avoid. Such as peanuts.", "aliases": ["Ingrid"]},
            {"name": "home in oslo"},
            {"name": "peanut allergy"},
        ]
        entities = [{"name": "patient", "properties": properties}, {"name": "Ana"}]
        return {"entities": entities, "guidance": "Keep dosages. Call 555 0100. Write to a@b.example."}

    with ScriptedModel(script) as server:
        modelled = with_model(monkeypatch, server)
        learned = modelled.store().learn_schema(apply=True)
        assert modelled.store().schema().parsed().model_dump(exclude_defaults=True) == {
            "entities": {"patient": {"properties": {"allergy": {"description": "What to avoid."}}}},
            "guidance": "Keep dosages.",
        }
        assert sum(usage.calls for usage in spent(modelled.settings)) == learned.usage.calls >= 3

        questions = [
            {"question": f"Which {word}?", "answer": "none", "user": "ana"} for word in ("car", "job")
        ]
        assert modelled.store().learn_schema(questions, rounds=2).held_out == 1
        assert len({row for request in asked for row in request.section("missed")}) == 1

        (client.settings.home / "afterturn.toml").write_text("daily_tokens = 10")
        with pytest.raises(OverBudget):
            Client().store().learn_schema()


def test_bad_questions_are_named(store):
    with pytest.raises(InvalidInput, match="question 2: a question needs `evidence` or an `answer`"):
        store.learn_schema([{"question": "Where?", "answer": "Here"}, {"question": "When?"}])
    with pytest.raises(InvalidInput, match="at least two different"):
        store.learn_schema(
            [{"question": "Where?", "answer": "Here"}, {"question": "where", "answer": "Here"}]
        )


def test_the_command_saves_a_proposal_and_the_route_needs_an_admin(client, store, tmp_path):
    saved = tmp_path / "proposal.yaml"
    result = CliRunner().invoke(main, ["schema", "learn", "--output", str(saved)])
    assert "2 added, 0 changed, 0 dropped" in result.stdout and store.schema().text == ""
    path, token = (
        "/v1/stores/default/schema/learn",
        tokens.create(client.settings, ["default"], "write").token,
    )
    with serve(client) as api:
        assert api.post(path, json={}, headers={"Authorization": f"Bearer {token}"}).status_code == 403
        assert api.post(path, json={"apply": True}).json()["applied"]
    assert store.schema().text == saved.read_text()
