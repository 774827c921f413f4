"""A temporary home, whose pipeline runs in this process.

It has no broker and no database, so it cannot reach the real home's Redis or its cluster. One batch runs at a
time, in a fixed order, so the same events lead to the same requests, which a replay depends on.
"""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from afterturn.contracts.candidates import Usage
from afterturn.contracts.dreams import Occasion
from afterturn.contracts.errors import NotFound, OverBudget, Unavailable
from afterturn.contracts.jobs import Stage
from afterturn.contracts.users import Sharing
from afterturn.pipeline.events.envelope import Envelope
from afterturn.pipeline.events.outbox import DeliveryBatcher, Outbox
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger import control, counts
from afterturn.pipeline.ledger.budget import Budgets
from afterturn.pipeline.ledger.internal_jobs import internal_job, request
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import Releaser
from afterturn.pipeline.operations.schemas import set_schema, text_of_preset_or_file
from afterturn.pipeline.reasoning.embedders.choice import choose_embedder
from afterturn.pipeline.stages.runner import Runner
from afterturn.pipeline.store.separation import change_sharing
from afterturn.pipeline.store.stores import Stores

_ORDER = (Stage.INTAKE, Stage.VALIDATE, Stage.EXTRACT, *(stage for stage in Stage if stage.own))
"""Validation goes before further extraction, so that the model is shown what earlier turns left."""
_POLL_SECONDS = 0.1
"""How often to look for a job whose retry has become due."""
_SPEND_DAYS = 366
"""The ledger counts tokens by day. This is more days than any run takes."""


@contextmanager
def scratch_home(settings: Settings, stores: Sequence[str], sharing: Sharing) -> Iterator[Settings]:
    """The same settings for a temporary home. Its stores have the schemas of the real ones of their names."""
    with tempfile.TemporaryDirectory(prefix="afterturn-eval-") as folder:
        elsewhere = dict.fromkeys(("redis_url", "database_url", "url"))
        scratch = settings.model_copy(update={"home": Path(folder), **elsewhere})
        _write_budgets(scratch)
        real, created = Stores(settings), Stores(scratch)
        for name in stores:
            with suppress(NotFound):
                if (schema := real.open_as_is(name).layout.schema).is_file():
                    set_schema(created.for_writing(name), text_of_preset_or_file(str(schema)), {})
            change_sharing(created.for_writing(name), sharing)
        yield scratch


def ingest(
    settings: Settings, events: Sequence[Envelope], on_progress: Callable[[int], None], *, dream: bool
) -> list[str]:
    """Run the events to their end, and return the reason of each job that failed for good."""
    outbox = Outbox(settings.home)
    batcher = DeliveryBatcher(outbox, backfill=True)
    for event in events:
        batcher.add(event)
    batcher.flush()
    with closing(Ledger(settings)) as ledger:
        ledger.register(outbox, batcher.deliveries)
        stores = {event.store for event in events}
        if dream:
            for store in sorted(stores):
                request(settings, ledger, internal_job(store, Stage.DREAM, Occasion.NOW))
        runner = Runner(settings)
        for batch in _batches(ledger, outbox, stores):
            runner.run(batch)
            on_progress(len(events) - counts.count_events(ledger, outbox).pending)
        failures = [str(job.reason) for job in ledger.jobs("state = 'dead'")]
    _embed(settings)
    return failures


def spent(settings: Settings) -> list[Usage]:
    """What the model has been asked in this home so far."""
    with closing(Ledger(settings)) as ledger:
        days = control.spend(ledger, _SPEND_DAYS)
    return [Usage(calls=d.calls, input_tokens=d.input_tokens, output_tokens=d.output_tokens) for d in days]


def _write_budgets(settings: Settings) -> None:
    """Budgets are read from the home's file on each call, and not from the settings that are passed around."""
    caps = settings.model_dump(include={"daily_tokens", "store_daily_tokens"}, exclude_none=True)
    lines = [f"{name} = {cap}" for name, cap in caps.items()]
    lines += [
        f"store_budgets.{json.dumps(name, ensure_ascii=False)} = {cap}"
        for name, cap in settings.store_budgets.items()
    ]
    (settings.home / "afterturn.toml").write_text("\n".join(lines), encoding="utf-8")


def _batches(ledger: Ledger, outbox: Outbox, stores: set[str]) -> Iterator[str]:
    """Each batch in turn. Workers wait out an outage or a used-up budget; here somebody waits, so it raises."""
    settings = ledger.settings
    releaser = Releaser(ledger, uses_model=settings.model is not None)
    fruitless_runs, last_run, progress = 0, time.monotonic(), _progress(ledger)
    while counts.anything_pending(ledger, outbox):
        if batch := next((batch for stage in _ORDER for batch in releaser.release(stage, 1, [])), None):
            yield batch.id
            before, progress = progress, _progress(ledger)
            fruitless_runs = fruitless_runs + 1 if progress == before else 0
            last_run = time.monotonic()
        elif settings.model and any(map(Budgets(ledger).used_up, stores)):
            raise OverBudget("the evaluation has used up a daily token budget; raise it, or use fewer events")
        else:
            time.sleep(_POLL_SECONDS)
        # One more than `max_attempts`, since the run that splits a failed batch uses no attempt.
        if fruitless_runs > settings.max_attempts or time.monotonic() - last_run > settings.job_seconds:
            reasons = (job.reason for job in ledger.jobs("open = 1 AND reason NOT NULL"))
            raise Unavailable(f"the evaluation cannot go on: {next(reasons, 'no job can start')}")


def _progress(ledger: Ledger) -> object:
    """A value that changes whenever a job ends or uses up an attempt."""
    return counts.count_jobs(ledger), sum(job.attempts for job in ledger.jobs("open = 1 AND reason NOT NULL"))


def _embed(settings: Settings) -> None:
    if choice := choose_embedder(settings):
        from afterturn.pipeline.recall.embeddings.backlog import Backlog  # It brings numpy.

        backlog, stores = Backlog(settings, choice), Stores(settings)
        for store in filter(None, map(stores.find, stores.names())):
            while not backlog.step(store):
                pass
