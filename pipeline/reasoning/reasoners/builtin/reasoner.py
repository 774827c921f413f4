"""The built-in reasoner: extracts candidates by rule. It is deterministic, and each candidate quotes its source."""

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
    refers_back,
    with_name,
)
from afterturn.pipeline.reasoning.reasoners.protocol import Known

_MESSAGE_CHARACTERS = 200_000
_MESSAGE_SENTENCES = 1_000
"""These limits bound the time spent on one message. The rest stays searchable as a raw message."""
_PREFERENCE_CHARACTERS = 1_000
"""A run-on sentence up to this long is read for its preferences only, which are too useful to miss."""

_INTRODUCES_OTHER_TEXT = re.compile(
    r"""(?:let['’]?s\ |please\ )?(?:suppose|pretend|role-?play|hypothetically|imagine\ (?:that|you|we|I)\b)
    |(?:from|subject):\ |-+\ ?(?:forwarded|original)\ message|假[设装]
    |(?=.*+(?<=[：:])).*?(?:
      \b(?:wrote|said|says|sent|forwarded|e-?mail|letter|message|transcript|translate|summari[sz]e|proofread
        |rewrite|story|example|draft)\b.{0,60}:$
      |(?:说|写道|翻译|邮件|总结|润色).{0,20}[：:]$)""",
    re.VERBOSE | re.IGNORECASE,
)
"""Introduces pasted or imagined text, in which "I" is not the speaker."""


class BuiltinReasoner:
    name = "builtin"
    prompt_version = "rules-6"

    def __init__(self, schema: Schema | None = None) -> None:
        self._schema = schema or Schema()

    def extract(self, window: Window, known: Known) -> list[Candidate]:
        return [
            *with_refusals(list(_from_user_messages(window)), window),
            *tool_calls.candidates(window, self._schema),
        ]

    def judge(self, claims: Sequence[Claim]) -> list[Verdict]:
        """Passes every claim: without a model, only the deterministic checks apply."""
        return [Verdict(verdict="pass", candidate=claim.candidate) for claim in claims]

    def take_usage(self) -> Usage:
        return Usage()


@dataclass(frozen=True, slots=True)
class _ParsedSentence:
    source: Source
    sentence: str
    statements: list[Statement]


def _from_user_messages(window: Window) -> Iterator[Candidate]:
    before: _ParsedSentence | None = None
    # The previous user message and its reply are read again, for a correction or a pronoun to refer to.
    # Few messages begin with either, and reading them again would double the time of all others.
    context = window.context[-2:] if any(map(_begins_by_referring_back, window.new)) else []
    for place, source in enumerate([*context, *window.new]):
        if source.role != "user":
            if before and (source.role == "tool" or not is_acknowledgement(source.content, before.sentence)):
                before = None
            continue
        found, before = _from_message(
            source, before if before and before.source.speaker == source.speaker else None
        )
        if place >= len(context):
            yield from found


def _begins_by_referring_back(source: Source) -> bool:
    return source.role == "user" and any(refers_back(on_one_line(first)) for first in _sentences(source, 1))


def _sentences(source: Source, limit: int) -> Iterator[str]:
    return islice(sentences(_without_divided_block(source.content)), limit)


def _from_message(
    source: Source, before: _ParsedSentence | None
) -> tuple[list[Candidate], _ParsedSentence | None]:
    """Returns a message's candidates and its last sentence. `before` is the speaker's previous sentence."""
    found: dict[str, Candidate] = {}
    for quote in _sentences(source, _MESSAGE_SENTENCES):
        is_long = len(quote) > SENTENCE_CHARACTERS
        if is_long and not (len(quote) <= _PREFERENCE_CHARACTERS and "i prefer " in quote.lower()):
            before = None
            continue
        sentence = on_one_line(quote)
        if _INTRODUCES_OTHER_TEXT.match(sentence):
            return list(found.values()), None
        read = chinese.statements if _is_chinese(sentence) else english.statements
        antecedent = None
        if before and (correction := corrected(sentence, before.statements)):
            found.pop(before.statements[0].text, None)
            statements, antecedent = [correction], before
        elif before and (named := with_name(sentence, before.sentence)):
            statements, antecedent = list(read(named, source)), before
        else:
            statements = list(read(sentence, source))
        if is_long:
            statements = [statement for statement in statements if statement.label == "preference"]
        for statement in statements:
            if statement.text not in found and "[REDACTED" not in statement.text:
                citations = _citations(source, quote, antecedent)
                found[statement.text] = Candidate(**dict(statement), citations=citations)
        before = _ParsedSentence(source, quote, statements)
    return list(found.values()), before


def _without_divided_block(message: str) -> str:
    """The speaker goes on after "Summarise this:" and a block between dividers, so both are skipped."""
    text = message[:_MESSAGE_CHARACTERS]
    for start, end in pasted_spans(text):
        if re.match(DIVIDER + "\n", text[start:end]):
            earlier, _, introduction = text[:start].rstrip().rpartition("\n")
            said = list(sentences(introduction))
            if said and _INTRODUCES_OTHER_TEXT.match(said[-1]):
                return "\n\n".join([earlier, *said[:-1], text[end:]])
    return text


def _citations(source: Source, sentence: str, before: _ParsedSentence | None) -> list[Citation]:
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
