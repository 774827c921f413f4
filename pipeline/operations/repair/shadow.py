"""The first half of a re-consolidation: the usual workers replay a store's sources into a shadow store.

The plan is a file and its jobs are in the ledger, so it survives a crash. The jobs are backfill, and wait
behind live work.
"""

import shutil
from collections.abc import Iterator

from afterturn.contracts.jobs import Job, Stage
from afterturn.contracts.repairs import Estimate
from afterturn.pipeline.home.disk import read_file, writing_to
from afterturn.pipeline.home.ids import content_hash, digest, random_id
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger import job_queries
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.reasoning.reasoners.choice import choose_model, choose_reasoner
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.queries.rebuilding import session_sizes
from afterturn.pipeline.store.schema import load_vocabulary
from afterturn.pipeline.store.shadow_plan import Plan, read_plan
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.stores import Stores

_REPLAY_BYTES = 200_000
"""Source bytes for each replay job: few enough that live jobs get a turn in between."""
# For the cost estimate only: the text in one call, its density, and the fixed part of a prompt.
_CHUNK_BYTES = 10_000
_BYTES_PER_TOKEN = 3.5
_PROMPT_TOKENS = 750
_CALLS_PER_CHUNK = 3
"""The extraction, its second reading in a backlog, and the judgement."""


def estimate(store: Store, settings: Settings) -> Estimate:
    """A rough upper bound on the cost. Turns with nothing to extract cost no call, which it cannot foresee."""
    messages = calls = tokens = 0
    for count, size in session_sizes(store.catalog):
        messages += count
        if settings.model:
            calls += _CALLS_PER_CHUNK * (int(size // _CHUNK_BYTES) + 1)
            tokens += int(size / _BYTES_PER_TOKEN)
    spent = tokens * _CALLS_PER_CHUNK + calls * _PROMPT_TOKENS
    return Estimate(
        store=store.name, messages=messages, calls=calls, input_tokens=spent, output_tokens=tokens
    )


def start(stores: Stores, ledger: Ledger, settings: Settings, name: str) -> None:
    """Start a replay, or continue the existing one and add the sources that have arrived since."""
    store = stores.existing(name)
    load_vocabulary(store.layout)
    schema = read_file(store.layout.schema) or b""
    basis = basis_of(store, settings)
    shadow = stores.for_writing(name + SHADOW)
    if (plan := read_plan(shadow.layout)) is None or plan.basis != basis:
        cancel(stores, ledger, name)
    with shadow.writing():
        plan = read_plan(shadow.layout) or Plan(id=random_id(), basis=basis)
        last = store.catalog.last_commit()
        plan = plan.but(through=last, spans=[*plan.spans, *_spans(store.layout, plan.through + 1, last)])
        shadow.layout.keep(shadow.layout.schema, schema)
        _write_plan(shadow, plan)
    job = Job(id="", stage=Stage.INTAKE, store=name + SHADOW, backfill=True, argument=plan.id)
    with ledger.writing():
        ledger.add(
            job.but(id=digest(plan.id, first, length=20), first=first, last=last, size=size)
            for first, last, size in plan.spans
        )
    ledger.revive(dead.id for dead in job_queries.dead_jobs(ledger, name + SHADOW))


def basis_of(store: Store, settings: Settings) -> str:
    """Work that was done with another reasoner, prompt, schema or sharing mode cannot be continued."""
    schema = read_file(store.layout.schema) or b""
    reasoner = choose_reasoner(choose_model(settings))
    return digest(reasoner.name, reasoner.prompt_version, content_hash(schema), store.sharing)


def note_preview(stores: Stores, name: str, preview_id: str) -> None:
    shadow = stores.for_writing(name + SHADOW)
    with shadow.writing():
        if plan := read_plan(shadow.layout):
            _write_plan(shadow, plan.but(preview_id=preview_id))


def cancel(stores: Stores, ledger: Ledger, name: str) -> bool:
    """Delete the shadow store and its jobs. Returns whether there was a plan. A running job stops by itself."""
    shadow = stores.for_writing(name + SHADOW)
    planned = read_plan(shadow.layout) is not None
    job_queries.delete_jobs(ledger, name + SHADOW)
    shadow.index.close()
    if shadow.layout.origin:
        shadow.layout.origin.delete()
    else:
        with writing_to(shadow.layout.root):
            (shadow.layout.root / "plan.json").unlink(missing_ok=True)
        shutil.rmtree(shadow.layout.root, ignore_errors=True)
    return planned


def _write_plan(shadow: Store, plan: Plan) -> None:
    shadow.layout.keep(shadow.layout.root / "plan.json", plan.model_dump_json().encode())


def _spans(layout: Layout, first: int, last: int) -> Iterator[tuple[int, int, int]]:
    """Group commits into replay jobs: the first and last commit number of each, and its bytes of sources."""
    size = 0
    for number in range(first, last + 1):
        record = journal.record(layout, number)
        size += sum(append.length for append in record.appends) if record else 0
        if size >= _REPLAY_BYTES or (size and number == last):
            yield first, number, size
            first, size = number + 1, 0
