"""Writes a period in absolute words, which the date parser reads back as the same period."""

import re
from datetime import date

from afterturn.pipeline.reasoning.language import periods
from afterturn.pipeline.reasoning.language.dates_en_words import MONTH_NAMES, PART_OF_DAY, SEASONS
from afterturn.pipeline.reasoning.language.dates_zh import SEASONS as CHINESE_SEASONS
from afterturn.pipeline.reasoning.language.periods import Period
from afterturn.pipeline.reasoning.language.words import capitalised

_SEASON_NAMES = {month: name for name, month in SEASONS.items()}
_CHINESE_SEASON_NAMES = {month: name for name, month in CHINESE_SEASONS.items()}
_CHINESE_PARTS_OF_DAY = {"晚": "晚上", "早": "早上", "夜": "夜里"}

_PREPOSITION = re.compile(
    r"\b(?:since|by|until|till|from|before|after|of|for|to|through|than|between|during|over|within|into"
    r"|about|around|mid|unlike)[\s-]+$",
    re.I,
)
# In "she came by yesterday" and "the gig I went to last week" the small word belongs to the verb.
_PARTICLE = re.compile(
    r"\b(?:(?:came|come|coming|comes|stop\w*|drop\w*|swung|swing|went|go|going) (?:by|over|around|through)"
    r"|(?:went|talked|spoke|listened|been|up) to|(?:talked|spoke|told \w+) about|(?:asked|applied|paid) for"
    r"|(?:is|was|her|him|them|friends) over)\s+$",
    re.I,
)
_OWN_PREPOSITION = re.compile(r"\b(?:on|in|at)\s+$", re.I)
# These stand without a preposition, so an "on" or "in" before them is a verb's: "we moved in last week".
_ADVERBIAL = re.compile(r"(?:last|this|next|yesterday|today|tonight|tomorrow|earlier|later)\b|.*\bago$", re.I)
_SENTENCE_START = re.compile(r"(?:^|[.!?]\s|\n)[\s\"“(*-]*$")
_CLAUSE_START = re.compile(r"(?:^|[.!?,;:]\s|\n|\b(?:and|but|because|that|so|think)\s)[\s\"“(]*$", re.I)
_VERB = re.compile(r"\s+(?:is|was|will|has|had|would|marks|marked|works|went|felt)\b", re.I)
_DETERMINER = re.compile(r"(?:\b(?:the|an?|my|our|your|their|his)|\w['’]s) $", re.I)


def english(period: Period) -> tuple[str, str]:
    """The preposition that the period takes, and its name."""
    first = period.first
    if period.grain == "vague":
        if centre := periods.centre_of(period):
            return "around", f"the year {centre.first.year}" if centre.grain == "year" else english(centre)[1]
        return "between", f"{english_day(first)} and {english_day(period.last)}"
    winter_end = f"–{period.last:%y}" if period.last.year > first.year else ""
    return {
        "day": ("on", english_day(first)),
        "weekend": ("on", f"the weekend of {english_day(first)}"),
        "week": ("in", f"the week of {english_day(first)}"),
        "month": ("in", f"{MONTH_NAMES[first.month - 1]} {first.year}"),
        "season": ("in", f"the {_SEASON_NAMES.get(first.month)} of {first.year}{winter_end}"),
        "year": ("in", str(first.year)),
    }[period.grain]


def chinese(period: Period) -> str:
    first = period.first
    if period.grain == "vague":
        centre = periods.centre_of(period)
        return (
            f"{chinese(centre)}前后" if centre else f"{_chinese_day(first)}至{_chinese_day(period.last)}之间"
        )
    return {
        "day": _chinese_day(first),
        "weekend": f"{_chinese_day(first)}那个周末",
        "week": f"{_chinese_day(first)}那一周",
        "month": f"{first.year}年{first.month}月",
        "season": f"{first.year}年{_CHINESE_SEASON_NAMES.get(first.month)}天",
        "year": f"{first.year}年",
    }[period.grain]


def reword_chinese(before: str, said: str, after: str, period: Period) -> tuple[int, str, int]:
    """New words for `said`, and how many characters before and after it they replace too."""
    wording = chinese(period) + _CHINESE_PARTS_OF_DAY.get(said[-1], "")
    return 0, wording, 2 if period.grain == "vague" and after.startswith(("前后", "左右")) else 0


def reword_english(before: str, said: str, after: str, period: Period) -> tuple[int, str, int]:
    """New words for `said`, and how many characters before and after it they replace too."""
    preposition, name = english(period)
    if period.grain == "day" and (part := re.search(f"{PART_OF_DAY}$", said.lower())):
        name = f"the {part[0]} of {name}"
    noun = {"around": f"around {name}", "between": f"the period between {name}"}.get(preposition, name)
    taken_before = 0
    # The date describes a noun, and takes no preposition: "yesterday's release", "my Friday meeting".
    if after.startswith(("'s", "’s")) or _DETERMINER.search(before):
        wording = noun.removeprefix("the ") if _DETERMINER.search(before) else noun
    elif (governing := _PREPOSITION.search(before)) and not (
        _PARTICLE.search(before) and _ADVERBIAL.match(said)
    ):
        wording = name if preposition == "around" and governing[0].lower().startswith("around") else noun
    elif (own := _OWN_PREPOSITION.search(before)) and not _ADVERBIAL.match(said):
        wording, taken_before = f"{preposition} {name}", len(own[0])
    elif re.search(r"\b(?:in|since|until|by) (?:early|late) $", before, re.I) or (
        _CLAUSE_START.search(before) and _VERB.match(after)
    ):
        wording = noun
    else:
        wording = f"{preposition} {name}"
    kept = before[: len(before) - taken_before]
    if _SENTENCE_START.search(kept) and (before[len(kept) :] + said)[0].isupper():
        wording = capitalised(wording)
    return taken_before, wording, 0


def english_day(day: date) -> str:
    return f"{day.day} {MONTH_NAMES[day.month - 1]} {day.year}"


def _chinese_day(day: date) -> str:
    return f"{day.year}年{day.month}月{day.day}日"
