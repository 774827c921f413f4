"""Learns a schema in rounds: one from the messages, and then one at a time from the questions that are missed."""

import difflib
from collections.abc import Mapping, Sequence

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Source
from afterturn.contracts.schema_learning import MOST_MESSAGES, MOST_ROUNDS, LearnedSchema, Round
from afterturn.contracts.schemas import Schema
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.operations.evaluation.inputs import Question
from afterturn.pipeline.operations.evaluation.report import spending
from afterturn.pipeline.operations.schema_learning import question_sets
from afterturn.pipeline.operations.schema_learning.additions import extended
from afterturn.pipeline.operations.schema_learning.model_proposals import PROMPT, ask_for_additions
from afterturn.pipeline.operations.schema_learning.personal_values import PersonalValues
from afterturn.pipeline.operations.schema_learning.survey import Survey
from afterturn.pipeline.operations.schema_learning.trials import Trials, differences
from afterturn.pipeline.operations.schemas import get_schema, set_schema
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.pipeline.reasoning.models.questions import version_of
from afterturn.pipeline.reasoning.reasoners.choice import choose_model, choose_reasoner
from afterturn.pipeline.store.layout import SCHEMA_FILE
from afterturn.pipeline.store.queries.sampling import sample_messages
from afterturn.pipeline.store.schema import parse_schema
from afterturn.pipeline.store.schema_text import schema_text
from afterturn.pipeline.store.store import Store

_MESSAGES = 2000
_MESSAGES_WITH_A_MODEL = 200
"""Each trial extracts them all again, and with a model that is paid for."""


def learn_schema(
    settings: Settings,
    store: Store,
    questions: Sequence[Mapping[str, object]] | None,
    *,
    rounds: int,
    messages: int | None,
    apply: bool,
) -> LearnedSchema:
    if messages is None:
        messages = _MESSAGES_WITH_A_MODEL if settings.model else _MESSAGES
    _check_range("rounds", rounds, 0, MOST_ROUNDS)
    _check_range("messages", messages, 1, MOST_MESSAGES)
    current = get_schema(store)
    if current.error:
        raise InvalidInput(current.error)
    given = [] if questions is None else question_sets.parsed(questions, store.name)
    evidence = {message for question in given for message in question.evidence}
    # What was sent with `remember` or `feedback` is never extracted, so no schema would change it.
    sources = [
        source
        for source in sample_messages(store.catalog.unexpired(), messages, evidence)
        if not source.aside
    ]
    if not sources:
        raise InvalidInput(f"store {store.name} has no conversations to learn from")
    answerable = question_sets.answerable(given, sources)
    studied, held_out = ([], []) if questions is None else question_sets.halves(answerable)

    learner = _Learner(settings, store, sources, current.text, studied, held_out)
    for number in range(rounds + 1 if held_out else 1):
        learner.run_round(number)
    result = learner.result()
    if left_out := len(given) - len(answerable):
        result.warnings.append(
            f"{counted(left_out, 'question')} left out, whose user or evidence is not in the messages that "
            "were read; `messages` sets how many are read"
        )
    if apply and result.diff:
        name, prompt = learner.author()
        set_schema(store, result.text, {}, current.version, model=name, prompt=prompt)
    return result.but(applied=apply and bool(result.diff))


class _Learner:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        sources: Sequence[Source],
        text: str,
        studied: Sequence[Question],
        held_out: Sequence[Question],
    ) -> None:
        self._sources, self._studied, self._held_out = sources, studied, held_out
        self._model = choose_model(settings, store.name, can_wait=True)
        self._trials = Trials(settings, store, sources, [*studied, *held_out])
        self._first = self._best = self._trials.run(text)
        self._survey = Survey(sources, self._first.memories)
        self._personal = PersonalValues(sources, self._first.memories, studied)
        self._rounds: list[Round] = []
        self._rejected: list[Schema] = []
        self._tried_texts = {text}
        self._tried_fields: set[tuple[str, str]] = set()

    def run_round(self, number: int) -> None:
        missed = [question for question in self._studied if self._best.scores[question] < 1] if number else []
        if number and not missed:
            return
        schema = parse_schema(self._best.text)
        additions = self._additions(schema, missed)
        text = schema_text(extended(schema, additions), self._best.text)
        if text in self._tried_texts:
            return
        self._tried_texts.add(text)
        trial, kept = self._trials.run(text), True
        if self._held_out:
            score = trial.mean(self._held_out)
            kept = score > self._best.mean(self._held_out)
            self._rounds.append(Round(number=number, score=score, kept=kept))
        if kept:
            self._best = trial
        else:
            self._rejected.append(additions)

    def _additions(self, schema: Schema, missed: Sequence[Question]) -> Schema:
        survey, personal = self._survey, self._personal
        found = personal.removed_from(
            survey.answering(missed, self._tried_fields) if missed else survey.proposal()
        )
        if self._model is None:
            return found
        asked = ask_for_additions(self._model, extended(schema, found), self._sources, missed, self._rejected)
        return extended(found, personal.removed_from(asked))

    def result(self) -> LearnedSchema:
        before, after, held_out = self._first, self._best, self._held_out
        changes = differences(before, after)
        lines = difflib.unified_diff(
            before.text.splitlines(), after.text.splitlines(), SCHEMA_FILE, "proposed", lineterm=""
        )
        usages = [*self._trials.spent, *([self._model.take_usage()] if self._model else [])]
        left_out = self._personal.left_out
        return LearnedSchema(
            text=after.text,
            diff="\n".join(lines),
            messages=len(self._sources),
            added=[one for one in changes if one.change == "added"],
            changed=[one for one in changes if one.change == "changed"],
            dropped=[one for one in changes if one.change == "dropped"],
            unchanged=sum(one.change == "unchanged" for one in changes),
            held_out=len(held_out),
            score_before=before.mean(held_out) if held_out else None,
            score_after=after.mean(held_out) if held_out else None,
            rounds=self._rounds,
            usage=spending(None, usages),
            warnings=[f"{counted(left_out, 'proposed text')} left out, as possibly personal"]
            if left_out
            else [],
        )

    def author(self) -> tuple[str, str | None]:
        """The model and the prompt to record in the commit."""
        return (self._model.name, version_of(PROMPT)) if self._model else (choose_reasoner(None).name, None)


def _check_range(name: str, value: object, least: int, most: int) -> None:
    if type(value) is not int or not least <= value <= most:
        raise InvalidInput(f"{name} must be a whole number from {least} to {most:,}")
