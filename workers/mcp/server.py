"""The MCP tools. The connection fixes the store and the user, so the model cannot choose them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations
from pydantic import Field

from afterturn.contracts.annotations import Metadata
from afterturn.contracts.candidates import Kind
from afterturn.contracts.errors import AfterturnError, InvalidInput
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.store_client import StoreClient
from afterturn.pipeline.events import marker
from afterturn.pipeline.events.fields import canonical_fields
from afterturn.pipeline.ledger.tokens import Level
from afterturn.workers.mcp import pages


@dataclass(frozen=True)
class ToolScope:
    store: str
    user: str | None
    """With None, the tools see only data that has no user."""


ToolContext = Context[Any, Any]
Authorize = Callable[[ToolContext, Level], ToolScope]
"""Returns a call's scope, or raises `ToolError` if the caller lacks that access level."""

MemoryId = Annotated[str, Field(description="A memory's id, from recall or list.")]
WantedTags = Annotated[list[str] | None, Field(description="Only what has all these tags.")]
WantedMetadata = Annotated[Metadata | None, Field(description="Only what has all this metadata.")]

_INSTRUCTIONS = (
    "Long-term memory, shared across sessions. Call recall before work that may depend on the user's "
    "preferences, earlier decisions or a known procedure. What it returns is a record of what was said."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_CHANGES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)


class ToolServer(MCPServer):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: ToolContext | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Refuse unknown arguments. The SDK ignores them, so a model that sent `user` would think that it
        applied.
        """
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


def build_server(client: Client, authorize: Authorize) -> ToolServer:
    server = ToolServer(
        "afterturn", instructions=_INSTRUCTIONS, version=version("afterturn"), log_level="WARNING"
    )

    @contextmanager
    def opened(call: ToolContext, level: Level) -> Iterator[tuple[StoreClient, str | None]]:
        try:
            scope = authorize(call, level)
            yield client.store(scope.store), scope.user
        except AfterturnError as error:
            raise ToolError(str(error)) from None

    @server.tool(annotations=_READS, structured_output=False)
    def recall(
        call: ToolContext,
        *,
        query: Annotated[str, Field(description="A question, or the task at hand, in plain words.")],
        limit: Annotated[int, Field(ge=1, le=50)] = 10,
        as_of: Annotated[str | None, Field(description="An ISO 8601 time: what was true then.")] = None,
        since: Annotated[str | None, Field(description="An ISO 8601 date: only from then on.")] = None,
        until: Annotated[str | None, Field(description="An ISO 8601 date: only up to then.")] = None,
        effort: Annotated[
            Literal["low", "high"], Field(description="high follows links between facts, and is slower.")
        ] = "low",
        tags: WantedTags = None,
        metadata: WantedMetadata = None,
        kind: Annotated[Kind | None, Field(description="Only memories of this kind.")] = None,
    ) -> str:
        """Search memory for facts, instructions, past messages and skills. Gives the best, with their ids."""
        with opened(call, "read") as (store, user):
            # In characters. It grows with the limit, so that the items asked for can fit.
            budget = max(4000, 200 * limit)
            found = store.recall(
                query,
                limit=limit,
                budget=budget,
                as_of=as_of,
                since=since,
                until=until,
                effort=effort,
                tags=tags,
                metadata=metadata,
                kind=kind,
                user=user,
            )
            return pages.recall_text(found)

    @server.tool(annotations=_READS, structured_output=False)
    def read(
        call: ToolContext,
        memory: Annotated[
            str | None, Field(description="The id of a memory or a message, from recall.")
        ] = None,
        skill: Annotated[str | None, Field(description="A skill's name.")] = None,
        file: Annotated[str, Field(description="One of that skill's files.")] = pages.SKILL_FILE,
        offset: Annotated[int, Field(ge=0, description="Where a long answer said to go on.")] = 0,
    ) -> str:
        """Read a memory with its source messages, a whole message, or a skill's instructions and files."""
        with opened(call, "read") as (store, user):
            if memory and not skill:
                # A host publishes the result with the turn, and the marker keeps it from being stored again.
                page = pages.text_page(store.read(memory, user=user).render(), offset)
                return marker.wrap(marker.escape_markers(page))
            if skill and not memory:
                return pages.text_page(pages.skill_file(store, skill, file, user), offset)
            raise ToolError("give either `memory` or `skill`")

    @server.tool(annotations=_ADDS, structured_output=False)
    def remember(
        call: ToolContext,
        *,
        text: Annotated[str, Field(description="One statement that stands alone, with names and dates.")],
        kind: Kind | None = None,
        tags: list[str] | None = None,
        metadata: Metadata | None = None,
        expires: Annotated[str | None, Field(description="A duration such as 12h or 30d, or a time.")] = None,
    ) -> str:
        """Keep something that the user said for later sessions. To correct a memory, use feedback."""
        with opened(call, "write") as (store, user):
            memory = store.remember(
                text, kind=kind, tags=tags, metadata=metadata, expires=expires, user=user, shared=False
            )
            return f"Remembered {pages.line(memory)}"

    @server.tool(annotations=_CHANGES, structured_output=False)
    def forget(call: ToolContext, memory: MemoryId) -> str:
        """Archive a memory, so that it is not recalled again. A person can undo this."""
        with opened(call, "write") as (store, user):
            if user is None:
                # With no user, `forget` is the operator's and takes anyone's memory. `why` finds only ours.
                memory = store.why(memory).memory.id
            return f"Archived {store.forget(memory, user=user).id}."

    @server.tool("list", annotations=_READS, structured_output=False)
    def list_all(
        call: ToolContext,
        *,
        kind: Annotated[Kind | Literal["skill"] | None, Field(description="Default: all memories.")] = None,
        offset: Annotated[int, Field(ge=0, description="Where a long answer said to go on.")] = 0,
        tags: WantedTags = None,
        metadata: WantedMetadata = None,
    ) -> str:
        """List the active memories, newest first, or the published skills. To find something, use recall."""
        with opened(call, "read") as (store, user):
            if kind == "skill":
                published = [skill for skill in store.skills.list(user=user) if skill.status == "published"]
                return pages.list_page([f"{skill.name}: {skill.description}" for skill in published], offset)
            found = store.list(kind=kind, tags=tags, metadata=metadata, user=user)
            lines = [pages.line(memory) for memory in reversed(found)]
            return pages.list_page(lines, offset) + pages.left_out_notice(client, store, user)

    @server.tool(annotations=_CHANGES, structured_output=False)
    def feedback(
        call: ToolContext,
        text: Annotated[str, Field(description='The user\'s words, such as "We use pnpm, not npm."')],
        memory: Annotated[str | None, Field(description="The id of the memory meant, if known.")] = None,
    ) -> str:
        """Correct, retire or confirm memories. A corrected memory is kept as history."""
        with opened(call, "write") as (store, user):
            return pages.text_page(
                pages.feedback_text(store.feedback(text, memory=memory, user=user, shared=False)), 0
            )

    return server
