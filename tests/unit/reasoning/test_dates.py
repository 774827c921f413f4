from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterturn.pipeline.reasoning.language.dates import describe, find_dates, make_absolute

WEDNESDAY = datetime(2024, 3, 13, 10, tzinfo=UTC)

# The sentence, the span found in it, and what that denotes.
FOUND = [
    ("We shipped yesterday", "yesterday", "on 12 March 2024"),
    ("WE SHIPPED YESTERDAY.", "YESTERDAY", "on 12 March 2024"),
    ("It broke last night", "last night", "on 12 March 2024"),
    ("Dinner is tonight", "tonight", "on 13 March 2024"),
    ("It broke the day before yesterday", "the day before yesterday", "on 11 March 2024"),
    ("I fly the day after tomorrow", "the day after tomorrow", "on 15 March 2024"),
    ("It broke 11 hours ago", "11 hours ago", "on 12 March 2024"),
    ("It broke twenty-one days ago", "twenty-one days ago", "on 21 February 2024"),
    ("It broke two weeks ago", "two weeks ago", "in the week of 26 February 2024"),
    ("We met 3 months ago", "3 months ago", "in December 2023"),
    ("We met a year ago", "a year ago", "in 2023"),
    ("We met a few days ago", "a few days ago", "around 10 March 2024"),
    ("We met a couple of months ago", "a couple of months ago", "around January 2024"),
    ("We met about five years ago", "about five years ago", "around the year 2019"),
    ("I'm leaving in 3 days", "3 days", "on 16 March 2024"),
    ("The exam is in two weeks", "two weeks", "in the week of 25 March 2024"),
    ("It opens a week from tomorrow", "a week from tomorrow", "on 21 March 2024"),
    ("It failed in the past 3 days", "the past 3 days", "between 10 March 2024 and 13 March 2024"),
    ("We hiked last weekend", "last weekend", "on the weekend of 9 March 2024"),
    ("We hiked this weekend", "this weekend", "on the weekend of 9 March 2024"),
    ("We will hike this weekend", "this weekend", "on the weekend of 16 March 2024"),
    ("We move next month", "next month", "in April 2024"),
    ("We moved last summer", "last summer", "in the summer of 2023"),
    ("We skied last winter", "last winter", "in the winter of 2023–24"),
    ("We move this fall", "this fall", "in the autumn of 2024"),
    ("We moved last May", "last May", "in May 2023"),
    ("We met last Fri.", "last Fri", "on 8 March 2024"),
    ("We met last Wednesday", "last Wednesday", "on 6 March 2024"),
    ("We met this past Tues", "this past Tues", "on 12 March 2024"),
    ("We meet next Monday", "next Monday", "on 18 March 2024"),
    ("We met on Tuesday last week", "Tuesday last week", "on 5 March 2024"),
    ("We met on Friday", "Friday", "on 8 March 2024"),
    ("The demo is on Friday", "Friday", "on 15 March 2024"),
    ("We moved the demo to Friday", "Friday", "on 15 March 2024"),
    ("It is down since Monday", "Monday", "on 11 March 2024"),
    ("We met on December 24th", "December 24th", "on 24 December 2023"),
    ("We will meet on the 2nd of January", "the 2nd of January", "on 2 January 2025"),
    ("I booked a room on May 20", "May 20", "on 20 May 2024"),
    ("I want to return my order of March 5", "March 5", "on 5 March 2024"),
    ("We will meet on Feb 29", "Feb 29", "on 29 February 2024"),
    ("We met on May 3 last year", "May 3 last year", "on 3 May 2023"),
    ("We met on the 20th.", "the 20th", "on 20 February 2024"),
    ("We met in October", "October", "in October 2023"),
    ("我昨天发布了", "昨天", "on 12 March 2024"),
    ("昨晚宕机了", "昨晚", "on 12 March 2024"),
    ("大前天到的", "大前天", "on 10 March 2024"),
    ("我后天出发", "后天", "on 15 March 2024"),
    ("上周五发布了v2", "上周五", "on 8 March 2024"),
    ("下个星期天见", "下个星期天", "on 24 March 2024"),
    ("上周天气很好", "上周", "in the week of 4 March 2024"),
    ("我们下周一起去", "下周", "in the week of 18 March 2024"),
    ("上周末去爬山了", "上周末", "on the weekend of 9 March 2024"),
    ("周五去了医院", "周五", "on 8 March 2024"),
    ("周五要去医院", "周五", "on 15 March 2024"),
    ("下个月搬家", "下个月", "in April 2024"),
    ("上个月15号入职", "上个月15号", "on 15 February 2024"),
    ("三天前到的", "三天前", "on 10 March 2024"),
    ("两个月后出发", "两个月后", "in May 2024"),
    ("前几天感冒了", "前几天", "around 10 March 2024"),
    ("去年毕业", "去年", "in 2023"),
    ("去年十二月结婚", "去年十二月", "in December 2023"),
    ("3月9号发布了", "3月9号", "on 9 March 2024"),
]
ABSOLUTE = [
    *("2021-03-09", "2021/3/9", "2021-03-09T23:30:00Z", "9 March 2021", "March 9, 2021", "mar. 9th 2021"),
    *("the 9th of March, 2021", "Tuesday, 9 March 2021", "09-Mar-2021", "2021 March 9", "9\xa0March\xa02021"),
    *("2021年3月9日", "2021 年 3 月 9 号", "二〇二一年三月九日"),
]
NOT_DATES = [
    *("We may march on", "we sat in the sun", "This may fail", "when we last sat down", "Ask May or April"),
    *("Step 2 may be slow", "Use version 2024.3.9", "v1.12.2024", "Listen on port 2019", "in 2000 ms"),
    *("It grew by 2000", "Split it in 2048 chunks", "We deploy every Friday", "No deploys on Fridays"),
    *("I usually swim on Monday", "Open Monday to Friday", "Due 01/02/2024", "on 30 February 2024"),
    *("February 30, 2024", "2024-13-45", "9999 years ago", "We built it in 3 days", "my last week at school"),
    *("He left the next day", "Call date.today()", "backup-2024-03-09.sql", "My birthday is on 9 March"),
    *("on the 15th floor", "We bought it on Black Friday", "1,500 years ago", "", "\0\ud800"),
    "We don't deploy on Friday",
    "-rw-r--r-- 1 dev staff 258 Dec  9 00:20 main.ts",
    *("每周五发布", "每个星期五开会", "一周三次", "周一到周五上班", "目前天气不错", "以后天天跑步"),
    *("如今天下太平"),
    *("每年3月9日体检", "需要三个月", "2024年2月30日", "有2000年的历史", "提前三天通知", "线上周会"),
]  # fmt: skip
REWORDED = [
    ("We shipped yesterday", "We shipped on 12 March 2024"),
    ("Yesterday we shipped.", "On 12 March 2024 we shipped."),
    ("Done. Last week, we met.", "Done. In the week of 4 March 2024, we met."),
    ("Yesterday was hard", "12 March 2024 was hard"),
    ("Down since last week", "Down since the week of 4 March 2024"),
    ("Send it by Friday", "Send it by 15 March 2024"),
    ("On Friday we met", "On 8 March 2024 we met"),
    ("I liked yesterday's release", "I liked 12 March 2024's release"),
    ("I missed my May 10 session", "I missed my 10 May 2023 session"),
    ("Today is Wednesday", "13 March 2024 is Wednesday"),
    ("I tried one last month", "I tried one in February 2024"),
    ("The freeze starts Friday", "The freeze starts on 15 March 2024"),
    ("It broke last night", "It broke on the night of 12 March 2024"),
    ("I'm leaving in 3 days", "I'm leaving on 16 March 2024"),
    ("We moved in last month", "We moved in in February 2024"),
    ("She came by yesterday", "She came by on 12 March 2024"),
    ("We met earlier this week", "We met in the week of 11 March 2024"),
    ("We met a few days ago", "We met around 10 March 2024"),
    ("We met around 2 months ago", "We met around January 2024"),
    ("We met in early October", "We met in early October 2023"),
    ("We met on 2021-03-09", "We met on 2021-03-09"),
    ("Busy from today until tomorrow", "Busy from 13 March 2024 until 14 March 2024"),
    ("我昨晚发布了，下个月搬家", "我2024年3月12日晚上发布了，2024年4月搬家"),
]


@pytest.mark.parametrize(("text", "span", "meaning"), FOUND)
def test_relative_dates_resolve(text, span, meaning):
    (mention,) = find_dates(text, WEDNESDAY)
    assert (text[mention.start : mention.end], describe(mention), mention.relative) == (span, meaning, True)


@pytest.mark.parametrize("spelling", ABSOLUTE)
def test_spellings_of_one_day_agree(spelling):
    (mention,) = find_dates(f"on {spelling}.", WEDNESDAY)
    assert (mention.start, mention.end) == (3, 3 + len(spelling))
    assert (mention.first, mention.last, mention.relative) == (date(2021, 3, 9), date(2021, 3, 9), False)


@pytest.mark.parametrize(
    ("text", "first", "last", "grain"),
    [
        ("13/02/2024", "2024-02-13", "2024-02-13", "day"),
        ("02/13/2024", "2024-02-13", "2024-02-13", "day"),
        ("last week", "2024-03-04", "2024-03-10", "week"),
        ("next weekend", "2024-03-23", "2024-03-24", "weekend"),
        ("Feb 2024", "2024-02-01", "2024-02-29", "month"),
        ("summer 2022", "2022-06-01", "2022-08-31", "season"),
        ("March 5-8, 2024", "2024-03-05", "2024-03-08", "vague"),
        ("in 2019", "2019-01-01", "2019-12-31", "year"),
        ("around March 2024", "2024-02-01", "2024-04-30", "vague"),
    ],
)
def test_ranges(text, first, last, grain):
    (mention,) = find_dates(text, WEDNESDAY)
    assert (str(mention.first), str(mention.last), mention.grain) == (first, last, grain)


@pytest.mark.parametrize("text", NOT_DATES, ids=ascii)
def test_lookalikes_are_not_dates(text):
    assert find_dates(text, WEDNESDAY) == []


def test_a_given_tense_overrules_the_sentence():
    assert find_dates("The demo is on Friday", WEDNESDAY, "past")[0].first == date(2024, 3, 8)
    assert find_dates("We met on 2 March", WEDNESDAY, "future")[0].first == date(2025, 3, 2)


def test_today_is_the_speakers_day():
    evening = datetime(2024, 3, 13, 23, tzinfo=timezone(timedelta(hours=-8)))
    assert find_dates("today", evening)[0].first == date(2024, 3, 13)
    assert find_dates("today", evening.astimezone(UTC))[0].first == date(2024, 3, 14)


@pytest.mark.parametrize(("text", "expected"), REWORDED)
def test_make_absolute(text, expected):
    assert make_absolute(text, WEDNESDAY) == expected
    assert make_absolute(expected, WEDNESDAY + timedelta(400)) == expected


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1)), st.booleans())
def test_descriptions_read_back_as_the_same_range(said_at, chinese):
    for text, _, _ in FOUND:
        (mention,) = find_dates(text, said_at)
        (again,) = find_dates(describe(mention, chinese), WEDNESDAY)
        assert (again.first, again.last, again.grain) == (mention.first, mention.last, mention.grain)
        assert not again.relative


WORDS = sorted({word for text, _, _ in FOUND for word in text.split()} | {*ABSOLUTE, *NOT_DATES, "around"})


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from(WORDS)).map(" ".join), st.sampled_from([datetime.min, WEDNESDAY, datetime.max])
)
def test_any_text_at_any_time_gives_ordered_mentions(text, said_at):
    position = 0
    for mention in find_dates(text, said_at):
        assert position <= mention.start < mention.end <= len(text)
        assert mention.first <= mention.last
        position = mention.end
    assert bool(make_absolute(text, said_at)) == bool(text)
