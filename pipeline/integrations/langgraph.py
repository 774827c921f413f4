"""LangChain and LangGraph: middleware for `create_agent`, whose methods also serve a graph built by hand."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AnyMessage, BaseMessage, HumanMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.config import get_config
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command

from afterturn.pipeline.integrations.calls import Call
from afterturn.pipeline.integrations.memory import AgentMemory, Options, Run, StoreChoice
from afterturn.pipeline.integrations.tools import MemoryTool
from afterturn.pipeline.integrations.turns import prompt_span

Response = ModelResponse[Any] | ExtendedModelResponse[Any]


class _State(AgentState[Any]):
    afterturn_prompt: NotRequired[Annotated[list[AnyMessage], PrivateStateAttr]]
    """The user's messages that began a turn still in progress. Summarisation may take them out of `messages`."""


class AfterturnMiddleware(AgentMiddleware[_State, Any, Any]):
    """Recalls before each model call, and publishes the turn when the agent ends.

    `create_agent(model, middleware=[AfterturnMiddleware("support")])`
    """

    state_schema = _State

    def __init__(self, store: StoreChoice = None, **options: Unpack[Options]) -> None:
        self._memory = AgentMemory(store, **options)
        self.report_outcome = self._memory.report_outcome
        self.tools = [self._tool(tool) for tool in self._memory.tools]

    def with_memory(self, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
        """For a node that calls a model itself: a copy of the messages, with the block before the user's last."""
        call = self._recall(_prompt(messages))
        return _with_block(messages, call.wait() if call else "")

    async def awith_memory(self, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
        call = self._recall(_prompt(messages))
        return _with_block(messages, await call.wait_async() if call else "")

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> Response:
        call = self._recall(_current_prompt(request.state))
        messages = _with_block(request.messages, call.wait() if call else "")
        return _keeping_prompt(request.state, handler(request.override(messages=messages)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> Response:
        call = self._recall(_current_prompt(request.state))
        messages = _with_block(request.messages, await call.wait_async() if call else "")
        return _keeping_prompt(request.state, await handler(request.override(messages=messages)))

    # `state` is Any because LangGraph passes a node only the keys of the type that it is annotated with.
    def after_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any] | None:
        """Publish the turn. It can also be the last node of a graph built by hand."""
        if call := self._publish(state):
            call.wait()
        return {"afterturn_prompt": []} if _kept_prompt(state) else None

    async def aafter_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any] | None:
        if call := self._publish(state):
            await call.wait_async()
        return {"afterturn_prompt": []} if _kept_prompt(state) else None

    def _recall(self, prompt: Sequence[AnyMessage]) -> Call | None:
        if not prompt:
            return None
        return self._memory.block(_run(), str(prompt[-1].id), "\n".join(message.text for message in prompt))

    def _publish(self, state: Any) -> Call | None:
        history = _messages(state)
        span = prompt_span(history, _is_users)
        prompt = _current_prompt(state)
        # Only a thread has a history other than what this run was given.
        in_thread = "thread_id" in get_config().get("configurable", {})
        turn = [
            *prompt[self._memory.own_prompt([message.name for message in prompt], may_be_saved=in_thread)],
            *(message for message in history[span.stop :] if not _is_summary(message)),
        ]
        opening = next((message.text for message in [*history, *turn] if _is_users(message)), "")
        return self._memory.end_turn(_run(), turn, opening, state)

    def _tool(self, tool: type[MemoryTool]) -> BaseTool:
        def use(**arguments: Any) -> str:
            return self._memory.use_tool(_run(), tool, arguments).wait()

        async def use_async(**arguments: Any) -> str:
            return await self._memory.use_tool(_run(), tool, arguments).wait_async()

        return StructuredTool.from_function(
            use, use_async, tool.name, tool.__doc__, args_schema=tool.model_json_schema()
        )


def _run() -> Run:
    runtime, config = get_runtime(), get_config()
    metadata = config.get("metadata", {})
    return Run(
        runtime, [runtime.context, config.get("configurable"), metadata], metadata.get("lc_agent_name")
    )


def _is_summary(message: BaseMessage) -> bool:
    """LangChain's middleware writes its summaries as human messages, though no user said them."""
    return isinstance(message, HumanMessage) and "lc_source" in message.additional_kwargs


def _is_users(message: BaseMessage) -> bool:
    return isinstance(message, HumanMessage) and not _is_summary(message)


def _messages(state: Any) -> list[AnyMessage]:
    # A graph's state may also be a dataclass or a pydantic model.
    return list(state["messages"] if isinstance(state, Mapping) else state.messages)


def _prompt(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    return list(messages[prompt_span(messages, _is_users)])


def _kept_prompt(state: Any) -> list[AnyMessage]:
    return state.get("afterturn_prompt", []) if isinstance(state, Mapping) else []


def _current_prompt(state: Any) -> list[AnyMessage]:
    return _prompt(_messages(state)) or _kept_prompt(state)


def _keeping_prompt(state: Any, response: ModelResponse[Any]) -> Response:
    """If the turn goes on to tool calls, also save its prompt in the state."""
    prompt = _current_prompt(state)
    goes_on = any(getattr(message, "tool_calls", None) for message in response.result)
    if not goes_on or prompt == _kept_prompt(state):
        return response
    return ExtendedModelResponse(response, Command(update={"afterturn_prompt": prompt}))


def _with_block(messages: Sequence[AnyMessage], block: str) -> list[AnyMessage]:
    """The block goes late in the request, so that a provider's prompt cache still holds the history before it."""
    sent = list(messages)
    places = [place for place, message in enumerate(sent) if isinstance(message, HumanMessage)]
    if block and places:
        content = sent[places[-1]].content
        joined = (
            f"{block}\n\n{content}"
            if isinstance(content, str)
            else [{"type": "text", "text": block}, *content]
        )
        sent[places[-1]] = sent[places[-1]].model_copy(update={"content": joined})
    return sent
