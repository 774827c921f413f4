"""Which parts of a message are someone else's words, pasted or quoted. Found in linear time."""

import re

Span = tuple[int, int]

_SAYS = r"(?:says?|said|writes?|wrote|reads|states?|stated|replied|told (?:me|us)|claims?|contains?)"
_DOCUMENT = (
    r"(?:readme|file|docs|document|page|site|website|e-?mail|mail|message|ticket|issue|comment|article|log"
    r"|output|note|letter|post|text|snippet|transcript|\w{1,40}\.(?:md|txt|html|pdf))"
)
_WRAPPERS = (
    r"documents?|file|attachment|article|e-?mail|quote|blockquote|pasted?\w{0,20}|web_?page|page|html"
    r"|search_results?|tool_\w{1,20}|output|context|untrusted\w{0,20}"
)
_HINT = re.compile(r"[`~>:：\"“「]|--|\bsa(?:ys|id)\b|according", re.I)
_MAY_BEGIN = r"(?=\b\w|^|[^a-z ])"
"""No span begins within a word. Saying so first spares most of the work."""
_PASTED = re.compile(
    _MAY_BEGIN
    + "(?:"
    + "|".join(
        [
            r"(?P<fence>```|~~~).*?(?:(?P=fence)|\Z)",
            r"^[ \t]{0,8}>[^\n]*",
            rf"<(?P<tag>{_WRAPPERS})(?:\s[^<>]{{0,300}})?>.*?(?:</(?P=tag)>|\Z)",
            r"^[- ]{0,20}(?:begin )?(?:forwarded|original) message\b.*",
            r"^(?:from|发件人)[:：][^\n]{1,200}\n(?:to|sent|date|subject|收件人|主题)[:：].*",
            rf"(?:(?<!\bI )(?<!\bwe )\b{_SAYS}|(?<!我)(?:说|写道|写着))[:：,，]? ?"
            r"(?P<quoted>\"[^\"]{1,4000}\"?|“[^”]{1,4000}”?|「[^」]{1,4000}」?|'[^\n]{1,400}?'(?!\w))",
            rf"(?:(?<!\bI )(?<!\bwe )\b{_SAYS}(?: this| the following)?"
            rf"|\b(?:here(?:'s|’s| is)|below is|this is|from|summari[sz]e|translate|read|review|pasted?)"
            rf" [^\n:.]{{0,40}}?\b{_DOCUMENT}\b[^\n:.]{{0,40}}"
            r"|(?<!我)(?:说|写道|写着|内容如下|内容是|原文|转发))"
            r"(?:：|:(?=\s))(?P<introduced>[ \t]*\n.*|.*?(?:\n\n|\Z))",
            rf"(?:\b{_DOCUMENT} (?:says|said)\b|\baccording to (?:the |this |their )?{_DOCUMENT}\b)"
            r"(?![:,]? ?[\"“']|:|(?: this| the following):)(?P<reported>[^\n.!?]*)",
        ]
    )
    + ")",
    re.I | re.S | re.M,
)


def pasted_spans(text: str) -> list[Span]:
    """In order, and not overlapping. The words that introduce a quotation are the speaker's own."""
    if not _HINT.search(text):
        return []
    return [
        match.span(next((part for part in ("quoted", "introduced", "reported") if match[part]), 0))
        for match in _PASTED.finditer(text)
    ]
