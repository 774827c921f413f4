"""Recording a model's answers over HTTP, and replaying them."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from afterturn.contracts.errors import BadModelOutput, InvalidInput
from afterturn.pipeline.reasoning.models.answers import Answer
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import Prompt, Tool
from afterturn.pipeline.reasoning.models.recording import NotRecorded, Recording
from afterturn.testing import Reply, ScriptedModel, in_turn

PROMPT = Prompt("# Task: echo\nAnswer with JSON.")
NAME = "openai:scripted"


class Said(Answer):
    text: str


@pytest.fixture
def server():
    with ScriptedModel() as server:
        server.script = lambda request: {"text": request.text.upper()}
        yield server


@pytest.fixture
def path(tmp_path):
    return tmp_path / "answers.jsonl"


@pytest.fixture
def ask(server, monkeypatch):
    def ask(recording, text, tools=()):
        monkeypatch.setattr(Model, "recording", recording)
        return Model(NAME, server.url, key="sk-very-secret").ask(PROMPT, text, Said, tools).text

    return ask


def test_a_replay_repeats_answers_and_tool_calls_without_a_request(ask, server, path):
    noted = []
    tools = [Tool("note", "Note a text.", Said, lambda said: noted.append(said.text) or "Noted.")]
    server.script = in_turn(Reply(tool_calls=[("note", {"text": "milk"})]), then=server.script)
    assert ask(Recording.for_recording(path, NAME), "hello", tools) == "HELLO"
    assert ask(Recording.for_replay(path), "hello", tools) == "HELLO"
    assert (noted, len(server.requests)) == (["milk", "milk"], 2)
    assert "sk-very-secret" not in path.read_text()
    assert path.stat().st_mode & 0o077 == 0


def test_a_missing_answer_is_named_and_recording_again_adds_only_that(ask, server, path):
    ask(Recording.for_recording(path, NAME), "one")
    with pytest.raises(NotRecorded, match="`echo` request was not recorded"):
        ask(Recording.for_replay(path), "two")
    continued = Recording.for_recording(path, NAME)
    assert [ask(continued, "one"), ask(continued, "two")] == ["ONE", "TWO"]
    assert [request.text for request in server.requests] == ["one", "two"]


def test_an_unusable_answer_is_replayed_as_the_same_failure(ask, server, path):
    server.script = lambda _: "No JSON here."
    for recording in (lambda: Recording.for_recording(path, NAME), lambda: Recording.for_replay(path)):
        with pytest.raises(BadModelOutput, match="held no JSON"):
            ask(recording(), "hello")
    assert len(server.requests) == 3


def test_a_question_that_states_todays_date_is_found_on_a_later_day(ask, path):
    now = datetime.now(UTC)
    then = now - timedelta(days=3)
    path.write_text(json.dumps({"afterturn_recording": 1, "model": NAME, "started": then.isoformat()}) + "\n")
    answer = ask(Recording.for_recording(path, NAME), f"today is {then:%A %Y-%m-%d}")
    assert ask(Recording.for_replay(path), f"today is {now:%A %Y-%m-%d}") == answer


def test_another_file_or_another_models_recording_is_left_alone(path):
    Recording.for_recording(path, NAME)
    with pytest.raises(InvalidInput, match="holds the answers of openai:scripted"):
        Recording.for_recording(path, "openai:other")
    path.write_text("My notes\n")
    with pytest.raises(InvalidInput, match="is not a recording"):
        Recording.for_recording(path, NAME)
    assert path.read_text() == "My notes\n"
