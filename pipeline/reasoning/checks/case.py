"""A claim beside its messages: whom it is about, and how far each passage bears out each of its terms."""

import re
from dataclasses import dataclass
from itertools import pairwise

from afterturn.contracts.candidates import Candidate, CheckName, Claim
from afterturn.contracts.events import Source
from afterturn.pipeline.reasoning.checks.passages import Passage, Sentence, passages
from afterturn.pipeline.reasoning.checks.people import Mention, mentions
from afterturn.pipeline.reasoning.checks.similarity import renames, resembles
from afterturn.pipeline.reasoning.checks.terms import FRAMING, GENERAL, Term, terms
from afterturn.pipeline.reasoning.language.dates import DateMention, find_dates
from afterturn.pipeline.reasoning.language.persons import FIRST_PERSON, SECOND_PERSON

DIRECT = 1.0
"""The trust in a passage that can prove the claim."""
BACKGROUND = 0.6
"""The trust in one that only explains what a direct one refers to."""
_RELATED = 0.8
_FEW_TERMS = 4
_YES = re.compile(
    r"\W{0,3}(?:(?:yes|yeah|yep|yup|correct|exactly|indeed|that.s right|i do(?=[.!]))\b"
    r"|是的|对[的，。]|没错)",
    re.I,
)


@dataclass(frozen=True)
class Fault:
    check: CheckName
    reason: str
    corrected: Candidate | None = None
    """The candidate put right, when the source leaves one reading."""


ONLY_THE_ASSISTANT = Fault("support", "Only the assistant says so; no user or tool message bears it out.")


class Case:
    def __init__(self, claim: Claim) -> None:
        self.candidate = claim.candidate
        self.text = text = claim.candidate.text
        self.cited = [source for source in claim.cited if source.role != "system"]
        cited_ids = {source.id for source in self.cited}
        context = [one for one in claim.context if one.role != "system" and one.id not in cited_ids]
        self.sources = sorted([*context, *self.cited], key=lambda source: source.place)
        self.words = terms(text)
        probes = list({term.word[:6] for term in self.words if term.weight})[:40]
        self.passages = [
            passage
            for source in self.sources
            for passage in passages(source, probes, cited=source.id in cited_ids)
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
        """Whether it reports what its subject says or thinks, which no one else can bear out."""
        self.keys = {term.key for term in self.words}
        self._initials = "".join(
            [term.word[0] for term in self.terms if text[term.start : term.end].istitle()]
        )
        self.matches = {passage: self._match(passage.sentence) for passage in self.passages}
        self._confirmed = self._confirmations()
        self.trust = {passage: self.trust_for(self.subject, passage) for passage in self.passages}
        self.direct = [passage for passage in self.passages if self.trust[passage] == DIRECT]
        self.direct.sort(key=self.overlap, reverse=True)
        """The passages that can prove it, the best first."""
        self.credit = self.credit_from(self.trust)

    @property
    def is_short(self) -> bool:
        return len(self.terms) <= _FEW_TERMS

    def missing(self) -> list[Term]:
        """The specific terms that nothing bears out."""
        return [
            term
            for term, credit in zip(self.terms, self.credit, strict=True)
            if not credit and term.weight > GENERAL
        ]

    def overlap(self, passage: Passage) -> float:
        return sum([self.terms[place].weight * match for place, match in self.matches[passage].items()])

    def credit_from(self, trust: dict[Passage, float]) -> list[float]:
        """For each term, from 0 to 1, the best that any of these passages does for it."""
        credit = [0.0] * len(self.terms)
        for passage, level in trust.items():
            for place, match in self.matches[passage].items():
                if match * level > credit[place]:
                    credit[place] = match * level
        return credit

    def share(self, credit: list[float]) -> float:
        borne_out = sum([term.weight * part for term, part in zip(self.terms, credit, strict=True)])
        return borne_out / self.weight if self.weight else 0.0

    def share_of(self, evidence: list[Passage]) -> float:
        return self.share(self.credit_from(dict.fromkeys(evidence, DIRECT)))

    def trust_for(self, subject: Mention | None, passage: Passage) -> float:
        """How far a passage counts for this claim, were it about `subject`."""
        source, sentence = passage.source, passage.sentence
        if passage in self._confirmed and (subject is None or subject.spoke(self._confirmed[passage])):
            return DIRECT
        if not passage.cited:
            return BACKGROUND
        if source.role == "tool":
            return DIRECT
        others = [person for person in self.people if person is not self.subject]
        if subject is not None and subject.spoke(source):
            return DIRECT
        if source.role == "assistant":
            about_user = (
                subject.role == "user" if subject else sentence.second_person or "user" in sentence.keys
            )
            return BACKGROUND if about_user or self.candidate.label == "preference" else DIRECT
        if subject is None or any(person.spoke(source) for person in others):
            return DIRECT
        told = (
            (subject.named_in(sentence) or self.to_listener(passage))
            and not sentence.question
            and not self.is_opinion
        )
        return DIRECT if told else BACKGROUND

    def to_listener(self, passage: Passage) -> bool:
        """Whether most of what it shares with the claim is said of "you", as a user's order is."""
        if self.candidate.kind == "instruction" and self.subject and self.subject.role == "assistant":
            return passage.source.role == "user"
        if not passage.sentence.second_person:
            return False
        if not passage.sentence.first_person:
            return True
        balance, sign = 0.0, -1
        for term in passage.sentence.terms:
            if term.word in SECOND_PERSON or term.word in FIRST_PERSON:
                sign = 1 if term.word in SECOND_PERSON else -1
            elif term.key in self.keys:
                balance += sign * term.weight
        return balance > 0

    def confirmed(self, passage: Passage) -> bool:
        return passage in self._confirmed

    def written(self, first: Term, last: Term) -> str:
        return self.text[first.start : last.end]

    def rewritten(self, start: int, end: int, right: str) -> Candidate:
        """The candidate with a span of its text replaced, and its other fields kept in step."""
        wrong = re.compile(rf"(?<![a-z0-9]){re.escape(self.text[start:end])}(?![a-z0-9])", re.I)

        def mended(field: str) -> str:
            return wrong.sub(lambda _: right, field)

        old = self.candidate
        return old.but(
            text=self.text[:start] + right + self.text[end:],
            subject=mended(old.subject),
            value=mended(old.value),
            replaces=mended(old.replaces),
            entities=[mended(entity) for entity in old.entities],
            aliases=old.aliases if mended(old.subject) == old.subject else [],
            terms=[term for term in old.terms if not wrong.search(term)],
        )

    def _match(self, sentence: Sentence) -> dict[int, float]:
        found: dict[int, float] = {}
        for place, term in enumerate(self.terms):
            if term.key in sentence.keys:
                found[place] = 1.0
            elif resembles(term, sentence) or (
                self.text[term.start].isupper()
                and renames(self.written(term, term), self._initials, sentence)
            ):
                found[place] = _RELATED
        if len(found) < len(self.terms):
            for place, (first, second) in enumerate(pairwise(self.terms)):
                if first.word + second.word in sentence.words:
                    found[place] = found[place + 1] = 1.0
        return found

    def _confirmations(self) -> dict[Passage, Source]:
        """The questions that a cited "yes" answers, each with who said it."""
        confirmed = {}
        for asked, answer in pairwise(self.passages):
            replies = answer.cited and answer.source.role == "user" and answer.source is not asked.source
            if replies and asked.sentence.question and _YES.match(answer.sentence.text):
                confirmed[asked] = answer.source
        return confirmed
