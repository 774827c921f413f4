"""Checks that a claim's dates match its source, and makes relative dates absolute."""

from datetime import date, datetime

from afterturn.contracts.candidates import Candidate, Finding
from afterturn.pipeline.reasoning.checks.case import Case, CheckFailure
from afterturn.pipeline.reasoning.checks.passages import SourcePassage
from afterturn.pipeline.reasoning.language.dates import DateMention, find_dates, make_absolute

MADE_ABSOLUTE = Finding(check="time", reason="A relative date is made absolute, against its message's time.")
"""The one finding that casts no doubt on a claim."""
_MAX_PASSAGES = 12
"""How many of the best passages are searched for dates, which are slow to parse."""


def wrong_date(case: Case) -> CheckFailure | None:
    for claimed in case.dates:
        written = case.text[claimed.start : claimed.end]
        if _source_supports(case, written, claimed):
            continue
        reason = f'The source does not support "{written}".'
        best = case.direct[0]
        said = find_dates(best.sentence.text, best.source.at)
        if len(said) != 1 or len(case.dates) != 1:
            return CheckFailure("time", reason)
        right = best.sentence.text[said[0].start : said[0].end]
        return CheckFailure(
            "time",
            f'{reason} It has "{right}".',
            case.rewritten(*_span_to_replace(case, claimed, right), right),
        )
    return None


def relative_date(case: Case) -> CheckFailure | None:
    if not any(mention.relative for mention in case.dates):
        return None
    fixed = with_absolute_dates(case.candidate, case.direct[0].source.at)
    return None if fixed is case.candidate else CheckFailure(MADE_ABSOLUTE.check, MADE_ABSOLUTE.reason, fixed)


def with_absolute_dates(candidate: Candidate, said_at: datetime) -> Candidate:
    # The "today" of a standing order is the day on which it is followed.
    if candidate.kind == "instruction" or (text := make_absolute(candidate.text, said_at)) == candidate.text:
        return candidate
    return candidate.but(text=text, value=make_absolute(candidate.value, said_at))


def wrong_day(case: Case) -> CheckFailure | None:
    """`occurred_on` must be a day that the claim or its source gives."""
    day = case.candidate.occurred_on
    if day is None:
        return None
    stated = _days(case.dates)
    own = _days(_mentions(case.direct[0]))
    nearby = (_days(_mentions(passage)) for passage in case.direct[:_MAX_PASSAGES])
    if day in (stated or own) or (not stated and not own and any(day in days for days in nearby)):
        return None
    best = case.direct[0]
    days = stated or _days(find_dates(best.sentence.text, best.source.at))
    right = days.pop() if len(days) == 1 else None
    reason = f"The source does not say that it was on {day}."
    return CheckFailure(
        "time", f"{reason} It gives {right}." if right else reason, case.candidate.but(occurred_on=right)
    )


def _source_supports(case: Case, written: str, claimed: DateMention) -> bool:
    # A call takes effect when its result comes back, whatever other dates the record holds.
    if case.candidate.kind == "event" and any(source.tool_calls for source in case.cited):
        days = (source.at.date() for source in case.cited if source.role == "tool")
        if any(claimed.first == day == claimed.last for day in days):
            return True
    evidence = [*case.direct, *(one for one in case.passages if one not in case.direct)][:_MAX_PASSAGES]
    for passage in evidence:
        text = passage.sentence.text
        if written.lower().removeprefix("the ") in text.lower() or any(
            _contains(claimed, said) for said in _mentions(passage)
        ):
            return True
        if written in make_absolute(text, passage.source.at):
            return True
    # A statement with no date of its own may take the date of its message.
    best = case.direct[0]
    told_then = claimed.first <= best.source.at.date() <= claimed.last
    return told_then and (claimed.grain != "day" or not _mentions(best))


def _contains(claimed: DateMention, said: DateMention) -> bool:
    """A claim may be vaguer than its source, never more exact."""
    return claimed.first <= said.first and said.last <= claimed.last


def _mentions(passage: SourcePassage) -> list[DateMention]:
    """The dates in a passage, with both readings of one that depends on tense, such as "on Friday"."""
    text, said_at = passage.sentence.text, passage.source.at
    found = find_dates(text, said_at)
    return found and [*found, *find_dates(text, said_at, "past"), *find_dates(text, said_at, "future")]


def _days(mentions: list[DateMention]) -> set[date]:
    return {mention.first for mention in mentions if mention.grain == "day"}


def _span_to_replace(case: Case, claimed: DateMention, right: str) -> tuple[int, int]:
    """The span that `right` replaces. "Yesterday" and "last week" take the preposition's place too."""
    bare = (
        right.lower().startswith(("yesterday", "today", "tomorrow", "last ", "next ", "this "))
        or "ago" in right
    )
    has_preposition = case.text[: claimed.start].lower().endswith((" on ", " in "))
    return claimed.start - 3 * (bare and has_preposition), claimed.end
