"""Reading the range of days that a question names."""

from datetime import UTC, datetime

import pytest

from afterturn.pipeline.reasoning.language.date_ranges import find_range
from afterturn.pipeline.reasoning.language.dates import find_dates

ASKED_AT = datetime(2026, 9, 16, 12, tzinfo=UTC)  # A Wednesday.


def read(text):
    found = find_range(text, ASKED_AT, find_dates(text, ASKED_AT))
    return found and f"{found.first or ''}..{found.last or ''}"


@pytest.mark.parametrize(
    "text",
    [
        "What happened between 3 and 27 August?",
        "what happened between august 3rd and 27th",
        "between the 3rd and the 27th of August",
        "from Aug 3 through Aug 27, 2026",
        "between 3 August 2026 and 27 August 2026",
        "3–27 Aug 2026",
        "August 3-27",
        "from 2026-08-03 to 2026-08-27",
        "after 2 August and before 28 August",
        "8月3日到27日发生了什么",
        "2026年8月3日至8月27日之间",
        "八月三号和二十七号之间",
        "8月3-27日",
    ],
)
def test_one_range_in_many_spellings(text):
    assert read(text) == "2026-08-03..2026-08-27"


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("from March to May", "2026-03-01..2026-05-31"),
        ("from march to may last year", "2025-03-01..2025-05-31"),
        ("from November to February", "2025-11-01..2026-02-28"),
        ("between 20 December and 5 January 2025", "2024-12-20..2025-01-05"),
        ("between 10 and 20 September", "2026-09-10..2026-09-20"),
        ("What will I do from October to December?", "2026-10-01..2026-12-31"),
        ("between 2019 and 2021", "2019-01-01..2021-12-31"),
        ("What did I do from Monday to Friday?", "2026-09-14..2026-09-18"),
        ("from June until yesterday", "2026-06-01..2026-09-15"),
        ("between 27 and 3 August 2026", "2026-07-27..2026-08-03"),
        ("since June", "2026-06-01.."),
        ("since last week", "2026-09-07.."),
        ("What happened after 5 May?", "2026-05-06.."),
        ("before 5 May", "..2026-05-04"),
        ("What did I use until May 2025?", "..2025-05-31"),
        ("3到5月", "2026-03-01..2026-05-31"),
        ("去年3月到5月", "2025-03-01..2025-05-31"),
        ("6月以来", "2026-06-01.."),
        ("5月5日之前", "..2026-05-04"),
        ("5月之后", "2026-06-01.."),
    ],
)
def test_what_an_end_leaves_out_is_filled_in(text, days):
    assert read(text) == days


@pytest.mark.parametrize(
    "text",
    [
        "What happened on 3 August?",
        "Raise the limit from 3 to 27 in May",
        "between 30 and 31 February",
        "I work from Monday to Friday",
        "Finish the report before Friday",
        "What was said after May's talk?",
        "Did I go in March and May?",
        "before we march on",
    ],
)
def test_other_text_names_no_range(text):
    assert read(text) is None
