"""Each provider's protocol, address and key, against servers on loopback."""

import json
import sys
from typing import Annotated

import httpx2
import pytest
from pydantic import Field
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel

from afterturn.contracts.errors import ModelUnavailable
from afterturn.pipeline.home.settings import MODEL_PROVIDERS
from afterturn.pipeline.reasoning.models import credentials
from afterturn.pipeline.reasoning.models.answers import Answer
from afterturn.pipeline.reasoning.models.failures import ContextOverflow
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.providers import endpoint_of
from afterturn.pipeline.reasoning.models.questions import Tool
from afterturn.pipeline.reasoning.models.scripted.protocols import BY_PATH, WireFormat
from afterturn.testing import Raw, Reply, Request, ScriptedModel, in_turn
from tests.integration.reasoning.test_model_requests import (
    GOOD,
    PROMPT,
    Fruits,
    error_reply,
    names,
    shelf_tool,
)

LOOK = Reply(tool_calls=[("look", {"number": 2})])
QUERY = "team=a%20b&team=c&flag"


@pytest.fixture(autouse=True)
def ambient_credentials(monkeypatch):
    for provider in ("OPENAI", "ANTHROPIC", "AZURE_OPENAI", "OPENROUTER", "OLLAMA", "GEMINI"):
        monkeypatch.setenv(f"{provider}_API_KEY", f"ambient-{provider}")
    for name in ("OPENAI_ORG_ID", "AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "ambient")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def server():
    with ScriptedModel(lambda _: GOOD) as running:
        yield running


@pytest.fixture
def name(request):
    """What a server cannot do is remembered by URL and name, and ports are used again."""
    return f"vendor/m{abs(hash(request.node.name))}"


def changed_reply(monkeypatch, path, change):
    usual = BY_PATH[path]

    def write(*given):
        body = usual.write(*given)
        change(body)
        return body

    monkeypatch.setitem(BY_PATH, path, WireFormat(usual.read, write))


@pytest.mark.parametrize("provider", sorted(set(MODEL_PROVIDERS) - {"google", "bedrock"}))
def test_a_provider_calls_tools_keeps_the_query_and_sends_only_our_key(server, provider, name):
    server.script = in_turn(LOOK, GOOD)
    assert names(Model(f"{provider}:{name}", f"{server.url}?{QUERY}", key="ours"), [shelf_tool()]) == ["fig"]
    assert (server.requests[1].task, server.requests[1].tool_results) == ("fruit", ["shelf 2"])
    assert all(path.endswith(QUERY) for path in server.paths)
    assert "ours" in str(server.requests[0].headers)
    assert "ambient" not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    ("provider", "url", "client"),
    [
        ("openai", None, OpenAIResponsesModel),
        ("openai", "https://eu.api.openai.com/v1", OpenAIResponsesModel),
        ("openai", "http://127.0.0.1:1/v1", OpenAIChatModel),
        ("openai-chat", None, OpenAIChatModel),
    ],
)
def test_the_responses_api_is_chosen_at_openais_own_address(provider, url, client):
    assert isinstance(endpoint_of(f"{provider}:m", url, None, 5).connection().client, client)


@pytest.mark.filterwarnings("ignore:.*deprecated by its provider")
def test_responses_are_not_stored_so_their_reasoning_is_sent_back(server, monkeypatch):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    changed_reply(monkeypatch, "/v1/responses", lambda body: body["output"].insert(0, thought))
    server.script = in_turn(LOOK, GOOD)
    assert names(Model("openai-responses:gpt-5", server.url), [shelf_tool()]) == ["fig"]
    assert [request.body["store"] for request in server.requests] == [False, False]
    assert "sealed" in json.dumps(server.requests[1].body["input"])


def test_a_response_that_is_cut_off_gets_more_room(server, name):
    server.script = in_turn(Reply(GOOD[:9], cut_off=True), GOOD)
    assert names(Model(f"openai-responses:{name}", server.url)) == ["fig"]
    assert [request.body["max_output_tokens"] for request in server.requests] == [4096, 8192]


def test_openrouter_gets_its_reasoning_details_back(server, monkeypatch, name):
    details = [{"type": "reasoning.encrypted", "data": "sealed", "format": "google-gemini-v1", "index": 0}]
    changed_reply(
        monkeypatch,
        "/v1/chat/completions",
        lambda body: body["choices"][0]["message"].update(reasoning_details=details),
    )
    server.script = in_turn(LOOK, GOOD)
    names(Model(f"openrouter:{name}", server.url), [shelf_tool()])
    assert server.requests[1].body["messages"][-2]["reasoning_details"][0]["data"] == "sealed"


@pytest.mark.parametrize(
    ("given", "asked"),
    [
        ("/", "/openai/v1/responses"),
        ("/openai/v1/?api-version=preview", "/openai/v1/responses?api-version=preview"),
        ("?api-version=2024-10-21", "/openai/deployments/m/chat/completions?api-version=2024-10-21"),
        ("/openai/responses?api-version=2025-04-01-preview", None),
        ("/openai/deployments/d/chat/completions?api-version=2024-10-21", None),
        ("/openai/v1/chat/completions", None),
    ],
)
def test_azure_takes_each_form_of_its_address(server, given, asked):
    assert names(Model("azure:m", server.url.removesuffix("/v1") + given, key="ours")) == ["fig"]
    assert server.paths == [asked or given]
    assert server.requests[0].headers["api-key"] == "ours"


@pytest.mark.parametrize(
    ("service", "own", "other"),
    [
        (credentials.AZURE, "https://r.openai.azure.com", "https://r.cloudapp.azure.com"),
        (credentials.OPENROUTER, None, "https://myopenrouter.ai"),
        (credentials.OLLAMA, "https://ollama.com/v1", None),
        (credentials.GOOGLE, None, "https://storage.googleapis.com"),
        (credentials.BEDROCK, None, "https://bedrock-runtime.s3.amazonaws.com"),
        (credentials.BEDROCK, "https://bedrock-runtime.eu-west-1.amazonaws.com", "http://localhost"),
    ],
)
def test_a_providers_variable_is_chosen_only_for_its_own_address(service, own, other):
    assert service.access(own, None, "KEY").key.startswith("ambient")
    assert service.access(other, None, "KEY").key == ""


def test_openais_headers_do_not_reach_a_provider_that_borrows_its_sdk():
    request = httpx2.Request("POST", "https://openrouter.ai/api/v1/x", headers={"OpenAI-Organization": "o"})
    credentials.OPENROUTER.access(None, None, "KEY").restrict(request)
    assert "openai-organization" not in request.headers
    assert request.headers["authorization"] == "Bearer ambient-OPENROUTER"


@pytest.mark.parametrize("provider", ["google", "bedrock"])
def test_a_missing_package_is_named(server, monkeypatch, provider, name):
    monkeypatch.setitem(sys.modules, f"pydantic_ai.models.{provider}", None)
    with pytest.raises(ModelUnavailable, match=rf"afterturn\[{provider}\]"):
        names(Model(f"{provider}:{name}", server.url))


def gemini_reply(part):
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def bedrock_reply(part):
    usage = {"inputTokens": 9, "outputTokens": 9, "totalTokens": 18}
    return {
        "output": {"message": {"role": "assistant", "content": [part]}},
        "stopReason": "end_turn",
        "usage": usage,
    }


OPTIONAL = {
    "google:gemini-3-pro-preview": (
        "google.genai",
        "/v1beta/models/gemini-3-pro-preview:generateContent",
        gemini_reply(
            {"functionCall": {"name": "look", "args": {"number": 2}}, "thoughtSignature": "c2VhbA=="}
        ),
        gemini_reply({"text": GOOD}),
    ),
    "bedrock:amazon.nova-pro": (
        "boto3",
        "/model/amazon.nova-pro/converse",
        bedrock_reply({"toolUse": {"toolUseId": "t1", "name": "look", "input": {"number": 2}}}),
        bedrock_reply({"text": GOOD}),
    ),
}


@pytest.mark.parametrize("spec", OPTIONAL)
@pytest.mark.parametrize("key", ["", "ours"])
def test_an_optional_provider_calls_tools_and_reports_a_refused_key(server, monkeypatch, spec, key):
    package, path, *replies = OPTIONAL[spec]
    pytest.importorskip(package)
    monkeypatch.setitem(BY_PATH, path, WireFormat(lambda *sent: Request(spec, "", [], [], [], *sent), None))
    server.script = in_turn(*(Raw(body=json.dumps(reply)) for reply in replies), error_reply(403))
    model = Model(spec, f"{server.url.removesuffix('/v1')}?{QUERY}", key=key)
    assert names(model, [shelf_tool()]) == ["fig"]
    assert "shelf 2" in json.dumps(server.requests[1].body)
    assert server.paths == [f"{path}?{QUERY}"] * 2
    headers = str(server.requests[0].headers)
    assert ("ours" in headers, "ambient" in headers) == (bool(key), False)
    with pytest.raises(ModelUnavailable, match="AFTERTURN_MODEL_KEY"):
        names(model)


@pytest.mark.parametrize(
    "line",
    [
        '12 user "Ann": "We adopted a greyhound last spring, and she sleeps all day."\n',
        "我们去年春天领养了一只狗。",
    ],
)
@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_a_prompt_that_ollama_cut_is_an_overflow(server, monkeypatch, provider, name, line):
    changed_reply(
        monkeypatch, "/v1/chat/completions", lambda body: body.update(system_fingerprint="fp_ollama")
    )
    model, text = Model(f"{provider}:{name}", server.url), line * 400
    whole = len(text.encode()) // 5
    server.script = in_turn(Reply(GOOD, usage=(whole, 9)), Reply(GOOD, usage=(2050, 9)))
    assert model.ask(PROMPT, text, Fruits).fruits
    with pytest.raises(ContextOverflow, match="OLLAMA_CONTEXT_LENGTH"):
        model.ask(PROMPT, text, Fruits)


def test_an_answer_is_held_to_a_strict_schema(server, name):
    names(Model(f"openai:{name}", server.url))
    schema = server.requests[0].body["response_format"]["json_schema"]
    assert schema["strict"]
    assert schema["schema"]["$defs"]["Fruit"]["required"] == ["name", "tags"]
    assert server.requests[0].system == PROMPT.text


def test_large_bounds_are_enforced_but_not_sent_since_llama_cpp_fails_on_them(server, name):
    class Notes(Answer):
        notes: list[Annotated[str, Field(max_length=8000)]] = Field(max_length=5000)

    server.script = in_turn({"notes": ["x" * 8001]}, {"notes": ["fig"]})
    tool = Tool("write", "Write notes.", Notes, lambda _: "written")
    assert Model(f"openai:{name}", server.url).ask(PROMPT, "Note it.", Notes, [tool]).notes == ["fig"]
    with_tool, with_schema = (request.body for request in server.requests)
    for schema in (
        with_tool["tools"][0]["function"]["parameters"],
        with_schema["response_format"]["json_schema"]["schema"],
    ):
        assert schema["properties"]["notes"]["items"] == {"type": "string"}
        assert "maxItems" not in schema["properties"]["notes"]


@pytest.mark.filterwarnings("ignore:.*deprecated by its provider")
def test_anthropic_takes_a_schema_together_with_tools(server):
    names(Model("anthropic:claude-sonnet-4-5", server.url), [shelf_tool()])
    assert server.requests[0].body["output_config"]["format"]["type"] == "json_schema"
    assert server.requests[0].tools == ["look"]


def test_a_local_server_gets_the_schema_in_place_of_tools_after_an_unusable_answer(server, name):
    server.script = in_turn("Figs, I think.", GOOD)
    assert names(Model(f"openai:{name}", server.url), [shelf_tool()]) == ["fig"]
    sent = [(request.tools, "response_format" in request.body) for request in server.requests]
    assert sent == [(["look"], False), ([], True)]


@pytest.mark.parametrize("refusal", [error_reply(400), error_reply(500, "failed to parse grammar")])
def test_a_server_without_structured_output_is_usable(server, name, refusal):
    server.script = lambda request: refusal if "response_format" in request.body else GOOD
    model = Model(f"openai:{name}", server.url)
    assert names(model) == ["fig"]
    server.requests.clear()
    assert (names(model), len(server.requests)) == (["fig"], 1)


def test_null_under_a_strict_schema_counts_as_left_out():
    class Change(Answer):
        text: str | None = None
        value: str | None = None

    assert Change.model_validate({"text": None, "value": ""}).model_fields_set == {"value"}


def test_a_free_form_mapping_is_not_held_to_a_schema(server, name):
    class Counts(Answer):
        counts: dict[str, int]

    server.script = lambda _: {"counts": {"fig": 2}}
    assert Model(f"openai:{name}", server.url).ask(PROMPT, "Count.", Counts).counts == {"fig": 2}
    assert "response_format" not in server.requests[0].body
