"""Builds pydantic-ai's client for each provider, with the SDK's own retries off.

Each SDK is imported only when it is used: they are slow to load, and some are optional.
"""

import os
import re
from typing import TYPE_CHECKING, Any, cast

from pydantic_ai.models import Model as Client
from pydantic_ai.providers import Provider

from afterturn.contracts.errors import ModelUnavailable
from afterturn.pipeline.reasoning.models import urls
from afterturn.pipeline.reasoning.models.credentials import Access

if TYPE_CHECKING:
    from openai import AsyncAzureOpenAI, AsyncOpenAI
    from openai.types.chat import ChatCompletion

_LONGEST_READ_SECONDS = 3600
"""For SDKs that insist on a limit of their own. `Requester` ends a request at the configured timeout."""
_BEDROCK_CONNECTIONS = 64
"""boto3 keeps 10, which is fewer than the requests that a worker may have under way."""


def openai(name: str, access: Access, connect_seconds: float) -> Client:
    """OpenAI's models take tools only through the Responses API, which many other servers lack."""
    build = openai_responses if access.is_providers_own else openai_chat
    return build(name, access, connect_seconds)


def openai_responses(name: str, access: Access, connect_seconds: float) -> Client:
    from pydantic_ai.providers.openai import OpenAIProvider

    sdk = _openai_sdk(urls.openai_base(access.url), access, connect_seconds)
    return _responses_client(name, OpenAIProvider(openai_client=sdk))


def openai_chat(name: str, access: Access, connect_seconds: float) -> Client:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    class ChatModel(OpenAIChatModel):
        def _process_provider_details(self, response: "ChatCompletion") -> dict[str, Any]:
            """Add the server's fingerprint, by which Ollama is recognised."""
            details = super()._process_provider_details(response) or {}
            return {**details, "system_fingerprint": response.system_fingerprint}

    sdk = _openai_sdk(urls.openai_base(access.url), access, connect_seconds)
    # OpenAI's own models refuse `max_tokens`, and several other servers ignore its successor.
    openais_own = access.is_providers_own or re.match(r"gpt-\d|o\d", name) is not None
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=openais_own)
    return ChatModel(name, provider=OpenAIProvider(openai_client=sdk), profile=profile)


def azure(name: str, access: Access, connect_seconds: float) -> Client:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.azure import AzureProvider

    if not access.url:
        raise ModelUnavailable(
            "Azure needs your resource's address. Set AFTERTURN_MODEL_URL, "
            "such as https://RESOURCE.openai.azure.com."
        )
    base = urls.azure_base(access.url, name)
    # The SDK's Azure client would only add the key's header and the query string, which `Access` does.
    sdk = cast("AsyncAzureOpenAI", _openai_sdk(base, access, connect_seconds))
    provider = AzureProvider(openai_client=sdk)
    # There is no Responses API below a deployment's own path.
    if "/deployments/" in base or urls.names_chat_completions(access.url):
        return OpenAIChatModel(name, provider=provider)
    return _responses_client(name, provider)


def openrouter(name: str, access: Access, connect_seconds: float) -> Client:
    from pydantic_ai.models.openrouter import OpenRouterModel
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    if "/" not in name:
        raise ModelUnavailable("For OpenRouter, AFTERTURN_MODEL must be openrouter:VENDOR/NAME.")
    sdk = _openai_sdk(urls.openai_base(access.url), access, connect_seconds)
    return OpenRouterModel(name, provider=OpenRouterProvider(openai_client=sdk))


def ollama(name: str, access: Access, connect_seconds: float) -> Client:
    from pydantic_ai.models.ollama import OllamaModel
    from pydantic_ai.providers.ollama import OllamaProvider

    sdk = _openai_sdk(urls.openai_base(access.url), access, connect_seconds)
    return OllamaModel(name, provider=OllamaProvider(openai_client=sdk))


def anthropic(name: str, access: Access, connect_seconds: float) -> Client:
    from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient, Timeout
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(
        api_key=access.sdk_key,
        base_url=urls.anthropic_base(access.url),
        max_retries=0,
        timeout=Timeout(None, connect=connect_seconds),
        http_client=DefaultAsyncHttpxClient(event_hooks={"request": [access.restrict_async]}),
        # A variable could otherwise have it put whole conversations into traces.
        open_telemetry=False,
    )
    settings = AnthropicModelSettings(anthropic_cache_instructions=True)
    return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=sdk), settings=settings)


def google(name: str, access: Access, connect_seconds: float) -> Client:
    from httpx2 import AsyncClient, Timeout
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    http = AsyncClient(
        timeout=Timeout(_LONGEST_READ_SECONDS, connect=connect_seconds),
        event_hooks={"request": [access.restrict_async]},
    )
    provider = GoogleProvider(api_key=access.sdk_key, base_url=urls.google_base(access.url), http_client=http)
    return GoogleModel(name, provider=provider)


def bedrock(name: str, access: Access, connect_seconds: float) -> Client:
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, NoCredentialsError
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    # The machine's AWS credentials sign only requests to AWS, and only if there is no key.
    is_signed = access.is_providers_own and not access.key
    config = Config(
        signature_version="v4" if is_signed else UNSIGNED,
        retries={"total_max_attempts": 1},
        connect_timeout=connect_seconds,
        read_timeout=_LONGEST_READ_SECONDS,
        max_pool_connections=_BEDROCK_CONNECTIONS,
        # An address from AWS's own configuration would bypass the choice of credentials above.
        ignore_configured_endpoint_urls=True,
    )
    try:
        session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
        # A client made without credentials would never look for them again.
        if is_signed and session.get_credentials() is None:
            raise NoCredentialsError
        # boto3 wants a region even where it has an address and signs nothing.
        region = session.region_name or ("us-east-1" if access.url and not is_signed else None)
        address = urls.without_query(access.url) or None
        sdk = session.client("bedrock-runtime", region, endpoint_url=address, config=config)
    except BotoCoreError as error:
        raise ModelUnavailable(
            f"AWS is not set up for Bedrock ({type(error).__name__}). "
            "Check AWS_REGION, and the AWS credentials or AWS_BEARER_TOKEN_BEDROCK."
        ) from None

    def add_query_and_key(request: Any, **_: object) -> None:
        request.url = urls.with_query_of(access.url, request.url)
        if access.key:
            request.headers["Authorization"] = f"Bearer {access.key}"

    sdk.meta.events.register("before-sign.bedrock-runtime", add_query_and_key)
    return BedrockConverseModel(name, provider=BedrockProvider(bedrock_client=sdk))


def _openai_sdk(base_url: str, access: Access, connect_seconds: float) -> "AsyncOpenAI":
    from openai import AsyncOpenAI, DefaultAsyncHttpxClient, Timeout

    return AsyncOpenAI(
        api_key=access.sdk_key,
        base_url=base_url,
        max_retries=0,
        timeout=Timeout(None, connect=connect_seconds),
        http_client=DefaultAsyncHttpxClient(event_hooks={"request": [access.restrict_async]}),
    )


def _responses_client(name: str, provider: "Provider[AsyncOpenAI]") -> Client:
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings

    # By default the provider would keep each conversation, where erasure cannot reach it.
    settings = OpenAIResponsesModelSettings(openai_store=False)
    return OpenAIResponsesModel(name, provider=provider, settings=settings)
