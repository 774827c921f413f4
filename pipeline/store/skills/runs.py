"""Split a store's sessions into runs: what was asked, what was done, and whether it worked."""

import re
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from afterturn.contracts.events import Outcome, Source, SourceOutcome
from afterturn.contracts.skills import Remark, Run, ToolStep
from afterturn.pipeline.reasoning.skills.calls import only_looks, skills_used, steps_of
from afterturn.pipeline.reasoning.skills.requests import asks_for_work, topic
from afterturn.pipeline.store.layout import session_key
from afterturn.pipeline.store.store import Store

# Only the latest sessions, and the latest messages of each, are read. This bounds an evolve job.
_MAX_SESSIONS = 500
_MAX_MESSAGES = 2000
_MAX_REMARKS = 30
_REMARK_CHARACTERS = 3000
_TEXTS_SEARCHED = 60
"""How many earlier messages and results are searched for the origin of a parameter's value."""
_LATEST_SESSIONS = """
    SELECT session FROM (
        SELECT session, number FROM messages WHERE role = 'tool' OR role = 'assistant' AND body LIKE '%"arguments"%'
        UNION ALL
        SELECT session, (SELECT max(number) FROM messages WHERE session = outcomes.session) FROM outcomes
    ) GROUP BY session ORDER BY max(number) DESC LIMIT ?"""
_CONSENT = re.compile(r"\W*(?:yes|yeah|yep|sure|go ahead)\b", re.IGNORECASE)
_CORRECTION = re.compile(
    r"\b(?:that(?:'s| is| was) (?:wrong|incorrect|not (?:right|what))|not what i (?:asked|wanted|meant)"
    r"|(?:did ?n[o']t|does ?n[o']t) work|still (?:fail|broken|not work)|you (?:broke|forgot|missed|should ?n)"
    r"|(?:undo|revert) (?:that|it|this)|the wrong \w)|^(?:no\W+)?wrong\b|不对|错了"
)


@dataclass
class _Attempt:
    """A run while its messages are still being read."""

    parts: list[Source | SourceOutcome]
    """Its messages, or the outcome that is all that is known of it."""
    stored: float = 0
    request: str = ""
    steps: list[ToolStep] = field(default_factory=list)
    skills: list[str] = field(default_factory=list)
    dialogue: deque[Remark] = field(default_factory=lambda: deque(maxlen=_MAX_REMARKS))
    corrected: bool = False

    def hear(self, source: Source, action: str = "") -> None:
        if (
            source.role != "system"
            and not source.aside
            and (text := source.content[:_REMARK_CHARACTERS].strip())
        ):
            self.dialogue.append(Remark(role=source.role, action=action, text=text))

    def worked(self) -> bool:
        """For a run without a score: no error was left unresolved, and the user made no correction."""
        last = {step.action: step for step in self.steps}.values()
        stuck = any(step.error and (not only_looks(step) or step is self.steps[-1]) for step in last)
        return not (stuck or self.corrected)

    def ended_by(self, text: str) -> bool:
        """Whether the user now asks for another job, rather than for more of this one."""
        acted = any(not (only_looks(step) or step.error) for step in self.steps)
        if not (acted and asks_for_work(text) and len(topic(text)) > 1) or _CONSENT.match(text):
            return False
        return self.worked() or topic(text).isdisjoint(topic(self.request))

    def run(self, outcome: Outcome) -> Run:
        first = self.parts[0]
        return Run(
            session=first.session,
            session_key=session_key(first.session, first.user),
            user=first.user,
            shared=all(part.shared for part in self.parts),
            request=self.request,
            steps=self.steps,
            dialogue=list(self.dialogue),
            score=outcome.score,
            succeeded=self.worked() if outcome.score is None else outcome.score >= 0.5,
            skills=sorted({*self.skills, *outcome.skills}),
            stored=datetime.fromtimestamp(self.stored, UTC),
        )


def read_runs(store: Store) -> list[Run]:
    """The runs of the latest sessions that have tool calls or outcomes, oldest first."""
    latest = store.catalog.query(_LATEST_SESSIONS, _MAX_SESSIONS).fetchall()
    return runs_of_sessions(store, [key for (key,) in reversed(latest)])


def runs_of_sessions(store: Store, keys: Iterable[str]) -> list[Run]:
    """Oldest first. Unattributed messages are left out, since nobody knows whose skill they would teach."""
    runs = [run for key in keys for run in _session_runs(store, key)]
    return sorted(runs, key=lambda run: run.stored)


def _session_runs(store: Store, key: str) -> list[Run]:
    # A skill would outlast the messages that it was learned from, so it learns from none that will expire.
    sql = (
        "SELECT body, stored, id, planted FROM messages WHERE session = ? AND expires_at IS NULL "
        "ORDER BY place DESC LIMIT ?"
    )
    rows = store.catalog.query(sql, key, _MAX_MESSAGES).fetchall()
    messages = [(Source.model_validate_json(body), stored) for body, stored, _, _ in reversed(rows)]
    planted = {message for _, _, message, is_planted in rows if is_planted}
    messages = [(source, stored) for source, stored in messages if not source.unattributed]
    places = {source.id: place for place, (source, _) in enumerate(messages)}
    runs, start = [], 0
    for reported in store.catalog.outcomes(key):
        if reported.unattributed or (reported.after is not None and reported.after not in places):
            continue
        end = max(start, places[reported.after] + 1 if reported.after else 0)
        if end > start:
            runs += [
                attempt.run(reported.outcome)
                for attempt in _attempts(messages[start:end], planted, split=False)
            ]
        elif runs:  # A second outcome for the same run, such as a late score.
            score = runs[-1].score if reported.outcome.score is None else reported.outcome.score
            succeeded = runs[-1].succeeded if score is None else score >= 0.5
            skills = sorted({*runs[-1].skills, *reported.outcome.skills})
            runs[-1] = runs[-1].but(score=score, succeeded=succeeded, skills=skills)
        else:
            runs.append(_Attempt([reported], reported.at.timestamp()).run(reported.outcome))
        start = end
    rest = _attempts(messages[start:], planted, split=True) if messages[start:] else []
    return runs + [attempt.run(Outcome()) for attempt in rest if attempt.steps or attempt.skills]


def _attempts(
    messages: list[tuple[Source, float]], planted: Collection[str], *, split: bool
) -> list[_Attempt]:
    """With `split`, a new request after finished work starts a new run. Without it, one outcome covers them all.

    `planted` are the ids of messages in which foreign text gives orders. They stay out of the dialogue.
    """
    attempts = [_Attempt([])]
    seen: list[tuple[str, str]] = []
    for place, (source, stored) in enumerate(messages):
        current = attempts[-1]
        if source.role == "user" and not source.aside:
            text = source.content[:1000]
            if current.steps and _CORRECTION.search(text.lower().replace("\u2019", "'")):
                current.corrected = True
            elif split and current.ended_by(text):
                attempts.append(current := _Attempt([]))
            if not current.steps and not topic(current.request):
                current.request = text
            seen.append(("", text.lower()))
        if source.role != "tool" and source.id not in planted:
            current.hear(source)
        following = messages[place + 1 : place + 1 + 2 * len(source.tool_calls)]
        results = [later for later, _ in following if later.role == "tool"]
        for number, call in enumerate(source.tool_calls):
            by_order = [
                result for result in results[number : number + 1] if not (call.id and result.tool_call_id)
            ]
            result = next(
                iter([r for r in results if call.id and r.tool_call_id == call.id] or by_order), None
            )
            steps = steps_of(call, result, seen[-_TEXTS_SEARCHED:])
            current.steps += steps
            current.skills += skills_used(call)
            if steps and result and not steps[-1].error:
                seen.append((steps[-1].action, result.content[:8000].lower()))
            if steps and result and result.id not in planted:
                current.hear(result, steps[-1].action)
        current.parts.append(source)
        current.stored = stored
    return attempts
