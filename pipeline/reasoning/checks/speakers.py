"""Checks that a claim about a person rests on words by or about that person."""

import re

from afterturn.contracts.events import THE_USER, Source
from afterturn.pipeline.reasoning.checks.case import ONLY_THE_ASSISTANT, Case, CheckFailure
from afterturn.pipeline.reasoning.checks.passages import SourcePassage
from afterturn.pipeline.reasoning.checks.people import Mention, is_vocative
from afterturn.pipeline.reasoning.checks.terms import FRAMING, SPECIFIC, Term
from afterturn.pipeline.reasoning.language.persons import FIRST_PERSON, speaker_name
from afterturn.pipeline.reasoning.language.words import capitalised, has_cjk

_MARGIN = 0.2
"""How much larger a share of a claim another speaker must support for it to be theirs."""
_REPLY_MARGIN = 0.5
"""The same when the subject spoke last: a reply refers to what came before in few words."""
_NEARLY_ALL = 0.9
_ONE_PERSON = frozenset("he him his himself she her hers herself i me my mine myself 他 她 我".split())
"""A claim with one of these is not given another name, since the pronoun could then be wrong."""
_REPORTING = frozenset("say write tell accord claim read state quot repli report mention 说 写".split())
_COPULAS = frozenset(["is", "was", "has"])
_NOT_A_VERB_AFTER = frozenset("and to a an the of for with in on at".split())
_THIRD_PERSON = frozenset("he she 他 她".split())
_PRONOUNS = FIRST_PERSON | _THIRD_PERSON
_CHINESE_RELATIVE = re.compile(
    r"(?:[爸妈哥姐弟妹爷奶]|朋友|同事|同学|老板|老师|儿子|女儿|老公|老婆|丈夫|妻子)$"
)


def wrong_speaker(case: Case) -> CheckFailure | None:
    subject = case.subject
    if subject is None:
        return None
    other_speakers = {one.speaker: one for one in case.cited if one.role != "tool" and not subject.spoke(one)}
    if not other_speakers:
        return None
    shares = {speaker: _own_share(case, source) for speaker, source in other_speakers.items()}
    best = max(shares, key=shares.__getitem__)
    if not _fits_other_speaker(case, subject, other_speakers[best], shares[best]):
        return None
    if other_speakers[best].role == "assistant" and other_speakers[best].name is None:
        return ONLY_THE_ASSISTANT
    reason = f"{capitalised(best)} said this, not {case.text[subject.start : subject.end]}."
    unclear = len(case.people) > 1 or not can_be_credited(case, subject.start, subject.end)
    if subject.role == "assistant":
        # A user's sentence with no "I" may be an order, which is not about the user.
        unclear |= not any(one.sentence.first_person and case.matches[one] for one in case.passages)
    if unclear or sum(share > shares[best] - _MARGIN for share in shares.values()) > 1:
        return CheckFailure("entity", reason)
    return credit_to_speaker(case, subject.start, subject.end, other_speakers[best], reason)


def _fits_other_speaker(case: Case, subject: Mention, other_speaker: Source, share: float) -> bool:
    """Whether another speaker, whose words support `share` of the claim, is more likely its subject."""
    own = case.share_of([one for one in case.direct if subject.spoke(one.source) and _of_self(case, one)])
    others = [one for one in case.direct if not subject.spoke(one.source)]
    told = case.share_of(
        [
            one
            for one in others
            if one.source.role == "tool"
            or case.confirmed(one)
            or case.to_listener(one)
            or subject.named_in(one.sentence)
        ]
    )
    replies = subject.spoke(case.cited[-1])
    if any(person.spoke(other_speaker) for person in case.people):
        return (
            not replies and share >= max(own, told) + _MARGIN and case.share_of(case.direct[:1]) < _NEARLY_ALL
        )
    if replies:
        return share >= max(own, told) + _REPLY_MARGIN
    return max(own, told) < _NEARLY_ALL and share >= max(own, told, _MARGIN)


def can_be_credited(case: Case, start: int, end: int) -> bool:
    """Whether the name in a span is the claim's subject, so that a speaker's name may replace it."""
    leads = all(term.start >= start or term.weight <= FRAMING for term in case.terms)
    return (
        leads
        and not is_vocative(case.words, start, end)
        and _ONE_PERSON.isdisjoint(term.word for term in case.words)
    )


def credit_to_speaker(case: Case, start: int, end: int, source: Source, reason: str) -> CheckFailure:
    """A correction that makes the claim one about the speaker of `source`."""
    name = speaker_name(source.speaker, chinese=has_cjk(case.text))
    fixed = case.rewritten(start, end, capitalised(name) if start == 0 and name == THE_USER else name)
    return CheckFailure("entity", reason, fixed.but(subject=source.speaker) if fixed.subject else fixed)


def about_someone_else(case: Case) -> CheckFailure | None:
    """What a speaker quotes, or tells of someone else, is not true of the speaker."""
    if not _about_speaker(case):
        return None
    best = case.direct[0]
    if best.sentence.pasted and best.source.role != "tool" and _REPORTING.isdisjoint(case.keys):
        own = [passage for passage in case.direct if not passage.sentence.pasted]
        quoted_self = best.sentence.first_person and case.candidate.kind != "instruction"
        if quoted_self and case.share_of(own) + _MARGIN < case.share_of([best]):
            return CheckFailure("entity", "The speaker is quoting someone else.")
    end = case.subject.end if case.subject else 0
    verb = next((term for term in case.terms if term.start >= end), None)
    if verb is None or case.share_of([best]) < 0.75:
        return None
    said = best.sentence.terms
    other_subjects = [
        _has_other_subject(case, best.sentence.text, said, at)
        for at, one in enumerate(said)
        if one.key == verb.key
    ]
    if other_subjects and all(other_subjects):
        return CheckFailure("entity", "The source says this of someone else.")
    return None


def _about_speaker(case: Case) -> bool:
    return case.subject.start == 0 if case.subject else case.words[0].word in FIRST_PERSON


def _has_other_subject(case: Case, text: str, said: list[Term], place: int) -> bool:
    """Whether the verb at `place` follows "my brother", "she" or a name which the claim leaves out."""
    before = [term for term in said[:place] if term.clause == said[place].clause]
    while before and not before[-1].weight and before[-1].word not in _PRONOUNS:
        if before.pop().word in _NOT_A_VERB_AFTER and not (before and before[-1].word in _COPULAS):
            return False
    if not before or before[-1].key in case.keys or any(term.word in ("i", "we", "me") for term in before):
        return False
    actor = before[-1]
    if actor.word in _THIRD_PERSON:
        return True
    if has_cjk(actor.word):
        return _CHINESE_RELATIVE.search(text, 0, actor.end) is not None
    third_person = said[place].word.endswith(("s", "ed")) or any(
        term.word in _COPULAS for term in said[max(place - 2, 0) : place]
    )
    owned = len(before) > 1 and before[-2].word in ("my", "our", "his", "her", "their", "a")
    named = text[actor.start].isupper() and not actor.word.endswith(("ly", "ing", "ed"))
    return actor.weight >= SPECIFIC and third_person and (owned or named)


def _own_share(case: Case, source: Source) -> float:
    """The share of the claim that this speaker's words about themselves support."""
    return case.share_of(
        [
            one
            for one in case.passages
            if one.cited and one.source.speaker == source.speaker and _of_self(case, one)
        ]
    )


def _of_self(case: Case, passage: SourcePassage) -> bool:
    """Whether a passage can be about its speaker. "You paint so well" shows only their opinion."""
    return not case.to_listener(passage) or (case.is_opinion and not passage.sentence.question)
