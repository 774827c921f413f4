"""The memory tools in each host: whom they act for, and how they are installed and removed."""

import json
import os
import tomllib
from pathlib import Path

import anyio
import pytest
from mcp import Client as McpClient
from mcp import StdioServerParameters

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.hosts import setup
from afterturn.pipeline.hosts.bridge import Bridge
from afterturn.pipeline.hosts.pi import hook as pi_hook
from afterturn.pipeline.ledger import tokens
from tests.hosts.test_hermes import hermes  # noqa: F401 (fixture)
from tests.hosts.test_openclaw import claw  # noqa: F401 (fixture)
from tests.hosts.test_users import gateway, sent_by  # noqa: F401 (fixture)
from tests.integration.client.test_remote import url  # noqa: F401 (fixture)

# ruff: noqa: F811 (the imported fixtures are arguments)

SERVER = "afterturn-memory"


@pytest.fixture(autouse=True)
def user_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AFTERTURN_STORE", "default")
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "HERMES_HOME"):
        monkeypatch.delenv(name, raising=False)


def in_pi(tool, **arguments):
    payload = {"event": "tool", "cwd": "/", "tool": f"afterturn_{tool}", "arguments": arguments}
    return json.loads(pi_hook.handle(payload, Bridge("pi")))


def owners(client):
    return {memory.text: memory.user for memory in client.store().list(all_users=True)}


@pytest.mark.parametrize("is_remote", [False, True])
def test_the_tools_act_for_the_hooks_user_only(client, is_remote, request, tmp_path, monkeypatch):
    theirs = client.store().remember("The safe is in the cellar.", user="bob").id
    if is_remote:
        monkeypatch.setenv("AFTERTURN_URL", request.getfixturevalue("url"))
        monkeypatch.setenv("AFTERTURN_TOKEN", tokens.admin_token(client.settings))
        monkeypatch.setenv("AFTERTURN_HOME", str(tmp_path / "laptop"))
    assert "error" in in_pi("forget", id=theirs)
    monkeypatch.setenv("AFTERTURN_USER", "ada")
    ours = in_pi("remember", text="The safe is in the attic.")["text"].split()[1].rstrip(".")
    found = in_pi("recall", query="Where is the safe?")["text"]
    assert "attic" in found and "cellar" not in found
    assert "attic" in in_pi("read", id=ours)["text"]
    assert "error" in in_pi("read", id=theirs) and "error" in in_pi("forget", id=theirs)
    assert in_pi("recall", query="safe", user="bob")["error"].startswith("user: ")
    assert in_pi("remember")["error"].startswith("text: ")
    assert in_pi("forget", id=ours) == {"text": f"Archived {ours}."}
    assert owners(client) == {"The safe is in the cellar.": "bob"}


def test_in_hermes_they_act_for_the_sender_of_the_running_turn(gateway, client):
    def remember(text, task):
        return gateway.tools["afterturn_remember"]({"text": text}, task_id=task, session_id="s")

    gateway.open("slack", "1", "group", "c:t", thread="t")
    turns = {n: {"session_id": "s", "task_id": n, "turn_id": n, "platform": "slack"} for n in "12"}
    for sender, turn in turns.items():
        gateway.hooks["pre_llm_call"](user_message="Hello.", sender_id=sender, **turn)
    remember("I drink tea.", "1")
    remember("I ride a bike.", "2")
    gateway.hooks["on_session_end"](**turns["1"])
    assert "only during a turn" in remember("I am late.", "1")
    gateway.hermes.database.execute("UPDATE sessions SET source = 'subagent' WHERE id = 'child'")
    gateway.hooks["pre_llm_call"](user_message="Go.", session_id="child", task_id="3")
    assert "subagent" in remember("I am a subagent.", "3")
    assert owners(client) == {"I drink tea.": "slack:1", "I ride a bike.": "slack:2"}


def test_in_openclaw_they_act_for_the_sender_of_the_running_turn(claw, client):
    def remember(text, **context):
        return claw.fire("tool", tool="afterturn_remember", arguments={"text": text}, **context)

    claw.say("Hello.", **sent_by("telegram", "1"))
    remember("I drink tea.", channel="discord", senderId="2")
    claw.say("Hello.", __openclaw={"senderId": "p1", "senderIdentity": {"type": "profile", "id": "p1"}})
    claw.say("One moment.", "assistant")
    remember("I ride a bike.", channel="webchat", senderId="cli")
    claw.database.execute("UPDATE session_windows SET session_key = 'agent:main:subagent:1'")
    assert "subagent" in remember("I am a subagent.")
    assert owners(client) == {"I drink tea.": "discord:2", "I ride a bike.": "webchat:p1"}


def test_codex_s_entry_starts_a_server_for_the_hooks_store_and_user(client, monkeypatch):
    setup.install("codex", "acme")
    monkeypatch.setenv("AFTERTURN_USER", "ada")
    entry = tomllib.loads((Path.home() / ".codex/config.toml").read_text())["mcp_servers"][SERVER]
    passed = {name: os.environ[name] for name in entry["env_vars"] if name in os.environ}

    async def remember():
        started = StdioServerParameters(
            command=entry["command"], args=entry["args"], env=passed | entry["env"]
        )
        async with McpClient(started) as server:
            await server.call_tool("remember", {"text": "I drink tea."})

    anyio.run(remember)
    assert [memory.text for memory in client.store("acme").list(user="ada")] == ["I drink tea."]


OWN_TOML = (
    '# Mine.\nmodel = "m"  # Why.\n\n[mcp_servers.afterturn]\ncommand = "mine"\n\n# Last.\n[tui]\nx = 1'
)
OWN_JSON = '{\n\t"history": "\\ud83d é",\n\t"mcpServers": {\n\t\t"afterturn": {}\n\t}\n}'
FILES = {"codex": ".codex/config.toml", "claude-code": ".claude.json", "hermes": ".hermes/config.yaml"}


def settings_file(host, text):
    (path := Path.home() / FILES[host]).parent.mkdir(exist_ok=True)
    if text is not None:
        path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    ("host", "text"),
    [
        *(("codex", text) for text in (None, OWN_TOML, OWN_TOML.replace("\n", "\r\n") + "\r\n")),
        ("codex", 'mcp_servers = {a = {command = "a"}}\n'),
        ("codex", 'mcp_servers.a.command = "a"\n'),
        *(("claude-code", text) for text in (None, OWN_JSON, OWN_JSON.replace("\n", "\r\n") + "\r\n")),
    ],
)
def test_the_server_is_added_once_and_its_removal_restores_the_file(host, text, home):
    path = settings_file(host, text)
    setup.install(host, "other")
    setup.install(host, "acme")
    assert not setup.install(host, "acme").changed
    written = path.read_text()
    servers = tomllib.loads(written)["mcp_servers"] if host == "codex" else json.loads(written)["mcpServers"]
    assert servers[SERVER]["args"] == ["mcp", "--store", "acme"]
    assert servers[SERVER]["env"] == {"AFTERTURN_HOME": str(home)}
    setup.uninstall(home, host)
    assert (path.read_bytes().decode() if path.exists() else None) == text
    assert not setup.is_installed(host)


def test_what_was_written_after_codex_s_entry_stays(home):
    path, later = settings_file("codex", 'model = "m"\n'), '\n# Trusted.\n[projects."/a"]\nlevel = 1\n'
    setup.install("codex")
    path.write_text(path.read_text() + later)
    setup.uninstall(home, "codex")
    assert path.read_text() == 'model = "m"\n' + later


@pytest.mark.parametrize("skills", ["  external_dirs:\n  - /mine  # Why.\n", "  x: 1\n\n# End.\n"])
def test_hermes_keeps_its_own_skill_folders(skills, home):
    path = settings_file("hermes", text := f"plugins:\n  enabled:\n  - mine\nskills:\n{skills}")
    setup.install("hermes")
    assert "${AFTERTURN_HERMES_SKILLS}" in path.read_text()
    setup.uninstall(home, "hermes")
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("host", "text"),
    [
        ("codex", "a = ["),
        ("codex", "mcp_servers = 1"),
        ("claude-code", "{"),
        ("claude-code", '{"mcpServers": 1}'),
    ],
)
def test_a_file_that_cannot_take_the_server_stops_the_whole_install(host, text):
    path = settings_file(host, text)
    with pytest.raises(InvalidInput, match="nothing was changed"):
        setup.install(host)
    assert path.read_text() == text and not [*Path.home().glob(".c*/*.json")]
