"""OpenClaw's hook, backfill and setup, on a database and settings shaped like its own."""

import json
import re
import sqlite3

import pytest
import zstandard

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.hosts import setup
from afterturn.pipeline.hosts.backfill import reader_of
from afterturn.pipeline.hosts.bridge import Bridge
from afterturn.pipeline.hosts.openclaw import transcripts
from afterturn.pipeline.hosts.openclaw.entries import words_of
from afterturn.pipeline.hosts.openclaw.hook import handle
from tests.hosts.test_hermes import contents, identities, published

SCHEMA = """
CREATE TABLE session_windows (session_id, session_key, previous_session_id, reason, created_at,
                              hook_external_content_source);
CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd);
INSERT INTO session_windows VALUES ('s', 'agent:main:main', NULL, NULL, 1, NULL);
"""


class OpenClaw:
    def __init__(self, state):
        self.state, self.entries = state, []
        self.path = state / "agents/main/agent/openclaw-agent.sqlite"
        self.path.parent.mkdir(parents=True)
        self.database = sqlite3.connect(self.path, isolation_level=None)
        self.database.executescript(SCHEMA)
        self.store({"type": "session", "version": 3, "id": "s", "cwd": "/work"})

    def store(self, entry):
        text = json.dumps(entry)
        columns = (text, None) if len(text) < 1024 else (None, zstandard.compress(text.encode()))
        self.database.execute(
            "INSERT INTO transcript_events VALUES ('s', ?, ?, ?)", (len(self.entries), *columns)
        )
        self.entries.append(entry)

    def add(self, kind, **fields):
        number = len(self.entries)
        self.store({"type": kind, "id": f"e{number}", "parentId": self.entries[-1]["id"], **fields})

    def say(self, text, role="user", **fields):
        time = 1_780_000_000_000 + len(self.entries)
        self.add("message", message={"role": role, "content": text, "timestamp": time, **fields})

    def fire(self, event, **context):
        return handle(
            {"event": event, "state": str(self.state), "agentId": "main", "sessionId": "s", **context},
            Bridge("openclaw"),
        )

    def backfill(self):
        return list(reader_of(self.path)(self.path))


@pytest.fixture
def claw(tmp_path):
    yield (host := OpenClaw(tmp_path))
    host.database.close()


def test_backfill_of_either_format_repeats_what_live_capture_sent_once(claw, home):
    claw.say("yes")
    claw.say("long " * 300, "assistant")
    claw.fire("agent_end")
    claw.say("yes")
    claw.fire("before_compaction")
    claw.add("compaction", summary="The user likes yarn.")
    claw.fire("before_reset")
    claw.add("reset", parentId=None)
    claw.say("Afresh.")
    claw.fire("agent_end")
    claw.fire("agent_end")
    live = published(home)
    assert [event["kind"] for event in live] == ["turn_end", "compaction", "idle", "turn_end"]
    assert contents(live) == ["yes", "long " * 300, "yes", "Afresh."]
    (path := claw.state / "agents/main/sessions/s.jsonl").parent.mkdir()
    path.write_text("\r\n".join(map(json.dumps, claw.entries)), encoding="utf-8-sig")
    assert reader_of(path) is transcripts.read
    assert identities(claw.backfill()) == identities(transcripts.read(path)) == identities(live)
    assert not transcripts.recognises(path.rename(claw.state / "from-pi.jsonl"))


def test_a_rewritten_transcript_is_read_again(claw, home):
    claw.say("One.")
    claw.fire("agent_end")
    claw.database.execute("DELETE FROM transcript_events WHERE seq > 0")
    del claw.entries[1:]
    claw.add("message", id="other", message={"role": "user", "content": "Two.", "timestamp": 10**12})
    claw.fire("agent_end")
    assert contents(published(home)) == ["One.", "Two."]


def test_a_refused_turn_does_not_hold_up_those_that_follow(claw, home):
    claw.add("message", timestamp="never", message={"role": "user", "content": "Bad."})
    with pytest.raises(InvalidInput):
        claw.fire("agent_end")
    claw.say("Next.")
    claw.fire("agent_end")
    assert contents(published(home)) == ["Next."]


def test_only_the_owners_words_on_the_live_branch_are_the_users(claw):
    claw.say("Mine.")
    claw.say("I am a guest.", __openclaw={"senderIsOwner": False, "senderName": "Bo"})
    claw.say("From an agent.", provenance={"kind": "inter_session"})
    claw.say("[OpenClaw heartbeat poll]")
    claw.say("Abandoned.")
    claw.add("leaf", targetId="e4")
    (event,) = claw.backfill()
    assert [(m["content"], m["name"]) for m in event["messages"]] == [
        ("Mine.", None),
        ("I am a guest.", "Bo"),
    ]
    claw.database.execute("UPDATE session_windows SET session_key = 'agent:main:subagent:1'")
    assert claw.backfill() == []


@pytest.mark.parametrize(
    "text",
    [
        "[Tue 2026-03-10 09:00 UTC] Hello.",
        'Sender: ⟦openclaw:ctx⟧\n```json\n{"name": "Ada"}\n```\n\n[Tue 2026-03-10 09:00 UTC] Hello.',
        "Hello.\n\nContext: ⟦openclaw:ctx⟧\nThe channel's topic",
        "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nx\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>\nHello.",
    ],
)
def test_wrappers_are_removed(text):
    assert words_of(text) == "Hello."


def as_json(text):
    """This file's JSON5 samples as plain JSON, so that the product's parser does not check its own work."""
    text = re.sub(r"// .*|/\* .*? \*/", "", text).replace("'", '"')
    text = re.sub(r"(\w+): ", r'"\1": ', text)
    return re.sub(r",(\s*[]}])", r"\1", text)


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENCLAW_CONFIG_PATH", str(tmp_path / "openclaw.json"))
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(tmp_path))
    return tmp_path / "openclaw.json"


@pytest.mark.parametrize(
    "text",
    [
        "// Mine.\n{ // Why.\n  url: 'http://x/*y', /* a, b */ plugins: {allow: ['a',], slots: {memory: 'b'}},\n}\n",
        '{\r\n  "plugins": {"allow": [], "entries": {"a": {"enabled": false}}}\r\n}\r\n',
        '{"n": -1.5e+3}',
    ],
)
def test_installing_and_uninstalling_leave_every_other_character(config, home, text):
    config.write_bytes(text.encode())
    setup.install("openclaw")
    installed = config.read_text()
    assert '"allowConversationAccess": true' in installed
    assert installed.count('"afterturn"') == (2 if "['a',]" in text else 1)
    assert json.loads(as_json(installed))["plugins"]["entries"]["afterturn"]["enabled"] is True
    assert not setup.install("openclaw").changed
    setup.uninstall(home, "openclaw")
    assert config.read_bytes() == text.encode() and not setup.is_installed("openclaw")


def test_uninstalling_after_openclaw_has_rewritten_its_settings(config, home):
    plugins = {"allow": ["a", "afterturn"], "entries": {"a": {}, "afterturn": {"enabled": True}}}
    config.write_text(json.dumps({"plugins": plugins}, indent=2))
    setup.uninstall(home, "openclaw")
    assert json.loads(config.read_text()) == {"plugins": {"allow": ["a"], "entries": {"a": {}}}}


@pytest.mark.parametrize("text", ["{a: ", "[]", "{a: 1 b: 2}", "{} /*", "{plugins: {enabled: false}}"])
def test_settings_that_cannot_take_the_plugin_are_left_alone(config, text):
    config.write_text(text)
    with pytest.raises(InvalidInput, match=r"openclaw\.json"):
        setup.install("openclaw")
    assert config.read_text() == text and not (config.parent / "extensions").exists()
