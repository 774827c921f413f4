"""An event in one line: whose it is, and how far it has got."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from afterturn.contracts.event_history import EventSearch, EventState, EventSummary
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.store.queries.event_messages import matches

_EXCERPT_CHARACTERS = 200
_LEAD_CHARACTERS = 60
"""How much of an excerpt comes before the word that was searched for."""


def summarize(
    store: str, key: str, jobs: Sequence[Job], messages: Sequence[Source], search: EventSearch | None = None
) -> EventSummary:
    state, job = event_state(jobs)
    summary = EventSummary(event=key, store=store, state=state)
    if job:
        accepted = datetime.fromtimestamp(jobs[0].created, UTC)
        summary = summary.but(at=accepted, backfill=job.backfill, stage=job.stage, reason=job.shown_reason)
    if not messages:
        return summary
    users_first = sorted(messages, key=lambda message: message.role != "user")
    shown = next((one for one in users_first if search is None or matches(one, search)), users_first[0])
    excerpt = _excerpt(shown.content, search.q if search else "")
    return summary.but(session=shown.session, user=shown.user, at=shown.at, excerpt=excerpt)


def event_state(jobs: Sequence[Job]) -> tuple[EventState, Job | None]:
    """With the job that accounts for it."""
    if any(job.stage == Stage.INTAKE and job.state == "done" for job in jobs):
        # It was sent again and stored, which makes up for a copy that was discarded.
        jobs = [job for job in jobs if not (job.stage == Stage.INTAKE and job.is_discarded)]
    by_precedence: dict[EventState, tuple[str, ...]] = {
        "pending": ("waiting", "queued", "running"),
        "dead": ("dead",),
        "discarded": ("discarded",),
    }
    for state, job_states in by_precedence.items():
        if found := next((job for job in jobs if job.shown_state in job_states), None):
            return state, found
    return ("done", jobs[-1]) if jobs else ("pruned", None)


def _excerpt(text: str, query: str) -> str:
    """The start of a text or, in a long one, the part around the query's longest word."""
    start = 0
    if len(text) > _EXCERPT_CHARACTERS:
        word = max(query.split(), key=len, default="")
        if found := re.search(re.escape(word), text, re.IGNORECASE):
            start = max(found.start() - _LEAD_CHARACTERS, 0)
    end = start + _EXCERPT_CHARACTERS
    return f"{'…' if start else ''}{' '.join(text[start:end].split())}{'…' if end < len(text) else ''}"
