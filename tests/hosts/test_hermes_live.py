"""The real Hermes, on loopback only, against a scripted model."""

import json
import time

from afterturn.pipeline.hosts.database import open_read_only
from tests.hosts.rig import Desk, HostModel, MemoryErrand, loopback_only
from tests.hosts.test_hermes import published, said
from tests.inline import drain
from tests.integration.stages.test_skills import work

CONFIG = """\
model: {{provider: custom, default: m1, base_url: "{}", api_key: x, context_length: 128000}}
model_catalog: {{enabled: false}}
security: {{tirith_enabled: false, allow_lazy_installs: false}}
compression: {{protect_first_n: 0, protect_last_n: 2}}
"""


def hermes_at(desk, model):
    program = desk.host("hermes", "bin/hermes")
    desk.write(".hermes/config.yaml", CONFIG.format(model.url))
    desk.write(".hermes/models_dev_cache.json", {"mock": {"models": {}}})
    desk.write(".hermes/.update_check", {"ts": time.time(), "behind": 0})
    desk.afterturn("install", "hermes")
    command = (program, "chat", "-Q", "-t", "skills,afterturn")
    return lambda *words: desk.run(*command, *words, HERMES_DISABLE_LAZY_INSTALLS="1")


@loopback_only
def test_hermes_remembers_across_a_compaction_and_sessions_and_finds_a_learned_skill(tmp_path, home, client):
    desk, store = Desk(tmp_path, home), client.store()
    work(store)
    drain()
    (skill,) = store.skills.list()
    calls = []

    def script(body):
        return calls.pop() if calls and body.get("tools") else f"Reply {len(model.requests)}."

    with HostModel(script) as model:
        hermes = hermes_at(desk, model)
        calls += [("skills_list", {}), ("skill_view", {"name": skill.name})]
        hermes("-q", "Our package manager is pnpm.")
        assert skill.name in json.dumps(model.requests[0])
        turn, idle = published(home)
        assert (turn["kind"], turn["outcome"]["skills"], idle["kind"]) == ("turn_end", [skill.name], "idle")

        model.prompt_tokens = 125_000
        calls.append(("skills_list", {"category": "none"}))
        hermes("-c", "-q", "I live in Lisbon.")
        with open_read_only(desk.home / ".hermes/state.db") as database:
            assert database.execute("SELECT count(*) FROM messages WHERE compacted").fetchone()[0]
        assert "compaction" in [event["kind"] for event in published(home)]
        drain()

        store.remember("The spare key is under the blue pot.")  # Only a cue can bring this.
        model.requests.clear()
        model.prompt_tokens = 100
        errand = MemoryErrand(store)
        calls += reversed(errand.calls)
        hermes("-q", "Where do I live, and which package manager do we use?")
        errand.check(model.requests)
        assert "blue pot" in json.dumps(model.requests[0])
        assert "pnpm" in json.dumps(model.requests[0]) and "Lisbon" in json.dumps(model.requests[0])
    drain()

    held = said(home, "hermes")
    assert [text for role, text in held if role == "user"] == [
        "Our package manager is pnpm.",
        "I live in Lisbon.",
        "Where do I live, and which package manager do we use?",
    ]
    assert [role for role, _ in held].count("tool") >= 3
    assert not any("pier nine" in text for _, text in held)
    assert not any("CONTEXT" in text for _, text in held)
    desk.afterturn("ingest", str(desk.home / ".hermes/state.db"))
    drain()
    assert said(home, "hermes") == held
