"""Which key each address is sent. No test connects to a provider: its requests are only built."""

import base64
import json

import httpx2
import pytest
from click.testing import CliRunner

from afterturn.contracts.errors import ModelUnavailable
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.reasoning.embedders.choice import choose_embedder
from afterturn.pipeline.reasoning.models.credentials import ANTHROPIC, OPENAI
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.providers import endpoint_of
from afterturn.pipeline.reasoning.models.scripted.protocols import BY_PATH, WireFormat
from afterturn.testing import Raw, ScriptedModel, in_turn
from afterturn.workers.cli.main import main
from tests.integration.reasoning.test_model_requests import GOOD, names

SDK_VARIABLES = [
    *("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"),
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
]
VECTOR = Raw(body=json.dumps({"data": [{"embedding": [1, 0]}]}))

each_provider = pytest.mark.parametrize("provider", ["openai", "anthropic"])


@pytest.fixture(autouse=True)
def ambient_credentials(monkeypatch):
    for name in SDK_VARIABLES:
        monkeypatch.setenv(name, f"ambient-{name}")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "Authorization: Bearer ambient\nX-Api-Key: ambient\nX-Team: ambient")


@pytest.fixture
def server(monkeypatch):
    """Of a request for vectors, it records only the headers."""
    monkeypatch.setitem(BY_PATH, "/v1/embeddings", WireFormat(lambda body, headers, port: headers, None))
    with ScriptedModel(lambda request: VECTOR if isinstance(request, dict) else GOOD) as running:
        yield running


@each_provider
@pytest.mark.parametrize("key", ["", "ours"])
@pytest.mark.parametrize("from_sdk_variable", [False, True])
def test_another_address_gets_only_the_model_key(server, monkeypatch, provider, key, from_sdk_variable):
    monkeypatch.setenv("AFTERTURN_MODEL_KEY", key)
    monkeypatch.setenv("AFTERTURN_EMBEDDER_KEY", "ambient-embedder")
    if from_sdk_variable:
        monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.url)
    names(Model(f"{provider}:m", None if from_sdk_variable else server.url))
    headers = server.requests[0].headers
    assert headers.get("authorization") == (f"Bearer {key}" if key else None)
    assert "ambient" not in str(headers)


@each_provider
def test_the_providers_own_address_gets_its_variable_unless_a_model_key_is_set(provider):
    for key, sent in [(None, f"ambient-{provider.upper()}_API_KEY"), (" ours\n", "ours")]:
        sdk = endpoint_of(f"{provider}:m", None, key, 5).connection().client.client
        assert (sdk.base_url.scheme, sdk.base_url.host, sdk.api_key) == ("https", f"api.{provider}.com", sent)


@pytest.mark.parametrize(
    ("url", "is_own"),
    [
        (None, True),
        ("https://API.OpenAI.com:443/v1/", True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com:8443/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://myapi.openai.com/v1", False),
        ("https://api.openai.com@gateway.example/v1", False),
        ("https://gateway.example/api.openai.com", False),
        ("https://api.anthropic.com", False),
    ],
)
def test_only_the_providers_host_over_https_is_its_own(url, is_own):
    assert OPENAI.access(url, None, "KEY").key == ("ambient-OPENAI_API_KEY" if is_own else "")


def test_the_providers_headers_reach_it_and_no_server_that_it_redirects_to():
    headers = {"x-api-key": "secret", "x-team": "secret"}
    for url, kept in [("https://api.anthropic.com/v1/messages", True), ("https://other.example/", False)]:
        request = httpx2.Request("POST", url, headers=headers)
        ANTHROPIC.access(None, None, "KEY").restrict(request)
        assert [name in request.headers for name in headers] == [kept, kept]


@each_provider
def test_a_redirect_keeps_the_key_only_on_the_same_server(server, provider):
    path = "/chat/completions" if provider == "openai" else "/messages"
    with ScriptedModel() as first:
        first.script = in_turn(*(Raw(307, headers={"Location": to.url + path}) for to in (first, server)))
        assert names(Model(f"{provider}:m", first.url, key="ours")) == ["fig"]
    assert [request.headers["authorization"] for request in first.requests] == ["Bearer ours"] * 2
    assert [word for word in ("ours", "ambient") if word in str(server.requests[0].headers)] == []


@each_provider
def test_a_password_in_the_url_is_sent(server, provider):
    names(Model(f"{provider}:m", server.url.replace("//", "//ada:pass@")))
    assert server.requests[0].headers["authorization"] == f"Basic {base64.b64encode(b'ada:pass').decode()}"


def test_a_key_that_no_header_can_hold_is_named_and_not_repeated(server):
    with pytest.raises(ModelUnavailable, match="AFTERTURN_MODEL_KEY") as caught:
        names(Model("openai:m", server.url, key="“ours”"))
    assert "ours" not in str(caught.value)


@pytest.mark.parametrize(
    ("variables", "sent"),
    [
        ({"EMBEDDER_URL": "{}"}, None),
        ({"EMBEDDER_URL": "{}", "EMBEDDER_KEY": "e", "MODEL_KEY": "m"}, "Bearer e"),
        ({"EMBEDDER_URL": "{}", "MODEL": "openai:m", "MODEL_KEY": "m"}, None),
        ({"EMBEDDER_URL": "{}", "MODEL_URL": "{}/other", "MODEL_KEY": "m"}, None),
        ({"EMBEDDER_URL": "{}/", "MODEL_URL": "{}", "MODEL_KEY": "m"}, "Bearer m"),
        ({"MODEL": "openai:m", "MODEL_URL": "{}", "MODEL_KEY": "m"}, "Bearer m"),
        ({"MODEL_URL": "{}", "MODEL_KEY": "m", "EMBEDDER_KEY": "e"}, "Bearer e"),
    ],
)
def test_the_embedder_gets_its_own_key_or_at_the_models_url_the_models(server, monkeypatch, variables, sent):
    for name, value in (variables | {"EMBEDDER": "openai:e"}).items():
        monkeypatch.setenv(f"AFTERTURN_{name}", value.format(server.url))
    choose_embedder(load_settings()).embed(["a"], 5)
    assert server.requests[0].get("authorization") == sent
    assert "ambient" not in str(server.requests[0])


def test_an_anthropic_models_key_is_not_for_openais_embedder(monkeypatch):
    for name, value in {"MODEL": "anthropic:m", "MODEL_KEY": "m", "EMBEDDER": "openai:e"}.items():
        monkeypatch.setenv(f"AFTERTURN_{name}", value)
    assert choose_embedder(load_settings()).key is None


def test_doctor_names_a_refused_key_without_showing_it(server, monkeypatch):
    server.script = lambda _: Raw(401, json.dumps({"error": {"message": "Wrong key: hunter2"}}))
    variables = {f"AFTERTURN_{name}_KEY": "hunter2" for name in ("MODEL", "EMBEDDER")}
    for name, value in (server.environment() | variables | {"AFTERTURN_EMBEDDER": "openai:e"}).items():
        monkeypatch.setenv(name, value)
    printed = CliRunner().invoke(main, ["doctor", "--json"]).output
    assert all(name in printed for name in variables)
    assert "hunter2" not in printed + repr(load_settings()) + repr(choose_embedder(load_settings()))


def test_a_headless_host_is_not_given_afterturns_secrets(tmp_path, monkeypatch):
    program = tmp_path / "pi"
    program.write_text(f"#!/bin/sh\nenv > '{tmp_path}/seen'\n")
    program.chmod(0o700)
    monkeypatch.setenv("AFTERTURN_MODEL_COMMAND", str(program))
    for name in ("AFTERTURN_MODEL_KEY", "AFTERTURN_EMBEDDER_KEY", "AFTERTURN_TOKEN"):
        monkeypatch.setenv(name, "hunter2")
    with pytest.raises(ModelUnavailable):
        names(Model(f"host:pi:{tmp_path.name}"))
    seen = (tmp_path / "seen").read_text()
    assert ("hunter2" in seen, "ambient-OPENAI_API_KEY" in seen) == (False, True)
