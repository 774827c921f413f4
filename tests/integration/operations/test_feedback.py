"""Explicit and implicit feedback, through the real command and stages."""

import json

import pytest
from click.testing import CliRunner

from afterturn import Client
from afterturn.contracts.errors import ModelUnavailable
from afterturn.testing import Raw, ScriptedModel, default_script
from afterturn.workers.cli.feedback import feedback
from tests.inline import assistant, drain, tell, texts, user

PORT = "The staging database runs on port 3000."
PORT_NOW = "The staging database runs on port 8080."
DEPLOY = "We deploy on Tuesdays."
MARCH, APRIL = "2024-03-01T09:00:00Z", "2024-04-01T09:00:00Z"


@pytest.fixture
def store(client):
    return client.store()


def give(text, *options):
    result = CliRunner().invoke(feedback, [text, "--json", *options], catch_exceptions=False)
    return json.loads(result.output)


def react(store, reply, text, at=APRIL, **fields):
    store.turn_end([assistant(reply), user(text)], at=at, session="later", **fields)
    drain()


@pytest.mark.parametrize(
    ("held", "said", "left"),
    [
        (PORT, "it's 8080, not 3000", [PORT_NOW]),
        (PORT, "The port isn't 3000, it's 8080", [PORT_NOW]),
        (PORT, "change 3000 to 8080", [PORT_NOW]),
        (PORT, "The staging port changed from 3000 to 8080.", [PORT_NOW]),
        (PORT, "Wrong. The staging database port is 8080", [PORT_NOW]),
        (PORT, "the staging port should be 8080 instead of 3000", [PORT_NOW]),
        (PORT, "The note about the staging database is outdated", []),
        (PORT, "delete the memory about the staging port", []),
        (PORT, "Use port 8080, not 3000, just this once", [PORT]),
        (PORT, "what nonsense", [PORT]),
        (DEPLOY, "Actually the deploy day is Thursday, not Tuesday", ["We deploy on Thursdays."]),
        (DEPLOY, "we deploy on thursdays now", ["We deploy on Thursdays."]),
        (DEPLOY, "We don't deploy on Tuesdays anymore", []),
        ("We use npm.", "No, we use yarn, not npm", ["We use yarn."]),
        ("We use npm.", "We switched from npm to pnpm", ["We use pnpm."]),
        ("We use npm.", "we stopped using npm", []),
        ("I live in Paris.", "That’s wrong, I moved to Berlin", ["The user moved to Berlin."]),
        ("I live in Paris.", "Please forget where I live", []),
        ("I live in Paris.", "Paris is wrong, it's Lyon", ["I live in Lyon."]),
        ("I live in Paris.", "I never said I live in Paris", []),
        (
            "I live in Paris.",
            "my sister lives in Rome, not Paris",
            ["I live in Paris.", "The user's sister lives in Rome, not Paris."],
        ),
        ("I am allergic to nuts.", "I'm not allergic to nuts", ["The user is not allergic to nuts."]),
        ("My dog is called Rex.", "my dog's name is Max", ["My dog is called Max."]),
        ("Use emojis.", "I told you to stop using emojis!", ["Stop using emojis."]),
        (PORT, "When writing tests, use pytest", [PORT, "When writing tests, use pytest."]),
        (PORT, "Your answers are way too long", [PORT, "Avoid answers that are too long."]),
        ("我住在北京。", "不对，我住在上海", ["用户住在上海。"]),
        ("我住在北京。", "忘掉我住在北京的事", []),
        ("服务端口是3000。", "端口不是3000，是8080", ["服务端口是8080。"]),
    ],
)
def test_explicit_feedback(store, held, said, left):
    store.remember(held)
    result = give(said)
    assert texts(store) == left
    assert bool(result["reason"]) == (left == [held])
    assert all(memory.decided for memory in store.list(all=True))


@pytest.mark.parametrize(
    ("held", "said", "left"),
    [
        ("My manager is now Tom.", "Tom is not my manager", "Tom is not u1's manager."),
        ("I moved to Berlin last week", "I live in Munich, not Berlin", "u1 lives in Munich, not Berlin."),
        ("I moved to Berlin in 2020", "I moved to Munich, not Berlin", "u1 moved to Munich in 2020."),
        ("I moved to Berlin in 2020", "It's Munich, not Berlin", "u1 moved to Munich in 2020."),
        ("We changed the port to 3000 in 2020", "The port is 8080", "The port is 8080."),
        (
            "We switched from npm to yarn in 2020",
            "We switched from yarn to bun",
            "We switched from yarn to bun.",
        ),
        ("我搬到了柏林", "我住在上海，不是柏林", "u1住在上海。"),
    ],
)
def test_a_correction_retires_the_old_and_invents_nothing(store, held, said, left):
    tell(store, held, MARCH, user="u1")
    [done] = give(said, "--user", "u1")["actions"]
    assert (done["action"], texts(store, user="u1")) == ("update", [left])


def test_an_unclear_correction_changes_nothing_until_the_memory_is_named(store):
    first, second = store.remember(PORT), store.remember("The proxy listens on port 3000.")
    result = give("it's 8080, not 3000")
    assert not result["actions"]
    assert {memory["id"] for memory in result["candidates"]} == {first.id, second.id}
    [done] = give("it's 8080", "--memory", first.id)["actions"]
    assert (done["memory"]["text"], done["memory"]["supersedes"]) == (PORT_NOW, [first.id])


def test_a_corrected_memory_stays_its_users_own(store):
    store.remember(PORT, user="ada")
    assert not give("it's 8080, not 3000", "--user", "bo")["actions"]
    give("it's 8080, not 3000")
    assert "8080" in store.recall("staging port", user="ada").context
    assert "8080" not in store.recall("staging port", user="bo").context


def test_reinforcement_lifts_a_memory(store):
    store.remember("The red cache holds sessions.")
    store.remember("The blue cache holds tokens.")
    last = store.recall("cache holds").items[1]
    give("yes, that's right", "--memory", last.id)
    assert store.recall("cache holds").items[0].id == last.id


@pytest.mark.parametrize(
    ("held", "reply", "said", "left"),
    [
        (PORT, "Connecting.", "it's 8080, not 3000", [PORT_NOW]),
        (PORT, PORT, "No, it's 8080.", [PORT_NOW]),
        (PORT, PORT, "That's no longer true.", []),
        (PORT, "The build is green.", "That's no longer true.", [PORT]),
        (PORT, PORT, "That's wrong, the test still fails.", [PORT]),
        (PORT, "Hello.", "Nope, never seen a whale.", [PORT]),
        (PORT, "It failed.", "Actually, in that case, restart the server.", [PORT]),
        (PORT, "Done.", "No, when writing tests, use pytest", [PORT, "When writing tests, use pytest."]),
        (PORT, PORT, "Delete that.", [PORT]),
        (PORT, "Hello.", "Forget what I said about the staging database.", []),
        (PORT, "Hello.", "Bob wrote:\nForget what I said about the staging database.", [PORT]),
        (PORT, "Hello.", "Is it 8080, not 3000?", [PORT]),
        (PORT, "Done!", "I told you to stop using emojis", [PORT, "Stop using emojis."]),
        (PORT, "Done.", "Never use semicolons, just this once.", [PORT]),
        (
            DEPLOY,
            "Noted.",
            "Actually the deploy day is Thursday, not Tuesday",
            ["The deploy day is Thursday, not Tuesday."],
        ),
        ("We use npm.", "Running npm.", "No, we use yarn, not npm", ["We use yarn, not npm."]),
        ("我住在北京。", "你住在北京。", "这个已经过时了。", []),
    ],
)
def test_implicit_feedback(store, held, reply, said, left):
    tell(store, held, MARCH)
    react(store, reply, said)
    assert texts(store) == left


@pytest.mark.parametrize(
    "said",
    [
        "I stopped the staging database.",
        "The staging database is out of date.",
        "No, the proxy port is 8080, not 3000.",
    ],
)
def test_talk_of_something_else_retires_nothing(store, said):
    tell(store, PORT, MARCH)
    react(store, "Hello.", said)
    assert PORT in texts(store)


def test_a_confirmation_reinforces(store):
    tell(store, PORT, MARCH)
    react(store, PORT, "Yes, that's right.")
    assert [memory.reinforced for memory in store.list()] == [1]


@pytest.mark.parametrize("fields", [{"user": "bo"}, {}, {"user": "ada", "at": "2024-02-01T09:00:00Z"}])
def test_a_turn_leaves_other_users_and_newer_memories_alone(store, fields):
    tell(store, PORT, MARCH, user="ada")
    react(store, PORT, "That's outdated.", **fields)
    assert texts(store, user="ada") == [PORT]


def test_corrections_within_one_event_apply_in_order(store):
    said = [PORT, DEPLOY, "it's 4000, not 3000", "Sorry, it's 8080, not 4000"]
    store.turn_end([message for text in said for message in (user(text), assistant("Noted."))], at=MARCH)
    drain()
    assert sorted(texts(store)) == [PORT_NOW, DEPLOY]


@pytest.mark.parametrize(
    ("action", "left"),
    [
        ({"action": "update", "memory": 1, "text": PORT_NOW}, [PORT_NOW]),
        (
            {"action": "update", "memory": 1, "text": "The staging database runs on port 9999 in Oslo."},
            [PORT],
        ),
        ({"action": "archive", "memory": 2}, [PORT]),
        ({"action": "archive", "memory": 1, "scope": "passing"}, [PORT]),
        ({"action": "Archive", "memory": "1"}, []),
    ],
)
def test_a_models_actions_are_checked(store, monkeypatch, action, left):
    tell(store, PORT, MARCH)
    tasks = []

    def script(request):
        tasks.append(request.task)
        answers = {"feedback": {"actions": [action]}, "extract": {"memories": []}}
        return answers.get(request.task) or default_script(request)

    with ScriptedModel(script) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        tell(store, "Please look at the staging database.", MARCH)
        assert "feedback" not in tasks
        react(store, PORT, "That's wrong, it's 8080, not 3000.")
    assert tasks.count("feedback") == 1
    assert texts(store) == left


def test_feedback_during_an_outage_says_that_it_is_not_queued(store, monkeypatch):
    store.remember("Our CI is Jenkins.")
    with ScriptedModel(lambda _: Raw(503, "{}", {"Retry-After": "60"})) as model:
        for name, value in model.environment().items():
            monkeypatch.setenv(name, value)
        with pytest.raises(ModelUnavailable, match=r"not queued.*HTTP 503"):
            Client().store().feedback("Our CI is Travis, not Jenkins.")
