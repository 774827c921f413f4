"""Running one released batch: claim it, count the attempt, run its stage, and record how it ended."""

import importlib
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import AfterturnError, InvalidInput, TransientError, Unavailable
from afterturn.contracts.jobs import Ending, Job, Stage
from afterturn.contracts.schemas import Schema
from afterturn.pipeline.home import locks, metrics
from afterturn.pipeline.home.disk import writing_to
from afterturn.pipeline.home.processes import Heartbeat, ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger.accepted import accepted_events
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.reasoning.reasoners.choice import choose_model, choose_reasoner
from afterturn.pipeline.reasoning.vocabulary import Vocabulary
from afterturn.pipeline.stages.context import Context, StageFunction
from afterturn.pipeline.stages.extract import stage as extract
from afterturn.pipeline.stages.intake import stage as intake
from afterturn.pipeline.stages.metrics import measure_batch, measure_delays
from afterturn.pipeline.stages.tracing import job_spans, with_traces
from afterturn.pipeline.stages.validate import stage as validate
from afterturn.pipeline.store import open_stores
from afterturn.pipeline.store.journal import JournalDamaged
from afterturn.pipeline.store.schema import load_vocabulary
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.stores import Stores


def _imported_at_first_use(stage: Stage) -> StageFunction:
    """For a stage that most runs of the pipeline never need, so that they start sooner."""
    return lambda context, jobs: importlib.import_module(f"{__package__}.{stage.value}.stage").run(
        context, jobs
    )


STAGES: dict[Stage, StageFunction] = {
    Stage.INTAKE: intake.run,
    Stage.EXTRACT: extract.run,
    Stage.VALIDATE: validate.run,
    Stage.EVOLVE: _imported_at_first_use(Stage.EVOLVE),
    Stage.DREAM: _imported_at_first_use(Stage.DREAM),
    Stage.DELIVER: _imported_at_first_use(Stage.DELIVER),
}

_STORES_KEPT_OPEN = 12
"""Stores that a worker process keeps open between batches. Each takes about 300 kB."""


@dataclass(frozen=True)
class BatchReport:
    """How a batch ended: with an ending for each job, or with one failure for all."""

    jobs: Sequence[Job]
    seconds: float
    endings: Sequence[Ending] = ()
    failure: AfterturnError | None = None


class Runner:
    """Runs batches in one worker process. Create it after the fork, since it opens databases."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._ledger = Ledger(settings)
        self._outbox = accepted_events(settings)
        self._stores = Stores(settings, _STORES_KEPT_OPEN)
        self._presence = ProcessRegistry(settings.home)
        self._pulse = Heartbeat()

    def run(self, batch: str) -> BatchReport | None:
        """Run the batch. None if another process is running it, or it is no longer queued.

        The claim is an OS lock. It shows that the batch is alive, and is released if this process dies.
        """
        if (claim := locks.acquire(self._presence.claim(batch))) is None:
            return None
        with claim, self._pulse.beating(claim):
            try:
                claim.record_holder()
                self._ledger.reopen_if_outdated()
                if not (jobs := self._ledger.start(batch)):
                    return None
                with metrics.measuring(self._settings), open_stores.holding_caches():
                    return self._run(batch, jobs)
            finally:
                claim.path.unlink(missing_ok=True)

    def _run(self, batch: str, jobs: list[Job]) -> BatchReport:
        stage, started = jobs[0].stage, time.monotonic()
        reasoner = None
        try:
            store = self._stores.for_writing(jobs[0].store)
            with writing_to(store.layout.root), job_spans(jobs) as spans:
                # These need no schema, so a broken schema file stops neither events nor webhooks.
                plain = stage in (Stage.INTAKE, Stage.DELIVER)
                vocabulary = Vocabulary(Schema()) if plain else _vocabulary(store)
                model = choose_model(self._settings, jobs[0].store, can_wait=True)
                reasoner = choose_reasoner(model, vocabulary)
                endings = STAGES[stage](
                    Context(self._settings, self._outbox, store, vocabulary, reasoner, model), jobs
                )
                endings = with_traces(endings, spans, jobs)
        except Exception as error:  # noqa: BLE001 (the worker's boundary: every job must reach the ledger)
            failure = _as_failure(error)
            usage = reasoner.take_usage() if reasoner else Usage()
            self._ledger.fail(batch, failure, usage)
            wake(self._settings.home)
            measure_batch(jobs, None, usage, time.monotonic() - started)
            return BatchReport(jobs, time.monotonic() - started, failure=failure)
        usage = reasoner.take_usage()
        self._ledger.finish(batch, endings, usage)
        wake(self._settings.home)
        store.index.free_cache()
        measure_batch(jobs, endings, usage, time.monotonic() - started)
        if stage == Stage.VALIDATE:
            measure_delays(self._ledger, jobs, endings)
        if stage == Stage.INTAKE:
            self._ledger.clear_outbox(self._outbox, {job.delivery for job in jobs if job.delivery})
        return BatchReport(jobs, time.monotonic() - started, endings)


def _vocabulary(store: Store) -> Vocabulary:
    try:
        return load_vocabulary(store.layout)
    except InvalidInput as error:
        # The job is not at fault. It waits, and `status` says what to fix.
        raise Unavailable(str(error)) from None


def _as_failure(error: Exception) -> AfterturnError:
    if isinstance(error, JournalDamaged):
        return Unavailable(str(error))  # The job is not at fault. It waits for the repair.
    return error if isinstance(error, AfterturnError) else _unexpected(error)


def _unexpected(error: Exception) -> TransientError:
    """Report only the type and location, since a library's error message may quote a conversation."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    return TransientError(f"unexpected {type(error).__name__} at {places}")
