"""Every HTTP request to a model is announced first, counted, and bounded in time."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

from pydantic import BaseModel
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt
from tenacity import wait_random_exponential as jitter

from afterturn.contracts.candidates import Usage
from afterturn.pipeline.reasoning.models.failures import MaxTokensRefused, TransientOutage, translate
from afterturn.pipeline.reasoning.models.loop import Caller
from afterturn.pipeline.reasoning.models.providers import Endpoint, ModelConnection
from afterturn.pipeline.reasoning.models.questions import Tool

_TRIES = 3
_BRIEF_SECONDS = 2
"""A longer wait belongs to the ledger."""
_ASK_AGAIN_SECONDS = 0.25
_BYTES_PER_TOKEN = 4


class Meter(Protocol):
    """Admits each request, and is told what it cost. It is called from any thread, and refuses by raising."""

    @property
    def patient(self) -> bool:
        """True for a queued job, which can afford to wait. False if someone is waiting for the answer."""

    def reserve(self, tokens: int) -> int | None:
        """The request's number, or None if it has to ask again."""

    def settle(self, call: int, usage: Usage) -> None: ...


@dataclass(frozen=True)
class Requester:
    endpoint: Endpoint
    connection: ModelConnection
    caller: Caller
    before_call: Callable[[], None] | None
    spend: Callable[[Usage], None]
    meter: Meter | None

    async def send(
        self, messages: list[ModelMessage], tools: Sequence[Tool], tokens: int, seconds: float | None = None
    ) -> ModelResponse:
        """`seconds` can shorten the timeout."""
        timeout = min(seconds or self.endpoint.timeout, self.endpoint.timeout)
        retrying = AsyncRetrying(
            retry=retry_if_exception(_is_brief), stop=stop_after_attempt(_TRIES), wait=_pause, reraise=True
        )
        return await retrying(self._send_once, messages, tools, tokens, timeout)

    async def _send_once(
        self, messages: list[ModelMessage], tools: Sequence[Tool], tokens: int, timeout: float
    ) -> ModelResponse:
        if self.before_call:
            await self.caller.run(self.before_call)
        if self.meter is None:
            return await self._request(messages, tools, tokens, timeout)
        guess = _guess(messages) + tokens
        while (call := await asyncio.to_thread(self.meter.reserve, guess)) is None:
            await asyncio.sleep(_ASK_AGAIN_SECONDS)
        used = Usage()
        try:
            response = await self._request(messages, tools, tokens, timeout)
            used = _usage(messages, response)
            return response
        finally:
            await asyncio.to_thread(self.meter.settle, call, used)

    async def _request(
        self, messages: list[ModelMessage], tools: Sequence[Tool], tokens: int, timeout: float
    ) -> ModelResponse:
        parameters = ModelRequestParameters(function_tools=[_definition(tool) for tool in tools])
        # For some models, the library would put words of its own before the prompt.
        settings = ModelSettings(framing_announcement="never")
        if self.connection.takes_max_tokens:
            settings["max_tokens"] = tokens
        else:
            settings["extra_body"] = {"max_completion_tokens": tokens}
        self.spend(Usage(calls=1))
        try:
            async with asyncio.timeout(timeout):
                response = await model_request(
                    self.connection.client,
                    messages,
                    model_settings=settings,
                    model_request_parameters=parameters,
                    instrument=False,
                )
        # The boundary with another process: on a malformed body the SDKs raise anything, and quote it.
        except Exception as error:  # noqa: BLE001
            failure = translate(error, self.connection.key_variable, timeout, bool(tools))
        else:
            self.spend(_usage(messages, response))
            return response
        if isinstance(failure, MaxTokensRefused):
            self.connection.takes_max_tokens = False
        # Raised out here so that the SDK's exception is not even its context.
        raise failure


def _usage(messages: list[ModelMessage], response: ModelResponse) -> Usage:
    """Guessed where the server reports none, or no budget would ever stop it."""
    if response.usage.total_tokens:
        return Usage(input_tokens=response.usage.input_tokens, output_tokens=response.usage.output_tokens)
    return Usage(input_tokens=_guess(messages), output_tokens=_guess(response.parts))


def _guess(things: Sequence[object]) -> int:
    return sum(len(repr(thing).encode()) for thing in things) // _BYTES_PER_TOKEN


@cache
def _schema(arguments: type[BaseModel]) -> dict[str, Any]:
    return arguments.model_json_schema()


def _definition(tool: Tool) -> ToolDefinition:
    schema = _schema(tool.arguments)
    return ToolDefinition(
        name=tool.name, description=tool.description, parameters_json_schema=schema, strict=False
    )


def _is_brief(error: BaseException) -> bool:
    return isinstance(error, TransientOutage) and (error.retry_after or 0) <= _BRIEF_SECONDS


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after if isinstance(error, TransientOutage) else None
    return jitter(multiplier=0.25)(state) if asked is None else asked
