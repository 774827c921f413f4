"""Sends one request to a model, with a timeout, brief retries and budget accounting."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt
from tenacity import wait_random_exponential as jitter

from afterturn.contracts.candidates import Usage
from afterturn.pipeline.home import tracing
from afterturn.pipeline.reasoning.models.failures import MaxTokensRefused, TransientOutage, translate
from afterturn.pipeline.reasoning.models.loop import Caller
from afterturn.pipeline.reasoning.models.providers import Endpoint, ModelConnection
from afterturn.pipeline.reasoning.models.questions import Tool
from afterturn.pipeline.reasoning.models.schemas import arguments_schema, output_schema

_MAX_ATTEMPTS = 3
_MAX_RETRY_WAIT_SECONDS = 2
"""If the server asks for a longer wait, the job goes back to the queue and frees its worker."""
_BUDGET_POLL_SECONDS = 0.25
_BYTES_PER_TOKEN = 4
"""The usual rough figure for English text."""


class Meter(Protocol):
    """Holds requests to a budget. It is called from any thread, and refuses a request by raising."""

    @property
    def can_wait(self) -> bool:
        """True for a queued job, which can afford to wait. False if someone is waiting for the answer."""

    def reserve(self, tokens: int) -> int | None:
        """Reserve tokens and return the reservation's id, or None if the caller should wait and ask again."""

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
        self,
        messages: list[ModelMessage],
        tools: Sequence[Tool],
        tokens: int,
        seconds: float | None = None,
        answer: type[BaseModel] | None = None,
    ) -> ModelResponse:
        """`seconds` can shorten the timeout. The server is asked to hold its reply to the type `answer`."""
        timeout = min(seconds or self.endpoint.timeout, self.endpoint.timeout)
        retrying = AsyncRetrying(
            retry=retry_if_exception(_is_worth_retrying),
            stop=stop_after_attempt(_MAX_ATTEMPTS),
            wait=_retry_wait,
            reraise=True,
        )
        schema = output_schema(answer) if answer else None
        parameters = ModelRequestParameters(
            function_tools=[_definition(tool) for tool in tools],
            output_mode="native" if schema else "text",
            output_object=schema,
            # Each prompt describes its answer already.
            prompted_output_template=False,
        )
        return await retrying(self._send_once, messages, parameters, tokens, timeout)

    async def _send_once(
        self, messages: list[ModelMessage], parameters: ModelRequestParameters, tokens: int, timeout: float
    ) -> ModelResponse:
        if self.before_call:
            await self.caller.run(self.before_call)
        if self.meter is None:
            return await self._traced_request(messages, parameters, tokens, timeout)
        estimate = _estimate_tokens(messages) + tokens
        while (call := await asyncio.to_thread(self.meter.reserve, estimate)) is None:
            await asyncio.sleep(_BUDGET_POLL_SECONDS)
        used = Usage()
        try:
            response = await self._traced_request(messages, parameters, tokens, timeout)
            used = _usage(messages, response)
            return response
        finally:
            await asyncio.to_thread(self.meter.settle, call, used)

    async def _traced_request(
        self, messages: list[ModelMessage], parameters: ModelRequestParameters, tokens: int, timeout: float
    ) -> ModelResponse:
        """The span follows the GenAI conventions. The library's own would also hold its errors' messages."""
        asked: tracing.Attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": self.connection.client.system if self.endpoint.provider else "host",
            "gen_ai.request.model": self.endpoint.name,
            "gen_ai.request.max_tokens": tokens,
        }
        with tracing.spans(
            f"chat {self.endpoint.name}", "CLIENT", tracing.current_parents()[:1], asked
        ) as spans:
            response = await self._request(messages, parameters, tokens, timeout)
            for span in spans:
                span.set(
                    {
                        "gen_ai.response.model": response.model_name,
                        "gen_ai.response.finish_reasons": response.finish_reason and [response.finish_reason],
                        "gen_ai.usage.input_tokens": response.usage.input_tokens,
                        "gen_ai.usage.output_tokens": response.usage.output_tokens,
                    }
                )
        return response

    async def _request(
        self, messages: list[ModelMessage], parameters: ModelRequestParameters, tokens: int, timeout: float
    ) -> ModelResponse:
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
            failure = translate(error, self.connection.key_variable, timeout, bool(parameters.function_tools))
        else:
            self.spend(_usage(messages, response))
            return response
        if isinstance(failure, MaxTokensRefused):
            self.connection.takes_max_tokens = False
        # Raised outside `except`, so that the SDK's exception, which may quote text, is not chained to it.
        raise failure


def _usage(messages: list[ModelMessage], response: ModelResponse) -> Usage:
    """The reported usage, or an estimate if the server reports none, so that budgets still apply."""
    if response.usage.total_tokens:
        return Usage(input_tokens=response.usage.input_tokens, output_tokens=response.usage.output_tokens)
    return Usage(input_tokens=_estimate_tokens(messages), output_tokens=_estimate_tokens(response.parts))


def _estimate_tokens(parts: Sequence[object]) -> int:
    return sum(len(repr(thing).encode()) for thing in parts) // _BYTES_PER_TOKEN


def _definition(tool: Tool) -> ToolDefinition:
    schema = arguments_schema(tool.arguments)
    return ToolDefinition(
        name=tool.name, description=tool.description, parameters_json_schema=schema, strict=False
    )


def _is_worth_retrying(error: BaseException) -> bool:
    return isinstance(error, TransientOutage) and (error.retry_after or 0) <= _MAX_RETRY_WAIT_SECONDS


def _retry_wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after if isinstance(error, TransientOutage) else None
    return jitter(multiplier=0.25)(state) if asked is None else asked
