"""Load the messages that a job reads: its own, and a few earlier ones as context."""

from afterturn.contracts.candidates import Window
from afterturn.contracts.jobs import Job
from afterturn.pipeline.store.ownership import UNATTRIBUTED, for_context, owner_of
from afterturn.pipeline.store.store import Store

_CONTEXT_MESSAGES = 6
"""Earlier messages to include: about three turns, enough to resolve most references."""


def window_of(store: Store, job: Job) -> Window:
    """A shared turn gets only shared context, because its memories go to every user."""
    catalog = store.catalog
    sources = catalog.span(catalog.job_session(job), job.first - _CONTEXT_MESSAGES, job.last)
    new = [source for source in sources if source.place >= job.first]
    if not new:
        return Window(new=[])
    view = for_context(new[0], store.sharing)
    return Window(context=[s for s in sources if s.place < job.first and view.sees(s)], new=new)


def continues(earlier: Window, later: Window) -> bool:
    """Whether `later` follows `earlier` directly and has the same owner, so that both can be read together."""
    if not (earlier.new and later.new):
        return False
    last, first = earlier.new[-1], later.new[0]
    follows = (first.session, first.user, first.place) == (last.session, last.user, last.place + 1)
    # Two unattributed turns may be two users'.
    return follows and owner_of(first) == owner_of(last) != UNATTRIBUTED
