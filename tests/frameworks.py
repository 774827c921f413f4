"""One small agent in each real framework, on that framework's fake model, behind a common interface.

A script is what the model answers, in order: text, or a tool's name and arguments.
"""

import asyncio
import json
from uuid import uuid4

import agents
import pydantic_ai
from agents import testing
from langchain.agents import create_agent
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from afterturn.integrations.langgraph import AfterturnMiddleware
from afterturn.integrations.openai_agents import AfterturnMemory
from afterturn.integrations.pydantic_ai import AfterturnCapability

# The SDK would otherwise send its traces to OpenAI.
agents.set_trace_processors([])


def weather(city: str) -> str:
    """The weather in a city."""
    return f"Sunny in {city}."


class FakeChatModel(FakeMessagesListChatModel):
    responses: list = []  # noqa: RUF012 - pydantic copies it
    requests: list = []  # noqa: RUF012

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **kwargs):
        self.requests.append(repr(messages))
        self.i = 0
        result = super()._generate(messages, *args, **kwargs)
        self.responses.pop(0)
        return result

    def script(self, *steps):
        self.responses += [
            AIMessage(step)
            if isinstance(step, str)
            else AIMessage("", tool_calls=[{"name": step[0], "args": step[1], "id": uuid4().hex}])
            for step in steps
        ]
        return self


class LangGraph:
    def __init__(self, store=None, middleware=(), **options):
        self.memory = AfterturnMiddleware(store, **options)
        self.model, self.saver = FakeChatModel(), InMemorySaver()
        self.requests = self.model.requests
        self.agent = create_agent(
            self.model,
            [weather],
            middleware=[self.memory, *middleware],
            checkpointer=self.saver,
            name="helper",
        )

    def ask(self, prompt, context, script=("Noted.",), session="s1", mode="sync"):
        self.model.script(*script)
        arguments = {"messages": [("user", prompt)]}, {"configurable": {"thread_id": session}}

        async def stream():
            return [
                state async for state in self.agent.astream(*arguments, context=context, stream_mode="values")
            ]

        match mode:
            case "sync":
                state = self.agent.invoke(*arguments, context=context)
            case "async":
                state = asyncio.run(self.agent.ainvoke(*arguments, context=context))
            case "stream":
                state = asyncio.run(stream())[-1]
        return state["messages"][-1].text

    def saved(self):
        return repr(list(self.saver.list(None)))


def openai_steps(script):
    return [
        [testing.assistant_message(step, item_id=uuid4().hex)]
        if isinstance(step, str)
        else [testing.function_call(*step, call_id=uuid4().hex)]
        for step in script
    ]


class OpenAIAgents:
    def __init__(self, store=None, **options):
        self.memory = AfterturnMemory(store, **options)
        self.model, self.sessions = testing.ScriptedModel(), {}
        tools = [agents.function_tool(weather)]
        self.agent = self.memory.attach(agents.Agent("helper", model=self.model, tools=tools))

    @property
    def requests(self):
        return [f"{call.system_instructions} {call.input}" for call in self.model.calls]

    def ask(self, prompt, context, script=("Noted.",), session="s1", mode="sync"):
        self.model.extend(openai_steps(script))
        options = {
            "context": context,
            "session": self.sessions.setdefault(session, agents.SQLiteSession(session)),
            "run_config": agents.RunConfig(group_id=session),
        }

        async def stream():
            result = agents.Runner.run_streamed(self.agent, prompt, **options)
            async for _ in result.stream_events():
                pass
            return result

        if mode == "sync":
            return agents.Runner.run_sync(self.agent, prompt, **options).final_output
        run = stream() if mode == "stream" else agents.Runner.run(self.agent, prompt, **options)
        return asyncio.run(run).final_output

    def saved(self):
        return repr([asyncio.run(session.get_items()) for session in self.sessions.values()])


class PydanticAI:
    def __init__(self, store=None, **options):
        self.memory = AfterturnCapability(store, **options)
        self.script, self.requests, self.histories = [], [], {}
        model = FunctionModel(self._answer, stream_function=self._stream)
        self.agent = pydantic_ai.Agent(model, name="helper", tools=[weather], capabilities=[self.memory])

    async def _answer(self, messages, info):
        self.requests.append(repr(messages))
        step = self.script.pop(0)
        return ModelResponse([TextPart(step) if isinstance(step, str) else ToolCallPart(*step)])

    async def _stream(self, messages, info):
        self.requests.append(repr(messages))
        step = self.script.pop(0)
        yield step if isinstance(step, str) else {0: DeltaToolCall(step[0], json.dumps(step[1]))}

    def ask(self, prompt, context, script=("Noted.",), session="s1", mode="sync"):
        self.script += script
        options = {
            "deps": context,
            "conversation_id": session,
            "message_history": self.histories.get(session),
        }

        async def stream():
            async with self.agent.run_stream(prompt, **options) as result:
                output = await result.get_output()
            return result, output

        if mode == "stream":
            result, output = asyncio.run(stream())
        else:
            run = (
                self.agent.run_sync
                if mode == "sync"
                else lambda *a, **k: asyncio.run(self.agent.run(*a, **k))
            )
            output = (result := run(prompt, **options)).output
        self.histories[session] = result.all_messages()
        return output

    def saved(self):
        return repr([ModelMessagesTypeAdapter.dump_json(history) for history in self.histories.values()])
