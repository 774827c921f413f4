"""Results for a question that names a range of days: what lies in the range, and then a little of the rest.

The range is no filter, since "Who was my manager from March to May?" may have been answered in January.
"""

from datetime import UTC, date, datetime, time

from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.reasoning.language.common_words import Grade
from afterturn.pipeline.reasoning.language.date_ranges import DateRange
from afterturn.pipeline.reasoning.language.dates import find_dates
from afterturn.pipeline.recall.postings import Postings
from afterturn.pipeline.store.layout import message_key

_OUTSIDE_SHARE = 0.2
"""The share of the places that is kept for matches from outside the range, however much lies inside."""
_DATED_CHARACTERS = 2_000
"""How much of an item is searched for dates."""


def held_to(query: Query, named: DateRange) -> Query:
    return query.but(
        since=named.first and datetime.combine(named.first, time.min, UTC),
        until=named.last and datetime.combine(named.last, time.max, UTC),
    )


def range_first(
    inside: list[Item], anywhere: list[Item], named: DateRange, postings: Postings, limit: int
) -> list[Item]:
    """Merges a search that was held to the range with one that was not."""
    subject = postings.graded[Grade.EVERYDAY] | postings.graded[Grade.TELLING]
    refs = {item.ref for item in inside}
    told = {message_key(cited) for item in inside for cited in item.sources}
    about_the_range, outside = [], []
    for item in anywhere:
        if item.ref in refs or (item.type == "message" and message_key(item.sources[0]) in told):
            continue
        if _names_a_day_in(item, named):
            about_the_range.append(item)
        elif postings.terms_in(item.text) & subject:
            outside.append(item)
    if not (about_the_range or outside):
        return inside
    kept_for_outside = min(len(outside), int(limit * _OUTSIDE_SHARE))
    first = sorted([*inside, *about_the_range], key=lambda item: -item.score)[: limit - kept_for_outside]
    # Scores agree with the order.
    last = [item.but(score=min(item.score, first[-1].score)) if first else item for item in outside]
    return [*first, *last][:limit]


def _names_a_day_in(item: Item, named: DateRange) -> bool:
    """Whether it tells of the range by its own words, as a message that gave no memory may."""
    dates = find_dates(item.text[:_DATED_CHARACTERS], item.at) if item.at else []
    first, last = named.first or date.min, named.last or date.max
    return any(first <= found.first and found.last <= last for found in dates)
