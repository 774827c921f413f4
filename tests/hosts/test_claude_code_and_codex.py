"""Both hosts on their documented payloads and made-up transcripts. Neither program is run."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.hosts import setup
from afterturn.pipeline.hosts.bridge import Bridge
from afterturn.pipeline.hosts.claude_code import hook as claude_hook
from afterturn.pipeline.hosts.claude_code import transcripts as claude_transcripts
from afterturn.pipeline.hosts.codex import hook as codex_hook
from afterturn.pipeline.hosts.codex import transcripts as codex_transcripts
from tests.inline import drain, tell


class Transcript:
    def __init__(self, folder):
        self.path, self.count = folder / "s1.jsonl", 0

    def write(self, record):
        self.count += 1
        with self.path.open("a") as file:
            file.write(json.dumps({"timestamp": f"2026-03-10T09:00:{self.count:02}Z", **record}) + "\n")

    def stored(self):
        assert self.transcripts.recognises(self.path)
        return list(self.transcripts.read(self.path))

    def fire(self, name, **fields):
        """What the hook printed, and the events that it delivered."""
        bridge, sent = Bridge(self.name), []
        bridge.deliver = lambda envelopes: sent.extend(json.loads(e.line) for e in envelopes)
        payload = {"session_id": "s1", "transcript_path": str(self.path), "cwd": str(self.path.parent)}
        return self.hook.handle(payload | {"hook_event_name": name, **fields}, bridge), sent


class Claude(Transcript):
    name, hook, transcripts, settings = (
        "claude-code",
        claude_hook,
        claude_transcripts,
        ".claude/settings.json",
    )
    parent = None

    def say(self, role, content, **fields):
        uuid, message = f"u{self.count}", {"role": role, "content": content}
        ids = {"uuid": uuid, "parentUuid": self.parent, "sessionId": "s1"}
        self.write({"type": role, "message": message, **ids, **fields})
        self.parent = uuid

    def use_skill(self):
        self.say("assistant", [{"type": "tool_use", "id": "c1", "name": "Skill", "input": {"skill": "ship"}}])
        self.say("user", [{"type": "tool_result", "tool_use_id": "c1", "content": "Loaded"}])

    def say_and_rewind(self, text):
        parent = self.parent
        self.say("user", text)
        self.say("assistant", "Abandoned too.")
        self.parent = parent

    def add_noise(self):
        self.say("user", "Summary", isCompactSummary=True, parentUuid=None)
        self.say("user", "Expanded", isMeta=True)
        self.say("user", "A worker ended", origin={"kind": "task-notification"})
        self.say("user", "<command-name>/model</command-name><command-args>big</command-args>")
        self.say("user", "<system-reminder>Mind</system-reminder>[Request interrupted by user]")
        self.write({"type": "user", "uuid": "x", "isSidechain": True, "message": {"content": "Explore"}})


class Codex(Transcript):
    name, hook, transcripts, settings = "codex", codex_hook, codex_transcripts, ".codex/hooks.json"

    def item(self, **item):
        if not self.path.exists():
            self.write({"type": "session_meta", "payload": {"id": "s1"}})
        self.write({"type": "response_item", "payload": item})

    def say(self, role, text):
        self.item(type="message", role=role, content=[{"type": "input_text", "text": text}])

    def use_skill(self):
        self.item(
            type="function_call", name="shell", call_id="c1", arguments='{"cmd": "cat skills/ship/SKILL.md"}'
        )
        self.item(type="function_call_output", call_id="c1", output="Loaded")

    def say_and_rewind(self, text):
        self.say("user", text)
        self.say("assistant", "Abandoned too.")
        self.write({"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}})

    def add_noise(self):
        self.say("developer", "Recalled")
        self.say("user", "# AGENTS.md instructions for /app\nBe brief")
        self.say("user", "<environment_context>\n<cwd>/app</cwd>\n</environment_context>")
        self.say("user", "<turn_aborted>Stopped</turn_aborted>")
        self.write({"type": "event_msg", "payload": {"type": "user_message", "message": "Again"}})
        self.write({"type": "compacted", "payload": {"message": "Summary"}})


@pytest.fixture(params=[Claude, Codex])
def host(request, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    monkeypatch.delenv("CODEX_HOME", raising=False)
    return request.param(tmp_path)


def said(events):
    return [message.get("content") for event in events for message in event.get("messages", [])]


def test_a_lagging_reply_is_stored_once_and_backfill_adds_nothing(host, client):
    host.say("user", "Ship it.")
    host.use_skill()
    printed, first = host.fire("Stop", last_assistant_message="Shipped.")
    assert (printed, said(first)) == ("", ["Ship it.", None, "Loaded", "Shipped."])
    assert first[0]["outcome"]["skills"] == ["ship"]
    host.say("assistant", "Shipped.")
    _, late = host.fire("SessionEnd")
    assert late[0]["kind"] == "idle"

    def ids(events):
        return {(event["session"], message["id"]) for event in events for message in event["messages"]}

    assert ids(first) == ids(first + late) == ids(host.stored())


def test_a_partial_line_waits_and_a_replaced_file_is_read_again(host):
    host.say("user", "One.")
    host.say("assistant", "Two.")
    whole = host.path.read_bytes()
    host.path.write_bytes(whole[:-20])
    assert said(host.fire("Stop")[1]) == ["One."]
    host.path.write_bytes(whole)
    events = host.fire("PreCompact")[1]
    assert (events[0]["kind"], said(events)) == ("compaction", ["Two."])
    assert host.fire("Stop", last_assistant_message="Two.")[1] == []
    host.path.write_bytes(whole.replace(b"One", b"Uno"))
    assert said(host.fire("Stop")[1]) == ["Uno.", "Two."]
    host.path.unlink()
    assert host.fire("Stop") == ("", [])
    host.say("user", "New.")
    assert said(host.fire("Stop")[1]) == ["New."]


def test_without_a_transcript_the_calls_are_the_conversation(host):
    _, asked = host.fire("UserPromptSubmit", transcript_path=None, prompt="Hello.")
    _, answered = host.fire("Stop", transcript_path=None, last_assistant_message="Hi.")
    assert said(asked + answered) == ["Hello.", "Hi."]


def test_subagents_and_other_notifications_publish_nothing(host):
    host.say("user", "One.")
    assert host.fire("Stop", agent_id="a1") == ("", [])
    assert host.fire("Notification", notification_type="permission_prompt") == ("", [])


def test_only_typed_words_on_the_kept_branch_are_the_users(host):
    host.say("user", "One.")
    host.say_and_rewind("Abandoned.")
    host.say("user", "<div>Two.</div>")
    host.add_noise()
    host.say("user", "Three.")
    assert said(host.stored()) == said(host.fire("Stop")[1]) == ["One.", "<div>Two.</div>", "Three."]


def test_the_installed_command_captures_and_recalls(host, client, monkeypatch):
    monkeypatch.setenv("AFTERTURN_RECALL_SECONDS", "30")
    tell(client.store("default"), "Our database is Postgres.")
    setup.install(host.name)
    command = json.loads((Path.home() / host.settings).read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]

    def call(name, **fields):
        payload = {"hook_event_name": name, "session_id": "s1", "transcript_path": str(host.path), **fields}
        sent = json.dumps(payload | {"cwd": str(Path.home())})
        return subprocess.run(
            command, shell=True, input=sent, text=True, capture_output=True, check=True
        ).stdout

    host.say("user", "Our package manager is pnpm.")
    assert call("Stop", last_assistant_message="Noted.") == call("PreCompact") == ""
    drain()
    output = json.loads(call("UserPromptSubmit", prompt="Which package manager?"))["hookSpecificOutput"]
    assert "pnpm" in output["additionalContext"]


def test_installing_is_idempotent_and_keeps_the_users_settings(host):
    path, chosen = Path.home() / host.settings, setup.setup_of(host.name)
    theirs = {"model": "m", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say 'done"}]}]}}
    path.parent.mkdir()
    path.write_text("\ufeff" + json.dumps(theirs))
    assert not setup.is_installed(host.name)
    command = ["/My Tools/afterturn-hook", host.name]
    path.write_text(chosen.install(command)[path])
    assert shlex.split(json.loads(path.read_text())["hooks"]["Stop"][1]["hooks"][0]["command"]) == command
    assert setup.install(host.name).by_hand
    assert setup.install(host.name).changed == []
    assert len(json.loads(path.read_text())["hooks"]["Stop"]) == 2
    assert json.loads(chosen.uninstall()[path]) == theirs
    path.write_text('{"hooks": {"Stop": 1}}')
    with pytest.raises(InvalidInput, match="nothing was changed"):
        setup.install(host.name)
