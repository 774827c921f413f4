"""Computes dates and intervals for the answer prompt, because models are unreliable at date arithmetic."""

from collections.abc import Iterator, Mapping
from datetime import date
from itertools import combinations

from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.reasoning.language import periods
from afterturn.pipeline.reasoning.language.dates import DateMention, describe, find_dates
from afterturn.pipeline.recall.deep.prompting import Row, shown_text, today

# These keep the prompt short. Pairs grow quadratically: 7 dates give 21 rows.
_MAX_DATES_PER_TEXT = 4
_MAX_DATES = 16
_MAX_PAIRED_DATES = 7


def resolved(item: Item, query: Query) -> dict[str, str]:
    """What each date in its text means, counted from the day it was said."""
    text = shown_text(item)
    return {text[found.start : found.end]: describe(found) for found in _mentions(item, query)}


def gaps(shown: Mapping[str, Item], query: Query) -> list[Row]:
    """The interval from each date to today, and between the dates of the question and the best items."""
    exact: dict[date, bool] = {}
    origins: dict[date, list[str]] = {}
    for day, is_exact, origin in _days(shown, query):
        exact[day] = exact.get(day, True) and is_exact
        origins.setdefault(day, []).append(origin)
    now, days = today(query).date(), [*origins][:_MAX_DATES]
    rows: list[Row] = [
        {"date": str(day), "of": origins[day], "is": _from_today(day, now, exact[day])} for day in days
    ]
    for first, last in combinations(sorted(days[:_MAX_PAIRED_DATES]), 2):
        between = duration(first, last, exact[first] and exact[last])
        rows.append({"from": str(first), "to": str(last), "is": between})
    return rows


def duration(first: date, last: date, exact: bool = True) -> str:
    """In each unit that a question might ask for: "45 days = 6 weeks 3 days = 1 month 14 days"."""
    days = (last - first).days
    months = (last.year - first.year) * 12 + last.month - first.month - (last.day < first.day)
    forms = [_counted(day=days) or "0 days"]
    if 7 <= days < 366:
        forms.append(_counted(week=days // 7, day=days % 7))
    if months:
        month = periods.month(first, months)
        rest = (last - month.first.replace(day=min(first.day, month.last.day))).days
        forms.append(_counted(year=months // 12, month=months % 12, day=rest))
    return ("" if exact else "roughly ") + " = ".join(forms)


def _counted(**units: int) -> str:
    return " ".join(f"{count} {unit}{'s' * (count > 1)}" for unit, count in units.items() if count)


def _from_today(day: date, now: date, exact: bool) -> str:
    if day == now and exact:
        return "today"
    return f"{duration(min(day, now), max(day, now), exact)} {'before' if day < now else 'after'} today"


def _mentions(item: Item, query: Query) -> list[DateMention]:
    """The dates in an item's text. Relative dates are skipped if the item has no time to count from."""
    found = find_dates(shown_text(item), item.at or today(query))
    return [mention for mention in found if item.at or not mention.relative][:_MAX_DATES_PER_TEXT]


def _days(shown: Mapping[str, Item], query: Query) -> Iterator[tuple[date, bool, str]]:
    """A day, whether it is exact, and where it comes from. A period counts from its middle."""

    def middle(mention: DateMention, origin: str) -> tuple[date, bool, str]:
        day = mention.first + (mention.last - mention.first) // 2
        return day, mention.first == mention.last, f"{origin}: {describe(mention)}"

    for mention in find_dates(redact(query.text), today(query))[:_MAX_DATES_PER_TEXT]:
        yield middle(mention, "the question")
    for label, item in shown.items():
        for mention in _mentions(item, query):
            yield middle(mention, label)
        if item.at:
            yield item.at.date(), True, f"{label} was said"
        if item.history and item.valid_to:
            yield item.valid_to.date(), True, f"{label} ended"
