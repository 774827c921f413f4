"""Candidates by rule. Each cites the words it came from, and equal windows give equal candidates."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from afterturn.contracts.candidates import Candidate, Citation, Claim, Statement, Usage, Verdict, Window
from afterturn.contracts.events import Source
from afterturn.contracts.schemas import Schema
from afterturn.pipeline.reasoning.checks import with_refusals
from afterturn.pipeline.reasoning.language.pasted import DIVIDER, pasted_spans
from afterturn.pipeline.reasoning.language.sentences import SENTENCE_CHARACTERS, sentences
from afterturn.pipeline.reasoning.language.words import has_cjk
from afterturn.pipeline.reasoning.language.wrapping import on_one_line
from afterturn.pipeline.reasoning.reasoners.builtin import chinese, english, tool_calls
from afterturn.pipeline.reasoning.reasoners.builtin.antecedents import (
    corrected,
    is_acknowledgement,
    with_name,
)
from afterturn.pipeline.reasoning.reasoners.builtin.trivia import is_trivial
from afterturn.pipeline.reasoning.reasoners.protocol import Known

_MESSAGE_CHARACTERS = 200_000
_MESSAGE_SENTENCES = 1_000
"""What lies past either limit stays searchable as a raw message."""

_ANOTHER_VOICE = re.compile(
    r"""(?:let['’]?s\ |please\ )?(?:suppose|pretend|role-?play|hypothetically|imagine\ (?:that|you|we|I)\b)
    |(?:from|subject):\ |-+\ ?(?:forwarded|original)\ message|假[设装]
    |(?=.*+(?<=[：:])).*?(?:
      \b(?:wrote|said|says|sent|forwarded|e-?mail|letter|message|transcript|translate|summari[sz]e|proofread
        |rewrite|story|example|draft)\b.{0,60}:$
      |(?:说|写道|翻译|邮件|总结|润色).{0,20}[：:]$)""",
    re.VERBOSE | re.IGNORECASE,
)
"""What follows is pasted or made up, so its "I" is not the speaker."""


class BuiltinReasoner:
    name = "builtin"
    prompt_version = "rules-5"

    def __init__(self, schema: Schema | None = None) -> None:
        self._schema = schema or Schema()

    def extract(self, window: Window, known: Known) -> list[Candidate]:
        return [*with_refusals(list(_spoken(window)), window), *tool_calls.candidates(window, self._schema)]

    def judge(self, claims: Sequence[Claim]) -> list[Verdict]:
        """Rules have no opinion beyond the deterministic checks."""
        return [Verdict(verdict="pass", candidate=claim.candidate) for claim in claims]

    def take_usage(self) -> Usage:
        return Usage()


@dataclass(frozen=True, slots=True)
class _Said:
    source: Source
    sentence: str
    statements: list[Statement]


def _spoken(window: Window) -> Iterator[Candidate]:
    before: _Said | None = None
    context = window.context[-2:]
    for place, source in enumerate([*context, *window.new]):
        if source.role != "user":
            if before and (source.role == "tool" or not is_acknowledgement(source.content, before.sentence)):
                before = None
            continue
        found, before = _read(source, before if before and before.source.speaker == source.speaker else None)
        if place >= len(context):
            yield from found


def _read(source: Source, before: _Said | None) -> tuple[list[Candidate], _Said | None]:
    """A message's candidates, and its last sentence."""
    found: dict[str, Candidate] = {}
    for quote in islice(sentences(_without_divided_block(source.content)), _MESSAGE_SENTENCES):
        if len(quote) > SENTENCE_CHARACTERS:
            before = None
            continue
        sentence = on_one_line(quote)
        if _ANOTHER_VOICE.match(sentence):
            return list(found.values()), None
        read = chinese.statements if _is_chinese(sentence) else english.statements
        leans_on = None
        if before and (correction := corrected(sentence, before.statements)):
            found.pop(before.statements[0].text, None)
            statements, leans_on = [correction], before
        elif before and (named := with_name(sentence, before.sentence)):
            statements, leans_on = list(read(named, source)), before
        else:
            statements = list(read(sentence, source))
        for statement in statements:
            if (
                statement.text not in found
                and "[REDACTED" not in statement.text
                and not is_trivial(statement)
            ):
                citations = _citations(source, quote, leans_on)
                found[statement.text] = Candidate(**dict(statement), citations=citations)
        before = _Said(source, quote, statements)
    return list(found.values()), before


def _without_divided_block(message: str) -> str:
    """The speaker goes on after "Summarise this:" and a block between dividers, so both are skipped."""
    text = message[:_MESSAGE_CHARACTERS]
    for start, end in pasted_spans(text):
        if re.match(DIVIDER + "\n", text[start:end]):
            earlier, _, introduction = text[:start].rstrip().rpartition("\n")
            said = list(sentences(introduction))
            if said and _ANOTHER_VOICE.match(said[-1]):
                return "\n\n".join([earlier, *said[:-1], text[end:]])
    return text


def _citations(source: Source, sentence: str, before: _Said | None) -> list[Citation]:
    citation = Citation(message=source.id, quote=sentence)
    if before is None:
        return [citation]
    if before.source is not source:
        return [Citation(message=before.source.id, quote=before.sentence), citation]
    start = source.content.find(before.sentence)
    end = source.content.find(citation.quote, start) + len(citation.quote)
    return [citation.but(quote=source.content[start:end] or citation.quote)]


def _is_chinese(sentence: str) -> bool:
    """An English sentence may name someone in Chinese, and a Chinese one may name tools in English."""
    return has_cjk(sentence) and sum(map(has_cjk, sentence)) > sentence.count(" ")
