"""What every framework's integration promises, on the real framework with its fake model."""

import asyncio
import json
import socket
import subprocess
import sys
import threading
from contextlib import nullcontext
from dataclasses import dataclass
from types import SimpleNamespace
from uuid import UUID

import agents
import pydantic_ai
import pytest
from agents import testing
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, SummarizationMiddleware
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from afterturn import Client
from afterturn.contracts.errors import InvalidInput
from afterturn.integrations.langgraph import AfterturnMiddleware
from afterturn.integrations.openai_agents import AfterturnMemory
from afterturn.pipeline.events.marker import OPEN
from afterturn.pipeline.integrations.identity import find_session, find_user
from tests.frameworks import FakeChatModel, LangGraph, OpenAIAgents, PydanticAI, openai_steps, weather
from tests.inline import drain, texts

ANN, BO = {"user_id": "ann"}, {"user_id": "bo"}
WEATHER = ("weather", {"city": "Oslo"})
WITH_A_TOOL = ["user", "assistant", "tool", "assistant"]

each_framework = pytest.mark.parametrize("framework", [LangGraph, OpenAIAgents, PydanticAI])


@pytest.fixture(autouse=True)
def no_deadline(monkeypatch):
    """A busy test machine must not look like a slow store."""
    monkeypatch.setattr("afterturn.pipeline.integrations.memory._TIMEOUT_SECONDS", 60)


@pytest.fixture
def store(client):
    return client.store()


@pytest.fixture
def events(client, monkeypatch):
    """The events that reach the outbox, in order."""
    seen, put = [], client.put

    def record(envelopes, **options):
        seen.extend(json.loads(envelope.line) for envelope in envelopes)
        return put(envelopes, **options)

    monkeypatch.setattr(client, "put", record)
    return seen


def roles(event):
    return [message["role"] for message in event["messages"]]


@each_framework
@pytest.mark.parametrize("mode", ["sync", "async", "stream"])
def test_a_turn_is_recalled_for_and_published_once(framework, mode, store, events):
    store.remember("Ann's bicycle is green.", user="ann")
    store.remember("Bo's bicycle is purple.", user="bo")
    agent = framework(store)
    agent.ask("I live in Lyon.", ANN, mode=mode)
    assert agent.ask("Can I ride my bicycle?", ANN, [WEATHER, "Yes."], mode=mode) == "Yes."

    for request in agent.requests[1:]:
        assert request.count(OPEN) == 1 and "green" in request and "purple" not in request
    assert "bicycle" in agent.saved() and "green" not in agent.saved() and OPEN not in agent.saved()
    assert [roles(event) for event in events] == [["user", "assistant"], WITH_A_TOOL]
    assert {(event["user"], event["session"], event["agent"]) for event in events} == {
        ("ann", "s1", "helper")
    }
    asked, call, result, _ = events[1]["messages"]
    assert asked["content"] == "Can I ride my bicycle?"
    assert call["tool_calls"][0]["name"] == "weather" and result["content"] == "Sunny in Oslo."
    drain()
    assert "ann lives in Lyon." in texts(store, user="ann")


@each_framework
def test_a_run_with_no_certain_user_has_no_memory(framework, store, events, caplog):
    store.remember("The bicycle is green.")
    agent = framework(store, tools=True)
    for context in (None, {"user_id": " "}, {"user_id": "ann", "user": "bo"}):
        script = [("memory_remember", {"text": "The bicycle is red."}), "Noted."]
        assert agent.ask("My bicycle?", context, script) == "Noted."
    assert not events and "green" not in str(agent.requests) and len(store.list(all_users=True)) == 1
    assert all(cause in caplog.text for cause in ("no user is named", "is blank", "more than one user"))

    alone = framework(store, require_user=False)
    alone.ask("My bicycle?", None)
    assert "green" in alone.requests[0] and "user" not in events[0]


@dataclass
class Deps:
    user: object
    session: object = None


def test_where_an_id_is_found():
    assert find_user([Deps(SimpleNamespace(id=7)), {"userId": "7"}]) == "7"
    assert find_user([Deps(UUID(int=1))]) == "00000000-0000-0000-0000-000000000001"
    assert find_user([None, "ann", Deps(object())]) is None
    assert find_session([Deps("ann", session=object()), {"thread_id": 4}]) == "4"
    assert find_session([Deps("ann", session=SimpleNamespace(session_id="chat"))]) == "chat"
    with pytest.raises(InvalidInput, match="more than one user"):
        find_user([BO], fixed="ann")


@each_framework
def test_the_tools_act_for_the_runs_user_alone(framework, store):
    secret = store.remember("Bo's bicycle is purple.", user="bo")
    agent = framework(store, tools=True)
    script = [
        ("memory_remember", {"text": "Ann's bicycle is green."}),
        ("memory_recall", {"query": "bicycle", "user": "bo"}),
        ("memory_recall", {"query": "bicycle"}),
        ("memory_read", {"id": secret.id}),
        ("memory_forget", {"id": secret.id}),
        "Done.",
    ]
    agent.ask("Hello.", ANN, script)
    assert agent.saved().count(OPEN) >= 1 and "purple" not in agent.saved()
    assert "takes only" in agent.requests[-1] and agent.requests[-1].count("Error:") == 3
    assert texts(store, user="bo") == [secret.text]
    [own] = store.list(user="ann")
    script = [("memory_read", {"id": own.id}), ("memory_forget", {"id": own.id}), "Done."]
    agent.ask("Hello.", ANN, script, session="s2", mode="async")
    assert "green" in agent.requests[-1] and not store.list(user="ann")


def test_the_read_tool_gives_a_published_skill(store, tmp_path):
    (folder := tmp_path / "release").mkdir()
    (folder / "SKILL.md").write_text(
        "---\nname: release\ndescription: Use when cutting a release.\n---\nTag the commit first.\n"
    )
    store.skills.add(folder)
    drain()
    agent = PydanticAI(store, tools=True)
    agent.ask("Hello.", ANN, [("memory_read", {"id": "release"}), "Done."])
    assert "Tag the commit first." in agent.requests[-1]


@each_framework
def test_tags_and_metadata_label_events_and_filter_recall(framework, store):
    store.remember("Ann's bicycle is green.", user="ann", tags=["hobbies"])
    labels = {"tags": ["billing"], "metadata": lambda run: {"plan": "pro"}}
    agent = framework(store, tools=True, recall={"tags": ["billing"]}, **labels)
    agent.ask("I live in Lyon.", ANN, [("memory_remember", {"text": "Ann's bicycle is insured."}), "Noted."])
    drain()
    labelled = texts(store, user="ann", tags=["billing"], metadata={"plan": "pro"})
    assert {"Ann's bicycle is insured.", "ann lives in Lyon."} <= set(labelled)
    agent.ask("My bicycle?", ANN, session="s2")
    assert "insured" in agent.requests[-1] and "green" not in agent.requests[-1]


@each_framework
def test_outcomes_are_published(framework, store, events, caplog):
    scores = iter([True, 7, "secret words"])
    agent = framework(
        store,
        user=lambda run: UUID(int=1),
        outcome=lambda run, result: next(scores),
    )
    for prompt in ("One.", "Two.", "Three."):
        agent.ask(prompt, None)
    agent.memory.report_outcome(0.5, user=UUID(int=1), session="s1")
    assert [event.get("outcome", {}).get("score") for event in events] == [1, None, None, 0.5]
    assert caplog.text.count("left out the turn's outcome") == 2 and "secret" not in caplog.text
    drain()
    held = store._stores.existing(store.name).catalog
    assert [score for (score,) in held.query("SELECT count(*) FROM outcomes")] == [2]


@each_framework
def test_the_agent_goes_on_while_the_server_is_down(framework, caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with Client(url=f"http://127.0.0.1:{closed.getsockname()[1]}", token="t") as client:
            client.remote.send = lambda: None  # Else closing would wait for the courier.
            agent = framework(client.store(), tools=True, timeout=0.3)
            assert agent.ask("I live in Lyon.", ANN) == "Noted."
            assert client.remote.courier.waiting()
    assert "recall" in caplog.text and "Lyon" not in caplog.text


@each_framework
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_the_agent_goes_on_while_the_store_hangs(framework, mode, store, monkeypatch):
    released, published, recalls = threading.Event(), threading.Event(), []
    monkeypatch.setattr(store, "recall", lambda *_, **__: recalls.append(1) or released.wait())
    monkeypatch.setattr(store, "turn_end", lambda *_, **__: released.wait() and published.set())
    try:
        assert framework(store, timeout=0.05).ask("Hello.", ANN, [WEATHER, "Hi."], mode=mode) == "Hi."
        assert len(recalls) <= 1
    finally:
        released.set()
    assert published.wait(30)


def test_wrong_options_are_refused_at_once(store):
    for options in (
        {"usr": "ann"},
        {"recall": {"all_users": True}},
        {"user": ""},
        {"timeout": 0},
        {"tags": "billing"},
        {"metadata": {"ids": [1]}},
        {"expires": "soon"},
        {"recall": {"kind": "note"}},
    ):
        with pytest.raises(InvalidInput):
            AfterturnMiddleware(store, **options)


def test_the_shared_code_imports_no_framework():
    code = (
        "import sys, afterturn.integrations, afterturn.pipeline.integrations.memory;"
        "assert not {'agents', 'langchain', 'langchain_core', 'langgraph'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_langgraph_publishes_an_interrupted_turn_when_it_ends(store, events):
    agent = LangGraph(store, [HumanInTheLoopMiddleware({"weather": True})])
    agent.ask("The weather?", ANN, [WEATHER, "Sunny."])
    assert not events
    approval = Command(resume={"decisions": [{"type": "approve"}]})
    agent.agent.invoke(approval, {"configurable": {"thread_id": "s1", **ANN}})
    assert [roles(event) for event in events] == [WITH_A_TOOL]


def test_langgraph_publishes_the_users_words_and_not_their_summary(store, events):
    summariser = FakeListChatModel(responses=["They live on Mars."])
    agent = LangGraph(
        store, [SummarizationMiddleware(summariser, trigger=("messages", 4), keep=("messages", 2))]
    )
    agent.ask("I live in Lyon.", ANN, [WEATHER, WEATHER, "Sunny."])
    assert "Mars" in agent.requests[-1] and "Lyon" not in agent.requests[-1]
    assert events[0]["messages"][0]["content"] == "I live in Lyon." and "Mars" not in str(events)


def said(event):
    return [message["content"] for message in event["messages"] if message["role"] == "user"]


@pytest.mark.parametrize("framework", [LangGraph, OpenAIAgents])
@pytest.mark.parametrize("private", [False, True])
def test_an_unanswered_message_joins_the_next_turn_only_in_a_private_session(
    framework, private, store, events
):
    agent = framework(store, **({"private_sessions": True} if private else {}))
    with pytest.raises(Exception):  # noqa: B017 - each fake model fails in its own way when it has no answer
        agent.ask("I live in Lyon.", ANN, script=())
    agent.ask("Hello?", ANN if private else BO)
    assert [said(event) for event in events] == [["I live in Lyon.", "Hello?"] if private else ["Hello?"]]


@pytest.mark.parametrize(
    ("names", "config"), [(["bo", "ann", "ann"], {"thread_id": "s1"}), (["bo", None, None], {})]
)
def test_langgraph_publishes_all_of_a_prompt_that_is_one_users(names, config, store, events):
    agent = create_agent(FakeChatModel().script("Noted."), middleware=[AfterturnMiddleware(store)])
    messages = [HumanMessage(text, name=name) for text, name in zip("abc", names, strict=True)]
    agent.invoke({"messages": messages}, {"configurable": config}, context=ANN)
    assert said(events[0]) == ["b", "c"]


def test_a_graph_built_by_hand(store, events):
    store.remember("Ann's bicycle is green.", user="ann")
    memory, model = AfterturnMiddleware(store), FakeChatModel().script("Green.")

    async def answer(state):
        return {"messages": [await model.ainvoke(await memory.awith_memory(state["messages"]))]}

    graph = StateGraph(MessagesState).add_sequence([answer, memory.after_agent]).add_edge(START, "answer")
    content = [{"type": "text", "text": "My bicycle?"}]
    state = asyncio.run(graph.compile().ainvoke({"messages": [("user", content)]}, context=ANN))
    assert "is green" in model.requests[0] and OPEN not in str(state)
    assert [roles(event) for event in events] == [["user", "assistant"]]


def scripted(name, *script, **options):
    return agents.Agent(name, model=testing.ScriptedModel(openai_steps(script)), **options)


def test_openai_handoffs_and_agents_as_tools_make_one_turn(store, events):
    store.remember("Ann's bicycle is green.", user="ann")
    ended = []

    class OwnHooks(agents.AgentHooks):
        async def on_end(self, context, agent, output):
            ended.append(output)

    memory = AfterturnMemory(store)
    research = memory.attach(scripted("research", "Found.")).as_tool("research", "Looks things up.")
    expert = scripted(
        "expert",
        ("research", {"input": "I am a model."}),
        "Green.",
        instructions=lambda context, agent: "Be brief.",
        tools=[research],
        hooks=OwnHooks(),
    )
    triage = memory.attach(scripted("triage", ("transfer_to_expert", {}), handoffs=[agents.handoff(expert)]))
    agents.Runner.run_sync(triage, "My bicycle?", context=ANN)
    instructions = expert.model.last_call.system_instructions
    assert instructions.startswith("Be brief.") and "green" in instructions and ended == ["Green."]
    assert [roles(event) for event in events] == [["user", "assistant", "tool", *WITH_A_TOOL[1:]]]


def test_openai_runs_that_end_on_a_tool_or_keep_their_history_at_openai(store, events):
    memory, tools = AfterturnMemory(store), [agents.function_tool(weather)]
    stops = scripted("stops", WEATHER, tools=tools, tool_use_behavior="stop_on_first_tool")
    agents.Runner.run_sync(memory.attach(stops), "The weather?", context=ANN)
    hosted = scripted("hosted", WEATHER, "Sunny.", tools=tools)
    agents.Runner.run_sync(memory.attach(hosted), "And now?", context=ANN, conversation_id="conv_1")
    assert [roles(event) for event in events] == [WITH_A_TOOL[:3], WITH_A_TOOL]


def test_openai_publishes_an_interrupted_turn_when_it_ends(store, events):
    tools = [agents.function_tool(weather, needs_approval=True)]
    agent = AfterturnMemory(store).attach(scripted("helper", WEATHER, "Sunny.", tools=tools))
    paused = agents.Runner.run_sync(agent, "The weather?", context=ANN)
    assert not events
    state = asyncio.run(agents.RunState.from_string(agent, paused.to_state().to_string()))
    state.approve(state.get_interruptions()[0])
    agents.Runner.run_sync(agent, state)
    assert [roles(event) for event in events] == [WITH_A_TOOL]


def test_openai_runs_at_the_same_time_keep_their_users_apart(store, events):
    users = [f"user{number}" for number in range(5)]
    agent = AfterturnMemory(store).attach(scripted("helper", *["Noted."] * len(users)))

    async def run_all():
        await asyncio.gather(*(agents.Runner.run(agent, user, context={"user": user}) for user in users))

    asyncio.run(run_all())
    assert sorted((event["user"], event["messages"][0]["content"]) for event in events) == [
        (u, u) for u in users
    ]


def test_pydantic_ai_publishes_an_interrupted_turn_when_it_ends(store, events):
    agent = PydanticAI(store)
    agent.script += [("forecast", {"city": "Oslo"}), "Sunny."]
    agent.agent.tool_plain(name="forecast", requires_approval=True)(weather)
    options = {"deps": ANN, "output_type": [str, pydantic_ai.DeferredToolRequests]}
    paused = agent.agent.run_sync("The weather?", **options)
    assert not events
    approvals = pydantic_ai.DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: True})
    agent.agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=approvals, **options)
    assert [roles(event) for event in events] == [WITH_A_TOOL]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("blocks", ["input", "output", None])
def test_openai_does_not_publish_what_a_guardrail_blocks(blocks, streamed, store, events):
    def guard(side):
        async def check(context, agent, checked):
            await asyncio.sleep(0.05)  # By default the model runs beside it, and here it answers first.
            return agents.GuardrailFunctionOutput(None, tripwire_triggered=side == blocks)

        return check

    agent = scripted(
        "helper",
        "Noted.",
        input_guardrails=[agents.InputGuardrail(guard("input"))],
        output_guardrails=[agents.OutputGuardrail(guard("output"))],
    )
    AfterturnMemory(store).attach(agent)

    async def run():
        if not streamed:
            return await agents.Runner.run(agent, "Hello.", context=ANN)
        return [
            event async for event in agents.Runner.run_streamed(agent, "Hello.", context=ANN).stream_events()
        ]

    with pytest.raises(agents.AgentsException, match="tripwire") if blocks else nullcontext():
        asyncio.run(run())
    assert len(events) == (0 if blocks else 1)
