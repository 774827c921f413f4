"""A dream's plan: made outside the lock, and changing nothing."""

from collections import Counter
from collections.abc import Callable

from afterturn.contracts.base import Contract
from afterturn.contracts.changes import Change, ChangeSet
from afterturn.contracts.dreams import DreamChange, DreamReport, set_aside
from afterturn.contracts.jobs import Stage
from afterturn.contracts.memories import Memory
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.dream import maintenance, pointers
from afterturn.pipeline.stages.dream.bookmark import Bookmark
from afterturn.pipeline.stages.dream.conflicts import close_conflicts
from afterturn.pipeline.stages.dream.duplicates import merge_duplicates
from afterturn.pipeline.stages.dream.survey import Survey
from afterturn.pipeline.store import memory_file, topics
from afterturn.pipeline.store.diffs import file_diff

STEPS: tuple[Callable[[Survey], None], ...] = (
    maintenance.repair_links,
    pointers.restore_uncovered,
    maintenance.expire_tasks,
    # Before merging, which would otherwise join the two ends of Paris, Berlin, Paris.
    close_conflicts,
    merge_duplicates,
    maintenance.refile,
)
"""The deterministic pass. Each step acts on `survey.draft`, and finds nothing to do a second time."""

_USUAL_SHARE = 1 / 3
_USUAL_NUMBER = 10


class Plan(Contract):
    """Whole files, so that a plan which was held applies just as it was shown."""

    report: DreamReport
    bookmark: Bookmark
    files: list[Change]
    expected: dict[str, str | None]
    unusual: bool
    model: str | None = None
    prompt: str | None = None

    def change_set(self, *jobs: str) -> ChangeSet:
        counts = Counter(change.action for change in self.report.changes)
        return ChangeSet(
            stage=Stage.DREAM,
            jobs=list(jobs),
            summary=", ".join(f"{count} {action}" for action, count in counts.items()),
            files={change.path: change.after for change in self.files},
            expected=self.expected,
            model=self.model,
            prompt=self.prompt,
        )

    def shown(self, outcome: str) -> DreamReport:
        diffs = (file_diff(change).diff for change in self.files)
        return self.report.but(outcome=outcome, diff="".join(f"{diff}\n" for diff in diffs if diff))


def make_plan(context: Context, survey: Survey) -> Plan:
    draft, left = survey.draft, list[str]()
    for step in STEPS:
        step(survey)
    if context.model:
        from afterturn.pipeline.stages.dream.consolidation import (
            consolidate,  # It brings the providers' libraries.
        )

        left = consolidate(survey, context.model, context.reasoner)
    # Last, since a skill may cover what the model wrote.
    pointers.point_at_skills(survey)
    changes = [(before, after) for before, after in draft.changes() if after]
    active = survey.catalog.query("SELECT count(*) FROM memories WHERE status = 'active'").fetchone()[0]
    report = DreamReport(
        store=survey.store.name,
        outcome="unchanged",
        examined=len(survey.changed),
        active=active,
        retired=sum(_is_active(before) - _is_active(after) for before, after in changes),
        left=len(left),
        changes=[_described(before, after) for before, after in changes],
        health=maintenance.health(survey),
    )
    lost = sum(_is_active(before) and _is_lost(survey, after) for before, after in changes)
    drafted, root = draft.change_set(Stage.DREAM), survey.store.layout.root
    files = drafted.files | {
        memory.path: memory_file.render(memory.but(extra=maintenance.own_fields(survey, memory)))
        for memory in drafted.memories
    }
    return Plan(
        report=report,
        bookmark=Bookmark(through=survey.through, at=draft.now, left=left, unfinished=survey.unfinished),
        files=[Change(path=path, before=read_file(root / path), after=data) for path, data in files.items()],
        expected=drafted.expected,
        unusual=lost >= _USUAL_NUMBER and lost > _USUAL_SHARE * active,
        model=draft.model,
        prompt=draft.prompt,
    )


def _is_active(memory: Memory | None) -> bool:
    return memory is not None and memory.status == "active"


def _is_lost(survey: Survey, memory: Memory) -> bool:
    """A task that had run out takes nothing from recall, and nor does an exact copy."""
    successor = survey.draft.get(memory.superseded_by or "")
    copy = successor is not None and topics.wording(successor.text) == topics.wording(memory.text)
    return memory.status not in ("active", "expired") and not copy


def _described(before: Memory | None, after: Memory) -> DreamChange:
    change = DreamChange(action="added", memory=after.id, text=after.text, by=after.superseded_by)
    if before is None:
        return change
    if after.status in (before.status, "active"):
        return change.but(action="changed" if before.path == after.path else "moved")
    return change.but(action="merged" if set_aside(after) and after.superseded_by else after.status)
