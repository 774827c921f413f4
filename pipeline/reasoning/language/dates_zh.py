"""Chinese dates. Chinese has no spaces, so each rule also names the words that only look like it."""

import re
from collections.abc import Callable
from datetime import date

from afterturn.pipeline.reasoning.language import periods
from afterturn.pipeline.reasoning.language.date_rules import DateMatch, DateRule
from afterturn.pipeline.reasoning.language.numerals import CHINESE_NUMERALS, chinese_number
from afterturn.pipeline.reasoning.language.periods import Period, Unit

SEASONS = {"春": periods.SPRING, "夏": periods.SUMMER, "秋": periods.AUTUMN, "冬": periods.WINTER}
_OFFSETS = {
    "大前": -3,
    "前": -2,
    "昨": -1,
    "去": -1,
    "今": 0,
    "明": 1,
    "后": 2,
    "後": 2,
    "大后": 3,
    "大後": 3,
}
_STEPS = {"上上": -2, "上": -1, "这": 0, "這": 0, "本": 0, "下": 1, "下下": 2}
_UNITS: dict[str, Unit] = {"天": periods.day, "月": periods.month, "年": periods.year}

_NUMBER = rf"(?<![0-9０-９{CHINESE_NUMERALS}.第每])"
_SMALL = r"(?:\d\d?|[二三]?十[一二三四五六七八九]?|[一二三四五六七八九])"
_WEEK = "(?:周|週|星期|礼拜|禮拜)"
# 这周一起 is "together this week", 上周天气 "last week's weather", 周三次 "three times a week".
_WEEKDAY = (
    r"(?P<weekday>一(?![起直定共样般些切])|[二三四五六]|日(?![程报志常])|天(?![气天]))"
    r"(?![次个個遍]|天(?!气))"
)
# 目前, 以后, 说明, 如今, 过去, 马上, 一下 and the like end in a character that also starts a date.
_NEAR = (
    r"(?P<near>大前|大[后後]|(?<![目之以提当从面眼空先此年月天周])前|昨|(?<![如至当])今"
    r"|(?<![说证聪表发文透声])明|(?<![以之然最随此今前落先年月周])[后後]|(?<![过失])去(?=年))"
)
_STEP = (
    r"(?P<step>上上|下下|(?<![马晚早线网以加路身])上|(?<![一以线剩留])下|[这這]"
    r"|(?<![基版成日根原])本)一?[个個]?"
)
_YEAR = rf"{_NUMBER}(?P<year>(?:1[5-9]|2[01])\d\d|[一二][〇零一二三四五六七八九]{{3}}) ?年"
_DAY = rf"(?P<day>{_SMALL}) ?[日号號](?![线楼院])"
_MONTH = rf"(?P<month>{_SMALL}) ?月份?(?: ?{_DAY}(?:那(?P<whole>一周|个周末))?)?"
_WITHIN_YEAR = rf"(?: ?的?(?:{_MONTH}|(?P<season>[春夏秋冬])[天季]))?"
_FULL_DAY = r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日"


def _number(numeral: str) -> int:
    return int(numeral) if numeral.isdecimal() else chinese_number(numeral)


def _in_year(found: DateMatch, year: int) -> Period:
    if found["season"]:
        return periods.season(year, SEASONS[found["season"]])
    if not found["month"]:
        return periods.year(date(year, 1, 1))
    first = date(year, _number(found["month"]), 1)
    if not found["day"]:
        return periods.month(first)
    unit = {"一周": periods.week, "个周末": periods.weekend}.get(found["whole"], periods.day)
    return unit(first.replace(day=_number(found["day"])), 0)


def _dated(found: DateMatch) -> Period | None:
    is_duration = re.match("[前后]|的?(?:历史|时间)|多", found.after) and found["year"].endswith("00")
    if (is_duration and not found.after.startswith("前后")) or found.after.startswith("代"):
        return None
    return _in_year(found, _number(found["year"]))


def _yearless(found: DateMatch) -> Period | None:
    if found.before.rstrip().endswith(("年", "农历", "阴历")) or (
        re.match("[前后](?!后)|[亮饼]", found.after) and not found["day"]
    ):
        return None
    return found.yearless(lambda year: _in_year(found, year))


def _weekday_index(found: DateMatch) -> int:
    return min("一二三四五六日天".index(found["weekday"]), 6)


def _stepped_week(found: DateMatch) -> Period:
    step = _STEPS[found["step"]]
    if found["end"]:
        return periods.weekend(found.today, step) if step else found.this_weekend()
    week = periods.week(found.today, step)
    return periods.day(week.first, _weekday_index(found)) if found["weekday"] else week


def _stepped_month(found: DateMatch) -> Period:
    month = periods.month(found.today, _STEPS[found["step"]])
    return periods.day(month.first.replace(day=_number(found["day"]))) if found["day"] else month


def _weekday(found: DateMatch) -> Period | None:
    # 周一到周五 is a timetable.
    if re.match(f"[到至和、~-]{_WEEK}", found.after) or re.search(f"{_WEEK}.[到至和、~-]$", found.before):
        return None
    return found.weekday(_weekday_index(found))


def _weekend(found: DateMatch) -> Period | None:
    return found.this_weekend() if found.tense and found.weekday(5) else None


def _counted(found: DateMatch) -> Period | None:
    sign = -1 if found["way"] == "前" else 1
    # 三天后他走了 counts from the story's own time, 到期三天前 from the day it is due.
    if (sign > 0 and found.tense == "past") or (
        sign < 0 and found.tense == "future" and "了" not in found.after
    ):
        return None
    unit = _UNITS.get(found["unit"], periods.week)
    if found["count"] in ("几", "好几", "两三"):
        return periods.around(unit(found.today, 3 * sign))
    period = unit(found.today, sign * _number(found["count"]))
    return periods.around(period) if found["hedge"] or found["more"] else period


def _a_few(found: DateMatch) -> Period:
    unit = _UNITS.get(found["unit"], periods.week)
    return periods.around(unit(found.today, -3 if found["way"] == "前" else 3))


def _between(found: DateMatch) -> Period | None:
    first, last = (date(*(int(found[part + n]) for part in ("year", "month", "day"))) for n in "12")
    return Period(first, last, "vague") if first <= last else None


def _rule(
    pattern: str, resolve: Callable[[DateMatch], Period | None], cues: str, *, relative: bool = True
) -> DateRule:
    return DateRule(pattern, resolve, relative, frozenset(cues))


RULES = (
    _rule(_YEAR + _WITHIN_YEAR, _dated, "年", relative=False),
    _rule("至".join(_FULL_DAY.replace(">", f"{n}>") for n in "12") + "之间", _between, "至", relative=False),
    _rule(
        f"{_NEAR}年(?![轻龄级纪]){_WITHIN_YEAR}",
        lambda found: _in_year(found, found.today.year + _OFFSETS[found["near"]]),
        "年",
    ),
    _rule(
        f"{_NEAR}(?:天(?!天)|(?<=[昨今明])日|(?<=[昨今明前])晚(?!上)|(?<=[今明])早|(?<=[昨今])夜)(?<!后天(?=[的性]?(?:培养|努力|形成)))",
        lambda found: periods.day(found.today, _OFFSETS[found["near"]]),
        "天日晚早夜",
    ),
    _rule(_NUMBER + _MONTH, _yearless, "月"),
    _rule(
        f"(?<!每){_STEP}{_WEEK}(?![期围边年岁])(?:(?P<end>末)|(?:的?{_WEEK})?{_WEEKDAY})?",
        _stepped_week,
        "周週期拜",
    ),
    _rule(f"(?<!每){_STEP}月(?![亮饼球])份?(?:{_DAY})?", _stepped_month, "月"),
    _rule(f"{_NUMBER}(?<![个個]){_WEEK}{_WEEKDAY}", _weekday, "周週期拜"),
    _rule(f"{_NUMBER}(?<![个個])[周週]末", _weekend, "末"),
    _rule(
        rf"(?P<hedge>大约|大概|差不多)?{_NUMBER}(?<![月年])(?P<count>好几|两三|[几两兩]|\d{{1,3}}|[二三四五六七八九]?十[一二三四五六七八九]?|[一二三四五六七八九])"
        rf" ?[个個]?(?P<more>多)?(?P<unit>天|年|(?<=[个個多])月|{_WEEK})[以之]?(?P<way>前(?!后)|[后後])",
        _counted,
        "前后後",
    ),
    _rule(
        rf"(?<![提目之以的不超度经])(?P<way>前|过)(?:几|两(?=天)|些)个?(?P<unit>天|月|年|{_WEEK})",
        _a_few,
        "几两些",
    ),
)
