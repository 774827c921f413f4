"""A query's text as search reads it: terms, the speakers and days that it names, and its tense."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from afterturn.pipeline.reasoning.language.common_words import Grade
from afterturn.pipeline.reasoning.language.date_ranges import DateRange, find_range
from afterturn.pipeline.reasoning.language.dates import DateMention, find_dates
from afterturn.pipeline.reasoning.language.question_terms import question_terms
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.queries.full_text import speaker_words
from afterturn.pipeline.store.queries.time_bounds import TimeBounds

DAY = 86_400
_MOST_TERMS_OF_A_SURVEY = 4
"""Telling terms. A text with more is about something in particular, and may name its range only in passing."""
_PAST_TENSE = re.compile(r"\b(?:did|was|were|had)\b", re.I)
_WHEN = re.compile(r"\b(?:when|how long)\b", re.I)
_HISTORY = re.compile(
    r"(?<!\bis )(?<!\bare )(?<!\bbe )(?<!\bwas )\bused to\b|\bdid \w+ use to\b"
    r"|\b(?:previous(?:ly)?|former(?:ly)?|originally|in the past|back then|over time|history of|ever)\b"
    r"|\bbefore\W{0,3}$|以前|曾经|原来|原先|过去|从前|(?:^|[我们你他她])之前",
    re.I,
)
_ABOUT_REPLIES = re.compile(
    r"\b(?:did|didn't|have|had|were) you\b"
    r"|\byou(?:'ve| have| had)? (?:\w+ly |just )?(?:\w{2,}[^e]ed|said|told|gave|found|wrote|made|sent|ran)\b"
    r"|\byour (?:\w+ )?(?:advice|suggestion|recommendation|answer|reply|plan|finding|explanation)"
    r"|\b(?:assistant|agent|bot|tool)\b|你[^，。？]{0,6}(?:说|告诉|建议|推荐|提到|给|找到|发现)",
    re.I,
)
_EARLIER = re.compile(r"\b(?:before|earlier|prior|old|original|first|initially|until|last)\b", re.I)


@dataclass(frozen=True, slots=True)
class SearchQuestion:
    terms: dict[str, Grade]
    forms: dict[str, set[str]]
    """For a term that may not be English, the other index words that count as it."""
    speakers: frozenset[str]
    periods: list[tuple[float, float]]
    """The times that it is about, in Unix time, each without its end. An open side is infinite."""
    named_range: DateRange | None
    """A range of days in its text."""
    surveys: bool
    """It is short and names a range, so whatever lies in the range may answer it."""
    past: bool
    """It asks for what no longer holds."""
    bygone: bool
    """It is in the past tense, so a task whose day has passed may answer it."""
    timing: bool
    """It asks when."""
    about_replies: bool
    """It asks what the assistant said, did or found."""


def read_question(catalog: Catalog, text: str, now: datetime, bounds: TimeBounds) -> SearchQuestion:
    dates = find_dates(text, now)
    terms, forms = question_terms(text)
    named_range = find_range(text, now, dates)
    dating: list[DateMention | DateRange] = [*dates, *filter(None, [named_range])]
    for mention in dating:
        terms |= dict.fromkeys(terms.keys() & content_stems(text[mention.start : mention.end]), Grade.LIGHT)
    speakers = speaker_words(catalog, terms)
    terms |= dict.fromkeys(speakers, Grade.NAME)
    bygone = bool(_PAST_TENSE.search(text))
    if named_range:
        first, last = named_range.first, named_range.last
        periods = [(_start(first) if first else -math.inf, _start(last) + DAY if last else math.inf)]
    else:
        periods = [(_start(mention.first), _start(mention.last) + DAY) for mention in dates[:4]]
    if bounds.has_range and not periods:
        periods = [bounds.seconds]
    dated = any(end <= now.timestamp() for _, end in periods) or bool(bounds.until and bounds.until < now)
    return SearchQuestion(
        terms=terms,
        forms=forms,
        speakers=speakers,
        periods=periods,
        named_range=named_range,
        surveys=bool(named_range) and [*terms.values()].count(Grade.TELLING) <= _MOST_TERMS_OF_A_SURVEY,
        past=dated or bool(_HISTORY.search(text) or (bygone and _EARLIER.search(text))),
        bygone=bygone,
        timing=bool(_WHEN.search(text)),
        about_replies=bool(_ABOUT_REPLIES.search(text)),
    )


def _start(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()
