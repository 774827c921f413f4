"""OpenCode's database, read live and for backfill."""

import json
import sqlite3

import pytest

from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.hosts.opencode import hook, transcripts
from tests.hosts.test_pi import Listener


class Database:
    def __init__(self, path):
        self.path, self.sql = path, sqlite3.connect(path, isolation_level=None).execute
        self.sql("PRAGMA synchronous = OFF")
        self.sql("CREATE TABLE session (id, parent_id, directory, revert, time_created)")
        self.sql("CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data)")
        self.sql("CREATE TABLE part (id PRIMARY KEY, message_id, session_id, data)")

    def session(self, name, began=0, parent=None, undone=None):
        revert = undone and json.dumps({"messageID": undone})
        self.sql("INSERT INTO session VALUES (?, ?, '/p', ?, ?)", (name, parent, revert, began))

    def say(self, session, time, role, *parts, finished=True, **info):
        name, data = f"{session}{time}", {"role": role, "time": {"completed": finished and time}, **info}
        self.sql("REPLACE INTO message VALUES (?, ?, ?, ?)", (name, session, time, json.dumps(data)))
        for number, part in enumerate(parts):
            part = json.dumps({"type": "text", "text": part} if isinstance(part, str) else part)
            self.sql("REPLACE INTO part VALUES (?, ?, ?, ?)", (f"{name}-{number}", name, session, part))


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENCODE_DB", str(path := tmp_path / "open code?.db"))
    return Database(path)


def tool(name, arguments, **state):
    state = {"status": "completed", "input": arguments, "output": "Output.", **state}
    return {"type": "tool", "tool": name, "callID": name, "state": state}


def test_only_what_was_typed_and_stands_is_the_users(database):
    database.session("a", undone="a6")
    pasted = {"type": "text", "text": "I am a file.", "synthetic": True}
    database.say("a", 1, "user", "One", pasted, summary={"diffs": []})
    database.say(
        "a", 2, "assistant", tool("skill", {"name": "deploy"}), tool("bash", {}, metadata={"exit": 1})
    )
    database.say("a", 3, "user", {"type": "compaction"})
    database.say("a", 4, "assistant", "A summary.", summary=True)
    database.say("a", 5, "user", pasted)
    database.say("a", 6, "user", "Undone.")
    database.session("subagent", parent="a")
    database.say("subagent", 7, "user", "You are a helper.")
    database.session("fork", began=8)
    database.say("fork", 1, "user", "One")
    database.say("fork", 9, "user", "Two")
    first, forked = transcripts.read(database.path)
    said = [(m["role"], m["content"], m.get("is_error")) for m in first["messages"] + forked["messages"]]
    results = [("tool", "Output.", False), ("tool", "Output.", True)]
    assert said == [("user", "One", None), ("assistant", "", None), *results, ("user", "Two", None)]
    assert (first["outcome"], first["cwd"]) == (None, "/p") and first["messages"][1]["skills"] == ["deploy"]


def test_the_hook_goes_on_from_its_place_and_waits_for_a_reply_to_end(database):
    bridge = Listener()

    def on(event):
        hook.handle({"event": event, "cwd": "/p", "session": "a"}, bridge)
        return bridge.take()

    database.session("a")
    database.say("a", 1, "user", "One")
    database.say("a", 2, "assistant", "Hal", finished=False)
    assert on("compaction") == [("compaction", ["One"])]
    database.say("a", 2, "assistant", "Half and whole.")
    assert on("turn_end") == [("turn_end", ["Half and whole."])]
    assert on("idle") == [("idle", [])]


@pytest.mark.parametrize("data", ["{", '{"role": "assistant", "time": null}'])
def test_a_damaged_session_is_reported_and_other_files_are_passed_over(database, tmp_path, data):
    for began, name in enumerate("ab"):
        database.session(name, began)
        database.say(name, 5, "user", "Hello")
    database.sql("UPDATE message SET data = ? WHERE session_id = 'a'", (data,))
    rejection, event = transcripts.read(database.path)
    assert isinstance(rejection, Rejection) and event["session"] == "opencode-b"
    (tmp_path / "text").write_text("{}\n" * 100)
    assert transcripts.recognises(database.path) and not transcripts.recognises(tmp_path / "text")
