"""Run a candidate's trials in order. The first failure ends them, so that unchecked code is never run."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from afterturn.contracts.skills import Package, SkillStatus, Trial, Version
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.reasoning.skills.skill_file import describe
from afterturn.pipeline.stages.evolve.evaluation import evaluate
from afterturn.pipeline.stages.evolve.packages import check_package
from afterturn.pipeline.stages.evolve.scripts import check_scripts
from afterturn.pipeline.store.skills.serving import PERSON
from afterturn.pipeline.store.skills.skill_store import content_of


def try_out(
    settings: Settings,
    package: Package,
    published: Package | None,
    author: str,
    replay: Callable[[], Trial] | None,
) -> Version:
    """Returns a `rejected` or a `staged` version. A staged one has a reason if it must wait for approval."""
    trials: list[Trial] = []
    status: SkillStatus = "staged"
    reason = "it waits for `skills approve`" if settings.skill_approval and author != PERSON else None
    for trial in _trials(settings, package, published, replay):
        trials.append(trial)
        if trial.result == "failed":
            status, reason = "rejected", f"{trial.name}: {trial.detail}"
            break
        if trial.result == "not run":
            reason = (
                f"it waits for `skills approve`, because its {trial.name} trial was not run: {trial.detail}"
            )
    return Version(
        number=0,
        status=status,
        reason=reason,
        description=describe(package) if is_safe_to_keep(trials) else "",
        content=content_of(package),
        author=author,
        trials=trials,
        created_at=datetime.now(UTC),
    )


def is_safe_to_keep(trials: list[Trial]) -> bool:
    """Files that failed the package checks may hold a secret, or name a path outside their folder."""
    return trials[0].result == "passed"


def _trials(
    settings: Settings, package: Package, published: Package | None, replay: Callable[[], Trial] | None
) -> Iterator[Trial]:
    yield check_package(package)
    yield (scripts := check_scripts(package))
    if replay:
        yield replay()
    # The operator's command may well run the skill's scripts, which no sandbox has tried.
    if settings.skill_evaluation and scripts.result == "passed":
        yield evaluate(settings.skill_evaluation, package, published, settings.job_seconds / 2)
