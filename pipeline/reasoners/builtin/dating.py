"""A statement's dates, fixed against its message's own time so that they stay true on any later day."""

from afterturn.contracts.candidates import Statement
from afterturn.contracts.events import Source
from afterturn.pipeline.language.dates import find_dates, make_absolute


def dated(statement: Statement, source: Source, over: bool) -> Statement:
    """`over` says that the sentence speaks of the past, which settles which Friday "on Friday" is."""
    mentions = find_dates(statement.text, source.at, "past" if over else "future")
    if not mentions or statement.kind == "instruction":
        return statement
    days = {mention.first for mention in mentions if mention.grain == "day"}
    return statement.but(
        text=make_absolute(statement.text, source.at), occurred_on=days.pop() if len(days) == 1 else None
    )
