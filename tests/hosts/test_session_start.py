"""A session starts with its user's profile and cues, in every host."""

import json
import re
import subprocess

import pytest

from afterturn.pipeline.events.marker import OPEN, strip_recall
from afterturn.pipeline.ledger import tokens
from tests.inline import tell
from tests.integration.client.test_remote import url  # noqa: F401 (fixture)
from tests.rig import HOOK

STARTS = {
    "claude-code": {"hook_event_name": "SessionStart", "session_id": "s", "source": "startup"},
    "codex": {"hook_event_name": "SessionStart", "session_id": "s", "source": "startup"},
    "pi": {"event": "session_start"},
    "opencode": {"event": "session_start"},
    "hermes": {"event": "pre_llm_call", "session": "s", "prompt": "Hello", "first": True},
    "openclaw": {"event": "before_prompt_build", "prompt": "Hello", "first": True},
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("AFTERTURN_USER", "ada")
    monkeypatch.setenv("AFTERTURN_RECALL_SECONDS", "30")

    def run(host, **fields):
        payload = {**STARTS[host], "cwd": str(tmp_path), "state": str(tmp_path / "state"), **fields}
        done = subprocess.run(
            [*HOOK, host, "--store", "default"],
            input=json.dumps(payload),
            text=True,
            capture_output=True,
            check=True,
        )
        assert not done.stderr
        if "hook_event_name" not in payload:
            return done.stdout
        output = json.loads(done.stdout)["hookSpecificOutput"]
        assert output["hookEventName"] == "SessionStart"
        return output["additionalContext"]

    return run


@pytest.mark.parametrize("host", STARTS)
@pytest.mark.parametrize("is_remote", [False, True])
def test_a_session_starts_with_what_its_user_may_see(client, start, request, monkeypatch, host, is_remote):
    store = client.store()
    store.remember("I am allergic to peanuts.", user="ada")
    cue = store.remember("The staging database runs on port 5433.", user="ada")
    store.remember("The vault is in Zanzibar.", user="bob")
    store.forget(store.remember("The boat is in Tromsø.", user="ada").id)
    if is_remote:
        monkeypatch.setenv("AFTERTURN_URL", request.getfixturevalue("url"))
        monkeypatch.setenv(
            "AFTERTURN_TOKEN", tokens.create(client.settings, ["default"], "read", user="ada").token
        )
    block = start(host)
    assert block.startswith(OPEN) and strip_recall(block) == ""
    assert "peanuts" in block and "Zanzibar" not in block and "Tromsø" not in block
    (ref,) = re.findall(r"^- \[(\S+)\]", block, re.MULTILINE)
    assert store.read(ref, user="ada").memory.id == cue.id
    if "first" in STARTS[host]:
        assert "5433" not in start(host, first=False)


def test_a_full_profile_leaves_room_for_cues_within_the_host_s_limit(client, start):
    for number in range(25):
        client.store().remember(f"{number}号报告" + "必须使用表格" * 30, kind="instruction", user="ada")
    block = start("codex")
    assert len(block.encode()) <= 9_600 and "did not fit" in block and "\n- [" in block


def test_a_cue_comes_with_what_was_said_later(client):
    store = client.store()
    tell(store, "The staging database runs on port 5433.", at="2026-01-01")
    tell(store, "moved staging off 5433 btw, its 6000 now", at="2026-02-01")
    assert "6000" in store.profile(cues=True).context
