"""Pydantic AI: a capability."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from pydantic_ai import AgentRunResult, DeferredToolRequests, FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextContent,
    UserContent,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext

from afterturn.pipeline.integrations.memory import AgentMemory, Options, Run, StoreChoice
from afterturn.pipeline.integrations.tools import MemoryTool
from afterturn.pipeline.integrations.turns import prompt_span


class AfterturnCapability(AbstractCapability[Any]):
    """Recalls before each model request, and publishes the turn when the run ends.

    `Agent(model, capabilities=[AfterturnCapability("support")])`
    """

    def __init__(self, store: StoreChoice = None, **options: Unpack[Options]) -> None:
        self._memory = AgentMemory(store, **options)
        self.report_outcome = self._memory.report_outcome

    def get_toolset(self) -> FunctionToolset[Any] | None:
        tools = [self._tool(tool) for tool in self._memory.tools]
        return FunctionToolset(tools) if tools else None

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Add the block to a copy of the user's last message. Instructions would be saved in the history."""
        messages = list(request_context.messages)
        span = prompt_span(messages, _is_users)
        if not span.stop or not isinstance(request := messages[span.stop - 1], ModelRequest):
            return request_context
        # A run has no prompt of its own if it resumes, or if a UI adapter has put the prompt in the history.
        query = _text(ctx.prompt) if ctx.prompt else _said(messages[span])
        call = self._memory.block(_run(ctx), str(ctx.run_id), query)
        if not (call and (block := await call.wait_async())):
            return request_context
        messages[span.stop - 1] = _with_block(request, block)
        return replace(request_context, messages=messages)

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        history, new = result.all_messages(), result.new_messages()
        # A run that waits for an approval is published when it resumes. One that only compacts is no turn.
        if isinstance(result.output, DeferredToolRequests) or not any(
            isinstance(m, ModelResponse) for m in new
        ):
            return result
        start = len(history) - len(new)
        if not ctx.prompt:
            start = prompt_span(history[: start + 1], _is_users).start
        opening = _said([message for message in history if _is_users(message)][:1])
        if call := self._memory.end_turn(_run(ctx), history[start:], opening, result):
            await call.wait_async()
        return result

    def _tool(self, tool: type[MemoryTool]) -> Tool[Any]:
        async def use(ctx: RunContext[Any], /, **arguments: Any) -> str:
            return await self._memory.use_tool(_run(ctx), tool, arguments).wait_async()

        return Tool.from_schema(use, tool.name, tool.__doc__, tool.model_json_schema(), takes_ctx=True)


def _run(ctx: RunContext[Any]) -> Run:
    sources = [ctx.deps, ctx.metadata, {"conversation_id": ctx.conversation_id}]
    return Run(ctx, sources, ctx.agent.name if ctx.agent else None)


def _is_users(message: ModelMessage) -> bool:
    return any(isinstance(part, UserPromptPart) for part in message.parts)


def _text(content: str | Sequence[UserContent]) -> str:
    items = [content] if isinstance(content, str) else content
    texts = (item.content if isinstance(item, TextContent) else item for item in items)
    return "\n".join(text for text in texts if isinstance(text, str))


def _said(messages: Sequence[ModelMessage]) -> str:
    parts = (part for message in messages for part in message.parts)
    return "\n".join(_text(part.content) for part in parts if isinstance(part, UserPromptPart))


def _with_block(request: ModelRequest, block: str) -> ModelRequest:
    parts = list(request.parts)
    place, prompt = next(
        (place, part) for place, part in enumerate(parts) if isinstance(part, UserPromptPart)
    )
    content = prompt.content
    parts[place] = replace(
        prompt, content=f"{block}\n\n{content}" if isinstance(content, str) else [block, *content]
    )
    return replace(request, parts=parts)
