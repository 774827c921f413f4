"""When what a memory tells of happened, as far as the memory says."""

from datetime import date

from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.dates import find_dates


def days_of(memory: Memory) -> tuple[date, date] | None:
    """The first and the last day on which it may have happened. None if only the time of telling is known."""
    if memory.occurred_on:
        return memory.occurred_on, memory.occurred_on
    # `occurred_on` holds only a single day. An event "in March 2026" has its period in its text.
    dates = find_dates(memory.text, memory.valid_from) if memory.kind == "event" and memory.valid_from else []
    return (min(found.first for found in dates), max(found.last for found in dates)) if dates else None
