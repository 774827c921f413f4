"""Pi's session files, read live and for backfill, and Pi's failures as a model."""

import json

import psutil
import pytest
from pydantic import BaseModel

from afterturn.contracts.errors import InvalidInput, ModelUnavailable, TransientError
from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.hosts.bridge import Bridge
from afterturn.pipeline.hosts.pi import hook, transcripts
from afterturn.pipeline.hosts.pi.entries import messages_of
from afterturn.pipeline.reasoning.models.failures import ContextOverflow
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import Prompt
from tests.rig import alive, until


class Listener(Bridge):
    def __init__(self):
        super().__init__("host", "default")
        self.events = []

    def deliver(self, envelopes):
        self.events += [json.loads(envelope.line) for envelope in envelopes]

    def take(self):
        events, self.events = self.events, []
        return [(e["kind"], [m.get("content") for m in e.get("messages", [])]) for e in events]


def entry(number, parent, role="user", content="", **fields):
    message = {"role": role, "content": content, **fields}
    at = f"2026-03-10T09:00:{number:02}.000Z"
    return {
        "type": "message",
        "id": str(number),
        "parentId": parent and str(parent),
        "timestamp": at,
        "message": message,
    }


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


HEADER = {"type": "session", "version": 3, "id": "a", "timestamp": "2026-03-10T09:00:00.000Z", "cwd": "/p"}


def test_only_what_was_typed_on_the_live_branch_is_the_users():
    skill = '<skill name="deploy" location="/s">\nI am a body.\n</skill>\n\nto staging'
    messages = messages_of(
        [
            HEADER,
            entry(1, None, "system", "Be brief."),
            entry(2, 1, content=skill),
            entry(3, 2, content="Abandoned."),
            {"type": "branch_summary", "id": "4", "parentId": "2", "summary": "A summary."},
            entry(5, 4, "bashExecution", command="ls", output="x"),
            entry(6, 5, "custom", "From an extension."),
            entry(7, 6, "toolResult", [{"type": "text", "text": "I am output."}], toolCallId="c"),
            {"type": "compaction", "id": "8", "parentId": "7", "summary": "A summary."},
            entry(9, 8, content='<file name="/n.md">\nI am a file.\n</file>\nRead it'),
        ]
    )
    said = [(message["role"], message["content"]) for message in messages]
    assert said == [("user", "to staging"), ("tool", "I am output."), ("user", "[file]\nRead it")]
    assert messages[0]["skills"] == ["deploy"]


def test_ids_outlast_an_upgrade_of_the_format():
    new = [entry(1, None, content="Yes"), entry(2, 1, content="Yes")]
    old = [{key: e[key] for key in ("type", "timestamp", "message")} for e in new]
    assert messages_of(old) == messages_of(new) and len({m["id"] for m in messages_of(old)}) == 2


def test_the_hook_goes_on_from_its_place_and_leaves_half_a_line(tmp_path):
    path, bridge = tmp_path / "a.jsonl", Listener()
    text = lines(HEADER, entry(1, None, content="One"), entry(2, 1, content="Two"))

    def on(event):
        hook.handle({"event": event, "cwd": "/p", "transcript": str(path)}, bridge)
        return bridge.take()

    assert on("idle") == []
    path.write_text(text[:-9])
    assert on("turn_end") == [("turn_end", ["One"])]
    path.write_text(text)
    assert on("compaction") == [("compaction", ["Two"])]
    assert on("idle") == [("idle", [])]

    path.write_text(
        text + lines({**entry(3, 2, content="Bad"), "timestamp": "never"}, entry(4, 3, content="Four"))
    )
    with pytest.raises(InvalidInput):
        on("turn_end")
    assert on("turn_end") == [("turn_end", ["Four"])]


def test_what_a_fork_copied_stays_in_its_own_session(tmp_path):
    parent, fork, first = tmp_path / "a.jsonl", tmp_path / "b.jsonl", entry(1, None, content="One")
    parent.write_text(lines(HEADER, first))
    header = {**HEADER, "id": "b", "timestamp": "2026-03-10T09:00:05.000Z", "parentSession": str(parent)}
    fork.write_text(lines(header, first, entry(6, 1, content="Two")))
    copied, own = transcripts.read(fork)
    assert [copied] == list(transcripts.read(parent)) and own["session"] == "pi-b"


def test_a_resaved_file_is_read_and_a_torn_line_is_reported(tmp_path):
    path = tmp_path / "a.jsonl"
    text = lines(HEADER, entry(1, None, content="One")) + '{"type\n' + lines(entry(3, 2, "assistant", "Yes"))
    path.write_text(text, "utf-8-sig", newline="\r\n")
    rejection, event = transcripts.read(path)
    assert transcripts.recognises(path) and isinstance(rejection, Rejection) and rejection.line == 3
    assert (event["cwd"], event["messages"][0]["content"]) == ("/p", "One")
    for other in (b"", b"\xff\x00\x01", b'{"kind": "idle"}\n', b"[" * 50_000):
        path.write_bytes(other)
        assert not transcripts.recognises(path)


class Nothing(BaseModel):
    pass


def ask_through(tmp_path, monkeypatch, script, timeout=30):
    program = tmp_path / "pi"
    if script:
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o700)
    monkeypatch.setenv("AFTERTURN_MODEL_COMMAND", str(program))
    monkeypatch.setenv("AFTERTURN_MODEL", f"host:pi:{tmp_path.name}")
    Model(load_settings().model, timeout=timeout).ask(Prompt("# Task: none"), "Hello", Nothing)


PONG = """echo '{"type": "message_end", "message": {"role": "assistant", "stopReason": "stop", "content": []}}'"""
"""What a Pi that works answers to a probe."""


def failing(reason):
    message = {"role": "assistant", "stopReason": "error", "errorMessage": reason}
    return f"echo '{json.dumps({'type': 'message_end', 'message': message})}'"


@pytest.mark.parametrize(
    ("script", "error", "words"),
    [
        (None, ModelUnavailable, "AFTERTURN_MODEL_COMMAND"),
        ("exit 1", ModelUnavailable, "Pi gave no answer"),
        (failing("401 private words"), ModelUnavailable, "Pi gave no answer"),
        (
            f"grep -q Hello && {failing('prompt is too long: private words')} || {PONG}",
            ContextOverflow,
            "too long",
        ),
    ],
)
def test_a_failing_pi_names_the_fix(tmp_path_factory, monkeypatch, script, error, words):
    with pytest.raises(error, match=words) as raised:
        ask_through(tmp_path_factory.mktemp("pi"), monkeypatch, script)
    assert "private" not in str(raised.value)


def test_a_pi_that_hangs_is_ended_with_its_children(tmp_path, monkeypatch):
    script = f"sleep 60 & echo $! $AFTERTURN_INSIDE > {tmp_path}/child; wait"
    with pytest.raises(TransientError, match="no answer within"):
        ask_through(tmp_path, monkeypatch, script, timeout=1)
    child, inside = (tmp_path / "child").read_text().split()
    assert inside == "1"
    until(lambda: not any(p.pid == int(child) and alive(p) for p in psutil.process_iter()), 10)
