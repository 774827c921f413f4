"""The official MCP client against both transports."""

import asyncio
import os
import re
import sys
from contextlib import asynccontextmanager

import httpx2
import mcp
import pytest
from fastapi import FastAPI
from mcp.client.streamable_http import streamable_http_client

from afterturn.pipeline.hosts.identity import store_for
from afterturn.pipeline.ledger import tokens
from afterturn.workers.mcp.pages import PAGE_CHARACTERS
from afterturn.workers.web.mcp import mount_mcp
from tests.inline import drain

NOTES = "A line of the checklist.\n" * 1000


@pytest.fixture
def skill(tmp_path):
    folder = tmp_path / "release-package"
    (folder / "references").mkdir(parents=True)
    (folder / "SKILL.md").write_text(
        "---\nname: release-package\ndescription: Release the package.\n---\n\n# Release\n\n1. Tag the commit.\n"
    )
    (folder / "references/notes.md").write_text(NOTES)
    return folder


@asynccontextmanager
async def served(client, token):
    app = FastAPI()
    mount_mcp(app, client)
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        app.router.lifespan_context(app),
        httpx2.AsyncClient(transport=httpx2.ASGITransport(app), headers=headers) as http,
    ):
        yield http


@asynccontextmanager
async def over_http(client, token, query="", mode="auto"):
    async with served(client, token) as http:
        transport = streamable_http_client(f"http://127.0.0.1/mcp{query}", http_client=http)
        async with mcp.Client(transport, mode=mode) as session:
            yield session


async def call(session, tool, /, *, fails=False, **arguments):
    result = await session.call_tool(tool, arguments)
    assert result.is_error == fails, result.content
    return result.content[0].text


async def exercise(connecting):
    async with connecting as session:
        tools = {tool.name for tool in (await session.list_tools()).tools}
        assert tools == {"recall", "read", "remember", "forget", "list", "feedback"}

        memory = (await call(session, "remember", text="Our package manager is npm.")).split()[1]
        assert memory in await call(session, "recall", query="Which package manager?")
        for bound, is_found in (("since", True), ("until", False)):
            text = await call(session, "recall", query="package manager", **{bound: "2020-01-01"})
            assert (memory in text) == is_found
        assert "is npm" in await call(session, "read", memory=memory)
        assert "pnpm" in await call(session, "feedback", text="Our package manager is pnpm, not npm.")
        (row,) = (await call(session, "list")).splitlines()
        assert "pnpm" in row
        await call(session, "forget", memory=row.split()[0])
        assert await call(session, "list") == f"{memory} (fact): Our package manager is npm."
        await call(session, "forget", memory=memory)
        assert await call(session, "list") == "Nothing."

        assert await call(session, "list", kind="skill") == "release-package: Release the package."
        text = await call(session, "read", skill="release-package")
        assert "Tag the commit" in text and "references/notes.md" in text
        notes = {"skill": "release-package", "file": "references/notes.md"}
        first = await call(session, "read", **notes)
        offset = int(re.search(r"offset=(\d+)", first)[1])
        assert first[:PAGE_CHARACTERS] + await call(session, "read", **notes, offset=offset) == NOTES

        assert "no such file" in await call(session, "read", fails=True, skill="release-package", file="../x")
        assert "either" in await call(session, "read", fails=True)
        assert "no memory" in await call(session, "forget", fails=True, memory="absent")
        assert "8 kB" in await call(session, "recall", fails=True, query="word " * 2000)


def test_every_tool_over_stdio_in_the_repositorys_store(client, home, skill, tmp_path):
    (tmp_path / "project/.git").mkdir(parents=True)
    store = client.store(store_for(home, str(tmp_path / "project")))
    store.skills.add(skill)
    command = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-m", "afterturn", "mcp"],
        env=dict(os.environ),
        cwd=tmp_path / "project",
    )
    asyncio.run(exercise(mcp.Client(command)))
    assert store.name != "default" and len(store.list(all=True)) == 2


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_every_tool_over_http_in_the_tokens_store(client, skill, mode):
    client.store("acme").skills.add(skill)
    token = tokens.create(client.settings, ["acme"], "write").token
    asyncio.run(exercise(over_http(client, token, mode=mode)))
    assert client.stores.names() == ["acme"]


@pytest.mark.parametrize(("stores", "level"), [(["other"], "admin"), (["acme"], "read")])
def test_scopes_hold_for_each_tool(client, stores, level):
    memory = client.store("acme").remember("Our database is Postgres.")
    writes = {
        "remember": {"text": "We use Go."},
        "forget": {"memory": memory.id},
        "feedback": {"text": "No."},
    }
    reads = {"recall": {"query": "database"}, "read": {"memory": memory.id}, "list": {}}

    async def run():
        async with over_http(client, tokens.create(client.settings, stores, level).token, "?store=ACME") as s:
            for tool, arguments in (writes | reads).items():
                refused = tool in writes or stores == ["other"]
                text = await call(s, tool, fails=refused, **arguments)
                assert ("may not" in text, "Postgres" in text) == (refused, not refused)

    asyncio.run(run())
    assert [kept.id for kept in client.store("acme").list()] == [memory.id]


def test_a_revoked_token_is_refused(client):
    issued = tokens.create(client.settings, None, "admin")

    async def run():
        async with served(client, issued.token) as http:
            ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
            assert (await http.post("http://127.0.0.1/mcp", json=ping)).status_code == 200
            tokens.revoke(client.settings, issued.id)
            assert (await http.post("http://127.0.0.1/mcp", json=ping)).status_code == 401

    asyncio.run(run())


def test_read_gives_the_message_behind_a_memory(client):
    client.store().turn_end([{"role": "user", "name": "Ada", "content": "I live in Oslo. Thanks a lot!"}])
    drain()

    async def run():
        async with over_http(client, tokens.admin_token(client.settings)) as session:
            return await call(session, "read", memory=client.store().list()[0].id)

    assert "Ada: I live in Oslo. Thanks a lot!" in asyncio.run(run())


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://[broken"}, 403),
        ({"Origin": "https://memory.example", "Host": "memory.example"}, 200),
        ({"Origin": "http://localhost:6274"}, 200),
        ({"Origin": "vscode-file://vscode-app"}, 200),
        ({"MCP-Protocol-Version": "2025-06-18"}, 200),
        ({"MCP-Protocol-Version": "1999-01-01"}, 400),
        ({"Authorization": "Bearer wrong"}, 401),
    ],
)
def test_headers_are_answered_as_the_transport_specifies(client, headers, status):
    async def run():
        async with served(client, tokens.admin_token(client.settings)) as http:
            ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
            return await http.post("http://127.0.0.1/mcp", json=ping, headers=headers)

    answer = asyncio.run(run())
    assert (answer.status_code, "www-authenticate" in answer.headers) == (status, status == 401)
