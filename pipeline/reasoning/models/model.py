"""Asks a language model for typed answers, from any thread or process. It raises only afterturn's errors."""

import asyncio
import os
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import ClassVar

from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import AfterturnError
from afterturn.pipeline.reasoning.models.dialogue import Dialogue
from afterturn.pipeline.reasoning.models.failures import ContextOverflow
from afterturn.pipeline.reasoning.models.loop import Caller
from afterturn.pipeline.reasoning.models.probes import ProbingRequester
from afterturn.pipeline.reasoning.models.providers import endpoint_of
from afterturn.pipeline.reasoning.models.questions import ModelQuestion, Prompt, Shape, Tool
from afterturn.pipeline.reasoning.models.recording import Recording
from afterturn.pipeline.reasoning.models.requests import Meter, Requester


class Model:
    """Cheap to make: connections belong to the process. Make one per job to count each job's usage.

    `timeout` is in seconds, for one request. `before_call` runs on the asking thread before each request,
    retries included, and stops the ask by raising. `key` defaults to `AFTERTURN_MODEL_KEY`.
    """

    recording: ClassVar[Recording | None] = None
    """Set during `afterturn eval --record` and `--replay`. Every question of the process goes through it."""

    def __init__(
        self,
        spec: str,
        base_url: str | None = None,
        timeout: float = 120,
        before_call: Callable[[], None] | None = None,
        meter: Meter | None = None,
        key: str | None = None,
    ) -> None:
        self.name = spec.strip()
        self._endpoint = endpoint_of(spec, base_url, key, timeout)
        self._before_call = before_call
        self._meter = meter
        # By process, so that a forked child does not report its parent's spending again.
        self._spent: defaultdict[int, deque[Usage]] = defaultdict(deque)

    def ask(
        self, prompt: Prompt, user_text: str, output_type: type[Shape], tools: Sequence[Tool] = ()
    ) -> Shape:
        return self.ask_all([ModelQuestion(prompt, user_text, output_type, tools)])[0]

    def ask_all(self, questions: Sequence[ModelQuestion[Shape]], at_once: int = 4) -> list[Shape]:
        """The answers in order, or the first failure."""
        answers = []
        for answer in self.ask_each(questions, at_once):
            if isinstance(answer, ContextOverflow):
                raise answer
            answers.append(answer)
        return answers

    def ask_each(
        self, questions: Sequence[ModelQuestion[Shape]], at_once: int = 4
    ) -> list[Shape | ContextOverflow]:
        """Like `ask_all`, but a question that is too long gives its error as the result, and the rest go on."""
        if Model.recording:
            return Model.recording.answers(questions, lambda new: self._request_each(new, at_once))
        return self._request_each(questions, at_once)

    def _request_each(
        self, questions: Sequence[ModelQuestion[Shape]], at_once: int
    ) -> list[Shape | ContextOverflow]:
        if not questions:
            return []
        caller = Caller()
        connection = self._endpoint.connection()
        spend = self._spent[os.getpid()].append
        requester = Requester(self._endpoint, connection, caller, self._before_call, spend, self._meter)
        return caller.wait_for(_answer_all(questions, requester, at_once))

    def take_usage(self) -> Usage:
        """The usage since the last call of this method. A failed request counts as a call."""
        spent = []
        try:
            while True:
                spent.append(self._spent[os.getpid()].popleft())
        except IndexError:
            return Usage(
                calls=sum(usage.calls for usage in spent),
                input_tokens=sum(usage.input_tokens for usage in spent),
                output_tokens=sum(usage.output_tokens for usage in spent),
            )


async def _answer_all(
    questions: Sequence[ModelQuestion[Shape]], requester: Requester, at_once: int
) -> list[Shape | ContextOverflow]:
    waiting = deque(enumerate(questions))
    answers: dict[int, Shape | ContextOverflow] = {}
    failures: list[AfterturnError] = []
    sender = ProbingRequester(requester)

    async def work() -> None:
        # After a failure nothing new starts. What is under way finishes, so that its tokens are counted.
        while waiting and not failures:
            place, question = waiting.popleft()
            try:
                answers[place] = await Dialogue(question, sender).answer()
            except ContextOverflow as overflow:
                answers[place] = overflow
            except AfterturnError as failure:
                failures.append(failure)

    await asyncio.gather(*(work() for _ in range(at_once)))
    if failures:
        raise failures[0]
    return [answers[place] for place in range(len(questions))]
