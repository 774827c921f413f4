"""Replaces the relative dates in a statement with absolute ones, counted from when its message was sent."""

import re

from afterturn.contracts.candidates import Statement
from afterturn.contracts.events import Source
from afterturn.pipeline.reasoning.language.dates import describe, find_dates, make_absolute
from afterturn.pipeline.reasoning.language.words import has_cjk

_INTENTION = re.compile(r"\b(?:agreed|decided|promised|planned|offered) to\b")
_NOT = re.compile(r"\bnot\b|[不没]")
_FOR_GOOD = re.compile(r"\b(?:any ?more|since|as of|starting)\b|[了起再]|开始", re.IGNORECASE)


def dated(statement: Statement, source: Source) -> Statement:
    mentions = find_dates(statement.text, source.at)
    if not mentions or statement.kind == "instruction":
        return statement
    # "We agreed to freeze deploys in December" is past in its verb and may be future in its date.
    if _INTENTION.search(statement.text) and mentions != find_dates(statement.text, source.at, "future"):
        return statement
    # "I do not work at Acme today" is about the day.
    if statement.negated and _NOT.search(statement.text) and not _FOR_GOOD.search(statement.text):
        statement = statement.but(replaces="")
    days = {mention.first for mention in mentions if mention.grain == "day"}
    value = make_absolute(statement.value, source.at)
    if statement.kind == "event" and not find_dates(value, source.at):
        # Two marathons a year apart are two events, not one told twice.
        value = f"{value} {describe(mentions[0], chinese=has_cjk(statement.text))}".strip()
    return statement.but(
        text=make_absolute(statement.text, source.at),
        value=value,
        occurred_on=days.pop() if len(days) == 1 else None,
    )
