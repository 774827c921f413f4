"""Collect the outcomes of the runs that used a skill, and decide whether a version should be rolled back."""

from collections.abc import Sequence

from afterturn.contracts.skills import Lineage, Package, Run, Version
from afterturn.pipeline.stages.evolve.probation import is_worse
from afterturn.pipeline.store.skills.writing import similar_runs

_MIN_PARENT_USES = 10
"""A parent with fewer uses is too weak a baseline, and runs without the skill are used instead."""


def scores_by_version(lineage: Lineage, runs: Sequence[Run]) -> dict[int, list[float]]:
    """Each published version's scores, oldest first.

    A run counts for the version that was published when the run was stored, if its user was served that
    version.
    """
    scores: dict[int, list[float]] = {v.number: [] for v in lineage.versions if v.published_at}
    for run in sorted((run for run in runs if lineage.name in run.skills), key=lambda run: run.stored):
        for version in reversed(lineage.versions):
            began = version.published_at and version.published_at <= run.stored
            retired = version.retired_at and version.retired_at <= run.stored
            if began and not retired and _was_served(version, run):
                scores[version.number].append(_score(run))
                break
    return scores


def rollback_reason(lineage: Lineage, version: Version, package: Package, runs: Sequence[Run]) -> str | None:
    """None if the version does no harm. Only one baseline is tested, since two would double the false alarms."""
    scores = scores_by_version(lineage, runs)
    own, of_parent = scores[version.number], scores.get(version.parent or 0, [])
    if len(of_parent) >= _MIN_PARENT_USES:
        return (why := is_worse(of_parent, own)) and f"worse than version {version.parent}: {why}"
    without = [run for run in runs if lineage.name not in run.skills and _was_served(version, run)]
    # Runs that report only a score have no steps to tell their kind by, and are compared with each other.
    stepless = not any(run.steps for run in runs if lineage.name in run.skills)
    alike = [run for run in without if not run.steps] if stepless else similar_runs(package, without)
    return (why := is_worse([_score(run) for run in alike], own)) and f"worse than runs without it: {why}"


def _was_served(version: Version, run: Run) -> bool:
    owner = version.owner
    return owner is None or owner.shared or (owner.user == run.user and not owner.unattributed)


def _score(run: Run) -> float:
    return float(run.succeeded) if run.score is None else run.score
