"""Builds the client for a model's name and URL, once per process, with the SDK's own retries off."""

import logging
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import urlsplit

from pydantic_ai.models import Model as Client

from afterturn.contracts.errors import InvalidInput, ModelUnavailable
from afterturn.pipeline.home.paths import find_home, setting
from afterturn.pipeline.reasoning.models.credentials import ANTHROPIC, OPENAI, Access, Service
from afterturn.pipeline.reasoning.models.urls import anthropic_base, openai_base

_CONNECT_SECONDS = 10
KEY_VARIABLE = "AFTERTURN_MODEL_KEY"


@dataclass(frozen=True)
class Provider:
    service: Service
    client: Callable[[str, Access, float], Client]


@dataclass
class ModelConnection:
    client: Client
    key_variable: str
    """What a message tells the operator to check when the key is refused."""
    takes_tools: bool = True
    """False once the server has refused even a probe with tools, and answered one without."""
    takes_max_tokens: bool = True
    """False once it has asked for `max_completion_tokens` instead."""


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
    client = provider.client(name, access, min(_CONNECT_SECONDS, timeout / 2))
    # At debug level an SDK logs whole requests.
    logging.getLogger(client.system).setLevel(logging.WARNING)
    return ModelConnection(client, access.key_variable)


def _openai(name: str, access: Access, connect_seconds: float) -> Client:
    from openai import AsyncOpenAI, DefaultAsyncHttpxClient, Timeout
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    sdk = AsyncOpenAI(
        api_key=access.sdk_key,
        base_url=openai_base(access.url),
        max_retries=0,
        timeout=Timeout(None, connect=connect_seconds),
        http_client=DefaultAsyncHttpxClient(event_hooks={"request": [access.restrict_async]}),
    )
    # OpenAI's own models refuse `max_tokens`, and several other servers ignore its successor.
    openais_own = access.is_providers_own or re.match(r"gpt-\d|o\d", name) is not None
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=openais_own)
    return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=sdk), profile=profile)


def _anthropic(name: str, access: Access, connect_seconds: float) -> Client:
    from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient, Timeout
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(
        api_key=access.sdk_key,
        base_url=anthropic_base(access.url),
        max_retries=0,
        timeout=Timeout(None, connect=connect_seconds),
        http_client=DefaultAsyncHttpxClient(event_hooks={"request": [access.restrict_async]}),
        # A variable could otherwise have it put whole conversations into traces.
        open_telemetry=False,
    )
    settings = AnthropicModelSettings(anthropic_cache_instructions=True)
    return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=sdk), settings=settings)


@cache
def _start_host(name: str, _process: int) -> ModelConnection:
    from afterturn.pipeline.reasoning.models.headless import pi_client

    program = os.path.expanduser(setting(find_home(), "model_command") or "pi")
    return ModelConnection(pi_client(program, name.partition(":")[2]), "Pi's login")


_PROVIDERS = {"openai": Provider(OPENAI, _openai), "anthropic": Provider(ANTHROPIC, _anthropic)}


def endpoint_of(spec: str, url: str | None, key: str | None, timeout: float) -> Endpoint:
    prefix, _, name = spec.partition(":")
    provider = _PROVIDERS.get(prefix.strip().lower())
    is_pi = prefix.strip().lower() == "host" and name.partition(":")[0].strip().lower() == "pi"
    if not (provider or is_pi) or not name.strip():
        raise InvalidInput("AFTERTURN_MODEL must be openai:NAME or anthropic:NAME, or host:pi.")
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
