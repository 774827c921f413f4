"""A file of a model's answers, so that a run can be repeated without a request.

The file is JSON Lines: a header, then one entry for each question. It is written above the providers, so it
never sees a key or an address. Of a question it keeps only a hash.
"""

import os
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import AwareDatetime, BaseModel, ValidationError

from afterturn.contracts.errors import BadModelOutput, InvalidInput, ModelRefused, NoAnswer, PermanentError
from afterturn.pipeline.events.json_records import read_records
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.reasoning.models.failures import ContextOverflow
from afterturn.pipeline.reasoning.models.questions import ModelQuestion, Shape, Tool

_FAILURES = (BadModelOutput, ModelRefused, NoAnswer)
"""These change what the pipeline asks next, so a replay must meet them too. An outage only delays it."""


class NotRecorded(PermanentError):
    """A replay met a question that the recording does not answer."""


class _Header(BaseModel):
    afterturn_recording: Literal[1]
    model: str
    started: AwareDatetime


class _ToolCall(BaseModel):
    name: str
    arguments: dict[str, Any]


class _Entry(BaseModel):
    request: str
    """The hash of a question or, with a `failure`, of the questions that were asked together."""
    task: str
    tool_calls: list[_ToolCall] = []
    answer: Any = None
    too_long: bool = False
    failure: str | None = None
    """The name of one of `_FAILURES`."""
    reason: str = ""


class Recording:
    """Answers what its file holds. Other questions go to the model and are added or, in a replay, raise."""

    def __init__(self, path: Path, header: _Header, entries: Sequence[_Entry], *, replaying: bool) -> None:
        self.model = header.model
        self.started = header.started
        self.replayed = 0
        """How many answers came from the file."""
        self.missing: Counter[str] = Counter()
        """The questions that a replay could not answer, by task."""
        self._path = path
        self._replaying = replaying
        self._entries = {entry.request: entry for entry in entries}
        self._lock = threading.Lock()

    @classmethod
    def for_replay(cls, path: Path) -> Self:
        return cls(path, *_read(path), replaying=True)

    @classmethod
    def for_recording(cls, path: Path, model: str) -> Self:
        """An existing recording is continued, since its answers were paid for."""
        if not path.exists() or not path.stat().st_size:
            _append(path, _Header(afterturn_recording=1, model=model, started=datetime.now(UTC)))
        header, entries = _read(path)
        if header.model != model:
            raise InvalidInput(f"{path} holds the answers of {header.model}; record {model} in another file")
        return cls(path, header, entries, replaying=False)

    def answers(
        self,
        questions: Sequence[ModelQuestion[Shape]],
        ask: Callable[[Sequence[ModelQuestion[Shape]]], list[Shape | ContextOverflow]],
    ) -> list[Shape | ContextOverflow]:
        keys = [self._key(question) for question in questions]
        new = {
            key: question for key, question in zip(keys, questions, strict=True) if key not in self._entries
        }
        if new and self._replaying:
            raise self._failure(digest(keys), list(new.values()))
        asked = self._record(digest(keys), new, ask) if new else {}
        return [
            asked.pop(key) if key in asked else self._replay(self._entries[key], question)
            for key, question in zip(keys, questions, strict=True)
        ]

    def _key(self, question: ModelQuestion[Shape]) -> str:
        """Some questions state today's date. They are filed under the day on which the recording began."""
        as_asked = digest(question.prompt.text, question.text)
        if as_asked in self._entries:
            return as_asked
        text, now = question.text, datetime.now(UTC)
        for spelling in ("%A %Y-%m-%d", "%Y-%m-%d"):
            text = text.replace(now.strftime(spelling), self.started.strftime(spelling))
        return digest(question.prompt.text, text)

    def _record(
        self,
        group_key: str,
        questions: dict[str, ModelQuestion[Shape]],
        ask: Callable[[Sequence[ModelQuestion[Shape]]], list[Shape | ContextOverflow]],
    ) -> dict[str, Shape | ContextOverflow]:
        entries = [_Entry(request=key, task=_task(question)) for key, question in questions.items()]
        watched = [
            replace(question, tools=[replace(t, run=partial(_run_noted, t, entry)) for t in question.tools])
            for question, entry in zip(questions.values(), entries, strict=True)
        ]
        try:
            answers = ask(watched)
        except _FAILURES as error:
            name = next(kind.__name__ for kind in _FAILURES if isinstance(error, kind))
            self._add(_Entry(request=group_key, task=entries[0].task, failure=name, reason=str(error)))
            raise
        for entry, answer in zip(entries, answers, strict=True):
            if isinstance(answer, ContextOverflow):
                entry.too_long, entry.reason = True, str(answer)
            else:
                entry.answer = _as_json(answer)
            self._add(entry)
        return dict(zip(questions, answers, strict=True))

    def _add(self, entry: _Entry) -> None:
        with self._lock:
            self._entries[entry.request] = entry
            _append(self._path, entry)

    def _replay(self, entry: _Entry, question: ModelQuestion[Shape]) -> Shape | ContextOverflow:
        tools = {tool.name: tool for tool in question.tools}
        try:
            calls = [
                partial(tools[call.name].run, tools[call.name].arguments.model_validate(call.arguments))
                for call in entry.tool_calls
            ]
            answer = None if entry.too_long else question.output_type.model_validate(entry.answer)
        except (KeyError, ValidationError):
            raise InvalidInput(
                f"a recorded `{entry.task}` answer does not fit this version; record to a new file"
            ) from None
        # Dreams and skills do their work through tools, so the calls are made again.
        for call in calls:
            call()
        with self._lock:
            self.replayed += 1
        return ContextOverflow(entry.reason) if answer is None else answer

    def _failure(self, group_key: str, unanswered: Sequence[ModelQuestion[Shape]]) -> Exception:
        """The error that these questions met when they were recorded, or else `NotRecorded`."""
        entry = self._entries.get(group_key)
        for kind in _FAILURES:
            if entry and entry.failure == kind.__name__:
                return kind(entry.reason)
        with self._lock:
            self.missing.update(map(_task, unanswered))
        return NotRecorded(f"a `{_task(unanswered[0])}` request was not recorded")


def _task(question: ModelQuestion[Shape]) -> str:
    return question.prompt.text.partition("\n")[0].removeprefix("# Task:").strip()


def _as_json(value: BaseModel) -> dict[str, Any]:
    return value.model_dump(mode="json", by_alias=True, exclude_unset=True)


def _run_noted(tool: Tool, entry: _Entry, arguments: BaseModel) -> str:
    entry.tool_calls.append(_ToolCall(name=tool.name, arguments=_as_json(arguments)))
    return tool.run(arguments)


def _append(path: Path, line: BaseModel) -> None:
    """Each line is written at once, so an interrupted run keeps its answers. Only the owner may read them."""
    with open(path, "a", encoding="utf-8", opener=partial(os.open, mode=0o600)) as file:
        file.write(line.model_dump_json(exclude_defaults=True) + "\n")


def _read(path: Path) -> tuple[_Header, list[_Entry]]:
    with path.open("rb") as file:
        records = read_records(file)
        try:
            header = _Header.model_validate(next(records, (0, None))[1])
        except ValidationError:
            raise InvalidInput(f"{path} is not a recording that `afterturn eval --record` made") from None
        entries = []
        for line, record in records:
            try:
                entries.append(_Entry.model_validate(record))
            except ValidationError:
                raise InvalidInput(f"{path}, line {line}: not a recorded answer; delete that line") from None
    return header, entries
