"""The OpenAI Agents SDK: dynamic instructions add the block, and agent hooks collect and publish the turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from inspect import isawaitable
from itertools import takewhile
from typing import Any, TypeVar, Unpack
from weakref import WeakKeyDictionary

from agents import (
    Agent,
    AgentHookContext,
    AgentHooks,
    FunctionTool,
    GuardrailFunctionOutput,
    InputGuardrail,
    ModelResponse,
    OutputGuardrail,
    RunContextWrapper,
    Tool,
    TResponseInputItem,
    get_current_trace,
)
from agents.tool_context import ToolContext

from afterturn.pipeline.integrations.memory import AgentMemory, Options, Run, StoreChoice
from afterturn.pipeline.integrations.openai_turn import Item, Turn, is_users, item_text
from afterturn.pipeline.integrations.tools import MemoryTool
from afterturn.pipeline.integrations.turns import prompt_span

AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])
Context = RunContextWrapper[Any]
Guardrail = TypeVar("Guardrail", InputGuardrail[Any], OutputGuardrail[Any])


_TURNS: WeakKeyDictionary[Context, Turn] = WeakKeyDictionary()
"""By the run's context, which all the agents of a run share. A run that fails leaves nothing behind."""


class AfterturnMemory:
    """Recalls before each model call, and publishes the turn when the run has its final output.

    `AfterturnMemory("support").attach(agent)`
    """

    def __init__(self, store: StoreChoice = None, **options: Unpack[Options]) -> None:
        self._memory = AgentMemory(store, **options)
        self.report_outcome = self._memory.report_outcome

    def attach(self, agent: AnyAgent) -> AnyAgent:
        """Give memory to the agent, in place, and to those that it hands off to. Its own hooks still run."""
        if isinstance(agent.hooks, _Hooks):
            return agent
        own = agent.instructions

        async def instructions(context: Context, current: Agent[Any]) -> Any:
            text = own(context, current) if callable(own) else own
            text = await text if isawaitable(text) else text
            block = await self._block(context, current)
            return f"{text}\n\n{block}" if text and block else block or text

        # Unlike input items, instructions are kept neither by a session nor by a conversation at OpenAI.
        agent.instructions = instructions
        agent.hooks = _Hooks(self, self._memory, agent.hooks or AgentHooks())
        agent.tools = [*agent.tools, *map(self._tool, self._memory.tools)]
        agent.input_guardrails = [_watched(guardrail) for guardrail in agent.input_guardrails]
        agent.output_guardrails = [_watched(guardrail) for guardrail in agent.output_guardrails]
        for target in agent.handoffs:
            if isinstance(target, Agent):
                self.attach(target)
        return agent

    async def _block(self, context: Context, agent: Agent[Any]) -> str:
        turn = _TURNS.setdefault(context, Turn())
        # After a handoff, a filter may have taken the prompt out of the input.
        items: Sequence[Item] = turn.items or context.turn_input
        query = "\n".join(map(item_text, items[prompt_span(items, is_users)]))
        call = self._memory.block(_run(context, agent), turn.id, query)
        return await call.wait_async() if call else ""

    def _tool(self, tool: type[MemoryTool]) -> FunctionTool:
        async def use(context: ToolContext[Any], arguments: str) -> str:
            return await self._memory.use_tool(_run(context), tool, arguments).wait_async()

        return FunctionTool(tool.name, tool.__doc__ or "", tool.model_json_schema(), use)


class _Hooks(AgentHooks[Any]):
    """Collects the turn and publishes it. An agent has only one set of hooks, so these also call its own."""

    def __init__(self, owner: AfterturnMemory, memory: AgentMemory, own: AgentHooks[Any]) -> None:
        self._owner = owner
        self._memory = memory
        self._own = own

    async def on_start(self, context: AgentHookContext[Any], agent: Agent[Any]) -> None:
        await self._own.on_start(context, agent)

    async def on_handoff(self, context: Context, agent: Agent[Any], source: Agent[Any]) -> None:
        self._owner.attach(agent)  # The target of a `handoff(...)` is not known before now.
        await self._own.on_handoff(context, agent, source)

    async def on_llm_start(
        self,
        context: Context,
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[TResponseInputItem],
    ) -> None:
        _TURNS.setdefault(context, Turn()).add_input(input_items)
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Context, agent: Agent[Any], response: ModelResponse) -> None:
        _TURNS.setdefault(context, Turn()).items += response.to_input_items()
        await self._own.on_llm_end(context, agent, response)

    async def on_tool_start(self, context: Context, agent: Agent[Any], tool: Tool) -> None:
        await self._own.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: Context, agent: Agent[Any], tool: Tool, result: object) -> None:
        if isinstance(context, ToolContext):
            call_id = context.tool_call_id
            for run, turn in list(_TURNS.items()):
                if run.usage is context.usage and any(item.get("call_id") == call_id for item in turn.items):
                    output = {"type": "function_call_output", "call_id": call_id, "output": str(result)}
                    turn.tool_results[call_id] = output
        await self._own.on_tool_end(context, agent, tool, result)

    async def on_end(self, context: AgentHookContext[Any], agent: Agent[Any], output: Any) -> None:
        await self._own.on_end(context, agent, output)
        # This hook is given a copy of the run's context, which shares its `turn_input` list.
        run = next((run for run in list(_TURNS) if run.turn_input is context.turn_input), None)
        if isinstance(run, ToolContext):
            return  # The agent ran as another's tool, so a model wrote its prompt and no user did.
        turn = Turn() if run is None else _TURNS[run]
        # A run that resumes, and ends on the approved tool's result, has called no model.
        turn.add_input([] if turn.items else context.turn_input)
        opening = next((item_text(item) for item in context.turn_input if is_users(item)), "")

        async def publish() -> None:
            items, turn.items = turn.items, []  # With live input, the run may go on to another turn.
            # The SDK's messages have no name, and its hooks are not told whether a session gave them.
            names = [None for _ in takewhile(is_users, items)]
            items = items[self._memory.own_prompt(names, may_be_saved=True)]
            if call := self._memory.end_turn(_run(context, agent), items, opening, output):
                await call.wait_async()

        # Output guardrails run after this hook, and an input guardrail may still be running.
        turn.publish = publish
        turn.guardrails_left += sum(
            isinstance(g.guardrail_function, _Watched) for g in agent.output_guardrails
        )
        await turn.publish_if_ready()


@dataclass(eq=False)
class _Watched:
    """A guardrail's function, which also tells the turn when it has passed."""

    check: Callable[..., Any]
    is_input: bool

    async def __call__(self, context: Context, agent: Agent[Any], checked: Any) -> GuardrailFunctionOutput:
        turn = _TURNS.setdefault(context, Turn())
        if self.is_input:
            turn.guardrails_left += 1
        result = self.check(context, agent, checked)
        verdict: GuardrailFunctionOutput = await result if isawaitable(result) else result
        if not verdict.tripwire_triggered:
            turn.guardrails_left -= 1
            await turn.publish_if_ready()
        return verdict


def _watched(guardrail: Guardrail) -> Guardrail:
    function = _Watched(guardrail.guardrail_function, isinstance(guardrail, InputGuardrail))
    return replace(guardrail, guardrail_function=function, name=guardrail.get_name())


def _run(context: Context, agent: Agent[Any] | None = None) -> Run:
    trace = {"session": getattr(get_current_trace(), "group_id", None)}
    return Run(context, [context.context, trace], agent.name if agent else None)
