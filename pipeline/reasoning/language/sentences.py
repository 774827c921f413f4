"""Splits a message's prose into sentences.

Each sentence is an exact substring of the message, so a hard-wrapped one keeps its line breaks.
Code, logs, tables, quoted replies and tagged blocks are skipped. The work is linear in the text.
"""

import re
from collections.abc import Iterator

from afterturn.pipeline.reasoning.language.wrapping import unwrapped_lines

SENTENCE_CHARACTERS = 400
"""The longest sentence that the rules read. It bounds the cost of their patterns."""
_LINE_CHARACTERS = 4_000
"""A longer line is taken to be pasted data, and is skipped."""
_BULLET = re.compile(r"\s*(?:(?:[-*+•–]|\d{1,2}[.)])\s+|\d{1,2}、|•)?(?:\[[ x]\]\s+)?")
_NOT_PROSE = re.compile(
    r"""[>|#$%{}<@]|//|/\*|\[(?!REDACTED)|\d{4}-\d\d-\d\d[T ]\d\d:|\d\d:\d\d:\d\d
    |Traceback|File\ "|at\ \S+\ ?\(
    |(?:DEBUG|INFO|WARN|WARNING|ERROR|FATAL|FAILED|npm\ ERR)\b|\w*(?:[Ee]rror|Exception|[Ww]arning|fatal):
    |(?:def|class|import|export|const|let|var|return)\ \w+(?:\ ?[=(:.]|$)|[\w.]+\ ?=""",
    re.VERBOSE,
)
_OPENING_TAG = re.compile(r"<([A-Za-z][\w-]{0,40})(?: [^<>]{0,200})?>")
_BOUNDARY = re.compile(
    r"""(?=[`"“《\[.!?…。！？])  # Most places are ruled out in one step.
    (?:(?P<span>`[^`]{1,200}`|"[^"]{1,400}[^".!?]"|“[^“”]{1,400}[^“”.!?]”|《[^《》]{1,80}》)
    |(?P<quote>"[^"]{1,400}"|“[^“”]{1,400}”)
    |(?P<aside>\[[a-z]{1,20}:[^\[\]]{0,400}\])
    |(?<![.!?…])[.!?…]+(?:[)"”]?(?=\s|$)|(?=[\u4e00-\u9fff]))|[。！？]+)""",
    re.VERBOSE,
)
_ABBREVIATION = re.compile(
    r"(?:(?<![\w'’-])[A-Z]|\b(?i:mrs?|ms|dr|prof|st|mt|vs|e\.g|i\.e|approx|a\.k\.a))\.$"
)
_MAY_END = re.compile(r"(?:\b(?:Inc|Ltd|Co|Corp|Jr|Sr|Bros|etc|[ap]\.m)|\.[A-Z])\.$")
_OPENER = re.compile(r" +(?:I|We|My|Our|The|It|He|She|They|This|That|Please|Use|Always|Never|Can|What|How)\b")


def sentences(text: str) -> Iterator[str]:
    for line in _prose_lines(text):
        start = 0
        for mark in _BOUNDARY.finditer(line):
            if mark["span"] or (mark["quote"] and not line[mark.end() : mark.end() + 2].strip().isupper()):
                continue
            if mark[0] == "." and mark.end() < len(line) and _is_abbreviation(line, mark.end()):
                continue
            if sentence := line[start : mark.start() if mark["aside"] else mark.end()].strip():
                yield sentence
            start = mark.end()
        if sentence := line[start:].strip():
            yield sentence


def _is_abbreviation(line: str, end: int) -> bool:
    before = line[max(0, end - 10) : end]
    return not _OPENER.match(line, end) and bool(_ABBREVIATION.search(before) or _MAY_END.search(before))


def _prose_lines(text: str) -> Iterator[str]:
    closer, depth = "", 0
    for raw in unwrapped_lines(text):
        line = raw.strip().lstrip("\ufeff")
        if closer:
            closer = "" if closer in line else closer
        elif "```" in line or line.startswith("~~~"):
            fence = "```" if "```" in line else "~~~"
            closer = fence if line.count(fence) % 2 else ""
            yield from _if_prose(line.partition(fence)[0])
        elif tag := _OPENING_TAG.match(line):
            closer = "" if f"</{tag[1]}>" in line else f"</{tag[1]}>"
        elif line and (depth > 0 or ('{"' in line and line.count("{") > line.count("}"))):
            # JSON that a terminal wrapped goes on until it closes, or until a blank line.
            depth = max(depth + line.count("{") - line.count("}"), 0)
        else:
            depth = 0
            yield from _if_prose(line)


def _if_prose(line: str) -> Iterator[str]:
    if len(line) <= _LINE_CHARACTERS and (bullet := _BULLET.match(line)):
        line = line[bullet.end() :]
        if line and not _NOT_PROSE.match(line) and not line.endswith(("{", "}", ");")):
            yield line
