"""One turn with a tool's output, written to each host's own kind of transcript."""

import json
from datetime import datetime

from afterturn.pipeline.hosts.backfill import read_transcript, reader_of
from afterturn.pipeline.hosts.hermes import hook as hermes_hook
from afterturn.pipeline.hosts.openclaw import hook as openclaw_hook
from afterturn.pipeline.hosts.opencode import hook as opencode_hook
from afterturn.pipeline.hosts.pi import hook as pi_hook
from tests.hosts import test_claude_code_and_codex as command_hosts
from tests.hosts import test_hermes, test_openclaw, test_opencode, test_pi

PROMPT, REPLY = "We shipped today.", "Well done."


class Conversation:
    def __init__(self, path, hook, payload):
        self.path, self._hook, self._payload = path, hook, payload

    def live(self):
        """The events that the hook sends at the end of the turn, if it has never run before."""
        bridge = test_pi.Listener()
        bridge.place = lambda key: {}
        self._hook.handle(self._payload, bridge)
        return bridge.events

    def backfill(self, **defaults):
        return backfill(self.path, **defaults)


def backfill(path, **defaults):
    envelopes = read_transcript(path, reader_of(path), defaults, lambda folder: "default")
    return [json.loads(envelope.line) for envelope in envelopes]


def _milliseconds(at):
    return int(datetime.fromisoformat(at).timestamp() * 1000)


def _command_host(host):
    payload = {"hook_event_name": "Stop", "session_id": "s1", "transcript_path": str(host.path)}
    return Conversation(host.path, host.hook, payload)


def claude_code(folder, monkeypatch, at, output):
    host = command_hosts.Claude(folder)
    result = [{"type": "tool_result", "tool_use_id": "c1", "content": output}]
    host.say("user", PROMPT, timestamp=at)
    host.say("user", result, timestamp=at, toolUseResult={"stdout": output})
    host.say("assistant", REPLY, timestamp=at)
    return _command_host(host)


def codex(folder, monkeypatch, at, output):
    host = command_hosts.Codex(folder)
    host.write({"type": "session_meta", "payload": {"id": "s1"}})
    for item in (
        {"type": "message", "role": "user", "content": PROMPT},
        {"type": "function_call_output", "output": output, "call_id": "c1"},
        {"type": "message", "role": "assistant", "content": REPLY},
    ):
        host.write({"type": "response_item", "payload": item, "timestamp": at})
    return _command_host(host)


def pi(folder, monkeypatch, at, output):
    said = (("user", PROMPT), ("toolResult", output), ("assistant", REPLY))
    entries = [
        test_pi.entry(n + 1, n or None, *message) | {"timestamp": at} for n, message in enumerate(said)
    ]
    (path := folder / "a.jsonl").write_text(test_pi.lines(test_pi.HEADER, *entries))
    return Conversation(path, pi_hook, {"event": "turn_end", "transcript": str(path), "cwd": "/p"})


def opencode(folder, monkeypatch, at, output):
    monkeypatch.setenv("OPENCODE_DB", str(path := folder / "opencode.db"))
    database, time = test_opencode.Database(path), _milliseconds(at)
    database.session("a")
    database.say("a", time, "user", PROMPT)
    database.say("a", time + 1, "assistant", test_opencode.tool("bash", {}, output=output))
    database.say("a", time + 2, "assistant", REPLY)
    return Conversation(path, opencode_hook, {"event": "turn_end", "session": "a", "cwd": "/p"})


def hermes(folder, monkeypatch, at, output):
    host = test_hermes.Hermes(folder)
    host.time = _milliseconds(at) // 1000
    host.add(("user", PROMPT), ("tool", output), ("assistant", REPLY))
    host.database.close()
    payload = {"event": "on_session_end", "state": str(folder), "session": "s"}
    return Conversation(folder / "state.db", hermes_hook, payload)


def openclaw(folder, monkeypatch, at, output):
    host = test_openclaw.OpenClaw(folder)
    for role, text in (("user", PROMPT), ("toolResult", output), ("assistant", REPLY)):
        host.say(text, role, timestamp=_milliseconds(at))
    host.database.close()
    payload = {"event": "agent_end", "state": str(folder), "agentId": "main", "sessionId": "s"}
    return Conversation(host.path, openclaw_hook, payload)


WRITERS = (claude_code, codex, pi, opencode, hermes, openclaw)
