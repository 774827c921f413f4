"""Load the messages that a job reads: its own, and a few earlier ones as context."""

from afterturn.contracts.candidates import Window
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Job
from afterturn.pipeline.recall.excerpts import without
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.ownership import UNATTRIBUTED, for_context, owner_of
from afterturn.pipeline.store.queries import retractions
from afterturn.pipeline.store.retired import is_forgotten
from afterturn.pipeline.store.store import Store

_CONTEXT_MESSAGES = 6
"""Earlier messages to include: about three turns, enough to resolve most references."""


def window_of(store: Store, job: Job) -> Window:
    """A shared turn gets only shared context, because its memories go to every user."""
    catalog = store.catalog
    session = catalog.job_session(job)
    new = catalog.span(session, job.first, job.last)
    if not new:
        return Window(new=[])
    visible = catalog.within(for_context(new[0], store.sharing)).unexpired()
    context = visible.span(session, job.first - _CONTEXT_MESSAGES, job.first - 1)
    if context and retractions.any_archived(visible.of_owners()):
        withholding = Withholding(visible)
        context = [_without_forgotten(source, withholding) for source in context]
    return Window(context=context, new=new)


def _without_forgotten(source: Source, withholding: Withholding) -> Source:
    """The message without the sentences that forgotten memories rest on, and without restatements of them."""
    key = message_key(source)
    forgotten = [memory for _, memory in withholding.citing(key) if is_forgotten(memory)]
    quotes = [cited.quote for memory in forgotten for cited in memory.sources if message_key(cited) == key]
    calls = [
        call
        for call in source.tool_calls
        if not withholding.spans_in(source.but(role="user", content=call.arguments))
    ]
    return source.but(content=without(source.content, quotes, withholding.spans_in(source)), tool_calls=calls)


def continues(earlier: Window, later: Window) -> bool:
    """Whether `later` follows `earlier` directly and has the same owner, so that both can be read together."""
    if not (earlier.new and later.new):
        return False
    last, first = earlier.new[-1], later.new[0]
    follows = (first.session, first.user, first.place) == (last.session, last.user, last.place + 1)
    # Two unattributed turns may be two users'.
    return follows and owner_of(first) == owner_of(last) != UNATTRIBUTED
