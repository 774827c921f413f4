"""Rebuilds a checked candidate's citations, so that each quotes an exact span of a supporting message."""

from afterturn.contracts.candidates import Citation
from afterturn.pipeline.reasoning.checks.case import Case
from afterturn.pipeline.reasoning.checks.passages import QUOTE_CHARACTERS, SourcePassage
from afterturn.pipeline.reasoning.checks.terms import terms

_MIN_SHARE = 0.25
"""Another message is cited too if it gives this share of the best passage's support."""


def citations(case: Case) -> list[Citation]:
    quotes = {citation.message: citation.quote for citation in case.candidate.citations}
    least = case.overlap(case.direct[0]) * _MIN_SHARE
    best: dict[str, SourcePassage] = {}
    for passage in case.direct:
        if case.overlap(passage) >= least:
            if passage.cited:
                best.setdefault(passage.source.id, passage)
            if case.confirmed(passage):
                answer = case.passages[case.passages.index(passage) + 1]
                best.setdefault(answer.source.id, answer)
    in_order = sorted(best.values(), key=case.passages.index)
    return [
        Citation(message=one.source.id, quote=_quote(case, one, quotes.get(one.source.id, "")))
        for one in in_order
    ]


def _quote(case: Case, passage: SourcePassage, given: str) -> str:
    """The reasoner's own quote if it is exact and relevant, and otherwise the passage."""
    source, sentence = passage.source, passage.sentence.text
    texts = [source.content, *(part for call in source.tool_calls for part in (call.arguments, call.name))]
    if given != sentence and 0 < len(given) <= QUOTE_CHARACTERS and any(given in text for text in texts):
        keys = {term.key for term in terms(given)}
        if sum(term.weight for term in case.terms if term.key in keys) * 2 >= case.overlap(passage):
            return given
    if any(sentence in text for text in texts):
        return sentence
    # A tool call is read as its name and then its arguments, which are not one span of the message.
    name, _, arguments = sentence.partition(" ")
    return arguments or name
