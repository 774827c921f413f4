"""A model's name and URL become a client, made once per process, with the SDK's own retries off."""

import logging
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

from pydantic_ai.models import Model as Client

from afterturn.contracts.errors import InvalidInput, ModelUnavailable
from afterturn.pipeline.home import find_home, setting
from afterturn.pipeline.models.urls import anthropic_base, openai_base

_CONNECT_SECONDS = 10
_NO_KEY = "none"


@dataclass(frozen=True)
class Provider:
    key_variable: str
    """Empty for a host, which has its own credentials."""
    url_variable: str
    client: Callable[[str, str | None, str, float], Client]


@dataclass
class Connection:
    client: Client
    takes_tools: bool = True
    """False once the server has said that it does not."""
    takes_max_tokens: bool = True
    """False once it has asked for `max_completion_tokens` instead."""


@dataclass(frozen=True)
class Endpoint:
    provider: Provider
    name: str
    url: str | None
    timeout: float

    def connection(self) -> Connection:
        url = self.url or os.environ.get(self.provider.url_variable) or None
        key = os.environ.get(self.provider.key_variable, "").strip()
        if (self.provider.key_variable and not (key or url)) or not (key.isascii() and key.isprintable()):
            raise ModelUnavailable(
                f"There is no usable key for the model. Set {self.provider.key_variable} for the workers, "
                "or AFTERTURN_MODEL_URL for a server that needs none."
            )
        return _connect(self, url, key or _NO_KEY, os.getpid())


@cache
def _connect(endpoint: Endpoint, url: str | None, key: str, _process: int) -> Connection:
    # Connecting gives up first, so that a server that is down is not taken for a slow answer.
    connect_seconds = min(_CONNECT_SECONDS, endpoint.timeout / 2)
    client = endpoint.provider.client(endpoint.name, url, key, connect_seconds)
    # At debug level an SDK logs whole requests.
    logging.getLogger(client.system).setLevel(logging.WARNING)
    return Connection(client)


def _openai(name: str, url: str | None, key: str, connect_seconds: float) -> Client:
    from openai import AsyncOpenAI, Timeout
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    base = url and openai_base(url)
    sdk = AsyncOpenAI(
        api_key=key, base_url=base, max_retries=0, timeout=Timeout(None, connect=connect_seconds)
    )
    # OpenAI's own models refuse `max_tokens`, and several other servers ignore its successor.
    openais_own = url is None or re.match(r"gpt-\d|o\d", name) is not None
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=openais_own)
    return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=sdk), profile=profile)


def _anthropic(name: str, url: str | None, key: str, connect_seconds: float) -> Client:
    from anthropic import AsyncAnthropic, Timeout
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
    from pydantic_ai.providers.anthropic import AnthropicProvider

    base = url and anthropic_base(url)
    sdk = AsyncAnthropic(
        api_key=key, base_url=base, max_retries=0, timeout=Timeout(None, connect=connect_seconds)
    )
    settings = AnthropicModelSettings(anthropic_cache_instructions=True)
    return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=sdk), settings=settings)


def _host(name: str, _url: str | None, _key: str, _connect_seconds: float) -> Client:
    from afterturn.pipeline.models.headless import pi_client

    program = os.path.expanduser(setting(find_home(), "model_command") or "pi")
    return pi_client(program, name.partition(":")[2])


_PROVIDERS = {
    "host": Provider("", "", _host),
    "openai": Provider("OPENAI_API_KEY", "OPENAI_BASE_URL", _openai),
    "anthropic": Provider("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", _anthropic),
}


def endpoint_of(spec: str, url: str | None, timeout: float) -> Endpoint:
    prefix, _, name = spec.partition(":")
    provider = _PROVIDERS.get(prefix.strip().lower())
    other_host = provider is _PROVIDERS["host"] and name.partition(":")[0].strip().lower() != "pi"
    if provider is None or other_host or not name.strip():
        raise InvalidInput("AFTERTURN_MODEL must be openai:NAME or anthropic:NAME, or host:pi.")
    url = (url or "").strip()
    if url and not _is_http(url):
        raise InvalidInput("AFTERTURN_MODEL_URL must be an HTTP URL, such as http://localhost:11434/v1.")
    return Endpoint(provider, name.strip(), url or None, timeout)


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
