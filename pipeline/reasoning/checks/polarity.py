"""What a source denies, asks, supposes or qualifies does not become plain fact."""

import re

from afterturn.pipeline.reasoning.checks.case import Case, Fault
from afterturn.pipeline.reasoning.checks.passages import Sentence
from afterturn.pipeline.reasoning.checks.terms import CONDITIONS, GENERAL, UNSURE, Term, key_of, synonyms
from afterturn.pipeline.reasoning.language.verbs import is_form
from afterturn.pipeline.reasoning.language.words import has_cjk

_CLOSE = 0.7
"""The share of a claim that a passage must hold for its stance to be the claim's."""
_NEGATIVE = re.compile(
    r"n['’]t\b|\b(?:not|no|nothing|never|without|a while since|unable|lack\w*|struggl\w+"
    r"|fail\w*|miss\w*|refus\w+|declin\w+|against"
    r"|prevent\w*|forbid\w*|prohibit\w*|ban(?:s|ned)?|avoid\w*|stop\w*|first|free|un\w+(?:ed|ble|re|in))\b|[不没未无禁]",
    re.I,
)
_HEDGED = re.compile(
    r"\b(?:ask|wonder|hop|wish|want|plan|consider|think|thought|aim|intend|aspir|dream|interest|look|seek"
    r"|curious|excit|desir|goal|inquir|suggest|offer|contemplat|request|need|eager"
    r"|determin|motivat|passion|believ|advis|recommend)"
    r"|\b(?:may|would|could|will|should|when|whenever|going to|open to|likely)\b"
    r"|[问想愿会要时]|希望|打算|计划|考虑",
    re.I,
)
_QUALIFIERS = [
    (re.compile(said, re.I), re.compile(kept, re.I))
    for said, kept in [
        (r"(?<!\bis )(?<!\bare )(?<!\bget )(?<!'m )\bused to\b|\bformerly\b|以前|曾经",
         r"used to|former|previous|past|once|before|\bwas\b|\bhad\b|ed\b|以前|曾|过去"),
        (r"\b(?:rarely|seldom|hardly|almost|nearly)\b(?! (?:\d|a |all|every|always|done))|很少|差点",
         r"rare|seldom|hardly|almost|nearly|close|\bnot\b|很少|差点"),
    ]
]  # fmt: skip
_NO_CONDITION = re.compile(
    r"\b(?:even|as|know|see|sure|wonder\w*|ask\w*|check) if\b|除了.{1,40}[还也]"
    r"|\bif (?:possible|that|you(?:['’]d|['’]re interested"
    r"| (?:like|want|could|can|know|don['’]t mind|ask)))\b",
    re.I,
)
_FUTURE = re.compile(r"(?:\bwill|['’]ll|\bgoing to|\bgonna) (\w{1,30})", re.I)
_LIMIT = re.compile(
    r"\bonly (?=(?:when|on|in|for|after|during|with)\b)|(?<=\w )(?=until\b)"
    r"|\b(?:in|on|for) (?=[\w ]{1,40} only[.!]?$)|只有?在",
    re.I,
)
_WISH_AS_RULE = re.compile(r"I(?: want|['’]d like| would like) you to\s+(?:always|never)\b", re.I)


def flipped(case: Case) -> Fault | None:
    close = [one for one in case.direct[:3] if case.overlap(one) >= 0.8 * case.overlap(case.direct[0])]
    said = [term for passage in close for term in passage.sentence.terms if term.weight]
    denies = any(term.denied for term in case.words)
    if not denies and not any(term.denied for term in said):
        return None
    added, lost = [], []
    both_ways = {t.key for t in case.terms if t.denied} & {t.key for t in case.terms if not t.denied}
    for term in (term for term in case.terms if term.key not in both_ways):
        uses = [one for one in said if one.key == term.key] or [
            one for one in said if one.key in synonyms(term.key)
        ]
        if uses and term.denied and not any(one.denied for one in uses):
            added.append(term.denied)
        if uses and not term.denied and all(one.denied for one in uses):
            lost.append(min(one.denied for one in uses))
    source_denies = any(
        _NEGATIVE.search(one.sentence.text)
        for one in case.direct
        if one in close or (case.share_of(close) < _CLOSE and one.source is close[0].source)
    )
    only_elsewhere = (
        len(added) == sum(bool(term.denied) for term in case.terms) and case.share_of(close[:1]) > 0.9
    )
    if (
        added
        and min(added) <= 2
        and (lost or only_elsewhere or not (source_denies or any(t.denied for t in said)))
    ):
        return Fault("relation", "It denies what the source affirms.")
    central = case.share_of(close) >= _CLOSE or len(lost) * 2 >= len(case.terms)
    if lost and min(lost) <= 2 and central and not _NEGATIVE.search(case.text):
        return Fault("relation", "It affirms what the source denies.")
    return None


def unasserted(case: Case) -> Fault | None:
    """A question, a wish or a supposition is not a fact."""
    if not any(one.sentence.question or any(t.unsure for t in one.sentence.terms) for one in case.direct[:1]):
        return None
    if _is_hedged(case):
        return None
    best = case.direct[0]
    if case.candidate.kind == "instruction" and _WISH_AS_RULE.match(best.sentence.text):
        return None
    asked = best.sentence.question and not case.confirmed(best)
    asserted = {
        term.key
        for passage in case.direct
        if not passage.sentence.question or case.confirmed(passage)
        for term in passage.sentence.terms
        if not term.unsure
    }
    only_supposed = [
        term
        for place, term in enumerate(case.terms)
        if place in case.matches[best]
        and term.key not in asserted
        and synonyms(term.key).isdisjoint(asserted)
    ]
    if sum(term.weight for term in only_supposed) <= case.weight * 0.5:
        return None
    return Fault("support", f"The source only {'asks' if asked else 'supposes or wishes'} this.")


def unqualified(case: Case) -> Fault | None:
    """A condition or qualifier of the passage that says it all must stay."""
    if not case.direct or case.share_of(case.direct[:1]) < _CLOSE:
        return None
    sentence = case.direct[0].sentence
    condition = [term for term in sentence.terms if term.unsure in CONDITIONS]
    if condition and _governs_what_follows(sentence, condition[0]):
        earlier = {term.key for term in sentence.terms if term.start < condition[0].start}
        if all(term.key in earlier or term.key not in sentence.keys for term in case.terms):
            condition = []
    if limit := _LIMIT.search(sentence.text):
        condition += [term for term in sentence.terms if term.start >= limit.end()]
    if _left_out(case, condition) and not _NO_CONDITION.search(sentence.text):
        return Fault("completeness", "It leaves out a condition that the source sets.")
    if (ahead := _FUTURE.search(sentence.text)) and not _is_hedged(case):
        done = [
            t
            for t in case.terms[:1]
            if t.key == key_of(ahead[1].lower()) and t.word != ahead[1].lower() and is_form(t.word, "past")
        ]
        if done and not re.search(r"\b(?:be|is|are)\b", case.text):
            return Fault("time", "It tells as done what the source only says will be.")
    for said, kept in _QUALIFIERS:
        if (match := said.search(sentence.text)) and not kept.search(case.text):
            after = [term for term in sentence.terms if term.start >= match.end() and term.weight]
            if after and after[0].key in case.keys:
                return Fault("completeness", f'It leaves out "{match[0]}".')
    return None


def _is_hedged(case: Case) -> bool:
    return case.candidate.kind == "task" or bool(
        _HEDGED.search(case.text) or any(term.word in UNSURE for term in case.words)
    )


def _governs_what_follows(sentence: Sentence, opener: Term) -> bool:
    before = sentence.text[: opener.start].rstrip()
    return has_cjk(opener.word) or before.endswith((" and", " but", " so", ";"))


def _left_out(case: Case, condition: list[Term]) -> bool:
    weighty = [term for term in condition if term.weight >= GENERAL]
    kept = sum(term.key in case.keys for term in weighty)
    return bool(weighty) and kept * 2 < len(weighty) and CONDITIONS.isdisjoint(t.word for t in case.words)
