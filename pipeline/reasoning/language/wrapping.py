"""Rejoins lines that an editor, a terminal or a mail program wrapped in the middle of a sentence."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from afterturn.pipeline.reasoning.language.orders import is_order
from afterturn.pipeline.reasoning.language.words import has_cjk

_WRAPPED_COLUMNS = 40
"""A line with room for the next word within this width was ended by its writer, unless it is unfinished."""
_NARROW_COLUMNS = 16
"""The shortest wrapped line in a paragraph whose last line ends a sentence, as a bare list's does not."""

_STOPS = tuple(".!?:;…。！？：；")
_SENTENCE_END = re.compile(r"[.!?](?!\S)|[。！？]")
_UNFINISHED = re.compile(
    r"(?:[,，、]|(?<![\w'’-])(?:a|an|the|my|our|your|and|or|but|to|of|for|with|from|that|which|if|when|is|are"
    r"|will|would|should|must|can|could|not|\w{2,6}n['’]t|always|never|I|we))\Z"
)
_RULE = (
    r"(?:please )?(?:always|never|do not|don['’]?t|use|avoid|prefer|keep|only|no|reply|answer|respond"
    r"|from now on|remember)\b|请?(?:以后|总是|永远|始终|不要|必须|禁止|每次)"
)
_OF_ONESELF = r"(?:i|we|my|our)\b|我"
_OPENS_STATEMENT = re.compile(f"{_RULE}|(?!i need|i want|i.d like)(?:{_OF_ONESELF})", re.I)
_OPENS_OF_ONESELF = re.compile(_OF_ONESELF, re.I)


def unwrapped_lines(text: str) -> Iterator[str]:
    """The lines as their writer meant them, each with its line breaks. Together they are the text."""
    if len(lines := text.splitlines(keepends=True)) == 1:
        yield text
        return
    for _, group in groupby(lines, key=str.isspace):
        paragraph = list(group)
        punctuated = _SENTENCE_END.search(paragraph[-1]) is not None
        joined = [paragraph[0]]
        for line, following in pairwise(paragraph):
            if not _is_wrapped(line.strip(), following.strip(), punctuated):
                yield "".join(joined)
                joined = []
            joined.append(following)
        yield "".join(joined)


def on_one_line(sentence: str) -> str:
    """Chinese has no space where it was wrapped."""
    first, *lines = (line.strip() for line in sentence.splitlines() or [""])
    for line in lines:
        first += line if has_cjk(first[-1:] + line[:1]) else f" {line}"
    return first


def _is_wrapped(line: str, following: str, punctuated: bool) -> bool:
    if not following[:1].isalpha() or line.endswith(_STOPS) or line.startswith(("#", "`", "~", "<")):
        return False
    if _UNFINISHED.search(line[-12:]):
        # "Hi Sam," and a list with commas are followed by a new sentence.
        return not (line.endswith(",") and following[0].isupper() and _OPENS_STATEMENT.match(following))
    if following[0].isupper() or _OPENS_OF_ONESELF.match(following):
        return False
    columns = len(line) * (2 if has_cjk(line[-1]) else 1)
    if punctuated:
        return columns >= _NARROW_COLUMNS
    is_list = all(_OPENS_STATEMENT.match(one) or is_order(one) for one in (line, following))
    next_word = 0 if has_cjk(following[0]) else len(following.split(maxsplit=1)[0])
    return columns + 1 + next_word > _WRAPPED_COLUMNS and not is_list
