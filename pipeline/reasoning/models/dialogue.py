"""The requests for one question: tool calls, retries and review, until a typed answer or an error."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Generic

from pydantic import ValidationError
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt

from afterturn.contracts.errors import BadModelOutput, ModelRefused
from afterturn.pipeline.reasoning.models.answers import read_answer
from afterturn.pipeline.reasoning.models.failures import FILTERED, ContextOverflow, ToolsRefused
from afterturn.pipeline.reasoning.models.markers import escape_markers
from afterturn.pipeline.reasoning.models.probes import ProbingRequester
from afterturn.pipeline.reasoning.models.questions import ModelQuestion, Shape, Tool
from afterturn.pipeline.reasoning.models.truncation import PROMPT_CUT, was_cut

_MAX_ATTEMPTS = 3
"""A model that gives an unusable answer this often is unlikely to do better."""
_CALLS_PER_STEP = 8
"""Further tool calls in one reply are ignored, to bound the size of the next request."""
_ECHO_CHARACTERS = 400
"""How much of a rejected answer is sent back with the objection."""
_TOOL_RESULT_CHARACTERS = 16_000


class Dialogue(Generic[Shape]):
    def __init__(self, question: ModelQuestion[Shape], sender: ProbingRequester) -> None:
        self._question = question
        self._sender = sender
        self._requester = sender.requester
        self._tools = question.tools if self._requester.connection.takes_tools else ()
        self._tokens = question.output_tokens
        self._steps_left = question.tool_steps
        self._messages: list[ModelMessage] = []
        self._reply = ""
        self._add_user_message(question.text)

    async def answer(self) -> Shape:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(BadModelOutput),
            stop=stop_after_attempt(_MAX_ATTEMPTS),
            reraise=True,
        )
        try:
            answer: Shape = await retrying(self._attempt)
        except BadModelOutput as error:
            raise BadModelOutput(
                f"The model's answer was unusable {_MAX_ATTEMPTS} times; the last time {error}. "
                "Check AFTERTURN_MODEL_URL, or set a more capable AFTERTURN_MODEL."
            ) from None
        review = self._question.review
        objection = await self._requester.caller.run(partial(review, answer)) if review else None
        if not objection:
            return answer
        self._ask_again(objection)
        try:
            return await self._attempt()
        except BadModelOutput:
            return answer

    async def _attempt(self) -> Shape:
        response = await self._final_response()
        self._reply = _content(response, TextPart)
        # Some servers put the whole answer in the reasoning field.
        if "{" not in self._reply and "[" not in self._reply:
            self._reply = _content(response, ThinkingPart) or self._reply
        try:
            if response.finish_reason == "length":
                self._raise_token_limit(response)
                raise BadModelOutput("it was cut off at the length limit")
            return read_answer(self._reply, self._question.output_type)
        except BadModelOutput as error:
            self._ask_again(f"That answer cannot be used: {error}.")
            connection = self._requester.connection
            # Where the server cannot do both, a usable answer now matters more than further tool calls.
            if connection.takes_schema(self._question.output_type) and not connection.takes_schema_with_tools:
                self._tools = ()
            raise

    async def _final_response(self) -> ModelResponse:
        while True:
            response = await self._send()
            if response.finish_reason == "content_filter":
                raise ModelRefused(FILTERED)
            if was_cut(self._messages, self._question.prompt.text, response):
                raise ContextOverflow(PROMPT_CUT)
            if (response.provider_details or {}).get("finish_reason") == "model_context_window_exceeded":
                raise ContextOverflow(
                    "The answer does not fit the model's context. Use a model with a longer one."
                )
            if not (response.tool_calls and self._tools and self._steps_left):
                return response
            # A call that was cut off may still fit its schema, with half of what was meant.
            if response.finish_reason == "length":
                if self._tokens > self._question.output_tokens:
                    return response
                self._raise_token_limit(response)
                continue
            self._steps_left -= 1
            calls = response.tool_calls[:_CALLS_PER_STEP]
            results = [
                ToolReturnPart(call.tool_name, await self._use_tool(call), call.tool_call_id)
                for call in calls
            ]
            last = [] if self._steps_left else [UserPromptPart("Call no more tools. Answer now.")]
            # Reasoning models reject a history that has their tool calls without the reasoning behind them.
            ignored = response.tool_calls[_CALLS_PER_STEP:]
            parts = [part for part in response.parts if not any(part is call for call in ignored)]
            self._messages += [
                replace(response, parts=parts),
                ModelRequest([*results, *last], instructions=self._question.prompt.text),
            ]

    def _raise_token_limit(self, cut_off: ModelResponse) -> None:
        """Reasoning counts against the limit, and may use it up before the answer begins."""
        began = cut_off.tool_calls or _content(cut_off, TextPart)
        self._tokens = max(self._tokens, 2 * (self._question.output_tokens if began else self._tokens))

    async def _send(self) -> ModelResponse:
        try:
            return await self._send_with(self._tools)
        except ModelRefused as refusal:
            if not self._tools:
                raise
            if isinstance(refusal, ToolsRefused) and len(self._messages) == 1:
                self._requester.connection.takes_tools = False
        # Even a server that takes tools may refuse their results, or have no room for them.
        self._tools = ()
        del self._messages[1:]
        return await self._send_with(())

    async def _send_with(self, tools: Sequence[Tool]) -> ModelResponse:
        connection, answer = self._requester.connection, self._question.output_type
        has_schema = connection.takes_schema(answer) and (connection.takes_schema_with_tools or not tools)
        return await self._sender.send(
            self._messages, tools, self._tokens, self._question.output_tokens, answer if has_schema else None
        )

    async def _use_tool(self, call: ToolCallPart) -> str:
        tool = next((tool for tool in self._tools if tool.name == call.tool_name), None)
        if tool is None:
            return "There is no such tool."
        try:
            arguments = tool.arguments.model_validate_json(call.args_as_json_str())
        except ValidationError:
            return "The arguments do not fit the tool's schema."
        result = await self._requester.caller.run(partial(tool.run, arguments))
        return result[:_TOOL_RESULT_CHARACTERS]

    def _ask_again(self, objection: str) -> None:
        # Chat templates need alternating roles, so the bad answer is sent back, clipped to save tokens.
        echo = escape_markers(self._reply[:_ECHO_CHARACTERS]).strip()
        self._messages.append(ModelResponse([TextPart(f"{echo} …")]))
        self._add_user_message(
            f"{objection} Give the whole answer again, as JSON only, in the shape asked for."
        )

    def _add_user_message(self, text: str) -> None:
        self._messages.append(ModelRequest([UserPromptPart(text)], instructions=self._question.prompt.text))


def _content(response: ModelResponse, kind: type[TextPart | ThinkingPart]) -> str:
    return "".join(part.content for part in response.parts if isinstance(part, kind)).strip()
