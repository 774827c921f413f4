"""Extracts and judges with a model. A failure raises, so that it is never mistaken for an empty result."""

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
from afterturn.pipeline.reasoning.reasoners.model.judgement import verdicts_on
from afterturn.pipeline.reasoning.reasoners.model.languages import object_to_translation
from afterturn.pipeline.reasoning.reasoners.model.overflow import ask_splitting_on_overflow
from afterturn.pipeline.reasoning.reasoners.model.proposals import ProposedMemories, candidate_of
from afterturn.pipeline.reasoning.reasoners.model.related import only_copied, related_to, store_tools
from afterturn.pipeline.reasoning.reasoners.model.repeats import without_repeats
from afterturn.pipeline.reasoning.reasoners.protocol import Known

DETAIL_FROM_MESSAGES = 9
"""From this many new messages on, a second pass looks for details that the first one missed."""

_PROMPTS = Path(__file__).with_name("prompts")
_EXTRACT = Prompt.load(_PROMPTS / "extract.md", _PROMPTS / "memories.md")
_DETAIL = Prompt.load(_PROMPTS / "detail.md", _PROMPTS / "memories.md")
_JUDGE = Prompt.load(_PROMPTS / "judge.md")


@dataclass(frozen=True)
class _ExtractionPass:
    """One pass over one chunk."""

    chunk: Chunk
    related: str
    prompt: Prompt
    tools: Sequence[Tool]

    def question(self) -> ModelQuestion[ProposedMemories]:
        review = partial(object_to_translation, self.chunk)
        return ModelQuestion(
            self.prompt, self.related + self.chunk.text, ProposedMemories, self.tools, review=review
        )

    def halves(self) -> list["_ExtractionPass"]:
        return [replace(self, chunk=half) for half in self.chunk.halves()]


class ModelReasoner:
    """`guidance` says which entities and properties matter to the store."""

    prompt_version = version_of(_EXTRACT, _DETAIL, _JUDGE)

    def __init__(self, model: Model, guidance: str = "") -> None:
        self.name = model.name
        self._model = model
        self._guidance = guidance.strip()

    def extract(self, window: Window, known: Known) -> list[Candidate]:
        chunks = [chunk for chunk in chunks_of(window) if not _is_small_talk(chunk)]
        passes = [(self._guided(_EXTRACT), store_tools(known))]
        if sum(message.role != "system" for message in window.new) >= DETAIL_FROM_MESSAGES:
            passes.append((self._guided(_DETAIL), []))
        extractions = [
            _ExtractionPass(chunk, related, prompt, tools)
            for chunk in chunks
            for related in [related_to(chunk, known)]
            for prompt, tools in passes
        ]
        candidates = without_repeats(
            candidate
            for extraction, answer in ask_splitting_on_overflow(
                extractions, _ExtractionPass.question, _ExtractionPass.halves, self._model
            )
            for proposal in answer.memories
            if not only_copied(proposal.text, extraction.related, extraction.chunk)
            if (candidate := candidate_of(proposal, extraction.chunk))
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


def _is_small_talk(chunk: Chunk) -> bool:
    """Whether a chunk has nothing to remember, so that no request is needed."""
    asked = bool(chunk.context) and invites_answer(chunk.context[-1].text)
    return all(says_nothing(line.text, asked=asked) for line in chunk.new)
