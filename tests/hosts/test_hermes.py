"""Hermes's hook, backfill and setup, on a database and settings shaped like its own."""

import json
import sqlite3

import pytest

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.hosts import setup
from afterturn.pipeline.hosts.backfill import reader_of
from afterturn.pipeline.hosts.bridge import Bridge
from afterturn.pipeline.hosts.hermes import transcripts
from afterturn.pipeline.hosts.hermes.hook import handle

SCHEMA = """
CREATE TABLE sessions (id, source, parent_session_id, cwd, started_at, tool_call_count);
CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, timestamp, tool_calls, tool_call_id,
                       tool_name, active DEFAULT 1, compacted DEFAULT 0, api_content DEFAULT 'recalled');
INSERT INTO sessions VALUES ('s', 'cli', NULL, '/work', 1, 0), ('child', 'cli', 's', '/work', 2, 0),
                            ('helper', 'subagent', 's', NULL, 3, 0);
"""
SUMMARY = "[CONTEXT COMPACTION — REFERENCE ONLY] The user likes yarn."
MERGED = f"[PRIOR CONTEXT — for reference only]\nTwo.\n\n[END OF PRIOR CONTEXT — SUMMARY BELOW]\n\n{SUMMARY}"
SKILL = '[IMPORTANT: The user has invoked the "ship" skill, indicating so.]\n\nAlways use yarn.\n\n'
TYPED = "The user has provided the following instruction alongside the skill invocation: "


def published(home):
    """The events that wait in the outbox, oldest first."""
    lines = [line for p in home.glob("outbox/**/*") if p.is_file() for line in p.read_text().splitlines()]
    events = [event for line in lines if "kind" in (event := json.loads(line))]
    return sorted(events, key=lambda event: event["accepted_at"])


def said(home, agent):
    """What the store holds of one agent's sessions."""
    paths = sorted((home / "stores/default/sources").rglob("*.jsonl"))
    held = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
    held = sorted((s for s in held if s.get("agent") == agent and "role" in s), key=lambda s: s["at"])
    return [(source["role"], source.get("content", "")) for source in held]


def identities(events):
    return [(event["session"], message["id"]) for event in events for message in event.get("messages", [])]


def contents(events):
    return [message.get("content") for event in events for message in event.get("messages", [])]


class Hermes:
    def __init__(self, folder):
        self.folder, self.time = folder, 1_780_000_000
        self.database = sqlite3.connect(folder / "state.db", isolation_level=None)
        self.database.executescript(SCHEMA)

    def add(self, *rows, session="s"):
        for role, content in rows:
            self.time += 1
            query = "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, ?, ?, ?)"
            self.database.execute(query, (session, role, content, self.time))

    def turn(self, *rows, session="s"):
        self.add(*rows, session=session)
        handle({"event": "on_session_end", "state": str(self.folder), "session": session}, Bridge("hermes"))

    def backfill(self):
        return list(reader_of(self.folder / "state.db")(self.folder / "state.db"))


@pytest.fixture
def hermes(tmp_path):
    yield (host := Hermes(tmp_path))
    host.database.close()


@pytest.mark.parametrize("summary", [[("user", SUMMARY), ("assistant", "Two.")], [("assistant", MERGED)]])
def test_a_compaction_neither_loses_nor_repeats_a_message(hermes, home, summary):
    hermes.turn(("user", "yes"), ("assistant", "One."))
    hermes.turn(("user", "yes"), ("assistant", "Two."))
    hermes.add(("user", "I use pnpm."))
    hermes.database.execute("UPDATE messages SET active = 0, compacted = 1")
    todo = ("user", "[Your active task list was preserved across context compression]")
    hermes.turn(("user", "yes"), *summary, ("user", "I use pnpm."), todo, ("assistant", "Three."))
    hermes.turn(("user", "yes"))
    live = published(home)
    assert contents(live) == ["yes", "One.", "yes", "Two.", "I use pnpm.", "Three.", "yes"]
    assert [event["kind"] for event in live] == ["turn_end", "turn_end", "compaction", "turn_end"]
    assert identities(hermes.backfill()) == identities(live)
    assert len(set(identities(live))) == 7


def test_only_what_the_user_typed_and_kept_is_the_users(hermes, home):
    hermes.add(("user", "Taken back."))
    hermes.database.execute("UPDATE messages SET active = 0")
    parts = "\0json:" + json.dumps([{"type": "text", "text": "See."}, {"type": "image_url"}])
    hermes.turn(("user", SKILL + TYPED + "To staging."), ("user", "[System: Continue now.]"), ("user", parts))
    hermes.turn(("user", "You are a helper."), session="helper")
    hermes.turn(("user", parts), ("user", "A branch."), session="child")
    assert (
        contents(published(home))
        == contents(hermes.backfill())
        == ["To staging.", "See.\n[image]", "A branch."]
    )
    assert published(home)[0]["outcome"]["skills"] == ["ship"]


def test_a_refused_turn_does_not_hold_up_those_that_follow(hermes, home):
    hermes.add(("assistant", "Calling."))
    hermes.database.execute("UPDATE messages SET tool_calls = ?", (json.dumps([{"id": "nameless"}]),))
    with pytest.raises(InvalidInput):
        hermes.turn()
    hermes.turn(("user", "Next."))
    assert contents(published(home)) == ["Next."]


def test_a_long_session_is_published_in_parts_with_its_outcome_once(hermes, home):
    hermes.database.execute("PRAGMA synchronous = OFF")
    hermes.turn(("user", SKILL + TYPED + "Go."), *(("assistant", str(n)) for n in range(500)))
    assert [(len(e["messages"]), "outcome" in e) for e in published(home)] == [(500, False), (1, True)]


def test_an_export_is_read_and_a_bad_line_costs_only_itself(tmp_path):
    rows = [{"role": "user", "content": text, "timestamp": 1e9} for text in (SUMMARY, "Hello.")]
    session = {"id": "s", "source": "cli", "parent_session_id": None, "tool_call_count": 0, "messages": rows}
    (path := tmp_path / "export.jsonl").write_text(f"\ufeff{json.dumps(session)}\r\n\r\n[1]\r\n")
    event, rejection = reader_of(path)(path)
    assert (contents([event]), rejection.line) == (["Hello."], 3)
    path.write_text('{"kind": "idle"}')
    assert not transcripts.recognises(path)


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(tmp_path))
    return tmp_path / "config.yaml"


@pytest.mark.parametrize("items", ["\n    - mine  # Why.", "\n  - mine", " [mine]"])
def test_installing_keeps_settings_comments_and_the_memory_provider(config, home, items):
    text = f'# Mine.\nmemory:\n  provider: "other"  # Keep.\nplugins:\n  enabled:{items}\n\n# End.\nx: 1\n'
    config.write_text(text)
    setup.install("hermes")
    assert "afterturn" in config.read_text() and 'provider: "other"  # Keep.' in config.read_text()
    assert not setup.install("hermes").changed
    setup.uninstall(home, "hermes")
    assert config.read_text() == text and not setup.is_installed("hermes")


@pytest.mark.parametrize("text", ["", "# Only a comment.\n", "plugins:\n", "model:\n  default: m\n"])
def test_installing_starts_the_list(config, text):
    config.write_text(text)
    setup.install("hermes")
    assert config.read_text().startswith(text) and "enabled:\n  - afterturn\n" in config.read_text()


@pytest.mark.parametrize("text", ["a: [", "- a", "plugins: {enabled: a}", "plugins: {disabled: [afterturn]}"])
def test_settings_that_cannot_take_the_plugin_are_left_alone(config, text):
    config.write_text(text)
    with pytest.raises(InvalidInput, match=r"config\.yaml"):
        setup.install("hermes")
    assert config.read_text() == text and not (config.parent / "plugins").exists()
