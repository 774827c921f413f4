"""Extracts the statements of one Chinese sentence. Questions, suppositions and reported speech give none."""

import re
from collections.abc import Iterator

from afterturn.contracts.candidates import Statement
from afterturn.contracts.events import Source
from afterturn.pipeline.reasoning.language.persons import speaker_name
from afterturn.pipeline.reasoning.reasoners.builtin.chinese_patterns import PEOPLE, TIME, read
from afterturn.pipeline.reasoning.reasoners.builtin.dating import dated

_CLAUSE = re.compile(r"(?:《[^《》]*》|“[^“”]*”|(?<=\d),(?=\d)|[^，,；;])+")
_LEAD_IN = re.compile(
    r"(?:(?:其实|实际上|不过|但是?|另外|还有|而且|所以|因为|对了|顺便说一下|顺便说下|说实话|此外|同时|然后|可是|好的|是的"
    r"|嗯+|哦|哈哈+|(?:请你?)?记住|(?:注意|备注|提醒|更正)(?=[：:]))[：: ]*)+"
)
_ASKS = re.compile(
    r"[吗呢么]$|什么|怎么|怎样|如何|哪|为何|多少|是否|有没有|能不能|可不可以|是不是|好不好|能否|请问"
)
_SUPPOSES = re.compile(r"如果|假如|假设|要是|万一|倘若|假装|的话$|梦[见到]")
_REPORTS = re.compile(r"(?<![小来传解听再虽])说(?![明话服])|写道|表示|声称|告诉我|认为|[：:] ?[“\"]")
_UNSURE = re.compile(r"可能|也许|或许|大概|好像|似乎|希望|觉得|感觉|感到|相信|不知道|不确定")
_POINTS = re.compile(
    r"[它她]|(?<![其吉])他|那|这(?!个?(?:周|星期|月|礼拜|项目|仓库|季度)|几天|段时间|些天)|其中|里面|此|该[^是]|一样|类似"
)
_ADDRESSES = re.compile(r"[你您]")
_CONTINUES = re.compile(
    r"(?:也|还|又|并且?|现在)?(?:很|非常|特别|比较|不)?(?:喜欢|讨厌|住在|在.+工作|养了|负责)|住在|今年\d+岁|对.+过敏"
)
_ELABORATES = re.compile(r"(?:尤其是|特别是|比如说?|例如|叫做?|名叫|名字叫|名为).{2,30}")
_SETS_SCOPE = re.compile(
    rf"{TIME}|以后|今后|从现在[起开]始?|每次.{{1,12}}|.{{1,12}}(?:之?前|之?后|时|的时候)"
)
_PARTICLES = re.compile(r"[啊呀啦哦呢吧哈嘛~～。！!？?. ]+$")
_UNNAMED_OBJECT = re.compile(r"(?:一[个些部本家件种]|很多|几[个本])(?:.{1,6}的|新)?.{0,2}$")
_MILESTONE = re.compile("买|学会|申请|通过|获得|报名|发布|上线|部署|签|辞|离职|找到|结婚|毕业|退休|升职|完成")
"""Events that matter even without a date."""
_OWN_PEOPLE = re.compile(f"^我(?={PEOPLE})")
_ME = re.compile(r"(?<![自忘])我(?![们国])")


def statements(sentence: str, source: Source) -> Iterator[Statement]:
    name = speaker_name(source.speaker, chinese=True)
    about_speaker = False
    for clause, detail in _clauses(sentence):
        # Chinese leaves out a subject that is clear from the context.
        if (about_speaker and _CONTINUES.match(clause)) or re.match(
            rf"(?:{TIME})(?:还|也|又)?(?:在|去|看了|学|买|参加|开始)", clause
        ):
            clause = "我" + clause
        found = read(clause, source.speaker)
        about_speaker = clause.startswith("我") and not clause.startswith(("我们", "我的"))
        if not found or (found.kind != "instruction" and _ADDRESSES.search(clause)):
            continue
        if found.value == source.speaker or (not detail and _is_vague(found)):
            continue
        text = _OWN_PEOPLE.sub("我的", found.text) + detail + "。"
        found = dated(found.but(text=text), source)
        yield found.but(text=_retold(found.text, name), value=_retold(found.value, name))


def _retold(text: str, name: str) -> str:
    """Replaces 我 with the name, with spaces where Latin letters or digits would run together."""

    def named(me: re.Match[str]) -> str:
        before, after = text[me.start() - 1 : me.start()], text[me.end() : me.end() + 1]
        gaps = [
            " " if name.isascii() and side.isascii() and side.isalnum() else "" for side in (before, after)
        ]
        return name.join(gaps)

    return _ME.sub(named, text)


def _is_vague(found: Statement) -> bool:
    """Whether it leaves its object unnamed, or is an everyday event with no date."""
    if found.kind == "instruction" or "《" in found.text or found.attribute == "有":
        return False
    is_undated = found.kind == "event" and not (re.search(TIME, found.text) or _MILESTONE.search(found.text))
    return is_undated or bool(_UNNAMED_OBJECT.search(found.text))


def _clauses(sentence: str) -> Iterator[tuple[str, str]]:
    """Each clause that asserts something, with the elaboration that follows it."""
    parts = [_without_lead_in(part.strip()) for part in _CLAUSE.findall(sentence.replace("但是", "，"))]
    if sentence.endswith(("？", "?")):
        parts = parts[:-1]
    scope = ""
    for part, following in zip(parts, [*parts[1:], ""], strict=False):
        plain = re.sub(r"《[^《》]*》", "《》", part)
        if _SUPPOSES.search(plain) or _REPORTS.search(re.sub("说(?=中文|英|.[语文])", "", plain)):
            return
        if _SETS_SCOPE.fullmatch(part) and "我" not in part:
            scope = part
            continue
        if not (_ASKS.search(plain.rstrip("。！")) or _UNSURE.search(plain) or _POINTS.search(plain)):
            adds = _ELABORATES.fullmatch(following) and not re.search(r"[那这它你吗呢]", following)
            yield scope + _PARTICLES.sub("", part), "，" + _PARTICLES.sub("", following) if adds else ""
        scope = ""


def _without_lead_in(part: str) -> str:
    lead = _LEAD_IN.match(part)
    return part[lead.end() :] if lead else part
