"""A query's text as search reads it: terms, the speakers and days that it names, and its tense."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from afterturn.pipeline.reasoning.language.common_words import Grade
from afterturn.pipeline.reasoning.language.dates import find_dates
from afterturn.pipeline.reasoning.language.question_terms import question_terms
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.queries.full_text import speaker_words

DAY = 86_400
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
    past: bool
    """It asks for what no longer holds."""
    bygone: bool
    """It is in the past tense, so a task whose day has passed may answer it."""
    timing: bool
    """It asks when."""
    about_replies: bool
    """It asks what the assistant said, did or found."""


def read_question(catalog: Catalog, text: str, now: datetime) -> SearchQuestion:
    dates = find_dates(text, now)
    terms, forms = question_terms(text)
    for mention in dates:
        terms |= dict.fromkeys(terms.keys() & content_stems(text[mention.start : mention.end]), Grade.LIGHT)
    speakers = speaker_words(catalog, terms)
    terms |= dict.fromkeys(speakers, Grade.NAME)
    bygone = bool(_PAST_TENSE.search(text))
    dated = any(mention.last < now.date() for mention in dates)
    return SearchQuestion(
        terms=terms,
        forms=forms,
        speakers=speakers,
        periods=[(_start(mention.first), _start(mention.last) + DAY) for mention in dates[:4]],
        past=dated or bool(_HISTORY.search(text) or (bygone and _EARLIER.search(text))),
        bygone=bygone,
        timing=bool(_WHEN.search(text)),
        about_replies=bool(_ABOUT_REPLIES.search(text)),
    )


def _start(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()
