"""Tells a provider's outage from a bad request, by sending a minimal probe request after a failure.

Providers report a spent budget, an expired key or a retired model with the status of a bad request, each in
its own wording. If the probe, which holds no conversation text, fails too, the provider is unavailable.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, UserPromptPart

from afterturn.contracts.errors import BadModelOutput, ModelRefused, ModelUnavailable, NoAnswer, ProbeFailed
from afterturn.pipeline.reasoning.models.failures import RequestRejected, ToolsRefused
from afterturn.pipeline.reasoning.models.questions import Tool
from afterturn.pipeline.reasoning.models.requests import Requester

_INSTRUCTIONS = '# Task: ping\nCall no tool. Answer with this JSON and nothing else: {"ok": true}'
_LONGEST_PROBE_SECONDS = 120
"""The limit for a probe after a timeout. A second full timeout could exceed the job's own time limit."""


class ProbingRequester:
    """Sends the requests of one ask, and probes the provider when one is refused or times out."""

    def __init__(self, requester: Requester) -> None:
        self.requester = requester
        self._probing = asyncio.Lock()
        self._failure: ProbeFailed | None = None

    async def send(
        self,
        messages: list[ModelMessage],
        tools: Sequence[Tool],
        tokens: int,
        probe_tokens: int,
        answer: type[BaseModel] | None = None,
    ) -> ModelResponse:
        """`probe_tokens` is the task's usual limit on an answer: a raised one may be what was refused."""
        try:
            return await self.requester.send(messages, tools, tokens, answer=answer)
        except NoAnswer:
            meter = self.requester.meter
            # Recall and feedback have no attempts to keep, and their caller has waited long enough.
            if meter is None or meter.can_wait:
                await self._probe(tools, probe_tokens, _LONGEST_PROBE_SECONDS)
            raise
        except ModelRefused:
            takes_tools = await self._probe(tools, probe_tokens)
        # The provider may have recovered just before the probe, so only a second refusal is the request's.
        # This try has no schema, since a server may lack structured output or find the schema too large.
        try:
            response = await self.requester.send(messages, tools, tokens)
        except ModelRefused:
            if takes_tools:
                raise
        else:
            if answer:
                self.requester.connection.refused_schemas.add(answer)
            return response
        raise ToolsRefused("The model's server does not take tools. Use a model that does.")

    async def _probe(self, tools: Sequence[Tool], tokens: int, seconds: float | None = None) -> bool:
        """True if it is answered, False if only without its tools. Raises `ProbeFailed` if not at all."""
        # One at a time, so that requests which failed together need only one failed probe.
        async with self._probing:
            if self._failure is None:
                try:
                    return await self._ping_with_or_without(tools, tokens, seconds)
                except (NoAnswer, ModelRefused, ModelUnavailable) as failure:
                    self._failure = self._explain(failure)
            raise self._failure from None

    async def _ping_with_or_without(self, tools: Sequence[Tool], tokens: int, seconds: float | None) -> bool:
        try:
            await self._ping(tools, tokens, seconds)
        except ModelRefused:
            if not tools:
                raise
            await self._ping((), tokens, seconds)
            return False
        return True

    async def _ping(self, tools: Sequence[Tool], tokens: int, seconds: float | None) -> None:
        # However poor an answer is, it shows that the provider serves requests.
        with suppress(BadModelOutput):
            probe = ModelRequest([UserPromptPart("ping")], instructions=_INSTRUCTIONS)
            await self.requester.send([probe], tools, tokens, seconds)

    def _explain(self, failure: NoAnswer | ModelRefused | ModelUnavailable) -> ProbeFailed:
        if isinstance(failure, ModelUnavailable):
            return ProbeFailed(str(failure), failure.retry_after)
        if isinstance(failure, NoAnswer):
            return ProbeFailed(f"Even a minimal request timed out, so queued work waits. {failure}")
        answer = f" with {failure.summary}" if isinstance(failure, RequestRejected) else ""
        return ProbeFailed(
            f"The model's server refuses even a minimal request{answer}. Queued work waits until it "
            "recovers. Check the account's credit and limits, the name in AFTERTURN_MODEL, and "
            f"{self.requester.connection.key_variable}."
        )
