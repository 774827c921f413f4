"""The evolve stage: withdraw what hurts, then learn, test and publish. Each skill's change is one commit."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

from afterturn.contracts.dreams import Occasion
from afterturn.contracts.errors import Conflict
from afterturn.contracts.jobs import Ending, Job, Stage
from afterturn.contracts.skills import Lineage, Package, Procedure, Run
from afterturn.pipeline.ledger.internal_jobs import own_job
from afterturn.pipeline.reasoning.skills.common import without_rare_requests
from afterturn.pipeline.reasoning.skills.pools import Pool, pools
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.evolve import gate, uses
from afterturn.pipeline.stages.evolve.placement import Placement
from afterturn.pipeline.stages.evolve.probation import PROBATION
from afterturn.pipeline.stages.evolve.replay import replay
from afterturn.pipeline.stages.evolve.trials import is_safe_to_keep, try_out
from afterturn.pipeline.store.draft import Draft, commit_draft
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.mirror import refresh
from afterturn.pipeline.store.skills.owners import with_owners
from afterturn.pipeline.store.skills.registry import Book
from afterturn.pipeline.store.skills.runs import read_runs
from afterturn.pipeline.store.skills.serving import PERSON
from afterturn.pipeline.store.skills.upgrade import record_owners
from afterturn.pipeline.store.skills.writing import marked_private, write_skill

_MORE_EVIDENCE = 1.5
"""A rejected candidate is tried again once it has this many times the runs behind it."""


def evolve(context: Context, jobs: Sequence[Job]) -> list[Ending]:
    if not context.store.exists():
        return [Ending(job=job.id, skipped="the store is gone") for job in jobs]
    context.store.refresh()
    return [_Evolution(context, job).run() for job in jobs]


class _Evolution:
    def __init__(self, context: Context, job: Job) -> None:
        self._context = context
        self._job = job
        self._store = context.store
        self._layout = context.store.layout
        self._asked = job.argument == gate.NOW
        self._erasures = self._count_erasures()
        self._changes = 0

    @cached_property
    def _runs(self) -> list[Run]:
        return read_runs(self._store)

    def run(self) -> Ending:
        if record_owners(self._store):
            refresh(str(self._context.settings.home), self._store.name)
        before, through = self._published(), gate.latest(self._store)
        for lineage in skill_store.lineages(self._layout):
            self._watch(lineage)
        due = self._asked or gate.is_due(self._store, self._context.settings)
        if due:
            self._learn_all()
            gate.note_evolved(self._store, through)
        # A run that failed may have published before it did.
        changed = self._published() != before or bool(self._job.reason and skill_store.lineages(self._layout))
        dreams = [own_job(self._job.store, Stage.DREAM, Occasion.NOW)] if changed else []
        skipped = (
            None if self._changes else "nothing new to learn" if due else "too few new turns or tool calls"
        )
        return Ending(job=self._job.id, skipped=skipped, count=self._changes, following=dreams)

    def _watch(self, lineage: Lineage) -> None:
        version, package = lineage.version(lineage.current), self._load(lineage.name)
        if (
            version is None
            or version.proven
            or package is None
            or skill_store.content_of(package) != version.content
        ):
            return
        owned = with_owners(self._store, lineage)
        reason = uses.harm(owned, owned.version(version.number) or version, package, self._runs)

        def rule(book: Book) -> None:
            book.expect(lineage.name, package)
            if reason:
                book.roll_back(lineage.name, reason)
            else:
                book.amend(lineage.name, version.but(proven=True))

        if reason or len(uses.scores_by_version(owned, self._runs)[version.number]) >= PROBATION:
            self._commit(rule)

    @cached_property
    def _placement(self) -> Placement:
        return Placement(self._store, self._runs)

    def _learn_all(self) -> None:
        taken: set[str] = set()
        for pool in pools(self._runs, team=self._store.sharing == "team"):
            for procedure in pool.procedures():
                # Two jobs that one skill covers would otherwise rewrite it in turn, for ever.
                if (name := self._placement.name_for(procedure, pool.owner)) and name not in taken:
                    taken.add(name)
                    self._learn(name, procedure, pool)

    def _learn(self, name: str, procedure: Procedure, pool: Pool) -> None:
        lineage = skill_store.read_lineage(self._layout, name) or Lineage(name=name, versions=[])
        sessions = sorted({run.session_key for run in procedure.runs})
        if self._already_tried(lineage, procedure, len(sessions)):
            return
        model, published = self._context.model, self._load(name)
        if published is None and skill_store.skill_file_path(self._layout, name):
            return  # It is too large, as `skills list` says.
        package, merged = write_skill(procedure, name, published), list[str]()
        if model:
            from afterturn.pipeline.stages.evolve.agent import revise  # It brings the providers' libraries.

            shown = without_rare_requests(procedure.runs) if pool.across_users else procedure.runs
            others = self._placement.published_of(pool.owner)
            revision = revise(model, procedure.but(runs=shown), package, others)
            package, merged = revision.package or package, [n for n in revision.merged if self._is_learned(n)]
        if pool.owner and pool.owner.user:
            package = marked_private(package)
        content = skill_store.content_of(package)
        if same := next((v for v in lineage.versions if v.content == content and v.published_at), None):
            # Nothing new came of it, or just what was rolled back. Noted, so that no model is asked again.
            self._commit(lambda book: book.amend(name, same.but(basis=procedure.basis)))
            return
        trial = partial(replay, package, procedure, published, mined=model is None)
        version = try_out(
            self._context.settings, package, published, model.name if model else "builtin", trial
        )
        version = version.but(
            job=procedure.job, basis=procedure.basis, sessions=sessions, merged=merged, owner=pool.owner
        )

        def enter(book: Book) -> None:
            book.expect(name, published)
            number = book.record(package, version, keep_files=is_safe_to_keep(version.trials)).number
            if version.reason is None:
                book.publish(name, number)

        self._commit(enter)

    def _already_tried(self, lineage: Lineage, procedure: Procedure, sessions: int) -> bool:
        for version in (version for version in lineage.versions if version.basis == procedure.basis):
            failed = version.status == "rejected" and version.trials and version.trials[-1].result == "failed"
            stale = version.status == "staged" and version.parent != lineage.current
            if not (
                stale or (failed and (self._asked or sessions >= _MORE_EVIDENCE * len(version.sessions)))
            ):
                return True
        return False

    def _commit(self, change: Callable[[Book], None]) -> None:
        def plan(draft: Draft) -> None:
            if self._count_erasures() != self._erasures:
                raise Conflict("runs were erased while skills were learned from them")
            draft.model = self._context.reasoner.name
            change(Book(self._layout, draft))

        commit_draft(self._store, plan, stage=Stage.EVOLVE)
        self._changes += 1
        self.__dict__.pop("_placement", None)  # It is read again when next needed.
        refresh(str(self._context.settings.home), self._store.name)

    def _count_erasures(self) -> int:
        return int(
            self._store.catalog.query("SELECT count(*) FROM commits WHERE stage = 'erase'").fetchone()[0]
        )

    def _is_learned(self, name: str) -> bool:
        lineage, package = skill_store.read_lineage(self._layout, name), self._load(name)
        current = lineage and lineage.version(lineage.current)
        return bool(
            current
            and package
            and current.author != PERSON
            and current.content == skill_store.content_of(package)
        )

    def _load(self, name: str) -> Package | None:
        return skill_store.load_published(self._layout, name)

    def _published(self) -> list[Package]:
        return [
            package for name in skill_store.published_names(self._layout) if (package := self._load(name))
        ]
