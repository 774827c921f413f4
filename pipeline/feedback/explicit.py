"""Feedback said to afterturn itself. It is one commit, or with nothing to act on, none."""

from datetime import datetime

from afterturn.contracts.errors import InvalidInput, LimitExceeded, Unavailable
from afterturn.contracts.events import Source
from afterturn.contracts.feedback import MESSAGE_PREFIX, Applied, FeedbackResult
from afterturn.contracts.limits import MEMORY_CHARACTERS
from afterturn.pipeline.client import fields
from afterturn.pipeline.feedback import cues
from afterturn.pipeline.feedback.steps import find_steps, take
from afterturn.pipeline.feedback.targets import Targets
from afterturn.pipeline.ids import random_id
from afterturn.pipeline.reasoners.choice import choose_model
from afterturn.pipeline.settings import Settings
from afterturn.pipeline.store.curation import find
from afterturn.pipeline.store.draft import Draft, commit_draft
from afterturn.pipeline.store.edits import notice_edits
from afterturn.pipeline.store.store import Store

_UNCLEAR = "more than one memory could be meant; name one by its id"
_PASSING = "a passing wish is not stored"
_NOTHING = (
    "it points at no active memory and states nothing lasting; name a memory by its id, or use `remember`"
)


def give_feedback(
    store: Store,
    settings: Settings,
    text: str,
    *,
    memory: str | None = None,
    session: str | None = None,
    user: str | None = None,
) -> FeedbackResult:
    source = _source(text, session, user)
    store.refresh()
    notice_edits(store)
    targets = Targets(Draft(store.catalog), source, chosen=None if memory is None else find(store, memory))
    if chosen := targets.chosen:
        if not targets.may_touch(chosen):
            raise InvalidInput(f"memory {chosen.id} belongs to another user")
        if chosen.status != "active":
            later = f"; {chosen.superseded_by} took its place" if chosen.superseded_by else ""
            raise InvalidInput(
                f"memory {chosen.id} is {chosen.status}, and feedback changes only active ones{later}"
            )
    model = choose_model(settings, store.name)
    try:
        steps = find_steps(store, targets, model)
    except Unavailable as error:
        error.args = (
            f"feedback is not queued, and nothing was changed; give it again later. The cause: {error}",
        )
        raise
    # What is said of one user's memory stays that user's, or everyone could recall it.
    touched = filter(None, (store.catalog.memory(step.target) for step in steps))
    owners = {cited.user for old in touched for cited in old.sources}
    if source.user is None and owners and None not in owners:
        source = source.but(user=min(filter(None, owners)))
    source = source.but(user=source.user or None)

    def plan(draft: Draft) -> list[Applied]:
        done = [applied for step in steps if (applied := take(draft, step, source))]
        if done:
            draft.sources.append(source.but(place=draft.catalog.next_place(source.session)))
            draft.model = model.name if model else None
        return done

    done = commit_draft(store, plan, stage="feedback") if steps else []
    passing = any(cues.is_passing(remark.quote) for remark in cues.remarks(source))
    return FeedbackResult(
        actions=[
            one.but(memory=store.located(one.memory), replaced=[*map(store.located, one.replaced)])
            for one in done
        ],
        reason=_UNCLEAR if targets.unclear else _PASSING if passing else None if done else _NOTHING,
        candidates=[*map(store.located, targets.unclear)],
    )


def _source(text: str, session: str | None, user: str | None) -> Source:
    if not isinstance(text, str) or not (text := fields.admissible(text[: 2 * MEMORY_CHARACTERS]).strip()):
        raise InvalidInput("the feedback has no text")
    if len(text) > MEMORY_CHARACTERS:
        raise LimitExceeded(f"the feedback is past the limit of {MEMORY_CHARACTERS:,} characters")
    return Source(
        role="user",
        content="\n".join(text.splitlines()),
        id=f"{MESSAGE_PREFIX}{random_id()}",
        at=datetime.now().astimezone(),
        session=fields.name(session, "session") or "feedback",
        user=fields.asker(user),
        aside=True,
    )
