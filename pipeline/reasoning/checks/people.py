"""Finds the people of a conversation that a claim names: its speakers, and those they address."""

import re
from dataclasses import dataclass

from afterturn.contracts.events import Role, Source
from afterturn.pipeline.reasoning.checks.passages import Sentence, SourcePassage
from afterturn.pipeline.reasoning.checks.terms import SPECIFIC, Term, same_name
from afterturn.pipeline.reasoning.language.persons import FIRST_PERSON, SECOND_PERSON
from afterturn.pipeline.reasoning.language.words import capitalised, fold

_BY_ROLE = re.compile(
    r"(?P<user>\bthe user\b(?![-_])|^user\b(?![-_])|用户)|\bthe assistant\b|^assistant\b|助手", re.I
)
_GREETINGS = frozenset("hey hi hello thanks thank oh dear bye yeah sorry cheers sure morning evening".split())
_PERSONS = FIRST_PERSON | SECOND_PERSON
_DESCRIBING = frozenset("a an the my our your who whose".split())
"""After a name and a comma, these begin a description: "Sam, my teacher, paints"."""


@dataclass(frozen=True, slots=True)
class Mention:
    start: int
    end: int
    speaker: str | None
    """A `Source.speaker`, or None for whoever has the role."""
    role: Role

    def spoke(self, source: Source) -> bool:
        return source.role == self.role and self.speaker in (None, source.speaker)

    def named_in(self, sentence: Sentence) -> bool:
        """Whether a sentence is about this person by name, and does not just address them."""
        if self.speaker is None:
            return any(_role_of(match) == self.role for match in _BY_ROLE.finditer(sentence.text))
        name = fold(self.speaker).partition(" ")[0]
        return any(
            same_name(term.word, name) and not addressed(sentence, place)
            for place, term in enumerate(sentence.terms)
            if term.weight
            and term.word[:1] == name[:1]
            and (term.word == name or sentence.text[term.start].isupper())
        )


def mentions(
    text: str, words: list[Term], sources: list[Source], passages: list[SourcePassage]
) -> list[Mention]:
    """The people that a claim names, in order, except those whom it only addresses."""
    found = [Mention(*match.span(), None, _role_of(match)) for match in _BY_ROLE.finditer(text)]
    named = {source.speaker: source.role for source in sources if _is_named(source)}
    for speaker, role in named.items():
        spans = _spans(speaker, text) or [
            (term.start, term.end)
            for term in words
            if text[term.start].isupper() and same_name(term.word, fold(speaker).partition(" ")[0])
            if not any(term.word == fold(other) for other in named)
        ]
        found += [Mention(start, end, speaker, role) for start, end in spans]
    if words and not any(mention.start == 0 for mention in found) and _only_addressed(words[0], passages):
        end = words[0].start + len(words[0].word)
        found.append(Mention(words[0].start, end, text[words[0].start : end], "user"))
    if found and _is_speech(text, words):
        found = [mention for mention in found if not _called_out(mention, text, words)]
    return sorted(found, key=lambda mention: mention.start)


def addressed(sentence: Sentence, place: int) -> bool:
    """Whether the name at `place` only addresses someone: "Thanks, Sam!"."""
    term = sentence.terms[place]
    return sentence.text[term.start].isupper() and _is_own_clause(sentence.terms, place, place)


def is_vocative(words: list[Term], start: int, end: int) -> bool:
    """Whether the name in a span is a clause by itself, apart from a greeting."""
    places = [place for place, term in enumerate(words) if start <= term.start < end]
    return bool(places) and _is_own_clause(words, places[0], places[-1])


def _is_own_clause(words: list[Term], first: int, last: int) -> bool:
    before = words[first - 1] if first else None
    after = words[last + 1] if last + 1 < len(words) else None
    opens = before is None or before.clause != words[first].clause or before.word in _GREETINGS
    return opens and (after is None or (after.clause != words[last].clause and after.word != "and"))


def _is_speech(text: str, words: list[Term]) -> bool:
    """Whether a claim is worded as one person talks to another."""
    return (
        "!" in text or words[0].word in _GREETINGS or not _PERSONS.isdisjoint([term.word for term in words])
    )


def _called_out(mention: Mention, text: str, words: list[Term]) -> bool:
    after = next((term.word for term in words if term.start >= mention.end), "")
    described = text.startswith(",", mention.end) and after in _DESCRIBING
    return not described and is_vocative(words, mention.start, mention.end)


def _role_of(match: re.Match[str]) -> Role:
    return "user" if match["user"] else "assistant"


def _is_named(source: Source) -> bool:
    return source.role != "tool" and bool(source.name or (source.role == "user" and source.user))


def _spans(name: str, text: str) -> list[tuple[int, int]]:
    found = re.finditer(
        rf"(?<![A-Za-z0-9])(?:{re.escape(name)}|{re.escape(capitalised(name))})(?![A-Za-z0-9])", text
    )
    return [match.span() for match in found]


def _only_addressed(name: Term, passages: list[SourcePassage]) -> bool:
    """Whether the messages use this name only to address someone, who is then the listener."""
    if name.weight < SPECIFIC:
        return False
    uses = [
        addressed(said, place)
        and (said.terms[0].word in _GREETINGS or said.second_person or len(said.terms) == 1)
        for said in (passage.sentence for passage in passages if passage.source.role != "tool")
        for place, term in enumerate(said.terms)
        if term.word[0] == name.word[0]
        and said.text[term.start].isupper()
        and same_name(term.word, name.word)
    ]
    return bool(uses) and all(uses)
