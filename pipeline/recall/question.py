"""A query's text as search reads it: terms, the speakers and days that it names, and its tense."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from enum import IntEnum

from afterturn.pipeline.reasoning.language.common_words import CHINESE_GLUE, CHINESE_LIGHT, EVERYDAY, LIGHT
from afterturn.pipeline.reasoning.language.dates import find_dates
from afterturn.pipeline.reasoning.language.words import CJK, content_stems, has_cjk
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.queries.full_text import speaker_words

DAY = 86_400
_GLUE = re.compile(CHINESE_GLUE)
_CHINESE_LIGHT = re.compile("|".join(sorted(CHINESE_LIGHT, key=len, reverse=True)))
_CJK_RUN = re.compile(f"[{CJK}]{{2,}}")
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


class Grade(IntEnum):
    """How much it tells that a text holds the term."""

    NAME = 0
    LIGHT = 1
    EVERYDAY = 2
    TELLING = 3


@dataclass(frozen=True, slots=True)
class SearchQuestion:
    terms: dict[str, Grade]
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
    terms = _terms(text)
    for mention in dates:
        terms |= dict.fromkeys(terms.keys() & content_stems(text[mention.start : mention.end]), Grade.LIGHT)
    speakers = speaker_words(catalog, terms)
    terms |= dict.fromkeys(speakers, Grade.NAME)
    bygone = bool(_PAST_TENSE.search(text))
    dated = any(mention.last < now.date() for mention in dates)
    return SearchQuestion(
        terms=terms,
        speakers=speakers,
        periods=[(_start(mention.first), _start(mention.last) + DAY) for mention in dates[:4]],
        past=dated or bool(_HISTORY.search(text) or (bygone and _EARLIER.search(text))),
        bygone=bygone,
        timing=bool(_WHEN.search(text)),
        about_replies=bool(_ABOUT_REPLIES.search(text)),
    )


def _terms(text: str) -> dict[str, Grade]:
    if not has_cjk(text):
        return {word: _grade(word) for word in content_stems(text)}
    # Glue may be part of a word, so the pairs that span it still count a little, as do single characters.
    parted = _CHINESE_LIGHT.sub(r" \g<0> ", _GLUE.sub(" ", text))
    spanning = [pair for pair in content_stems(text) if _GLUE.sub("", pair)]
    characters = [character for run in _CJK_RUN.findall(parted) for character in run]
    whole = [word for word in content_stems(_GLUE.sub(" ", text)) if len(word) > 1]
    graded = {word: _grade(word) for word in content_stems(parted)}
    # A light character may also be half of a word, as in 用户.
    graded |= {word: Grade.EVERYDAY for word in whole if word not in graded}
    return dict.fromkeys(spanning + characters, Grade.LIGHT) | graded


def _grade(word: str) -> Grade:
    if word in LIGHT or word in CHINESE_LIGHT:
        return Grade.LIGHT
    return Grade.EVERYDAY if word in EVERYDAY or len(word) == 1 else Grade.TELLING


def _start(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()
