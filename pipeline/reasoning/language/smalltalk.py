"""Detects messages that consist only of greetings, thanks or assent. When unsure, a message counts as content."""

import re

from afterturn.pipeline.reasoning.language.words import fold

_MAX_CHARACTERS = 200
"""A longer text is never only small talk."""


def _phrases(listing: str) -> re.Pattern[str]:
    phrases = sorted((" ".join(phrase.split()) for phrase in listing.split(",")), key=len, reverse=True)
    return re.compile("|".join(rf"\b{phrase}\b" if phrase.isascii() else phrase for phrase in phrases))


_PLEASANTRIES = _phrases(
    """hi, hello, hey, there, again, good morning, good afternoon, good evening, good night, bye, goodbye,
    see you, see you later, take care, have a nice day, have a great day, have a good day, you too, cheers,
    thanks, thank you, thx, ty, many thanks, a lot, so much, very much, for your help, for the help, lol,
    haha, oh, ah, hmm, wow, ping, pong, welcome, you re welcome, you are welcome, my pleasure, any time,
    anytime, no problem, no worries, glad to help, happy to help, glad i could help, how are you, i m here,
    are you there, how can i help, how can i help you, how may i help you, how can i assist you, today,
    what can i do for you, what can i help you with, anything else, is there anything else,
    is there anything else i can help with, is there anything else i can help you with,
    let me know if you need anything else,
    你好, 您好, 嗨, 哈喽, 早上好, 早安, 下午好, 晚上好, 晚安, 再见, 拜拜, 谢谢, 谢谢你, 谢谢您, 多谢,
    感谢, 非常感谢, 谢了, 辛苦了, 不客气, 不用谢, 在吗, 我在, 在的, 哈, 哦, 啊, 呀, 啦, 请问,
    很高兴为您服务, 有什么可以帮你, 有什么可以帮您,
    有什么可以帮你的吗, 有什么可以帮您的吗, 有什么我可以帮你的吗"""
)
_ASSENT = _phrases(
    """ok, okay, k, yes, yeah, yep, no, nope, sure, fine, right, alright, all right, great, good, cool, nice,
    perfect, awesome, got it, i see, understood, noted, sounds good, of course, please,
    好, 好的, 好吧, 行, 可以, 是, 是的, 对, 对的, 不, 不是, 不用, 没有, 嗯, 收到, 明白, 明白了,
    知道了, 没问题"""
)
_PROPOSAL = re.compile(
    r"[?？吗]|\b(?:shall|should|suggest|recommend|propose|confirm|let.s|from now on)\b"
    r"|建议|要不要|是否|确认|以后",
    re.IGNORECASE,
)
_STOCK_WORDS = frozenset(
    re.findall(r"[a-z]+", f"{_PLEASANTRIES.pattern} {_ASSENT.pattern}".replace(r"\b", " "))
)
_MARKS = re.compile(r"[\W_]+")


def invites_answer(text: str) -> bool:
    """Whether a bare "yes" after it would say something."""
    return _PROPOSAL.search(text) is not None and bool(_beyond_pleasantries(text))


def says_nothing(text: str, *, asked: bool = False) -> bool:
    """`asked`: it follows a question or a proposal, so that assent counts."""
    # Most texts have a word that no stock phrase has, and looking for one is far quicker than matching them all.
    if text.isascii() and not _STOCK_WORDS.issuperset(_MARKS.sub(" ", text.lower()).split()):
        return False
    rest = _beyond_pleasantries(text)
    return not (_ASSENT.sub("", rest).strip() or (asked and (rest or "👍" in text)))


def _beyond_pleasantries(text: str) -> str:
    return text if len(text) > _MAX_CHARACTERS else _PLEASANTRIES.sub("", _MARKS.sub(" ", fold(text))).strip()
