"""Whom the MCP tools act for, and how long a line they read."""

import asyncio
import json
import os
import subprocess
import sys

import mcp
import pytest

from afterturn.pipeline.ledger import tokens
from afterturn.workers.mcp.stdio import LINE_BYTES
from tests.inline import tell
from tests.integration.mcp.test_mcp import call, over_http
from tests.serving import bearer, serve

COMMAND = [sys.executable, "-m", "afterturn", "mcp", "--store", "default"]


def over_stdio(*options, **variables):
    arguments, environment = [*COMMAND[1:], *options], {**os.environ, **variables}
    return mcp.Client(mcp.StdioServerParameters(command=COMMAND[0], args=arguments, env=environment))


def with_token(client, query="", user=None):
    return over_http(client, tokens.create(client.settings, ["default"], "write", user=user).token, query)


@pytest.mark.parametrize(
    ("user", "connect"),
    [
        ("alice", lambda client: over_stdio("--user", "alice", AFTERTURN_USER="bob")),
        ("alice", lambda client: over_stdio(AFTERTURN_USER="alice")),
        ("alice", lambda client: with_token(client, "?user_id=alice")),
        ("alice", lambda client: with_token(client, user="alice")),
        (None, with_token),
    ],
)
def test_tools_reach_only_their_users_data(client, user, connect):
    store = client.store()
    tell(store, "I live in Zanzibar.", user="bob")
    store.remember("My cat is called Miso.", user="bob")
    theirs = store.list(user="bob")
    tell(store, "I live in Oslo.", user=user)

    async def run():
        async with connect(client) as session:
            for text in (
                await call(session, "recall", query="Where do I live?"),
                await call(session, "list"),
            ):
                assert "Oslo" in text and "Zanzibar" not in text
                assert ("all_users" in text) == (user is None)
            for tool in ("read", "forget"):
                assert "no memory" in await call(session, tool, fails=True, memory=theirs[0].id)
            await session.call_tool("feedback", {"text": "That is wrong.", "memory": theirs[0].id})
            await call(session, "feedback", text="I live in Rome, not Zanzibar.")
            await call(session, "remember", text="I like rye.")
            for argument in ("user", "session", "all_users", "shared"):
                refusal = await call(session, "remember", fails=True, text="I like tea.", **{argument: "bob"})
                assert f"'{argument}'" in refusal

    asyncio.run(run())
    assert store.list(user="bob") == theirs
    rest = [memory for memory in store.list(all=True, all_users=True) if memory not in theirs]
    assert {(memory.user, memory.shared) for memory in rest} == {(user, False)}
    assert any("rye" in memory.text for memory in rest)


def test_a_users_own_skill_is_served_to_them_alone(client, tmp_path):
    (folder := tmp_path / "release").mkdir()
    (folder / "SKILL.md").write_text(
        "---\nname: release\ndescription: Release the package.\nmetadata:\n  user: bob\n---\n\n1. Tag the commit.\n"
    )
    client.store().skills.add(folder)

    async def run(user):
        async with with_token(client, user=user) as session:
            assert ("release" in await call(session, "list", kind="skill")) == (user == "bob")
            await call(session, "read", skill="release", fails=user != "bob")

    for user in ("bob", "alice", None):
        asyncio.run(run(user))
        headers = bearer(client, "default", user=user)
        answer = serve(client).get("/v1/stores/default/skills/release", headers=headers)
        assert answer.status_code == (200 if user == "bob" else 404)


def test_the_address_may_not_name_another_user_or_a_blank_one(client):
    with serve(client) as api:
        assert api.post("/mcp?user=bob", headers=bearer(client, "default", user="alice")).status_code == 403
        assert api.post("/mcp?user=").status_code == api.post("/mcp?user=a&user=b").status_code == 422


def test_a_long_line_is_refused_before_it_ends_and_the_next_is_served(home):
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(b'{"jsonrpc":"2.0","id":7,"method":"ping","params":{"x":"' + b"x" * LINE_BYTES)
        server.stdin.flush()
        refusal = json.loads(server.stdout.readline())
        assert refusal["id"] == 7 and "4 MiB" in refusal["error"]["message"]
        server.stdin.write(b'"}}\n{"jsonrpc":"2.0","id":8,"method":"ping"}\n')
        server.stdin.flush()
        assert json.loads(server.stdout.readline()) == {"jsonrpc": "2.0", "id": 8, "result": {}}
    assert server.returncode == 0


def test_an_endless_line_stops_the_server(home):
    with open("/dev/zero", "rb") as endless:
        ended = subprocess.run(
            COMMAND, stdin=endless, capture_output=True, text=True, check=False, timeout=60
        )
    assert ended.returncode != 0 and "did not end" in ended.stderr and "Traceback" not in ended.stderr
