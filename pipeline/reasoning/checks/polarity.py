"""Checks that what a source negates, asks, supposes or qualifies does not become a plain fact."""

import re

from afterturn.pipeline.reasoning.checks.case import Case, CheckFailure
from afterturn.pipeline.reasoning.checks.passages import Sentence
from afterturn.pipeline.reasoning.checks.terms import CONDITIONS, GENERAL, UNSURE, Term, key_of, sense_of
from afterturn.pipeline.reasoning.language.verbs import is_form
from afterturn.pipeline.reasoning.language.words import has_cjk

_CLOSE_SHARE = 0.7
"""The share of a claim that a passage must hold before its negations and conditions apply to it."""
_NEGATIVE = re.compile(
    r"n['’]t\b|\b(?:not|no|nothing|never|without|unable|lack\w*|fail\w*|refus\w+|declin\w+|against|prevent\w*"
    r"|forbid\w*|prohibit\w*|ban(?:s|ned)?|avoid\w*|stop\w*|free|un\w+(?:ed|ble))\b|[不没未无禁]",
    re.I,
)
"""Any wording with a negative sense. A text that has one may be paraphrasing a negation."""
_HEDGED = re.compile(
    r"\b(?:ask|wonder|hop|wish|want|plan|consider|think|thought|aim|intend|interest|look|seek|curious|goal"
    r"|excit|desir|suggest|offer|request|need|believ|advis|recommend)"
    r"|\b(?:may|would|could|will|should|when|whenever|going to|likely)\b|[问想愿会要时]|希望|打算|计划|考虑",
    re.I,
)
"""Wording by which a claim presents itself as a question, a wish or a plan."""
_QUALIFIERS = [
    (re.compile(said, re.I), re.compile(kept, re.I))
    for said, kept in [
        (r"(?<!\bis )(?<!\bare )(?<!\bget )(?<!'m )\bused to\b|\bformerly\b|以前|曾经",
         r"used to|former|previous|past|once|before|\bwas\b|\bhad\b|ed\b|以前|曾|过去"),
        (r"\b(?:rarely|seldom|hardly|almost|nearly)\b(?! (?:\d|a |all|every|always|done))|很少|差点",
         r"rare|seldom|hardly|almost|nearly|close|\bnot\b|很少|差点"),
    ]
]  # fmt: skip
"""Pairs of a qualifier in the source, and the wordings by which a claim may keep it."""
_NO_CONDITION = re.compile(
    r"\b(?:even|as|know|see|sure|wonder\w*|ask\w*|check) if\b|除了.{1,40}[还也]"
    r"|\bif (?:possible|you(?:['’]d| like| want| could| can))\b",
    re.I,
)
"""Uses of "if" that set no condition."""
_FUTURE = re.compile(r"(?:\bwill|['’]ll|\bgoing to|\bgonna) (\w{1,30})", re.I)
_LIMIT = re.compile(
    r"\bonly (?=(?:when|on|in|for|after|during|with)\b)|(?<=\w )(?=until\b)"
    r"|\b(?:in|on|for) (?=[\w ]{1,40} only[.!]?$)|只有?在",
    re.I,
)
_WISH_AS_RULE = re.compile(r"I(?: want|['’]d like| would like) you to\s+(?:always|never)\b", re.I)


def flipped_negation(case: Case) -> CheckFailure | None:
    """A negation must be neither added nor lost. It governs the two weighted words that follow it."""
    close = [one for one in case.direct[:3] if case.overlap(one) >= 0.8 * case.overlap(case.direct[0])]
    said = [term for passage in close for term in passage.sentence.terms if term.weight]
    denies = any(term.denied for term in case.words)
    if not denies and not any(term.denied for term in said):
        return None
    added, lost = [], []
    both_ways = {t.key for t in case.terms if t.denied} & {t.key for t in case.terms if not t.denied}
    for term in (term for term in case.terms if term.key not in both_ways):
        uses = [one for one in said if one.key == term.key] or [
            one for one in said if sense_of(one.key) == sense_of(term.key)
        ]
        if uses and term.denied and not any(one.denied for one in uses):
            added.append(term.denied)
        if uses and not term.denied and all(one.denied for one in uses):
            lost.append(min(one.denied for one in uses))
    source_denies = any(
        _NEGATIVE.search(one.sentence.text)
        for one in case.direct
        if one in close or (case.share_of(close) < _CLOSE_SHARE and one.source is close[0].source)
    )
    only_elsewhere = (
        len(added) == sum(bool(term.denied) for term in case.terms) and case.share_of(close[:1]) > 0.9
    )
    if (
        added
        and min(added) <= 2
        and (lost or only_elsewhere or not (source_denies or any(t.denied for t in said)))
    ):
        return CheckFailure("relation", "It denies what the source affirms.")
    central = case.share_of(close) >= _CLOSE_SHARE or len(lost) * 2 >= len(case.terms)
    if lost and min(lost) <= 2 and central and not _NEGATIVE.search(case.text):
        return CheckFailure("relation", "It affirms what the source denies.")
    return None


def only_supposed(case: Case) -> CheckFailure | None:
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
        sense_of(term.key)
        for passage in case.direct
        if not passage.sentence.question or case.confirmed(passage)
        for term in passage.sentence.terms
        if not term.unsure
    }
    supposed = [
        term
        for place, term in enumerate(case.terms)
        if place in case.matches[best] and sense_of(term.key) not in asserted
    ]
    if sum(term.weight for term in supposed) <= case.weight * 0.5:
        return None
    return CheckFailure("support", f"The source only {'asks' if asked else 'supposes or wishes'} this.")


def missing_qualifier(case: Case) -> CheckFailure | None:
    """A claim that rests on one passage must keep that passage's condition, tense and qualifier."""
    if case.share_of(case.direct[:1]) < _CLOSE_SHARE:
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
        return CheckFailure("completeness", "It leaves out a condition that the source sets.")
    if (ahead := _FUTURE.search(sentence.text)) and not _is_hedged(case):
        done = [
            t
            for t in case.terms[:1]
            if t.key == key_of(ahead[1].lower()) and t.word != ahead[1].lower() and is_form(t.word, "past")
        ]
        if done and not re.search(r"\b(?:be|is|are)\b", case.text):
            return CheckFailure("time", "It tells as done what the source only says will be.")
    for said, kept in _QUALIFIERS:
        if (match := said.search(sentence.text)) and not kept.search(case.text):
            after = [term for term in sentence.terms if term.start >= match.end() and term.weight]
            if after and after[0].key in case.keys:
                return CheckFailure("completeness", f'It leaves out "{match[0]}".')
    return None


def _is_hedged(case: Case) -> bool:
    return case.candidate.kind == "task" or bool(
        _HEDGED.search(case.text) or any(term.word in UNSURE for term in case.words)
    )


def _governs_what_follows(sentence: Sentence, opener: Term) -> bool:
    """Whether a condition applies only to the words after it, as in "I use Flask, and if ..."."""
    before = sentence.text[: opener.start].rstrip()
    return has_cjk(opener.word) or before.endswith((" and", " but", " so", ";"))


def _left_out(case: Case, condition: list[Term]) -> bool:
    weighty = [term for term in condition if term.weight >= GENERAL]
    kept = sum(term.key in case.keys for term in weighty)
    return bool(weighty) and kept * 2 < len(weighty) and CONDITIONS.isdisjoint(t.word for t in case.words)
