"""Finds the provider for a model's name, and keeps one connection to it in each process."""

import importlib
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import urlsplit

from pydantic import BaseModel
from pydantic_ai.models import Model as Client

from afterturn.contracts.errors import InvalidInput, ModelUnavailable
from afterturn.pipeline.home.paths import find_home, setting
from afterturn.pipeline.home.settings import MODEL_FORMS, is_host_model
from afterturn.pipeline.reasoning.models import clients, credentials
from afterturn.pipeline.reasoning.models.credentials import Access, Service

_CONNECT_SECONDS = 10
KEY_VARIABLE = "AFTERTURN_MODEL_KEY"
# At debug level an SDK logs whole requests, and httpx logs each URL, whose query string may hold a key.
_TALKATIVE_LOGGERS = ("openai", "anthropic", "google_genai", "botocore", "urllib3", "httpx2")


@dataclass(frozen=True)
class Provider:
    service: Service
    client: Callable[[str, Access, float], Client]
    modules: tuple[str, ...]
    """What its first request would import."""
    extra: str | None = None
    """The extra of afterturn that installs its SDK, if that is optional."""


@dataclass
class ModelConnection:
    client: Client
    key_variable: str
    """What a message tells the operator to check when the key is refused."""
    takes_tools: bool = True
    """False once the server has refused even a probe with tools, and answered one without."""
    takes_max_tokens: bool = True
    """False once it has asked for `max_completion_tokens` instead."""
    takes_schema_with_tools: bool = False
    """Whether the model can still call tools while its answer is held to a schema."""
    refused_schemas: set[type[BaseModel]] = field(default_factory=set)
    """The answer types whose request the server refused with their schema, and answered without."""

    def takes_schema(self, answer: type[BaseModel]) -> bool:
        is_supported = self.client.profile.get("supports_json_schema_output", False)
        # A host is a program that takes plain text, whatever the profile of its stand-in client says.
        return is_supported and self.client.system != "function" and answer not in self.refused_schemas


@dataclass(frozen=True)
class Endpoint:
    provider: Provider | None
    """None for a host, which has its own address and credentials."""
    name: str
    url: str | None = field(repr=False)
    key: str | None = field(repr=False)
    timeout: float

    def connection(self) -> ModelConnection:
        if self.provider is None:
            return _start_host(self.name, os.getpid())
        access = self.provider.service.access(self.url, self.key, KEY_VARIABLE)
        if not access.is_usable:
            raise ModelUnavailable(
                f"There is no usable key for the model. Set {access.key_variable} for the workers, "
                "or AFTERTURN_MODEL_URL for a server that needs none."
            )
        return _connect(self.provider, self.name, access, self.timeout, os.getpid())


# The process id is part of the cache key, because a forked child must not share its parent's sockets.
@cache
def _connect(provider: Provider, name: str, access: Access, timeout: float, _process: int) -> ModelConnection:
    # Connecting gives up first, so that a server that is down is not taken for a slow answer.
    connect_seconds = min(_CONNECT_SECONDS, timeout / 2)
    try:
        client = provider.client(name, access, connect_seconds)
    except ImportError:
        if provider.extra is None:
            raise
        raise ModelUnavailable(
            f"This provider needs another package: pip install 'afterturn[{provider.extra}]'."
        ) from None
    for logger in _TALKATIVE_LOGGERS:
        logging.getLogger(logger).setLevel(logging.WARNING)
    return ModelConnection(
        client, access.key_variable, takes_schema_with_tools=_takes_schema_with_tools(client, access)
    )


def _takes_schema_with_tools(client: Client, access: Access) -> bool:
    """Servers such as llama.cpp and Ollama apply a schema to all output, which leaves no way to call a tool."""
    if client.system == "google":
        return bool(client.profile.get("google_supports_tool_combination"))
    return client.system == "anthropic" or (client.system in ("openai", "azure") and access.is_providers_own)


@cache
def _start_host(name: str, _process: int) -> ModelConnection:
    from afterturn.pipeline.reasoning.models.headless.client import HOSTS, host_client

    host_name, _, model = name.partition(":")
    host = HOSTS[host_name.strip().lower()]
    program = os.path.expanduser(setting(find_home(), "model_command") or host.program)
    return ModelConnection(host_client(host, program, model.strip()), f"{host.title}'s login")


_OPENAI_MODULES = (
    "pydantic_ai.models.openai",
    "openai.resources.chat.chat",
    "openai.resources.responses",
)
_PROVIDERS = {
    "openai": Provider(credentials.OPENAI, clients.openai, _OPENAI_MODULES),
    "openai-responses": Provider(credentials.OPENAI, clients.openai_responses, _OPENAI_MODULES),
    "openai-chat": Provider(credentials.OPENAI, clients.openai_chat, _OPENAI_MODULES),
    "azure": Provider(credentials.AZURE, clients.azure, _OPENAI_MODULES),
    "openrouter": Provider(credentials.OPENROUTER, clients.openrouter, _OPENAI_MODULES),
    "ollama": Provider(credentials.OLLAMA, clients.ollama, _OPENAI_MODULES),
    "anthropic": Provider(
        credentials.ANTHROPIC, clients.anthropic, ("pydantic_ai.models.anthropic", "anthropic.resources.beta")
    ),
    "google": Provider(credentials.GOOGLE, clients.google, ("pydantic_ai.models.google",), "google"),
    "bedrock": Provider(credentials.BEDROCK, clients.bedrock, ("pydantic_ai.models.bedrock",), "bedrock"),
}


def preload_provider(spec: str) -> None:
    """Import what the model's first request would, which takes seconds."""
    if provider := _PROVIDERS.get(spec.partition(":")[0]):
        for module in (*provider.modules, "genai_prices.data", "anyio._backends._asyncio"):
            # A later release may name them otherwise, and a missing extra is reported at the first request.
            with suppress(ImportError):
                importlib.import_module(module)


def endpoint_of(spec: str, url: str | None, key: str | None, timeout: float) -> Endpoint:
    prefix, _, name = spec.partition(":")
    provider = _PROVIDERS.get(prefix.strip().lower())
    if not (provider or is_host_model(spec)) or not name.strip():
        raise InvalidInput(f"AFTERTURN_MODEL must be {MODEL_FORMS}.")
    url = (url or "").strip()
    if url and not _is_http(url):
        raise InvalidInput("AFTERTURN_MODEL_URL must be an HTTP URL, such as http://localhost:11434/v1.")
    return Endpoint(provider, name.strip(), url or None, key or os.environ.get(KEY_VARIABLE), timeout)


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
