"""Compares a claim with its messages: whom it is about, and how well each passage supports each term."""

import re
from dataclasses import dataclass
from itertools import pairwise

from afterturn.contracts.candidates import Candidate, CheckName, Claim
from afterturn.contracts.events import Source
from afterturn.pipeline.reasoning.checks.passages import Sentence, SourcePassage, passages
from afterturn.pipeline.reasoning.checks.people import Mention, mentions
from afterturn.pipeline.reasoning.checks.terms import FRAMING, GENERAL, Term, is_derived, sense_of, terms
from afterturn.pipeline.reasoning.language.dates import DateMention, find_dates
from afterturn.pipeline.reasoning.language.persons import FIRST_PERSON, SECOND_PERSON

DIRECT = 1.0
"""The trust, from 0 to 1, in a passage that can prove the claim."""
BACKGROUND = 0.6
"""The trust in a passage that only gives context, such as what a pronoun refers to."""
_RELATED_CREDIT = 0.8
"""The credit, from 0 to 1, for a term that the source has only as a derived word or a synonym."""
_SHORT_CLAIM_TERMS = 4
"""A claim with no more terms than this must have all its details in the source."""
_YES = re.compile(
    r"\W{0,3}(?:(?:yes|yeah|yep|yup|correct|exactly|indeed|that.s right|i do(?=[.!]))\b"
    r"|是的|对[的，。]|没错)",
    re.I,
)


@dataclass(frozen=True)
class CheckFailure:
    check: CheckName
    reason: str
    corrected: Candidate | None = None
    """The corrected candidate, if the source allows exactly one correction."""


ONLY_THE_ASSISTANT = CheckFailure(
    "support", "Only the assistant says so; no user or tool message bears it out."
)


class Case:
    """A claim matched against its messages. Every check takes one, so the matching is done once."""

    def __init__(self, claim: Claim) -> None:
        self.candidate = claim.candidate
        self.text = text = claim.candidate.text
        self.cited = [source for source in claim.cited if source.role != "system"]
        cited_ids = {source.id for source in self.cited}
        context = [one for one in claim.context if one.role != "system" and one.id not in cited_ids]
        self.sources = sorted([*context, *self.cited], key=lambda source: source.place)
        self.words = terms(text)
        # Six letters stand in for a stem; 40 keywords bound the search in a long message.
        keywords = list({term.word[:6] for term in self.words if term.weight})[:40]
        self.passages = [
            passage
            for source in self.sources
            for passage in passages(source, keywords, cited=source.id in cited_ids)
        ]
        self.dates = find_dates(text, self.cited[-1].at)
        self.people: list[Mention] = mentions(text, self.words, self.sources, self.passages)
        self.subject = self.people[0] if self.people else None
        self.terms = [term for term in self.words if term.weight]
        """What the claim asserts beyond its people and dates."""
        spans: list[DateMention | Mention] = [*self.dates, *self.people]
        for span in spans:
            self.terms = [term for term in self.terms if not span.start <= term.start < span.end]
        self.weight = sum(term.weight for term in self.terms)
        self.is_opinion = bool(self.terms) and self.terms[0].weight == FRAMING
        """Whether it reports what its subject says or thinks, which only the subject can confirm."""
        self.keys = {term.key for term in self.words}
        self.matches = {passage: self._match(passage.sentence) for passage in self.passages}
        self._confirmed = self._confirmations()
        self.trust = {passage: self.trust_for(self.subject, passage) for passage in self.passages}
        self.direct = [passage for passage in self.passages if self.trust[passage] == DIRECT]
        self.direct.sort(key=self.overlap, reverse=True)
        """The passages that can prove it, the best first."""
        self.credit = self.credit_from(self.trust)

    @property
    def is_short(self) -> bool:
        return len(self.terms) <= _SHORT_CLAIM_TERMS

    def missing(self) -> list[Term]:
        """The specific terms that no passage supports."""
        return [
            term
            for term, credit in zip(self.terms, self.credit, strict=True)
            if not credit and term.weight > GENERAL
        ]

    def overlap(self, passage: SourcePassage) -> float:
        """The total weight of the claim's terms that a passage holds."""
        return sum([self.terms[place].weight * match for place, match in self.matches[passage].items()])

    def credit_from(self, trust: dict[SourcePassage, float]) -> list[float]:
        """For each term, the best credit from 0 to 1 that any of these passages gives it."""
        credit = [0.0] * len(self.terms)
        for passage, level in trust.items():
            for place, match in self.matches[passage].items():
                if match * level > credit[place]:
                    credit[place] = match * level
        return credit

    def share(self, credit: list[float]) -> float:
        """The supported fraction of the claim's weight."""
        supported = sum([term.weight * part for term, part in zip(self.terms, credit, strict=True)])
        return supported / self.weight if self.weight else 0.0

    def share_of(self, evidence: list[SourcePassage]) -> float:
        return self.share(self.credit_from(dict.fromkeys(evidence, DIRECT)))

    def trust_for(self, subject: Mention | None, passage: SourcePassage) -> float:
        """How far a passage counts as evidence for this claim, if the claim is about `subject`."""
        source, sentence = passage.source, passage.sentence
        if passage in self._confirmed and (subject is None or subject.spoke(self._confirmed[passage])):
            return DIRECT
        if not passage.cited:
            return BACKGROUND
        if source.role == "tool":
            return DIRECT
        if subject is not None and subject.spoke(source):
            return DIRECT
        if source.role == "assistant":
            # The assistant may only be repeating a recalled memory, so it proves nothing about the user.
            about_user = (
                subject.role == "user" if subject else sentence.second_person or "user" in sentence.keys
            )
            return BACKGROUND if about_user or self.candidate.label == "preference" else DIRECT
        others = [person for person in self.people if person is not self.subject]
        if subject is None or any(person.spoke(source) for person in others):
            return DIRECT
        told = (
            (subject.named_in(sentence) or self.to_listener(passage))
            and not sentence.question
            and not self.is_opinion
        )
        return DIRECT if told else BACKGROUND

    def to_listener(self, passage: SourcePassage) -> bool:
        """Whether the words that a passage shares with the claim are mostly about "you"."""
        if self.candidate.kind == "instruction" and self.subject and self.subject.role == "assistant":
            return passage.source.role == "user"
        if not passage.sentence.second_person:
            return False
        if not passage.sentence.first_person:
            return True
        score, sign = 0.0, -1
        for term in passage.sentence.terms:
            if term.word in SECOND_PERSON or term.word in FIRST_PERSON:
                sign = 1 if term.word in SECOND_PERSON else -1
            elif term.key in self.keys:
                score += sign * term.weight
        return score > 0

    def confirmed(self, passage: SourcePassage) -> bool:
        return passage in self._confirmed

    def written(self, first: Term, last: Term) -> str:
        return self.text[first.start : last.end]

    def rewritten(self, start: int, end: int, right: str) -> Candidate:
        """The candidate with a span of its text replaced, and its other fields changed to match."""
        wrong = re.compile(rf"(?<![a-z0-9]){re.escape(self.text[start:end])}(?![a-z0-9])", re.I)

        def corrected(field: str) -> str:
            return wrong.sub(lambda _: right, field)

        old = self.candidate
        return old.but(
            text=self.text[:start] + right + self.text[end:],
            subject=corrected(old.subject),
            value=corrected(old.value),
            replaces=corrected(old.replaces),
            entities=[corrected(entity) for entity in old.entities],
            aliases=old.aliases if corrected(old.subject) == old.subject else [],
            terms=[term for term in old.terms if not wrong.search(term)],
        )

    def _match(self, sentence: Sentence) -> dict[int, float]:
        """The credit that a sentence gives to each term that it holds, by the term's index."""
        found: dict[int, float] = {}
        for place, term in enumerate(self.terms):
            if term.key in sentence.keys:
                found[place] = 1.0
            elif sense_of(term.key) in sentence.senses or any(
                is_derived(term.key, key) for key in sentence.keys if key[:3] == term.key[:3]
            ):
                found[place] = _RELATED_CREDIT
        return found

    def _confirmations(self) -> dict[SourcePassage, Source]:
        """The questions that a user answered with a cited "yes", each with the answering message."""
        confirmed = {}
        for asked, answer in pairwise(self.passages):
            replies = answer.cited and answer.source.role == "user" and answer.source is not asked.source
            if replies and asked.sentence.question and _YES.match(answer.sentence.text):
                confirmed[asked] = answer.source
        return confirmed
