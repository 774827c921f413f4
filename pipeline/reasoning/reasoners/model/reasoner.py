"""Extracts and judges with a model. A failure raises, so that it is never mistaken for an empty result."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from afterturn.contracts.candidates import Candidate, Claim, Usage, Verdict, Window
from afterturn.pipeline.reasoning.checks import with_refusals
from afterturn.pipeline.reasoning.language.smalltalk import invites_answer, says_nothing
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import ModelQuestion, Prompt, version_of
from afterturn.pipeline.reasoning.reasoners.model.chunks import Chunk, chunks_of
from afterturn.pipeline.reasoning.reasoners.model.judgement import verdicts_on
from afterturn.pipeline.reasoning.reasoners.model.languages import object_to_translation
from afterturn.pipeline.reasoning.reasoners.model.overflow import ask_splitting_on_overflow
from afterturn.pipeline.reasoning.reasoners.model.proposals import ProposedMemories, candidates_of
from afterturn.pipeline.reasoning.reasoners.model.related import RelatedMemories
from afterturn.pipeline.reasoning.reasoners.model.repeats import without_repeats
from afterturn.pipeline.reasoning.reasoners.protocol import Known

_PROMPTS = Path(__file__).with_name("prompts")
_EXTRACT = Prompt.load(_PROMPTS / "extract.md")
_JUDGE = Prompt.load(_PROMPTS / "judge.md")


class ModelReasoner:
    """`guidance` says which entities and properties matter to the store."""

    prompt_version = version_of(_EXTRACT, _JUDGE)

    def __init__(self, model: Model, guidance: str = "") -> None:
        self.name = model.name
        self._model = model
        self._guidance = guidance.strip()

    def extract(self, window: Window, known: Known) -> list[Candidate]:
        candidates: list[Candidate] = []
        # One chunk after another, so that each is shown what the earlier ones gave, as a live turn would be.
        for chunk in chunks_of(window):
            if not _is_small_talk(chunk):
                candidates += self._read(chunk, RelatedMemories(chunk, known, candidates))
        order = {message.id: place for place, message in enumerate(window.new)}
        return sorted(
            with_refusals(without_repeats(candidates), window),
            key=lambda c: max((order.get(cited.message, 0) for cited in c.citations), default=0),
        )

    def judge(self, claims: Sequence[Claim]) -> list[Verdict]:
        return verdicts_on(claims, self._model, _JUDGE)

    def take_usage(self) -> Usage:
        return self._model.take_usage()

    def _read(self, chunk: Chunk, related: RelatedMemories) -> list[Candidate]:
        prompt, tools = self._guided(_EXTRACT), [related.search_tool()]

        def question(part: Chunk) -> ModelQuestion[ProposedMemories]:
            review = partial(object_to_translation, part)
            return ModelQuestion(prompt, related.text + part.text, ProposedMemories, tools, review=review)

        answers = ask_splitting_on_overflow([chunk], question, Chunk.halves, self._model)
        return [candidate for part, answer in answers for candidate in candidates_of(answer, part, related)]

    def _guided(self, prompt: Prompt) -> Prompt:
        if not self._guidance:
            return prompt
        return prompt.followed_by(f"What matters in this store, and the names to use:\n{self._guidance}")


def _is_small_talk(chunk: Chunk) -> bool:
    """Whether a chunk has nothing to remember, so that no request is needed."""
    asked = bool(chunk.context) and invites_answer(chunk.context[-1].text)
    return all(says_nothing(line.text, asked=asked) for line in chunk.new)
