"""Skills are learned from repeated work, tested before they are published, and withdrawn when they hurt."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.skills import Trial
from afterturn.pipeline.stages.evolve import learning, trials
from afterturn.testing import ScriptedModel
from afterturn.workers.cli.main import main
from tests.inline import assistant, drain, user

RELEASE = ["npm test", "npm version patch", "npm publish"]


def work(store, commands=RELEASE, sessions="abc", request="Please release the package", **fields):
    for session in sessions:
        messages = [user(request)]
        for number, command in enumerate(commands):
            call = {
                "id": str(number),
                "function": {"name": "bash", "arguments": json.dumps({"command": command})},
            }
            messages += [
                assistant(None, tool_calls=[call]),
                {"role": "tool", "tool_call_id": str(number), "content": "ok"},
            ]
        store.turn_end([*messages, assistant("Done.")], session=session, outcome={"score": 1}, **fields)


def own_skill(tmp_path, body="Read the ticket, then answer it.", name="answer-tickets"):
    folder = tmp_path / name
    folder.mkdir(exist_ok=True)
    (folder / "SKILL.md").write_text(
        f"---\nname: {name}\ndescription: Use when answering tickets.\n---\n{body}\n"
    )
    return folder


def published(home):
    return {path: path.read_bytes() for path in home.glob("stores/default/skills/**/*") if path.is_file()}


def uses(store, label, successes, count, skills=("answer-tickets",)):
    for number in range(count):
        outcome = {"score": float((number * successes) % 10 < successes), "skills": list(skills)}
        store.turn_end(
            [user("Answer the ticket"), assistant("Done")], session=f"{label}{number}", outcome=outcome
        )
    drain()


@pytest.fixture
def store(client):
    return client.store()


def test_small_talk_costs_nothing(client, store):
    for number in range(5):
        store.turn_end([user("How are you?"), assistant("Fine!")], session=str(number))
    drain()
    assert (store.skills.list(), "evolve" in client.status().jobs) == ([], False)


@pytest.mark.parametrize("by_model", [False, True])
def test_three_like_runs_make_one_skill_that_recall_offers(store, monkeypatch, by_model):
    with ScriptedModel() as server:
        for name, value in server.environment().items() if by_model else ():
            monkeypatch.setenv(name, value)
        work(store, sessions="ab")
        drain()
        assert store.skills.list() == []
        work(store, sessions="c")
        drain()
        (skill,) = store.skills.list()
        commits = [commit.id for commit in store.log() if commit.stage == "evolve"]
        work(store, sessions="de")
        drain()
    assert (skill.status, skill.version, len(commits)) == ("published", 1, 1)
    assert store.skills.list() == [skill]
    subprocess.run([Path(sys.executable).with_name("agentskills"), "validate", skill.path], check=True)
    first = store.recall("Release the package").items[0]
    assert (first.type, first.id) == ("skill", skill.name)
    assert "npm publish" in store.skills.show(skill.name).text
    assert store.verify().damage == []


def test_a_rolled_back_skill_is_gone_and_is_not_proposed_again(store, home):
    work(store)
    drain()
    name = store.skills.list()[0].name
    assert store.skills.rollback(name).status == "rolled_back"
    work(store, sessions="de")
    store.skills.evolve(wait=False)
    drain()
    assert [(skill.name, skill.status) for skill in store.skills.list()] == [(name, "rolled_back")]
    assert published(home) == {}
    assert "skill" not in [item.type for item in store.recall("Release the package").items]


def test_approval_can_be_required(store, home, monkeypatch):
    monkeypatch.setenv("AFTERTURN_SKILL_APPROVAL", "1")
    work(store)
    drain()
    (skill,) = store.skills.list()
    assert (skill.status, published(home), Path(skill.path, "SKILL.md").exists()) == ("staged", {}, True)
    assert CliRunner().invoke(main, ["skills", "approve", skill.name]).stdout.endswith("v1: published\n")


def test_a_failed_evaluation_publishes_nothing_and_says_why(store, home, monkeypatch):
    monkeypatch.setenv("AFTERTURN_SKILL_EVALUATION", "false")
    work(store)
    drain()
    (skill,) = store.skills.list()
    assert (skill.status, skill.reason.startswith("evaluation"), published(home)) == ("rejected", True, {})
    monkeypatch.setenv("AFTERTURN_SKILL_EVALUATION", "true")
    store.skills.evolve(wait=False)
    drain()
    assert [(skill.status, skill.version) for skill in store.skills.list()] == [("published", 1)]


def test_a_withdrawal_is_not_hidden_by_a_later_rejection(store, tmp_path, monkeypatch):
    store.skills.add(own_skill(tmp_path))
    monkeypatch.setattr(
        "afterturn.pipeline.stages.evolve.trials.check_scripts",
        lambda _: Trial(name="scripts", result="failed"),
    )
    assert store.skills.add(own_skill(tmp_path, "Guess.")).status == "rejected"
    shown = [store.skills.rollback("answer-tickets"), *store.skills.list()]
    assert [(skill.version, skill.status) for skill in shown] == [(1, "rolled_back")] * 2


def test_an_edit_during_the_trials_is_kept(client, store, monkeypatch, tmp_path):
    steps = "\n".join(f"{n}. Run `{command}`." for n, command in enumerate(RELEASE, 1))
    path = Path(store.skills.add(own_skill(tmp_path, steps, "release-package")).path, "SKILL.md")
    edited, real = path.read_text() + "\nAsk Ada first.\n", learning.try_out

    def try_out(*args):
        path.write_text(edited)
        return real(*args)

    monkeypatch.setattr(learning, "try_out", try_out)
    work(store)
    drain(allow_failures=True)
    assert path.read_text() == edited
    assert any("that change is kept" in problem for problem in client.status().problems)


def test_a_script_that_no_sandbox_has_tried_waits_for_approval(store, home, monkeypatch, tmp_path):
    monkeypatch.setattr(
        trials, "check_scripts", lambda _: Trial(name="scripts", result="not run", detail="no bwrap")
    )
    assert (store.skills.add(own_skill(tmp_path)).status, published(home)) == ("staged", {})


def test_a_package_with_a_secret_is_not_kept(store, home, tmp_path):
    key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    with pytest.raises(InvalidInput):
        store.skills.add(own_skill(tmp_path, f"Use {key}"))
    assert not [path for path in home.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]


@pytest.mark.parametrize(("successes", "standing"), [(2, 1), (7, 2)])
def test_only_a_version_that_does_worse_is_rolled_back(store, home, tmp_path, successes, standing):
    store.skills.add(own_skill(tmp_path))
    first = published(home)
    uses(store, "old", 7, 100)
    store.skills.add(own_skill(tmp_path, "Guess."))
    uses(store, "new", successes, 40)
    shown = store.skills.show("answer-tickets")
    assert (shown.version, shown.status, published(home) == first) == (standing, "published", standing == 1)
    assert shown.versions[1].proven == (standing == 2)
    assert "+Guess." in store.skills.show("answer-tickets", 2).diff


def test_a_first_version_is_compared_with_runs_without_it(store, tmp_path):
    uses(store, "without", 8, 100, skills=())
    store.skills.add(own_skill(tmp_path))
    uses(store, "with", 1, 30)
    assert "worse than runs without it" in store.skills.list()[0].reason
