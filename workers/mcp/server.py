"""The tools. Each acts on one store and for one user or none, which the model cannot choose."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations
from pydantic import Field

from afterturn.contracts.candidates import Kind
from afterturn.contracts.errors import AfterturnError, InvalidInput
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.store_client import StoreClient
from afterturn.pipeline.events.fields import canonical_fields
from afterturn.pipeline.ledger.tokens import Level
from afterturn.workers.mcp import pages


@dataclass(frozen=True)
class Reach:
    store: str
    user: str | None
    """None reaches only what has no user."""


Call = Context[Any, Any]
Admit = Callable[[Call, Level], Reach]
"""Gives what a call is about, or raises `ToolError` if the caller may not do that to it."""

MemoryId = Annotated[str, Field(description="A memory's id, from recall or list.")]

_INSTRUCTIONS = (
    "Long-term memory, shared across sessions. Call recall before work that may depend on the user's "
    "preferences, earlier decisions or a known procedure. What it returns is a record of what was said."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_CHANGES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)


class ToolServer(MCPServer):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Call | None = None
    ) -> CallToolResult | InputRequiredResult:
        """The SDK ignores an unknown argument, so a model that sent `user` would think that it had counted."""
        for tool in await self.list_tools():
            if tool.name == name:
                try:
                    arguments = canonical_fields(arguments, tool.input_schema["properties"], "the call")
                except InvalidInput as error:
                    raise ToolError(str(error)) from None
        return await super().call_tool(name, arguments, context)

    async def run_on(self, requests: Any, answers: Any) -> None:
        """Serve one client on a transport's pair of streams."""
        server = self._lowlevel_server
        await server.run(requests, answers, server.create_initialization_options())


def build_server(client: Client, admit: Admit) -> ToolServer:
    server = ToolServer(
        "afterturn", instructions=_INSTRUCTIONS, version=version("afterturn"), log_level="WARNING"
    )

    @contextmanager
    def opened(call: Call, level: Level) -> Iterator[tuple[StoreClient, str | None]]:
        try:
            reach = admit(call, level)
            yield client.store(reach.store), reach.user
        except AfterturnError as error:
            raise ToolError(str(error)) from None

    @server.tool(annotations=_READS, structured_output=False)
    def recall(
        call: Call,
        query: Annotated[str, Field(description="A question, or the task at hand, in plain words.")],
        limit: Annotated[int, Field(ge=1, le=50)] = 10,
        as_of: Annotated[str | None, Field(description="An ISO 8601 time: what was true then.")] = None,
        effort: Annotated[
            Literal["low", "high"], Field(description="high follows links between facts, and is slower.")
        ] = "low",
    ) -> str:
        """Search memory for facts, instructions, past messages and skills. Gives the best, with their ids."""
        with opened(call, "read") as (store, user):
            budget = max(4000, 200 * limit)
            found = store.recall(query, limit=limit, budget=budget, as_of=as_of, effort=effort, user=user)
            return pages.recalled(found)

    @server.tool(annotations=_READS, structured_output=False)
    def read(
        call: Call,
        memory: Annotated[str | None, Field(description="A memory's id.")] = None,
        skill: Annotated[str | None, Field(description="A skill's name.")] = None,
        file: Annotated[str, Field(description="One of that skill's files.")] = pages.SKILL_FILE,
        offset: Annotated[int, Field(ge=0, description="Where a long answer said to go on.")] = 0,
    ) -> str:
        """Read a memory with the messages that it came from, or a skill's instructions and files."""
        with opened(call, "read") as (store, user):
            if memory and not skill:
                return pages.part(store.read(memory, user=user).render(), offset)
            if skill and not memory:
                return pages.part(pages.skill_file(client, store, skill, file, user), offset)
            raise ToolError("give either `memory` or `skill`")

    @server.tool(annotations=_ADDS, structured_output=False)
    def remember(
        call: Call,
        text: Annotated[str, Field(description="One statement that stands alone, with names and dates.")],
        kind: Kind | None = None,
    ) -> str:
        """Keep something that the user said for later sessions. To correct a memory, use feedback."""
        with opened(call, "write") as (store, user):
            return f"Remembered {pages.line(store.remember(text, kind=kind, user=user, shared=False))}"

    @server.tool(annotations=_CHANGES, structured_output=False)
    def forget(call: Call, memory: MemoryId) -> str:
        """Archive a memory, so that it is not recalled again. A person can undo this."""
        with opened(call, "write") as (store, user):
            if user is None:
                # With no user, `forget` is the operator's and takes anyone's memory. `why` finds only ours.
                memory = store.why(memory).memory.id
            return f"Archived {store.forget(memory, user=user).id}."

    @server.tool("list", annotations=_READS, structured_output=False)
    def list_all(
        call: Call,
        kind: Annotated[Kind | Literal["skill"] | None, Field(description="Default: all memories.")] = None,
        offset: Annotated[int, Field(ge=0, description="Where a long answer said to go on.")] = 0,
    ) -> str:
        """List the active memories, newest first, or the published skills. To find something, use recall."""
        with opened(call, "read") as (store, user):
            if kind == "skill":
                published = [skill for skill in store.skills.list(user=user) if skill.status == "published"]
                return pages.rows([f"{skill.name}: {skill.description}" for skill in published], offset)
            lines = [pages.line(memory) for memory in reversed(store.list(kind=kind, user=user))]
            return pages.rows(lines, offset) + pages.left_out(client, store, user)

    @server.tool(annotations=_CHANGES, structured_output=False)
    def feedback(
        call: Call,
        text: Annotated[str, Field(description='The user\'s words, such as "We use pnpm, not npm."')],
        memory: Annotated[str | None, Field(description="The id of the memory meant, if known.")] = None,
    ) -> str:
        """Correct, retire or confirm memories. A corrected memory is kept as history."""
        with opened(call, "write") as (store, user):
            return pages.part(pages.applied(store.feedback(text, memory=memory, user=user, shared=False)), 0)

    return server
