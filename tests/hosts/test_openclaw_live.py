"""The real OpenClaw's gateway, on loopback only, against a scripted model."""

import json
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.hosts.rig import Desk, HostModel, MemoryErrand, loopback_only
from tests.hosts.test_hermes import published, said
from tests.inline import drain
from tests.integration.stages.test_skills import work
from tests.rig import until

PORT = 18789
OFFLINE = ("NO_AUTO_UPDATE", "OFFLINE", "DISABLE_BONJOUR", "SKIP_CHANNELS", "SKIP_CRON", "NO_RESPAWN")


def listening():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0


def openclaw_at(desk, model):
    program = desk.host("openclaw", "node_modules/.bin/openclaw")
    models = [{"id": "m1", "name": "m1", "contextWindow": 128000}]
    provider = {"baseUrl": model.url, "api": "openai-completions", "apiKey": "x", "models": models}
    defaults = {"model": {"primary": "mock/m1"}, "compaction": {"keepRecentTokens": 1}}
    settings = {
        "models": {"catalogRefresh": {"enabled": False}, "providers": {"mock": provider}},
        "agents": {"defaults": defaults},
        "update": {"checkOnStart": False},
        "telemetry": {"enabled": False},
        "gateway": {"mode": "local", "port": PORT, "auth": {"mode": "token", "token": "scratch"}},
        "plugins": {"allow": ["openai"], "slots": {"memory": "none"}},
    }
    desk.write(".openclaw/openclaw.json", settings)
    desk.environment |= {"DO_NOT_TRACK": "1", **{f"OPENCLAW_{name}": "1" for name in OFFLINE}}
    desk.afterturn("install", "openclaw")
    return program


@contextmanager
def gateway(desk, model):
    program = openclaw_at(desk, model)
    with (desk.home / "gateway.log").open("wb") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = subprocess.Popen([program, "gateway", "run"], env=desk.environment, **streams)
    try:
        until(lambda: process.poll() is not None or listening(), seconds=200)
        assert process.poll() is None, (desk.home / "gateway.log").read_text()
        yield lambda *words: desk.run(program, *words)
    finally:
        process.terminate()
        process.wait(60)


@pytest.mark.timeout(600)
@loopback_only
def test_openclaw_remembers_across_a_compaction_and_sessions_and_finds_a_learned_skill(
    tmp_path, home, client
):
    desk, store = Desk(tmp_path, home), client.store()
    work(store)
    drain()
    (skill,) = store.skills.list()
    # Long enough for OpenClaw to compress the entry.
    reply = "Noted. " * 300
    calls = []
    with HostModel(lambda body: calls.pop() if calls else reply) as model, gateway(desk, model) as openclaw:
        openclaw("agent", "--agent", "main", "-m", "Our package manager is pnpm.")
        until(lambda: published(home))
        openclaw("sessions", "compact", "agent:main:main")
        until(lambda: "compaction" in [event["kind"] for event in published(home)])
        drain()

        store.remember("The spare key is under the blue pot.")  # Only a cue can bring this.
        model.requests.clear()
        errand = MemoryErrand(store)
        calls += reversed(errand.calls)
        calls.append(("read", {"path": f"{desk.home}/.openclaw/workspace/skills/{skill.name}/SKILL.md"}))
        openclaw("agent", "--session-id", "second", "-m", "Which package manager do we use?")
        errand.check(model.requests)
        assert "blue pot" in json.dumps(model.requests[0])
        assert "pnpm" in json.dumps(model.requests[0])
        assert f"{skill.name}/SKILL.md" in json.dumps(model.requests[0])
        until(lambda: [skill.name] in [e.get("outcome", {}).get("skills") for e in published(home)])
    drain()

    held = said(home, "openclaw")
    assert [text for role, text in held if role == "user"] == [
        "Our package manager is pnpm.",
        "Which package manager do we use?",
    ]
    assert [text.strip() for role, text in held if role == "assistant"].count(reply.strip()) == 2
    desk.afterturn("ingest", str(desk.home / ".openclaw/agents/main/agent/openclaw-agent.sqlite"))
    drain()
    assert said(home, "openclaw") == held
