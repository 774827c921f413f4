"""Extraction and judgement by a model. A model that fails raises: it never looks like nothing to remember."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from afterturn.contracts.candidates import Candidate, Claim, Usage, Verdict, Window
from afterturn.pipeline.reasoning.checks import with_refusals
from afterturn.pipeline.reasoning.language.smalltalk import invites_answer, says_nothing
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import ModelQuestion, Prompt, Tool, version_of
from afterturn.pipeline.reasoning.reasoners.model.chunks import Chunk, chunks_of
from afterturn.pipeline.reasoning.reasoners.model.drafts import Drafts, candidate_of
from afterturn.pipeline.reasoning.reasoners.model.judgement import verdicts_on
from afterturn.pipeline.reasoning.reasoners.model.languages import object_to_translation
from afterturn.pipeline.reasoning.reasoners.model.overflow import answers_to
from afterturn.pipeline.reasoning.reasoners.model.related import only_copied, related_to, store_tools
from afterturn.pipeline.reasoning.reasoners.model.repeats import without_repeats
from afterturn.pipeline.reasoning.reasoners.protocol import Known

DETAIL_FROM_MESSAGES = 9

_PROMPTS = Path(__file__).with_name("prompts")
_EXTRACT = Prompt.load(_PROMPTS / "extract.md", _PROMPTS / "memories.md")
_DETAIL = Prompt.load(_PROMPTS / "detail.md", _PROMPTS / "memories.md")
_JUDGE = Prompt.load(_PROMPTS / "judge.md")


@dataclass(frozen=True)
class _Reading:
    """One pass over one chunk."""

    chunk: Chunk
    related: str
    prompt: Prompt
    tools: Sequence[Tool]

    def question(self) -> ModelQuestion[Drafts]:
        review = partial(object_to_translation, self.chunk)
        return ModelQuestion(self.prompt, self.related + self.chunk.text, Drafts, self.tools, review=review)

    def halves(self) -> list["_Reading"]:
        return [replace(self, chunk=half) for half in self.chunk.halves()]


class ModelReasoner:
    """`guidance` says which entities and properties matter to the store."""

    prompt_version = version_of(_EXTRACT, _DETAIL, _JUDGE)

    def __init__(self, model: Model, guidance: str = "") -> None:
        self.name = model.name
        self._model = model
        self._guidance = guidance.strip()

    def extract(self, window: Window, known: Known) -> list[Candidate]:
        chunks = [chunk for chunk in chunks_of(window) if not _holds_nothing(chunk)]
        passes = [(self._guided(_EXTRACT), store_tools(known))]
        if sum(message.role != "system" for message in window.new) >= DETAIL_FROM_MESSAGES:
            passes.append((self._guided(_DETAIL), []))
        readings = [
            _Reading(chunk, related, prompt, tools)
            for chunk in chunks
            for related in [related_to(chunk, known)]
            for prompt, tools in passes
        ]
        candidates = without_repeats(
            candidate
            for reading, answer in answers_to(readings, _Reading.question, _Reading.halves, self._model)
            for draft in answer.memories
            if not only_copied(draft.text, reading.related, reading.chunk)
            if (candidate := candidate_of(draft, reading.chunk))
        )
        order = {message.id: place for place, message in enumerate(window.new)}
        return sorted(
            with_refusals(candidates, window),
            key=lambda c: max((order.get(cited.message, 0) for cited in c.citations), default=0),
        )

    def judge(self, claims: Sequence[Claim]) -> list[Verdict]:
        return verdicts_on(claims, self._model, _JUDGE)

    def take_usage(self) -> Usage:
        return self._model.take_usage()

    def _guided(self, prompt: Prompt) -> Prompt:
        if not self._guidance:
            return prompt
        return prompt.followed_by(f"What matters in this store, and the names to use:\n{self._guidance}")


def _holds_nothing(chunk: Chunk) -> bool:
    """Such a chunk is spared its call."""
    asked = bool(chunk.context) and invites_answer(chunk.context[-1].text)
    return all(says_nothing(line.text, asked=asked) for line in chunk.new)
