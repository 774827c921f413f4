"""The real OpenCode against a scripted model."""

import json

import pytest

from afterturn.pipeline.events.marker import OPEN
from tests.hosts.rig import Desk, HostModel, MemoryErrand, loopback_only
from tests.hosts.test_pi_live import in_order, pi_at, stored
from tests.inline import drain, texts
from tests.integration.stages.test_skills import work


def opencode_at(desk, model):
    program = desk.host("opencode", "node_modules/opencode-linux-*64/bin/opencode")
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": model.url, "apiKey": "x"},
        "models": {"m1": {"limit": {"context": 128000, "output": 4096}}},
    }
    settings = {"model": "mock/m1", "autoupdate": False, "share": "disabled", "enabled_providers": ["mock"]}
    desk.write(".config/opencode/opencode.json", {**settings, "provider": {"mock": provider}})
    # It installs a package here at each start until it has one, and the next start may wait a minute for the
    # lock that a failed attempt left. Our plugin does not use the package.
    (desk.home / ".config/opencode/node_modules").mkdir()
    installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    desk.write(".config/opencode/package-lock.json", installed)
    switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    desk.environment |= {"npm_config_offline": "true", **{f"OPENCODE_DISABLE_{s}": "1" for s in switches}}
    # Its skill tool lists a skill's other files with ripgrep, which it would download.
    desk.script("bin/rg", "#!/bin/sh\n")
    desk.environment["PATH"] += f":{desk.home}/bin"
    desk.afterturn("install", "opencode")
    return program


@pytest.mark.timeout(400)
@loopback_only
def test_opencode_hears_what_pi_was_told_and_remembers_across_a_compaction(tmp_path, home, client):
    desk, store = Desk(tmp_path, home), client.store()
    work(store)
    drain()
    (skill,) = store.skills.list()
    with HostModel() as model:
        desk.run(pi_at(desk, model), "-p", text="Our package manager is pnpm.")
        drain()

        def use_the_skill_and_fill_the_window(body):
            model.prompt_tokens = 125_000 if len(model.requests) == 2 else 100
            return next(calls, "Noted.")

        calls = iter(
            [("skill", {"name": skill.name}), ("bash", {"command": "echo fine", "description": "x"})]
        )
        store.remember("The spare key is under the blue pot.")  # Only a cue can bring this.
        model.requests.clear()
        model.script = use_the_skill_and_fill_the_window
        run = [opencode_at(desk, model), "run", "--title", "test"]
        desk.run(*run, text="I live in Lisbon. Which package manager do we use?")
        asked = json.dumps(model.requests[0])
        assert OPEN in asked and "pnpm" in asked and "blue pot" in asked and skill.name in asked
        summaries = [request for request in model.requests if not request.get("tools")]
        assert summaries and OPEN not in json.dumps(summaries)
        outbox = "".join(path.read_text() for path in home.glob("outbox/**/*") if path.is_file())
        assert f'"skills": ["{skill.name}"]' in outbox and '"kind": "idle"' in outbox
        assert "echo fine" in outbox and "Continue if" not in outbox
        drain()
        assert any("Lisbon" in text for text in texts(store))

        model.requests.clear()
        errand = MemoryErrand(store)
        model.script = in_order(*errand.calls)
        desk.run(*run, text="Where do I live?")
        assert "Lisbon" in json.dumps(model.requests[0])
        errand.check(model.requests)
    drain()
    before = stored(home)
    desk.afterturn("ingest", str(desk.home / ".local/share/opencode/opencode.db"))
    drain()
    assert before and stored(home) == before
    # The parts that the plugin puts before a prompt are not stored.
    assert not any(b"prt_afterturn" in path.read_bytes() for path in desk.home.rglob("opencode.db*"))
