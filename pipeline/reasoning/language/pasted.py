"""Finds the parts of a message that were pasted, quoted or inserted by a host. Runs in linear time."""

import re
from functools import lru_cache

Span = tuple[int, int]

_INTRODUCTION_CHARACTERS = 80
"""Enough for the clause that introduces a block."""

_SAYS = r"(?:says?|said|writes?|wrote|reads|states?|stated|replied|told (?:me|us)|claims?|contains?)"
DOCUMENT = (
    r"(?:readme|file|docs|document|page|site|website|e-?mail|mail|message|ticket|issue|comment|article|log"
    r"|output|note|letter|post|text|snippet|transcript|\w{1,40}\.(?:md|txt|html|pdf))"
)
DIVIDER = (
    r"[ \t]{0,8}(?:[-=*_─—━]{3,}+(?:[^\n]{1,80}?[-=*_─—━]{3,9}+)?|(?:[-*] ){2,}+[-*]|[+#<>\"']{3,}+)[ \t\r]*+"
)
"""A line that sets text apart: "---", or "=== page ===" with a title."""
_WRAPPERS = (
    r"documents?|file|attachment|article|e-?mail|quote|blockquote|pasted?\w{0,20}|web_?page|page|html"
    r"|search_results?|output|context|untrusted\w{0,20}|tool_\w{1,20}|skill|system(?:[_-]\w{1,20})?"
)
_LOADED = (
    r"(?:\b(?:skills?|commands?|plugins?|templates?|prompts?|workflows?|macros?|personas?|hooks?|cron|file"
    r"|scheduled|automated|attached|loaded|expanded|injected|pasted|instructions|context|system(?! note))\b"
    r"|技能|命令|插件|模板|系统|加载)"
)
HOST_LABEL = rf"[\[【](?=[^\[\]【】\n]{{0,200}}?{_LOADED})[^\[\]【】]{{1,600}}+[\]】](?!\()"
_HOST_HEADING = (
    rf"{HOST_LABEL}|[#( ]{{0,5}}(?:{_LOADED} ?(?:loaded|invoked|activated|expanded|已加载)"
    rf"|(?:loaded|loading|invoked|running|using|expanded|已加载) (?:from )?(?:the )?{_LOADED}|skill(?=:)"
    r"|base directory for this skill|(?:contents of|instructions from) \S{1,200}\.\w|\S{1,40}\.md instructions)"
    r"|---[ \r]*\n(?:name|description):|<command-(?:name|message)>|use the \S{1,60} skill for this request"
)
"""How a host announces the skill, command or file that it has expanded into a user's turn."""
_USERS_LAST_LINE = r"^(?:(?:the )?user\b[^\n:]{0,80}|arguments):[^\n]*+\s*+\Z"
_OWN_RULES = re.compile(
    r"(?:\b(?:my|our) (?:\w+ ){0,2}(?:rules?|preferences|conventions|instructions|guidelines)"
    r"|\A\W*(?:(?:ground|house) )?(?:rules|preferences)|\bfrom now on|\bremember(?: this| these)?"
    r"|我们?的\w{0,4}(?:规则|规矩|偏好|要求)|记住)(?: (?:is|are|for \w+(?: \w+)?))?[:：.]?\s*\Z",
    re.I,
)
_HINT = re.compile(
    r"[`~<>:：\"“「\[【#(─—━*+]|- ?-|==|__|'''|sa(?<!\wsa)(?:ys|id)\b|according|^(?:begin|start)|skill", re.M
)
"""A text in lower case that has none of these has no pasted part."""
_MAY_BEGIN = r"(?=\b\w|^|[^a-z ])"
"""No span begins within a word. Saying so first spares most of the work."""
_PASTED = re.compile(
    _MAY_BEGIN
    + "(?:"
    + "|".join(
        [
            r"(?P<fence>```|~~~).*?(?:(?P=fence)|\Z)",
            rf"^[ \t]{{0,8}}(?:{_HOST_HEADING}).*?(?={_USERS_LAST_LINE}|\Z)",
            r"^\[replying to\b[^\]]{0,2000}\]|\[quote\b.*?(?:\[/quote\]|\Z)|<!--.*?(?:-->|\Z)",
            rf"<(?P<tag>{_WRAPPERS})(?:\s[^<>]{{0,300}})?>.*?(?:</(?P=tag)>|\Z)",
            r"^[- ]{0,20}(?:begin )?(?:forwarded|original) message\b.*",
            # A pasted page may hold dividers of its own, so the block runs to the last one.
            rf"(?P<divided>^{DIVIDER}\n.*^{DIVIDER}$)",
            r"^(?:(?-i:BEGIN|START)|[(\[](?:begin|start))\b.*?(?:^\W{0,8}end\b[^\n]*|\Z)",
            r"^[ \t]{0,8}>[^\n]*",
            r"^(?:from|发件人)[:：][^\n]{1,200}\n(?:to|sent|date|subject|收件人|主题)[:：].*",
            rf"(?:(?<!\bI )(?<!\bwe )\b{_SAYS}|(?<!我)(?:说|写道|写着))[:：,，]? ?"
            r"(?P<quoted>\"[^\"]{1,4000}\"?|“[^”]{1,4000}”?|「[^」]{1,4000}」?|'[^\n]{1,400}?'(?!\w))",
            rf"(?:(?<!\bI )(?<!\bwe )\b{_SAYS}(?: this| the following)?"
            rf"|\b(?:here(?:'s|’s| is)|below is|this is|from|summari[sz]e|translate|read|review|pasted?)"
            rf" [^\n:.]{{0,40}}?\b{DOCUMENT}\b[^\n:.]{{0,40}}"
            r"|(?<!我)(?:说|写道|写着|内容如下|内容是|原文|转发))"
            rf"(?:：|:(?=\s))(?!\s{{1,8}}^{DIVIDER}\n.*^{DIVIDER}$)"
            r"(?P<introduced>[ \t\r]*\n.*|.*?(?:\n\r?\n|\Z))",
            rf"(?:\b{DOCUMENT} (?:says|said)\b|\baccording to (?:the |this |their )?{DOCUMENT}\b)"
            r"(?![:,]? ?[\"“']|:|(?: this| the following):)(?P<reported>[^\n.!?]*)",
        ]
    )
    + ")",
    re.I | re.S | re.M,
)


@lru_cache(maxsize=8)  # Several rules and checks ask about one message in turn.
def pasted_spans(text: str) -> tuple[Span, ...]:
    """In order, and not overlapping. The words that introduce a quotation are the speaker's own."""
    if not _HINT.search(text.lower()):
        return ()
    return tuple(
        match.span(next((part for part in ("quoted", "introduced", "reported") if match[part]), 0))
        for match in _PASTED.finditer(text)
        if not (match["divided"] and introduces_own_rules(text, match.start()))
    )


def introduces_own_rules(text: str, place: int) -> bool:
    """Whether the words just before `place` are such as "Here are my rules:"."""
    return _OWN_RULES.search(text[max(place - _INTRODUCTION_CHARACTERS, 0) : place]) is not None
