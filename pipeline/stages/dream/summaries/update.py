"""Bring the summaries and profiles of what changed up to date, within a bounded number of calls.

They come last in a dream, and no failure here loses the rest of it: the report names what was not written, and
the next dream tries again.
"""

from collections.abc import Iterable
from itertools import chain

from afterturn.contracts.errors import BadModelOutput, ModelRefused, ModelUnavailable, NoAnswer, OverBudget
from afterturn.contracts.summaries import WrittenSummary
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.reasoners.protocol import Reasoner
from afterturn.pipeline.recall.summary_evidence import SummaryEvidence
from afterturn.pipeline.stages.dream.plan import DreamPlan
from afterturn.pipeline.stages.dream.state import DreamState
from afterturn.pipeline.stages.dream.summaries.profiles import profile_revision
from afterturn.pipeline.stages.dream.summaries.revision import Revision
from afterturn.pipeline.stages.dream.summaries.sentences import SentenceWriter
from afterturn.pipeline.stages.dream.summaries.sessions import session_revision
from afterturn.pipeline.store.layout import is_memory_path
from afterturn.pipeline.store.queries import activity, dream_candidates, summary_inputs
from afterturn.pipeline.store.summary_files import SUMMARIES, read_summary, render_summary, summary_path

MAX_PROFILE_CALLS = 8
MAX_SESSION_CALLS = 16
"""Calls that write, in one dream. The judge's calls on their sentences come on top."""

_Subject = tuple[str | None, str | None]
"""A user and their session, or None for their profile."""


class SummaryUpdate:
    """`since` is the last commit of which all summaries and profiles take account."""

    def __init__(self, state: DreamState, model: Model, reasoner: Reasoner, since: int) -> None:
        self._state, self._model, self._reasoner, self._since = state, model, reasoner, since
        self._revised: dict[_Subject, WrittenSummary] = {}
        self._written: list[WrittenSummary] = []
        self._has_more = False
        self._has_failed = False

    def write_to_draft(self) -> None:
        sessions = self._changed_sessions()
        try:
            self._revise(dict.fromkeys((user, None) for user, _ in sessions), MAX_PROFILE_CALLS)
            self._revise(sessions, MAX_SESSION_CALLS)
        except (ModelUnavailable, NoAnswer, OverBudget) as error:
            self._has_more = True
            self._state.warnings[SUMMARIES] = f"not all summaries were written: {error}"
        draft, root = self._state.draft, self._state.store.layout.root
        for (user, session), summary in self._revised.items():
            path = summary_path(user, session)
            before = read_file(root / path)
            # An empty file only saves asking again. The bookmark does that too, once it can move on.
            if summary.sentences or before is not None or not self._is_complete:
                draft.write(path, render_summary(summary), None if before is None else content_hash(before))
                self._written.append(summary)
                if not draft.model:
                    draft.model, draft.prompt = summary.model, summary.prompt

    def recorded_in(self, plan: DreamPlan) -> DreamPlan:
        """The plan with what was written in its report, and how far this got in its bookmark."""
        sessions = sum(summary.session is not None for summary in self._written)
        through = self._state.through if self._is_complete else self._since
        return plan.but(
            report=plan.report.but(
                summaries=sessions, profiles=len(self._written) - sessions, summaries_left=self._has_more
            ),
            bookmark=plan.bookmark.but(summarised=through, summaries_left=self._has_more),
        )

    @property
    def _is_complete(self) -> bool:
        return not (self._has_more or self._has_failed)

    def _changed_sessions(self) -> list[summary_inputs.Session]:
        """Those with new messages, the latest first, and those that a changed memory cites."""
        catalog, draft = self._state.catalog, self._state.draft
        # What was erased or deleted no longer says whose it was, so all sessions are looked at.
        if (
            not self._since
            or summary_inputs.has_erasure_after(catalog, self._since)
            or any(map(is_memory_path, chain(*activity.paths_deleted_after(catalog, self._since).values())))
        ):
            return summary_inputs.sessions_with_messages_after(catalog, 0)
        changed = [
            *map(draft.get, dream_candidates.changed_ids(catalog, self._since, [], [])),
            *(after for _, after in draft.changes()),
        ]
        cited = [(one.user, one.session) for memory in changed if memory for one in memory.sources]
        return [*dict.fromkeys([*summary_inputs.sessions_with_messages_after(catalog, self._since), *cited])]

    def _revise(self, subjects: Iterable[_Subject], calls: int) -> None:
        for user, session in subjects:
            evidence = SummaryEvidence(self._state.catalog, user)
            writer = SentenceWriter(self._model, self._reasoner, evidence)
            summary = read_summary(self._state.store.layout, user, session)
            # A long session takes several calls.
            while revision := self._next_revision(summary, evidence):
                if revision.notes and not calls:
                    self._has_more = True
                    return
                calls -= bool(revision.notes)
                try:
                    summary = self._revised[user, session] = revision.written_by(writer)
                except (BadModelOutput, ModelRefused) as error:
                    self._has_failed = True
                    what = "summary" if session else "profile"
                    self._state.warnings[summary_path(user, session)] = f"the {what} was not written: {error}"
                    break
                if session is None:
                    break

    def _next_revision(self, summary: WrittenSummary, evidence: SummaryEvidence) -> Revision | None:
        if summary.session is None:
            return profile_revision(summary, evidence, self._state.draft)
        return session_revision(summary, evidence)
