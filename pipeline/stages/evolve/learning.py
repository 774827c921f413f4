"""Mine procedures from runs, write each as a skill, and test it. Nothing here writes to the store."""

from collections.abc import Iterator, Sequence
from functools import partial

from afterturn.contracts.skills import Lineage, Package, Procedure, Run
from afterturn.pipeline.reasoning.skills.common import without_rare_speech
from afterturn.pipeline.reasoning.skills.pools import Pool, pools
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.evolve.replay import replay
from afterturn.pipeline.stages.evolve.skill_choice import SkillChooser
from afterturn.pipeline.stages.evolve.trials import is_safe_to_keep, try_out
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.registry import RegistryChange, VersionRegistry
from afterturn.pipeline.store.skills.serving import PERSON
from afterturn.pipeline.store.skills.writing import marked_private, write_skill

_MORE_EVIDENCE = 1.5
"""A rejected candidate is tried again once it has this many times the sessions behind it."""


def learn_skills(context: Context, runs: Sequence[Run], *, requested: bool) -> Iterator[RegistryChange]:
    """Yield a change for each skill to add or revise. The caller commits it before taking the next."""
    store, taken = context.store, set[str]()
    chooser = SkillChooser(store, runs)
    for pool in pools(runs, team=store.sharing == "team"):
        for procedure in pool.procedures():
            # Two procedures that one skill covers would otherwise rewrite it in turn, for ever.
            if not (name := chooser.name_for(procedure, pool.owner)) or name in taken:
                continue
            taken.add(name)
            lineage = skill_store.read_lineage(store.layout, name) or Lineage(name=name, versions=[])
            if _already_tried(lineage, procedure, requested=requested):
                continue
            if change := _learn(context, lineage, procedure, pool, chooser.published_of(pool.owner)):
                yield change
                chooser = SkillChooser(store, runs)


def _learn(
    context: Context, lineage: Lineage, procedure: Procedure, pool: Pool, others: list[Package]
) -> RegistryChange | None:
    """`others` are the owner's published skills, which a model may merge into this one."""
    name, model, layout = lineage.name, context.model, context.store.layout
    published = skill_store.load_published(layout, name)
    if published is None and skill_store.skill_file_path(layout, name):
        return None  # It is too large to load, as `skills list` says.
    package, merged = write_skill(procedure, name, published), list[str]()
    if model:
        # Imported late, because it loads the providers' libraries.
        from afterturn.pipeline.stages.evolve.agent import revise

        shown = without_rare_speech(procedure.runs) if pool.across_users else procedure.runs
        revision = revise(model, procedure.but(runs=shown), package, others)
        package = revision.package or package
        merged = [other for other in revision.merged if _is_learned(layout, other)]
    if pool.owner and pool.owner.user:
        package = marked_private(package)
    content = skill_store.content_of(package)
    if same := next((v for v in lineage.versions if v.content == content and v.published_at), None):
        # These files are published, or were rolled back. Recording the basis stops the next attempt early.
        return lambda registry: registry.amend(name, same.but(basis=procedure.basis))
    trial = partial(replay, package, procedure, published, mined=model is None)
    version = try_out(context.settings, package, published, model.name if model else "builtin", trial).but(
        job=procedure.job,
        basis=procedure.basis,
        sessions=_sessions(procedure),
        merged=merged,
        owner=pool.owner,
    )

    def record(registry: VersionRegistry) -> None:
        registry.expect(name, published)
        number = registry.record(package, version, keep_files=is_safe_to_keep(version.trials)).number
        if version.reason is None:
            registry.publish(name, number)

    return record


def _sessions(procedure: Procedure) -> list[str]:
    return sorted({run.session_key for run in procedure.runs})


def _already_tried(lineage: Lineage, procedure: Procedure, *, requested: bool) -> bool:
    """Whether a version was made from the same steps and pitfalls, and there is no reason to try again."""
    sessions = len(_sessions(procedure))
    for version in (version for version in lineage.versions if version.basis == procedure.basis):
        failed = version.status == "rejected" and version.trials and version.trials[-1].result == "failed"
        stale = version.status == "staged" and version.parent != lineage.current
        if not (stale or (failed and (requested or sessions >= _MORE_EVIDENCE * len(version.sessions)))):
            return True
    return False


def _is_learned(layout: Layout, name: str) -> bool:
    """Whether the published skill was written by the pipeline, and no person has edited it since."""
    lineage, package = skill_store.read_lineage(layout, name), skill_store.load_published(layout, name)
    current = lineage and lineage.version(lineage.current)
    return bool(
        current
        and package
        and current.author != PERSON
        and current.content == skill_store.content_of(package)
    )
