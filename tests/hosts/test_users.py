"""Whose turn it is: a gateway's sender, or else `AFTERTURN_USER`."""

import json
import subprocess
import sys
import types
from pathlib import Path

import pytest

from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.hosts import remote_server as remote_hooks
from afterturn.pipeline.hosts import resident, tools
from afterturn.pipeline.hosts.bridge import Bridge
from afterturn.pipeline.hosts.hermes import hook as hermes_hook
from afterturn.pipeline.hosts.hermes import transcripts as hermes_transcripts
from tests.hosts.conversations import WRITERS, backfill
from tests.hosts.test_hermes import hermes, published  # noqa: F401 (fixture)
from tests.hosts.test_openclaw import claw  # noqa: F401 (fixture)

# ruff: noqa: F811 (the imported fixtures are arguments)


def turns(events):
    return [(e.get("user"), [m["content"] for m in e["messages"]]) for e in events if e.get("messages")]


def users_of(kind, events):
    return sorted(event.get("user") or "" for event in events if event["kind"] == kind)


@pytest.fixture
def recalls(monkeypatch):
    """The user and query of each recall, whether it goes to this machine's pipeline or to a server."""
    asked = []

    def recall(*arguments):
        *_, query, options, _ = arguments
        asked.append((options["user"], query))
        return ""

    monkeypatch.setattr(resident, "recall", recall)
    monkeypatch.setattr(remote_hooks, "recall", recall)
    return asked


@pytest.mark.parametrize("write", WRITERS)
def test_a_host_names_no_user_unless_the_variable_does(write, tmp_path, monkeypatch):
    conversation = write(tmp_path, monkeypatch, "2026-03-10T09:00:00.000Z", "Output.")
    for value, user in (("", None), (" ada ", "ada")):
        monkeypatch.setenv("AFTERTURN_USER", value)
        assert {event.get("user") for event in conversation.live() + conversation.backfill()} == {user}
    assert {event["user"] for event in conversation.backfill(user="bo")} == {"bo"}


@pytest.mark.parametrize("url", ["", "http://127.0.0.1:21200"])
def test_recall_is_the_sender_s_or_else_the_variable_s(url, recalls, monkeypatch):
    monkeypatch.setenv("AFTERTURN_URL", url)
    monkeypatch.setenv("AFTERTURN_USER", "ada")
    Bridge("pi").recall("Where?", None)
    Bridge("hermes").recall("Where?", None, user="slack:1")
    assert recalls == [("ada", "Where?"), ("slack:1", "Where?")]


class Gateway:
    """Hermes's gateway, calling the plugin as it is installed."""

    def __init__(self, hermes, monkeypatch):
        self.hermes, self.hooks, self.tools = hermes, {}, {}
        for column in ("user_id", "session_key", "chat_id", "chat_type", "thread_id"):
            hermes.database.execute(f"ALTER TABLE sessions ADD {column}")
        constants = types.SimpleNamespace(get_hermes_home=lambda: hermes.folder)
        monkeypatch.setitem(sys.modules, "hermes_constants", constants)
        monkeypatch.setattr(subprocess, "run", self._run_hook)
        plugin = {"__COMMAND__": [], "__TOOLS__": tools.definitions()}
        exec(Path(hermes_hook.__file__).with_name("shim.py.txt").read_text(), plugin)
        monkeypatch.setenv("AFTERTURN_HERMES_SKILLS", "")  # So that what the plugin sets is undone.
        plugin["register"](
            types.SimpleNamespace(register_hook=self.hooks.__setitem__, register_tool=self._add_tool)
        )

    def _add_tool(self, name, toolset, schema, handler):
        self.tools[name] = handler

    def _run_hook(self, command, input, **_):
        return types.SimpleNamespace(stdout=hermes_hook.handle(json.loads(input), Bridge("hermes")).encode())

    def open(self, platform, user, chat_type, key, thread=None):
        self.platform = platform
        columns = "source = ?, user_id = ?, chat_type = ?, session_key = ?, thread_id = ?, chat_id = 'c'"
        values = (platform, user, chat_type, f"agent:main:{platform}:{chat_type}:{key}", thread)
        self.hermes.database.execute(f"UPDATE sessions SET {columns} WHERE id = 's'", values)
        self.hermes.database.execute("UPDATE sessions SET source = ? WHERE id = 'child'", (platform,))

    def turn(self, sender, text, session="s"):
        about = {"session_id": session, "turn_id": text, "platform": self.platform}
        self.hooks["pre_llm_call"](user_message=text, sender_id=sender, **about)
        self.hermes.add(("user", text), ("assistant", f"Reply to {sender}."), session=session)
        self.hooks["on_session_end"](**about)

    def close(self):
        self.hooks["on_session_finalize"](session_id="s", platform=self.platform)


@pytest.fixture
def gateway(hermes, monkeypatch):
    return Gateway(hermes, monkeypatch)


@pytest.mark.parametrize(("chat_type", "key"), [("dm", "c"), ("group", "c:1")])
def test_hermes_gives_one_person_s_session_to_them(gateway, home, recalls, monkeypatch, chat_type, key):
    monkeypatch.setenv("AFTERTURN_USER", "operator")
    gateway.open("telegram", "1", chat_type, key)
    gateway.turn("1", "One.")
    gateway.close()
    gateway.turn("", "Two.", session="child")
    expected = [("telegram:1", ["One.", "Reply to 1."]), ("telegram:1", ["Two.", "Reply to ."])]
    assert turns(published(home)) == turns(backfill(gateway.hermes.folder / "state.db")) == expected
    assert users_of("idle", published(home)) == ["telegram:1"]
    assert recalls == [("telegram:1", "One."), ("telegram:1", "Two.")]


def test_hermes_s_export_names_the_sender_of_a_session_and_its_children(tmp_path):
    common = {
        "source": "slack",
        "tool_call_count": 0,
        "messages": [{"role": "user", "content": "Hi.", "timestamp": 1e9}],
    }
    sessions = [
        {"id": "b", "parent_session_id": "a"},
        {"id": "a", "parent_session_id": None, "user_id": "U1"},
    ]
    (path := tmp_path / "export.jsonl").write_text("\n".join(json.dumps(common | one) for one in sessions))
    assert turns(backfill(path)) == [("slack:U1", ["Hi."])] * 2


def test_hermes_gives_each_turn_of_a_shared_thread_to_its_sender(gateway, home, recalls):
    gateway.open("slack", "1", "group", "c:t", thread="t")
    gateway.hermes.add(("user", "[Cy] Said before the plugin was installed."))
    gateway.turn("1", "[Alex] One.")
    gateway.turn("2", '[Replying to: "One."]\n\n[Recent messages]\n[Cy] Mine.\n\n[New message]\n[Alex] Two.')
    gateway.turn("", "Three.")
    gateway.close()
    assert recalls == [("slack:1", "One."), ("slack:2", "Two."), ("slack:chat:c", "Three.")]
    assert turns(published(home)) == [
        ("slack:1", ["One.", "Reply to 1."]),
        ("slack:2", ["Two.", "Reply to 2."]),
        ("slack:chat:c", ["Three.", "Reply to ."]),
    ]
    assert users_of("idle", published(home)) == ["slack:1", "slack:2"]
    (left_out,) = hermes_transcripts.read(gateway.hermes.folder / "state.db")
    assert isinstance(left_out, Rejection) and "several people share it" in left_out.cause


def test_hermes_reads_the_senders_of_an_observed_group_from_its_messages(gateway, home, recalls):
    gateway.open("telegram", None, "group", "c")
    gateway.hermes.add(("user", "[Ada|1]\nOverheard."))
    gateway.turn("", "[Ada|1]|2]\nAsked.")
    expected = [("telegram:1", ["Overheard."]), ("telegram:2", ["Asked.", "Reply to ."])]
    assert turns(published(home)) == turns(backfill(gateway.hermes.folder / "state.db")) == expected
    assert recalls == [("telegram:2", "Asked.")]


def sent_by(channel, sender):
    about = {
        "senderId": sender,
        "senderName": "Alex",
        "senderIsOwner": False,
        "transport": {"channel": channel},
    }
    # Channels stamp whole seconds, so two people can write at the same time.
    return {"__openclaw": about, "timestamp": 1_780_000_000_000}


def test_openclaw_gives_each_turn_of_a_session_to_its_sender(claw, home):
    claw.say("One.", **sent_by("telegram", "1"))
    claw.say("First.", "assistant")
    claw.say("Two.", **sent_by("discord", "1"))
    claw.fire("before_compaction")
    claw.say("Second.", "assistant")
    claw.fire("agent_end")
    claw.say("Mine.", __openclaw={"senderIsOwner": True, "senderId": "gateway-owner"})
    claw.fire("agent_end", channel="webchat", senderId="cli")
    claw.fire("session_end")
    live, first, last = published(home), ("telegram:1", ["One.", "First."]), (None, ["Mine."])
    assert turns(live) == [first, ("discord:1", ["Two."]), ("discord:1", ["Second."]), last]
    assert turns(backfill(claw.path)) == [first, ("discord:1", ["Two.", "Second."]), last]
    assert users_of("compaction", live) == ["discord:1", "telegram:1"]
    assert users_of("idle", live) == ["", "discord:1", "telegram:1"]


def test_openclaw_takes_the_plugin_s_sender_where_it_stored_none(claw, home):
    claw.say("Earlier.")
    claw.say("To myself.")
    claw.fire("agent_end", channel="whatsapp", senderId="+1555")
    assert turns(published(home)) == [(None, ["Earlier."]), ("whatsapp:+1555", ["To myself."])]


def test_openclaw_recalls_for_the_sender_and_never_for_the_one_before(claw, recalls):
    claw.say("Where?", __openclaw={"senderId": "p1", "senderIdentity": {"type": "profile", "id": "p1"}})
    claw.fire("before_prompt_build", prompt="Where?", channel="telegram", senderId="1")
    claw.fire("before_prompt_build", prompt="Where?", channel="webchat", senderId="cli")
    claw.say("Here.", "assistant")
    claw.fire("before_prompt_build", prompt="Where?", channel="webchat", senderId="cli")
    assert [user for user, _ in recalls] == ["telegram:1", "webchat:p1", None]
