"""Decide when a store has enough new runs to mine skills again."""

from afterturn.contracts.events import Event
from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.internal_jobs import internal_job
from afterturn.pipeline.store.queries.activity import has_messages, last_message_number
from afterturn.pipeline.store.store import Store

IF_DUE = "if-due"
NOW = "now"

_MARK_FILE = "evolved"
"""Holds the number of the last message that evolution has read."""


def evolution_for(event: Event) -> list[Job]:
    """An evolve job if the event has an outcome or a tool call. Plain conversation teaches no skill."""
    worked = event.outcome or any(message.tool_calls for message in event.messages)
    return [internal_job(event.store, Stage.EVOLVE, IF_DUE, low_priority=True)] if worked else []


def is_due(store: Store, settings: Settings) -> bool:
    catalog, mark = store.catalog, read_file(store.layout.private / _MARK_FILE) or b""
    # An erasure numbers the messages anew, which can leave the mark past their end.
    since = int(mark) if mark.isdigit() and int(mark) <= last_message_number(catalog) else 0
    return (
        has_messages(catalog, "user", at_least=settings.skill_new_turns, after=since)
        and has_messages(catalog, "user", at_least=settings.skill_turns)
        and has_messages(catalog, "tool", at_least=settings.skill_tool_calls)
    )


def note_evolved(store: Store, through: int) -> None:
    store.layout.keep(store.layout.private / _MARK_FILE, b"%d" % through)
