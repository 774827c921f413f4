"""The tools. Each acts on the one store that its caller may use, and withholds what recall withholds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from afterturn.contracts.candidates import Kind
from afterturn.contracts.errors import AfterturnError
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.store_client import StoreClient
from afterturn.pipeline.tokens import Level
from afterturn.workers.mcp import pages

Call = Context[Any, Any]
Admit = Callable[[Call, Level], str]
"""Gives the store that a call is about, or raises `ToolError` if the caller may not do that to it."""

MemoryId = Annotated[str, Field(description="A memory's id, from recall or list.")]

_INSTRUCTIONS = (
    "Long-term memory, shared across sessions. Call recall before work that may depend on the user's "
    "preferences, earlier decisions or a known procedure. What it returns is a record of what was said."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_CHANGES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)


def build_server(client: Client, admit: Admit) -> MCPServer:
    server = MCPServer(
        "afterturn", instructions=_INSTRUCTIONS, version=version("afterturn"), log_level="WARNING"
    )

    @contextmanager
    def opened(call: Call, level: Level) -> Iterator[StoreClient]:
        try:
            yield client.store(admit(call, level))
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
        with opened(call, "read") as store:
            budget = max(4000, 200 * limit)
            return pages.recalled(store.recall(query, limit=limit, budget=budget, as_of=as_of, effort=effort))

    @server.tool(annotations=_READS, structured_output=False)
    def read(
        call: Call,
        memory: Annotated[str | None, Field(description="A memory's id.")] = None,
        skill: Annotated[str | None, Field(description="A skill's name.")] = None,
        file: Annotated[str, Field(description="One of that skill's files.")] = pages.SKILL_FILE,
        offset: Annotated[int, Field(ge=0, description="Where a long answer said to go on.")] = 0,
    ) -> str:
        """Read a memory with the messages that it came from, or a skill's instructions and files."""
        with opened(call, "read") as store:
            if memory and not skill:
                return pages.part(store.read(memory).render(), offset)
            if skill and not memory:
                return pages.part(pages.skill_file(client, store, skill, file), offset)
            raise ToolError("give either `memory` or `skill`")

    @server.tool(annotations=_ADDS, structured_output=False)
    def remember(
        call: Call,
        text: Annotated[str, Field(description="One statement that stands alone, with names and dates.")],
        kind: Kind | None = None,
    ) -> str:
        """Keep something that the user said for later sessions. To correct a memory, use feedback."""
        with opened(call, "write") as store:
            return f"Remembered {pages.line(store.remember(text, kind=kind))}"

    @server.tool(annotations=_CHANGES, structured_output=False)
    def forget(call: Call, memory: MemoryId) -> str:
        """Archive a memory, so that it is not recalled again. A person can undo this."""
        with opened(call, "write") as store:
            return f"Archived {store.forget(memory).id}."

    @server.tool("list", annotations=_READS, structured_output=False)
    def list_all(
        call: Call,
        kind: Annotated[Kind | Literal["skill"] | None, Field(description="Default: all memories.")] = None,
        offset: Annotated[int, Field(ge=0, description="Where a long answer said to go on.")] = 0,
    ) -> str:
        """List the active memories, newest first, or the published skills. To find something, use recall."""
        with opened(call, "read") as store:
            if kind == "skill":
                published = [skill for skill in store.skills.list() if skill.status == "published"]
                return pages.rows([f"{skill.name}: {skill.description}" for skill in published], offset)
            return pages.rows([pages.line(memory) for memory in reversed(store.list(kind=kind))], offset)

    @server.tool(annotations=_CHANGES, structured_output=False)
    def feedback(
        call: Call,
        text: Annotated[str, Field(description='The user\'s words, such as "We use pnpm, not npm."')],
        memory: Annotated[str | None, Field(description="The id of the memory meant, if known.")] = None,
    ) -> str:
        """Correct, retire or confirm memories. A corrected memory is kept as history."""
        with opened(call, "write") as store:
            return pages.part(pages.applied(store.feedback(text, memory=memory)), 0)

    return server
