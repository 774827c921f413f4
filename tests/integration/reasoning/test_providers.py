"""What particular providers send and demand, beyond the two protocols' common case."""

import json
from uuid import uuid4

import pytest
from anthropic.types import Message
from openai.types.chat import ChatCompletion

from afterturn.contracts.errors import BadModelOutput, ModelRefused, ModelUnavailable, Unavailable
from afterturn.pipeline.reasoning.embedders.choice import ConfiguredEmbedder, EmbeddingFailed
from afterturn.pipeline.reasoning.models.failures import ContextOverflow, RequestRejected, TransientOutage
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.scripted.protocols import BY_PATH, WireFormat
from afterturn.testing import Raw, Reply, ScriptedModel, in_turn
from tests.integration.reasoning.test_model_requests import (
    AT_ONCE,
    GOOD,
    PROMPT,
    failure_of,
    names,
    shelf_tool,
)

LOOK = Reply(tool_calls=[("look", {"number": 1})])
TOO_LARGE = "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 30601."


@pytest.fixture
def server():
    with ScriptedModel(lambda _: GOOD) as running:
        yield running


def model_at(server, provider="openai"):
    return Model(f"{provider}:{uuid4().hex}", server.url)


def error(status, message, **fields):
    return Raw(status, json.dumps({"error": {"message": message, **fields}}), AT_ONCE)


def chat(reply, **message):
    body = BY_PATH["/v1/chat/completions"].write(reply, "m", 1, 1)
    body["choices"][0]["message"] |= message
    return Raw(body=json.dumps(body))


def message(reply, *before, **fields):
    body = BY_PATH["/v1/messages"].write(reply, "m", 1, 1) | fields
    return Raw(body=json.dumps(body | {"content": [*before, *body["content"]]}))


def limits(server):
    return [request.body.get("max_tokens") for request in server.requests]


FAILURES = [
    ("openai", error(429, TOO_LARGE, code="rate_limit_exceeded"), ContextOverflow, "rate limit"),
    ("openai", error(429, "Rate limit reached.", code="rate_limit_exceeded"), TransientOutage, "waits"),
    ("openai", error(429, "See your plan.", code="insufficient_quota"), ModelUnavailable, "credit"),
    ("openai", error(408, "Timed out."), TransientOutage, "waits"),
    ("openai", error(400, "max_tokens is too large: 8192."), RequestRejected, "too long"),
    ("openai", error(400, "It was filtered.", code="content_filter"), ModelRefused, "filter"),
    ("openai", error(403, "No.", metadata={"flagged_input": "x", "reasons": []}), ModelRefused, "filter"),
    ("openai", chat(Reply(), refusal="I cannot."), ModelRefused, "filter"),
    ("openai", error(200, "The provider failed.", code=502), TransientOutage, "502"),
    ("openai", error(200, "Add funds.", code=402), ModelUnavailable, "credit"),
    (
        "anthropic",
        error(400, "input length and `max_tokens` exceed context limit: 9 > 8"),
        RequestRejected,
        "long",
    ),
    (
        "anthropic",
        error(400, "max_tokens: 8192 > 4096, which is the maximum allowed"),
        RequestRejected,
        "long",
    ),
    (
        "anthropic",
        message(Reply("{"), stop_reason="model_context_window_exceeded"),
        ContextOverflow,
        "context",
    ),
    ("anthropic", message(Reply(), stop_reason="refusal"), ModelRefused, "filter"),
]


@pytest.mark.parametrize(("provider", "reply", "kind", "cause"), FAILURES)
def test_a_failure_is_told_from_others_of_its_status(server, provider, reply, kind, cause):
    server.script = lambda request: GOOD if request.task == "ping" else reply
    failure = failure_of(model_at(server, provider))
    assert (type(failure), cause in str(failure)) == (kind, True)


def test_a_wait_may_be_given_in_milliseconds_or_as_a_date(server):
    date = "Wed, 21 Oct 2099 07:28:00 GMT"
    server.script = in_turn(Raw(429, "", {"retry-after-ms": "9000"}), Raw(503, "", {"Retry-After": date}))
    assert failure_of(model_at(server)).retry_after == 9
    assert failure_of(model_at(server)).retry_after > 86_400


def test_cached_tokens_are_counted_as_read(server):
    usage = {"input_tokens": 1, "output_tokens": 1}
    usage |= {"cache_read_input_tokens": 100, "cache_creation_input_tokens": 10}
    server.script = lambda _: message(Reply(GOOD), usage=usage)
    names(model := model_at(server, "anthropic"))
    assert model.take_usage().input_tokens == 111
    assert "cache_control" in server.requests[0].body["system"][-1]


def test_a_deployment_that_refuses_max_tokens_is_asked_its_way_from_then_on(server):
    refusal = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    server.script = lambda request: refusal if "max_tokens" in request.body else GOOD
    model = model_at(server)
    assert names(model) == names(model) == ["fig"]
    assert [request.body.get("max_completion_tokens") for request in server.requests] == [None, 4096, 4096]


@pytest.mark.parametrize("name", ["openai:gpt-oss:20b", "anthropic:claude-sonnet-4-6"])
@pytest.mark.filterwarnings("ignore:Model .* is deprecated")
def test_the_prompt_is_sent_as_it_is(server, name):
    names(Model(name, server.url))
    assert server.requests[0].system == PROMPT.text


def test_reasoning_goes_back_with_its_tool_calls(server):
    thought = {"type": "thinking", "thinking": "Which shelf?", "signature": "signed"}
    server.script = in_turn(message(LOOK, thought), GOOD, chat(LOOK, reasoning_content="Which shelf?"), GOOD)
    names(model_at(server, "anthropic"), [shelf_tool()])
    names(model_at(server, "openai"), [shelf_tool()])
    assert server.requests[1].body["messages"][1]["content"][0] == thought
    assert server.requests[3].body["messages"][2]["reasoning_content"] == "Which shelf?"


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_tool_call_that_was_cut_off_is_not_run_and_gets_more_room(server, provider):
    cut_off, run = Reply(tool_calls=[("look", {"number": 9})], cut_off=True), []
    tool = shelf_tool(lambda shelf: run.append(shelf.number) or "figs")
    server.script = in_turn(cut_off, LOOK, GOOD)
    assert names(model_at(server, provider), [tool]) == ["fig"]
    assert limits(server) == [4096, 8192, 8192]
    server.script = lambda _: cut_off
    with pytest.raises(BadModelOutput, match="cut off"):
        names(model_at(server, provider), [tool])
    assert run == [1]


@pytest.mark.parametrize(("text", "last"), [("", 16384), ('{"fruits', 8192)])
def test_only_reasoning_that_leaves_no_answer_gets_room_twice(server, text, last):
    server.script = in_turn(Reply(text, cut_off=True), Reply(text, cut_off=True), GOOD)
    names(model_at(server))
    assert limits(server) == [4096, 8192, last]


@pytest.mark.parametrize("reply", [Reply(GOOD), LOOK, Reply("{", cut_off=True)])
def test_the_scripted_server_answers_in_the_sdks_own_types(reply):
    assert ChatCompletion.model_validate_json(chat(reply).body, strict=True).choices
    assert Message.model_validate_json(message(reply).body, strict=True).content


@pytest.fixture
def embedder(server, monkeypatch):
    monkeypatch.setitem(BY_PATH, "/v1/embeddings", WireFormat(lambda body, *_: body, None))
    return ConfiguredEmbedder("openai:e", f"{server.url}/embeddings")


def test_vectors_are_put_in_the_order_of_their_texts(server, embedder):
    rows = [{"index": 1, "embedding": [0, 1]}, {"embedding": [1, 0]}]
    server.script = lambda _: Raw(body=json.dumps({"data": rows}))
    assert embedder.embed(["a", "b"], 5).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("words", "kind"), [(TOO_LARGE, EmbeddingFailed), ("Rate limit reached.", Unavailable)]
)
def test_a_batch_past_the_whole_rate_limit_is_refused_so_that_it_is_halved(server, embedder, words, kind):
    server.script = lambda _: error(429, words)
    with pytest.raises(Unavailable, match="429") as failed:
        embedder.embed(["a"], 5)
    assert type(failed.value) is kind
