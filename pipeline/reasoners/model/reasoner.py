"""Extraction and judgement by a model. A model that fails raises: it never looks like nothing to remember."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from afterturn.contracts.candidates import Candidate, Claim, Usage, Verdict, Window
from afterturn.pipeline.models.model import Model
from afterturn.pipeline.models.questions import Prompt, Question, version_of
from afterturn.pipeline.reasoners.model.chunks import chunks_of
from afterturn.pipeline.reasoners.model.drafts import Drafts, candidate_of
from afterturn.pipeline.reasoners.model.judgement import verdicts_on
from afterturn.pipeline.reasoners.model.languages import object_to_translation
from afterturn.pipeline.reasoners.model.related import related_to, store_tools
from afterturn.pipeline.reasoners.model.repeats import without_repeats
from afterturn.pipeline.reasoners.model.smalltalk import holds_nothing
from afterturn.pipeline.reasoners.protocol import Known

DETAIL_FROM_MESSAGES = 9

_PROMPTS = Path(__file__).with_name("prompts")
_EXTRACT = Prompt.load(_PROMPTS / "extract.md", _PROMPTS / "memories.md")
_DETAIL = Prompt.load(_PROMPTS / "detail.md", _PROMPTS / "memories.md")
_JUDGE = Prompt.load(_PROMPTS / "judge.md")


class ModelReasoner:
    """`guidance` says which entities and properties matter to the store."""

    prompt_version = version_of(_EXTRACT, _DETAIL)

    def __init__(self, model: Model, guidance: str = "") -> None:
        self.name = model.name
        self._model = model
        self._guidance = guidance.strip()

    def extract(self, window: Window, known: Known) -> list[Candidate]:
        chunks = [chunk for chunk in chunks_of(window) if not holds_nothing(chunk)]
        shown = [(chunk, related_to(chunk, known) + chunk.render()) for chunk in chunks]
        passes = [(self._guided(_EXTRACT), store_tools(known))]
        if sum(message.role != "system" for message in window.new) >= DETAIL_FROM_MESSAGES:
            passes.append((self._guided(_DETAIL), []))
        asked = [
            (chunk, Question(prompt, text, Drafts, tools, review=partial(object_to_translation, chunk)))
            for chunk, text in shown
            for prompt, tools in passes
        ]
        answers = self._model.ask_all([question for _, question in asked])
        candidates = without_repeats(
            candidate
            for (chunk, _), answer in zip(asked, answers, strict=True)
            for draft in answer.memories
            if (candidate := candidate_of(draft, chunk))
        )
        order = {message.id: place for place, message in enumerate(window.new)}
        return sorted(
            candidates, key=lambda c: max((order.get(cited.message, 0) for cited in c.citations), default=0)
        )

    def judge(self, claims: Sequence[Claim]) -> list[Verdict]:
        return verdicts_on(claims, self._model, _JUDGE)

    def take_usage(self) -> Usage:
        return self._model.take_usage()

    def _guided(self, prompt: Prompt) -> Prompt:
        if not self._guidance:
            return prompt
        return prompt.followed_by(f"What matters in this store, and the names to use:\n{self._guidance}")
