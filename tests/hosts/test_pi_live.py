"""The real Pi against a scripted model."""

import json
import re

from pydantic import BaseModel

from afterturn.pipeline.events.marker import OPEN
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import Prompt, Tool
from tests.hosts.rig import Desk, HostModel, MemoryErrand, loopback_only
from tests.inline import drain, texts
from tests.integration.stages.test_skills import work


def pi_at(desk, model):
    program = desk.host("pi", "node_modules/.bin/pi")
    models = [{"id": "m1", "contextWindow": 128000}]
    provider = {"baseUrl": model.url, "api": "openai-completions", "apiKey": "x", "models": models}
    desk.write(".pi/agent/models.json", {"providers": {"mock": provider}})
    settings = {"defaultProvider": "mock", "defaultModel": "m1", "enableInstallTelemetry": False}
    desk.write(".pi/agent/settings.json", {**settings, "compaction": {"keepRecentTokens": 1}})
    desk.environment |= {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
    desk.afterturn("install", "pi")
    return program


def in_order(*replies):
    left = list(replies)
    return lambda body: left.pop(0) if left else "Noted."


def stored(home):
    return {path: path.read_text() for path in home.glob("stores/default/sources/**/*") if path.is_file()}


@loopback_only
def test_pi_remembers_across_sessions_and_a_compaction_and_finds_a_learned_skill(tmp_path, home, client):
    desk, store = Desk(tmp_path, home), client.store()
    work(store)
    drain()
    (skill,) = store.skills.list()
    errand = MemoryErrand(store)

    def read_the_skill(body):
        model.script = in_order(*errand.calls)
        (path,) = re.findall(r"<location>(.*?)</location>", json.dumps(body))
        return "read", {"path": path}

    with HostModel(read_the_skill) as model:
        pi = pi_at(desk, model)
        desk.run(pi, "-p", text="Our package manager is pnpm.")
        assert skill.name in json.dumps(model.requests[0])
        assert "npm publish" in json.dumps(model.requests[1]["messages"][-1])
        errand.check(model.requests)
        outbox = "".join(path.read_text() for path in home.glob("outbox/**/*") if path.is_file())
        assert f'"skills": ["{skill.name}"]' in outbox and '"kind": "idle"' in outbox
        drain()

        store.remember("The spare key is under the blue pot.")  # Only a cue can bring this.
        model.requests.clear()
        model.prompt_tokens = 125_000
        desk.run(pi, "-p", text="I live in Lisbon. Which package manager do we use?")
        asked, *summaries = map(json.dumps, model.requests)
        assert OPEN in asked and "pnpm" in asked and "blue pot" in asked
        assert summaries and OPEN not in "".join(summaries)
    drain()
    assert any("Lisbon" in text for text in texts(store))
    sessions = desk.home / ".pi/agent/sessions"
    kept = "".join(path.read_text() for path in sessions.rglob("*.jsonl"))
    assert '"type":"compaction"' in kept and kept.count(OPEN) == 2  # Only in what `recall` and `read` gave.

    before = stored(home)
    desk.afterturn("ingest", str(sessions))
    drain()
    assert before and stored(home) == before


class Word(BaseModel):
    word: str


@loopback_only
def test_pi_serves_as_the_model_without_tools_hooks_or_a_session(tmp_path, home, monkeypatch):
    desk = Desk(tmp_path, home)
    call = json.dumps({"tool_calls": [{"name": "shout", "arguments": {"word": "tea"}}]})
    with HostModel(in_order(call, '{"word": "done"}')) as server:
        program = pi_at(desk, server)
        monkeypatch.setattr("os.environ", {**desk.environment, "AFTERTURN_MODEL_COMMAND": program})
        # Pi is started from the loop's thread, which must be a new one to be in this test's network.
        monkeypatch.setattr("afterturn.pipeline.reasoning.models.loop._loops", {})
        model, shout = Model("host:pi:mock/m1"), Tool("shout", "Shouts.", Word, lambda w: w.word.upper())
        answer = model.ask(Prompt("# Task: words"), "--help @/etc/hostname $(id)", Word, [shout])
    first, second = server.requests
    assert answer.word == "done" and not first.get("tools")
    assert "# Task: words" in json.dumps(first["messages"][0]) and "Shouts." in json.dumps(first)
    assert "--help @/etc/hostname $(id)" in json.dumps(first["messages"][-1])
    assert "TEA" in json.dumps(second["messages"][-1])
    assert model.take_usage().input_tokens == 200
    assert not list(desk.home.rglob("*.jsonl")) and not list(home.glob("outbox/**/*.*"))
