"""Runs an evaluation: once without a model and, if one is set, once with it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

from afterturn.contracts.candidates import Usage
from afterturn.contracts.users import Reader, Sharing
from afterturn.pipeline.events.envelope import Envelope
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.operations.evaluation import scratch
from afterturn.pipeline.operations.evaluation.inputs import Question, accepted_from, mismatches
from afterturn.pipeline.operations.evaluation.report import Evaluation, spending, summarise
from afterturn.pipeline.operations.evaluation.scoring import Score, judge, score
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.pipeline.recall.recall import profile, read_query, recall
from afterturn.pipeline.store.stores import Stores

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.models.recording import Recording

_REASONS_SHOWN = 3
"""Of each kind of failure, the commonest reasons are enough to act on."""


@dataclass(frozen=True)
class Options:
    limit: int
    budget: int
    effort: Literal["low", "high"]
    sharing: Sharing
    dream: bool
    """Whether each store dreams once, after its events."""


def evaluate(
    settings: Settings,
    events: Sequence[Envelope],
    questions: Sequence[Question],
    options: Options,
    recording: "Recording | None",
    on_progress: Callable[[int, int], None],
) -> Evaluation:
    """`on_progress` is given the steps that are done, and their total."""
    if recording:
        settings = settings.model_copy(update={"model": recording.model})
    # A replay keeps the recording's date, so that it sends the same requests on any later day.
    started = recording.started if recording else datetime.now(UTC)
    evaluator = _Evaluator(settings, accepted_from(started, events), questions, options, started, on_progress)
    with _through(recording):
        return evaluator.evaluate(recording)


@contextmanager
def _through(recording: "Recording | None") -> Iterator[None]:
    if recording is None:
        yield
        return
    from afterturn.pipeline.reasoning.models.model import Model  # The providers are slow to import.

    Model.recording = recording
    try:
        yield
    finally:
        Model.recording = None


class _Evaluator:
    def __init__(
        self,
        settings: Settings,
        events: Sequence[Envelope],
        questions: Sequence[Question],
        options: Options,
        today: datetime,
        on_progress: Callable[[int, int], None],
    ) -> None:
        self._settings = settings
        self._events = events
        self._questions = questions
        self._options = options
        self._today = today
        self._on_progress = on_progress
        self._steps_done = 0
        # Each run ingests and recalls. With a model there are two runs, and both are judged.
        steps_of_a_run = len(events) + len(questions)
        self._steps = 2 * (steps_of_a_run + len(questions)) if settings.model else steps_of_a_run
        self._dead_jobs: list[str] = []

    def evaluate(self, recording: "Recording | None") -> Evaluation:
        stores = sorted({event.store for event in self._events})
        baseline = None
        with scratch.scratch_home(self._settings, stores, self._options.sharing) as home:
            usages, scores = self._run(home)
            if home.model:
                without_model = self._settings.model_copy(update={"model": None})
                with scratch.scratch_home(without_model, stores, self._options.sharing) as other_home:
                    baseline = self._run(other_home)[1]
                # Both are judged in the first home, so that one budget covers all calls.
                self._judge(scores, home)
                self._judge(baseline, home)
        every = [*scores, *(baseline or ())]
        return Evaluation(
            **dict(summarise(scores, self._settings.model, usages)),
            without_model=summarise(baseline, None, []) if baseline else None,
            judging=spending(self._settings.model, (scored.judging for scored in every)),
            replayed=recording.replayed if recording else 0,
            not_recorded=dict(recording.missing) if recording else {},
            failures=[
                *_commonest(self._dead_jobs, "job", "failed"),
                *_commonest([s.failure for s in every if s.failure], "answer", "could not be judged"),
            ],
            warnings=[
                *mismatches(self._questions, self._events),
                *_commonest([w for s in scores for w in s.recalled.warnings], "recall", "warned"),
            ],
        )

    def _run(self, home: Settings) -> tuple[list[Usage], list[Score]]:
        """What the memory spent, and the questions' scores."""
        self._dead_jobs += scratch.ingest(
            home,
            self._events,
            lambda ended: self._on_progress(self._steps_done + ended, self._steps),
            dream=self._options.dream,
        )
        self._advance(len(self._events))
        stores, options, scores = Stores(home), self._options, []
        for question in self._questions:
            query = read_query(
                question.text,
                user=question.user,
                limit=options.limit,
                budget=options.budget,
                effort=options.effort,
            )
            store = stores.find(question.store)
            standing = (
                profile(store, Reader(user=question.user), options.budget).items if question.standing else []
            )
            scores.append(score(question, recall(store, home, query), standing, options.limit))
            self._advance(1)
        return scratch.spent(home), scores

    def _judge(self, scores: Sequence[Score], home: Settings) -> None:
        with ThreadPoolExecutor(home.model_concurrency) as pool:
            for _ in pool.map(lambda scored: judge(scored, home, self._today), scores):
                self._advance(1)

    def _advance(self, steps: int) -> None:
        self._steps_done += steps
        self._on_progress(self._steps_done, self._steps)


def _commonest(reasons: Sequence[str], noun: str, outcome: str) -> list[str]:
    return [
        f"{counted(count, noun)} {outcome}: {reason}"
        for reason, count in Counter(reasons).most_common(_REASONS_SHOWN)
    ]
