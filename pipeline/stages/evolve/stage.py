"""Evolve: roll back skills that hurt, then learn, test and publish. Each skill's change is one commit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from afterturn.contracts.dreams import Occasion
from afterturn.contracts.errors import Conflict
from afterturn.contracts.jobs import Ending, Job, Stage
from afterturn.contracts.skills import Lineage, Package, Run
from afterturn.pipeline.ledger.internal_jobs import internal_job
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.evolve import gate, uses
from afterturn.pipeline.stages.evolve.learning import learn_skills
from afterturn.pipeline.stages.evolve.probation import PROBATION_USES
from afterturn.pipeline.store.draft import Draft, commit_draft
from afterturn.pipeline.store.queries import activity
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.mirror import refresh
from afterturn.pipeline.store.skills.owners import with_owners
from afterturn.pipeline.store.skills.registry import RegistryChange, VersionRegistry
from afterturn.pipeline.store.skills.runs import read_runs
from afterturn.pipeline.store.skills.upgrade import record_owners
from afterturn.pipeline.store.store import Store


def run(context: Context, jobs: Sequence[Job]) -> list[Ending]:
    if not context.store.exists():
        return [Ending(job=job.id, skipped="the store is gone") for job in jobs]
    context.store.refresh()
    return [_run_job(context, job) for job in jobs]


def _run_job(context: Context, job: Job) -> Ending:
    if record_owners(context.store):
        refresh(str(context.settings.home), context.store.name)
    snapshot, count = _read(context, job), 0
    for change in _plan(context, job, snapshot):
        _commit(context, snapshot, change)
        count += 1
    if snapshot.due:
        gate.note_evolved(context.store, snapshot.last_message)
    skipped = None if count else "nothing new to learn" if snapshot.due else "too few new turns or tool calls"
    return Ending(job=job.id, skipped=skipped, count=count, following=_follow_up(context, job, snapshot))


@dataclass
class _Snapshot:
    """The store as the job found it."""

    store: Store
    due: bool
    erasures: int
    last_message: int
    published: list[Package]

    @cached_property
    def runs(self) -> list[Run]:
        """Read on first use: most jobs find that nothing is due, and need none."""
        return read_runs(self.store)


def _read(context: Context, job: Job) -> _Snapshot:
    store = context.store
    return _Snapshot(
        store,
        due=job.argument == gate.NOW or gate.is_due(store, context.settings),
        erasures=activity.count_erasures(store.catalog),
        last_message=activity.last_message_number(store.catalog),
        published=_published(store),
    )


def _plan(context: Context, job: Job, snapshot: _Snapshot) -> Iterator[RegistryChange]:
    """Yield one skill's change at a time. Each is committed before the next is planned, which may depend on it."""
    for lineage in skill_store.lineages(context.store.layout):
        if change := _end_probation(snapshot, lineage):
            yield change
    if snapshot.due:
        yield from learn_skills(context, snapshot.runs, requested=job.argument == gate.NOW)


def _commit(context: Context, snapshot: _Snapshot, change: RegistryChange) -> None:
    store = context.store

    def write(draft: Draft) -> None:
        if activity.count_erasures(store.catalog) != snapshot.erasures:
            raise Conflict("runs were erased while skills were learned from them")
        draft.model = context.reasoner.name
        change(VersionRegistry(store.layout, draft))

    commit_draft(store, write, stage=Stage.EVOLVE)
    refresh(str(context.settings.home), store.name)


def _follow_up(context: Context, job: Job, snapshot: _Snapshot) -> list[Job]:
    """A dream if the published skills changed, since they may now cover other memories."""
    # An earlier attempt of this job may have published before it failed.
    retried = job.reason and skill_store.lineages(context.store.layout)
    changed = retried or _published(context.store) != snapshot.published
    return [internal_job(job.store, Stage.DREAM, Occasion.NOW)] if changed else []


def _end_probation(snapshot: _Snapshot, lineage: Lineage) -> RegistryChange | None:
    """Roll the published version back if it does harm, or mark it proven once it has been used enough."""
    name, version = lineage.name, lineage.version(lineage.current)
    package = skill_store.load_published(snapshot.store.layout, name)
    if not (version and package) or version.proven or skill_store.content_of(package) != version.content:
        return None
    owned = with_owners(snapshot.store, lineage)
    reason = uses.rollback_reason(owned, owned.version(version.number) or version, package, snapshot.runs)
    if not reason and len(uses.scores_by_version(owned, snapshot.runs)[version.number]) < PROBATION_USES:
        return None

    def change(registry: VersionRegistry) -> None:
        registry.expect(name, package)
        if reason:
            registry.roll_back(name, reason)
        else:
            registry.amend(name, version.but(proven=True))

    return change


def _published(store: Store) -> list[Package]:
    names = skill_store.published_names(store.layout)
    return [package for name in names if (package := skill_store.load_published(store.layout, name))]
