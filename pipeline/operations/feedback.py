"""Applying feedback that is given directly, by command or API. It makes one commit, or none if nothing changes."""

from collections.abc import Collection
from datetime import datetime

from afterturn.contracts.errors import InvalidInput, LimitExceeded, Unavailable
from afterturn.contracts.events import Source
from afterturn.contracts.feedback import MESSAGE_PREFIX, Applied, FeedbackResult, Step
from afterturn.contracts.limits import MEMORY_CHARACTERS
from afterturn.contracts.memories import Memory
from afterturn.contracts.users import Reader
from afterturn.pipeline.events import fields
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.reasoning.reasoners.choice import choose_model
from afterturn.pipeline.stages.feedback import cues
from afterturn.pipeline.stages.feedback.steps import apply_step, find_steps
from afterturn.pipeline.stages.feedback.targets import Targets
from afterturn.pipeline.store.draft import Draft, commit_draft
from afterturn.pipeline.store.edits import notice_edits
from afterturn.pipeline.store.layout import session_key
from afterturn.pipeline.store.lookup import find_own, find_unexpired
from afterturn.pipeline.store.ownership import NOBODY, SHARED, UNATTRIBUTED, owner_of, read_reader
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.users import in_session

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
    all_users: bool = False,
    shared: bool | None = None,
    waiting_users: Collection[str] = (),
) -> FeedbackResult:
    """Correct, retire or confirm the user's memories.

    With no user, it applies to memories without one, and to any memory that is named by its id. A correction
    belongs to the owner of the corrected memory. With `shared=False`, as for a model's tool call, nothing that
    it writes is shared, and an id gives no access to other owners' memories.
    """
    reader = read_reader(user, all_users)
    source = _source(text, session, reader.user)
    store.refresh()
    notice_edits(store)
    if session:
        source = in_session(store, source, waiting_users)
    # A blank user, as from an unset variable, must not get the operator's rights.
    is_operator = user is None and shared is not False and owner_of(source) == NOBODY
    chosen = None
    if memory is not None:
        chosen = (
            find_unexpired(store, memory)
            if is_operator or all_users
            else find_own(store, memory, source.user)
        )
    draft = Draft(store.catalog)
    if reader.all_users and not chosen:
        # The rules find whose memory is meant, so that a model is then shown only that owner's.
        search = Targets(draft, source, all_users=True)
        meant = _touched(store, find_steps(store, search, None))
        if search.unclear or len({owner_of(old) for old in meant} - {NOBODY, SHARED}) > 1:
            return FeedbackResult(
                actions=[], reason=_UNCLEAR, candidates=[*map(store.for_display, search.unclear or meant)]
            )
        source = _as_owner_of(source, meant, shared) if meant else source
    elif chosen and (is_operator or all_users):
        source = _as_owner_of(source, [chosen], shared)
    targets = Targets(draft, source, chosen=chosen)
    if chosen and chosen.status != "active":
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
    touched = _touched(store, steps)
    if touched and is_operator:
        source = _as_owner_of(source, touched, shared)

    def plan(draft: Draft) -> list[Applied]:
        done = [applied for step in steps if (applied := apply_step(draft, step, source))]
        if done:
            draft.sources.append(
                source.but(place=draft.catalog.next_place(session_key(source.session, source.user)))
            )
            draft.model = model.name if model else None
        return done

    done = commit_draft(store, plan, stage="feedback") if steps else []
    passing = any(cues.is_temporary(remark.quote) for remark in cues.remarks(source))
    located = (store if is_operator or all_users else store.seen_by(Reader(user=source.user))).for_display
    return FeedbackResult(
        actions=[one.but(memory=located(one.memory), replaced=[*map(located, one.replaced)]) for one in done],
        reason=_UNCLEAR if targets.unclear else _PASSING if passing else None if done else _NOTHING,
        candidates=[*map(located, targets.unclear)],
    )


def _touched(store: Store, steps: list[Step]) -> list[Memory]:
    return [*filter(None, (store.catalog.memory(step.target) for step in steps))]


def _as_owner_of(source: Source, memories: list[Memory], shared: bool | None) -> Source:
    """Give the feedback the memories' owner, so that everyone who sees them also sees the correction."""
    return source.but(
        user=memories[0].user,
        shared=shared is not False and all(memory.shared for memory in memories),
        unattributed=owner_of(memories[0]) == UNATTRIBUTED,
    )


def _source(text: str, session: str | None, user: str | None) -> Source:
    if not isinstance(text, str) or not (text := fields.sanitize_text(text[: 2 * MEMORY_CHARACTERS]).strip()):
        raise InvalidInput("the feedback has no text")
    if len(text) > MEMORY_CHARACTERS:
        raise LimitExceeded(f"the feedback is past the limit of {MEMORY_CHARACTERS:,} characters")
    return Source(
        role="user",
        content="\n".join(text.splitlines()),
        id=f"{MESSAGE_PREFIX}{random_id()}",
        at=datetime.now().astimezone(),
        session=fields.parse_name(session, "session") or "feedback",
        user=user,
        aside=True,
    )
