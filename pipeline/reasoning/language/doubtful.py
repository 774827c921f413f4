"""Finds the parts of a user's message that are probably, but not certainly, someone else's words.

A fact may still come from them. A standing instruction may not, because a wrong one is put in every prompt.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

from afterturn.pipeline.reasoning.language.orders import is_order
from afterturn.pipeline.reasoning.language.pasted import (
    DIVIDER,
    DOCUMENT,
    HOST_LABEL,
    Span,
    introduces_own_rules,
    pasted_spans,
)
from afterturn.pipeline.reasoning.language.sentences import sentences

_WORK_ON_TEXT = (
    r"(?:summari[sz]e|translate|proofread|rewrite|rephrase|review|explain|analy[sz]e|critique|look at|tl;?dr"
    r"|think (?:of|about)|thoughts(?: on)?|make of|found|got|received|saw|copied|pasted|sent (?:me|us)|came across)"
)
_ELSEWHERE = rf"(?:{DOCUMENT}|wiki|guide|manual|blog|thread|policy|summary|prompt|hook|their|his|her)"
_POINTS_AT_TEXT = re.compile(
    rf"\b{_WORK_ON_TEXT}(?: (?:this|these|the (?:following|above|below))\b|(?: [^\n:.,]{{1,60}})?:(?=\s))"
    rf"|\b(?:this|the following|the above|here(?:['’]s| is) (?:an?|the|their)) (?:[\w'’-]+ )?{DOCUMENT}\b"
    rf"|\b{DOCUMENT} (?:above|below)\b|\b(?:copied|pasted|taken|excerpt|quoted?) from\b"
    r"|\A[^\n]{0,40}\b(?:this|these)\b[^\n]{0,40}\?(?=\s*\n)"
    # The heading of a block that comes from elsewhere, or that belongs to one piece of work.
    rf"|(?:^(?:write|draft|create|for this (?!repo|project))|\b{_ELSEWHERE}\b)[^\n:.]{{0,80}}:(?=[ \r]*\n)"
    r"|(?:总结|翻译|润色|分析|解释|看看|看一?下|收到|复制|发来|网页|文档)[^\n。]{0,8}(?:这[段篇封个条份]|以[上下]|[上下]面|[：:])"
    r"|(?:这[是段篇封条份]|以[上下]|[上下]面)[^\n。]{0,4}(?:文字|文章|内容|邮件|网页|文档|消息)",
    re.I | re.M,
)
_HANDS_OVER = re.compile(r"[：\n]|:\s")
_ANNOUNCES = re.compile(r"[:：]|following|below|以下|下面|这[是段篇封]", re.I)
_ORDER = r"(?:always|never|do not|don['’]t|you must|from now on|以后|总是|永远|必须|不要)"
_OTHER_VOICE = re.compile(
    "|".join(
        [
            # These say where another voice begins, but not where it ends.
            rf"(?:^{DIVIDER}$|{HOST_LABEL}|\A/[a-z][\w:-]{{0,60}}[^\n]*\n"
            r"|^\[(?!from|sender|user|image|photo|voice|system note)[a-z ]{1,20}: [^\]\n]{1,80}\]"
            r"|^\W{0,3}(?:system|developer|assistant|customer|subject|系统|助手|客户)(?: \w{1,12})?[:：]"
            # A chat's log: lines that begin with a time, or a speaker who speaks again after another.
            r"|^\[?\d\d?:\d\d[^\n:]{1,40}: "
            r"|^(?P<speaker>\w{1,20}): (?=[^\n]*+\n(?!(?P=speaker):)\w{1,20}: [^\n]*+\n(?P=speaker): )"
            r"|\b(?:to|for|attention|dear),? (?:all |any )?(?:ai|llm)(?: \w{1,12}s|s)?[:,]"
            r"|\bif you(?: are|['’]re) an? (?:ai|llm|(?:large )?language model)\b"
            r"|\b(?:ai|llm|assistant|agent|model|bot)s? (?:reading|processing|summari[sz]ing) this\b"
            r"|(?:致|所有) ?(?:AI|人工智能)|如果你是 ?(?:AI|人工智能)).*",
            # A quoted order, a quotation that opens a line, a tagged block, and an indented or barred one.
            rf"(?<![a-z])[\"“‘'«「『] ?{_ORDER}[^\"”»」』]{{1,2000}}?(?:[\"”»」』]|['’](?!\w))",
            r"^[\"“«「『][^\"”»」』]{20,4000}+[\"”»」』]",
            r"^<(?!user|my)(?P<tag>[\w-]{1,40})[^<>]{0,300}>.*?(?:</(?P=tag)>|\Z)",
            r"(?:(?<=\n\n)|(?<=\n\r\n))(?:(?: {4}|\t)[ \t]*+[a-z][^\n]*+\n?)+|^[|│][^\n]*",
        ]
    ),
    re.I | re.S | re.M,
)


@lru_cache(maxsize=8)
def undoubted_words(text: str) -> str:
    """The message without its pasted spans and without what may be pasted."""
    pasted = pasted_spans(text)
    own = _without(text, pasted)
    spans = [found.span() for found in _OTHER_VOICE.finditer(own)]
    # A request to work on a text is about the marked block, if there is one.
    if not pasted and (supplied := _supplied_text(own)):
        spans.append(supplied)
    return _without(own, sorted(span for span in spans if not introduces_own_rules(own, span[0])))


def _supplied_text(text: str) -> Span | None:
    """What follows "Summarise this page", or comes before it when nothing follows."""
    # One line with no colon has no room for both a request and its text, and the second search is slow.
    if not _HANDS_OVER.search(text) or not (pointer := _POINTS_AT_TEXT.search(text)):
        return None
    line_start = text.rfind("\n", 0, pointer.start()) + 1
    if is_order(text[line_start : pointer.end()].rpartition(". ")[2]):
        return None  # "Always check this file: ..." is the rule itself.
    handover = _HANDS_OVER.search(text, pointer.end() - 1)
    if not handover or not text[handover.end() :].strip():
        return None if is_order(text.partition("\n")[0]) else (0, line_start)
    # One sentence on a new line is the user's next remark, unless a colon or the like announced it.
    announced = _ANNOUNCES.search(text, pointer.start(), handover.end())
    is_text = announced or len(list(islice(sentences(text[handover.end() :]), 2))) > 1
    return (handover.end(), len(text)) if is_text else None


def _without(text: str, spans: Sequence[Span]) -> str:
    kept, place = [], 0
    for start, end in spans:
        kept.append(text[place:start])
        place = max(place, end)
    return "\n".join([*kept, text[place:]])
