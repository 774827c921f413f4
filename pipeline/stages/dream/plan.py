"""A dream's plan: the files that it would write, and its report."""

from collections import Counter

from afterturn.contracts.base import Contract
from afterturn.contracts.changes import Change, ChangeSet
from afterturn.contracts.dreams import DreamChange, DreamReport, set_aside
from afterturn.contracts.jobs import Stage
from afterturn.contracts.memories import Memory
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.stages.dream import maintenance
from afterturn.pipeline.stages.dream.bookmark import Bookmark
from afterturn.pipeline.stages.dream.state import DreamState
from afterturn.pipeline.store import memory_file, topics
from afterturn.pipeline.store.diffs import file_diff
from afterturn.pipeline.store.entities import is_entity_merge
from afterturn.pipeline.store.queries import dream_candidates

# A plan is held for review if it retires more than this share of the active memories, and at least this many.
# The count keeps a small store from being held at every dream.
_REVIEW_SHARE = 1 / 3
_REVIEW_COUNT = 10


class DreamPlan(Contract):
    """It holds whole files, so that a held plan is applied exactly as it was shown."""

    report: DreamReport
    bookmark: Bookmark
    files: list[Change]
    expected: dict[str, str | None]
    unusual: bool
    """Whether it retires so much that a person must approve it."""
    model: str | None = None
    prompt: str | None = None

    def change_set(self, *jobs: str) -> ChangeSet:
        counts: Counter[str] = Counter(change.action for change in self.report.changes)
        counts.update({"summarised": self.report.summaries, "profiled": self.report.profiles})
        return ChangeSet(
            stage=Stage.DREAM,
            jobs=list(jobs),
            summary=", ".join(f"{count} {action}" for action, count in counts.items() if count),
            files={change.path: change.after for change in self.files},
            expected=self.expected,
            model=self.model,
            prompt=self.prompt,
        )

    def shown(self, outcome: str) -> DreamReport:
        """The report with the diff of every file."""
        diffs = (file_diff(change).diff for change in self.files)
        return self.report.but(outcome=outcome, diff="".join(f"{diff}\n" for diff in diffs if diff))


def plan_from(state: DreamState, left: list[str]) -> DreamPlan:
    """Turn the survey's draft into a plan. `left` holds the ids of memories postponed to the next dream."""
    draft = state.draft
    changes = [(before, after) for before, after in draft.changes() if after]
    active = dream_candidates.count_active(state.catalog)
    report = DreamReport(
        store=state.store.name,
        outcome="unchanged",
        examined=len(state.changed),
        active=active,
        # A merge of entities takes no memory's place, so adding one does not offset a retirement.
        retired=sum(
            _is_active(old) - _is_active(new) for old, new in changes if old or not is_entity_merge(new)
        ),
        left=len(left),
        changes=[_describe_change(before, after) for before, after in changes],
        health=maintenance.health(state),
    )
    lost = sum(_is_active(before) and _is_lost(state, after) for before, after in changes)
    drafted, root = draft.change_set(Stage.DREAM), state.store.layout.root
    files = drafted.files | {
        memory.path: memory_file.render(memory.but(extra=maintenance.custom_fields(state, memory)))
        for memory in drafted.memories
    }
    return DreamPlan(
        report=report,
        bookmark=Bookmark(through=state.through, at=draft.now, left=left, unfinished=state.unfinished),
        files=[Change(path=path, before=read_file(root / path), after=data) for path, data in files.items()],
        expected=drafted.expected,
        unusual=lost >= _REVIEW_COUNT and lost > _REVIEW_SHARE * active,
        model=draft.model,
        prompt=draft.prompt,
    )


def _is_active(memory: Memory | None) -> bool:
    return memory is not None and memory.status == "active"


def _is_lost(state: DreamState, memory: Memory) -> bool:
    """Whether recall loses information with it. An expired task or an exact copy is no loss."""
    successor = state.draft.get(memory.superseded_by or "")
    copy = successor is not None and topics.wording(successor.text) == topics.wording(memory.text)
    return memory.status not in ("active", "expired") and not copy


def _describe_change(before: Memory | None, after: Memory) -> DreamChange:
    change = DreamChange(action="added", memory=after.id, text=after.text, by=after.superseded_by)
    if before is None:
        return change
    if after.status in (before.status, "active"):
        return change.but(action="changed" if before.path == after.path else "moved")
    return change.but(action="merged" if set_aside(after) and after.superseded_by else after.status)
