import json
import os

import pytest
from click.testing import CliRunner

from afterturn.pipeline.hosts import setup
from afterturn.pipeline.reasoning.models.scripted.script import Hang
from afterturn.pipeline.reasoning.models.scripted.server import ScriptedModel
from afterturn.workers.cli.doctor import doctor
from tests.inline import drain, user


@pytest.fixture(autouse=True)
def scratch_hosts(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in list(os.environ):
        if name.startswith(("CLAUDE_", "CODEX_", "XDG_", "PI_", "HERMES_", "OPENCODE_", "OPENCLAW_")):
            monkeypatch.delenv(name)


def examine(**environment):
    result = CliRunner().invoke(doctor, ["--json"], env=environment)
    assert "hunter2" not in result.output
    checks = {check["name"]: check for check in json.loads(result.stdout)}
    broken = {name for name, check in checks.items() if check["state"] == "broken"}
    assert result.exit_code == bool(broken)
    assert all(check["fix"] for check in checks.values() if check["state"] != "ok")
    return checks, broken


def test_a_fresh_machine_has_only_notes():
    checks, broken = examine()
    assert not broken
    assert {checks[name]["state"] for name in ("workers", "model", "codex")} == {"note"}


def test_a_bad_setting_is_named():
    assert "AFTERTURN_MODEL" in examine(AFTERTURN_MODEL="x")[0]["settings"]["detail"]


def test_a_model_extracts_and_calls_a_tool():
    with ScriptedModel() as model:
        checks, _ = examine(**model.environment())
    assert (checks["model"]["state"], checks["tools"]["state"]) == ("ok", "ok")
    assert "extracted 'I moved to Lisbon" in checks["model"]["detail"]
    assert "ping('hello')" in checks["tools"]["detail"]
    assert sorted(request.task for request in model.requests) == ["extract", "ping", "ping"]


def test_a_model_that_extracts_nothing_and_calls_no_tool_is_noted():
    with ScriptedModel(lambda request: {"ok": True} if request.task == "ping" else {"memories": []}) as model:
        checks, _ = examine(**model.environment())
    assert (checks["model"]["state"], checks["tools"]["state"]) == ("note", "note")


def test_a_model_that_answers_only_a_ping_is_broken():
    with ScriptedModel(lambda request: {"ok": True} if request.task == "ping" else "Hello!") as model:
        assert examine(**model.environment())[1] == {"model"}


def test_a_slow_model_is_only_a_note_that_names_the_timeout():
    with ScriptedModel(lambda _: Hang()) as model:
        check = examine(**model.environment(), AFTERTURN_MODEL_TIMEOUT="0.2")[0]["model"]
    assert (check["state"], check["detail"]) == ("note", "the check did not end within 0.2 s")
    assert "AFTERTURN_MODEL_TIMEOUT" in check["fix"]


def test_what_is_configured_and_fails_is_broken(tmp_path):
    with ScriptedModel() as not_afterturn:
        _, broken = examine(
            AFTERTURN_REDIS_URL=f"unix://:hunter2@{tmp_path}/none.sock",
            AFTERTURN_URL=not_afterturn.url,
            AFTERTURN_TOKEN="hunter2",
        )
    assert broken == {"broker", "server"}


def test_a_hosts_faults_and_lost_program_are_found(home, tmp_path):
    setup.install("codex")
    (home / "logs").mkdir(parents=True)
    (home / "logs/hook.log").write_text('torn\n{"time": 9e9, "host": "codex", "reason": "disk full"}\n')
    assert "disk full" in examine()[0]["codex"]["detail"]
    for path, text in setup.setup_of("codex").install([f"{tmp_path}/a b/afterturn-hook", "codex"]).items():
        path.write_text(text)
    assert examine()[1] == {"codex"}


def test_an_old_sqlite_is_broken(monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    checks, broken = examine()
    assert broken == {"sqlite"}
    assert "too old" in checks["sqlite"]["detail"]


@pytest.mark.parametrize(
    ("messages", "named", "state"),
    [
        ([user(f"My name is {name}.") for name in ("Ada Obi", "Bo Lind", "Cy Marsh")], False, "note"),
        ([user(f"My user ID is {name}_381.") for name in ("ada", "bo", "cy")], False, "note"),
        ([user("I like tea.", name=name) for name in ("Ada", "Bo", "Cy")], False, "note"),
        ([user(f"My name is {name}.") for name in ("Ada Obi", "Bo Lind", "Cy Marsh")], True, "ok"),
        ([user(f"I live in {city}.") for city in ("Lyon", "Bergen", "Porto")], False, "ok"),
        ([user(f"My sister's name is {name}.") for name in ("Ada", "Bea", "Cleo")], False, "ok"),
    ],
)
def test_sessions_of_different_people_need_a_user(client, messages, named, state):
    for number, message in enumerate(messages):
        client.store("desk").turn_end([message], session=str(number), user=str(number) if named else None)
    drain()
    check = examine()[0]["users"]
    assert check["state"] == state
    assert ("desk (3 people)" in check["detail"] and "`user`" in check["fix"]) == (state == "note")
    assert "Ada" not in check["detail"]
