"""The memories that a model proposes, and their conversion to candidates."""

import re
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from afterturn.contracts.candidates import Candidate, Kind, Label, Statement
from afterturn.contracts.limits import MEMORY_CHARACTERS, NAME_CHARACTERS
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.models.answers import Answer, AnyCase, Items, ListAnswer, at_most
from afterturn.pipeline.reasoning.reasoners.model.chunks import Chunk
from afterturn.pipeline.reasoning.reasoners.model.citations import citations_of, supporting_lines
from afterturn.pipeline.reasoning.reasoners.model.related import RelatedMemories

_MAX_LIST_ITEMS = 12
_LINE_NUMBERS = re.compile(r"(\d{1,9})(?:\s?[-–]\s?L?(\d{1,9}))?")
_MAX_LINE_RANGE = 10
_THE_SPEAKER = frozenset({"i", "me", "user", "the user", "我", "用户"})


def _line_numbers(given: Any) -> list[int]:
    """From 3, "3", "L3", "3-5" or a list of these."""
    spans = [(int(first), int(last or first)) for first, last in _LINE_NUMBERS.findall(str(given))]
    return [number for first, last in spans for number in range(first, last + 1)[:_MAX_LINE_RANGE]]


def _day(given: Any) -> date | None:
    # Left to pydantic, a bare year would be a count of seconds since 1970.
    return date.fromisoformat(str(given)[:10].replace("/", "-")) if given else None


Sentence = Annotated[str, Field(min_length=1, max_length=MEMORY_CHARACTERS)]
Phrase = Annotated[str, Field(max_length=NAME_CHARACTERS)]
Phrases = Annotated[Items[Phrase], at_most(_MAX_LIST_ITEMS)]
Day = Annotated[date | None, BeforeValidator(_day)]


class ProposedMemory(Answer):
    # Structured output keeps this order. As in the prompt, the evidence comes before what is made of it.
    lines: Annotated[list[int], BeforeValidator(_line_numbers)] = Field(
        default=[], validation_alias=AliasChoices("lines", "line")
    )
    quote: str = ""
    text: Sentence
    kind: Annotated[Kind, AnyCase] = "fact"
    label: Annotated[Label, AnyCase] = "context"
    subject: Phrase = ""
    attribute: Phrase = ""
    value: Phrase = ""
    single: bool = False
    negated: bool = False
    replaces: Phrase = ""
    entities: Phrases = Field(default=[])
    aliases: Phrases = Field(default=[])
    questions: Phrases = Field(default=[], validation_alias=AliasChoices("questions", "terms"))
    occurred_on: Day = None
    until: Day = None
    supersedes: Items[Phrase] = Field(default=[])
    completes: Items[Phrase] = Field(default=[])
    n: Phrase = ""


class ProposedMemories(ListAnswer):
    memories: Items[ProposedMemory]


def candidates_of(answer: ProposedMemories, chunk: Chunk, related: RelatedMemories) -> Iterator[Candidate]:
    numbered = {str(number): shown for number, shown in related.by_number.items()}
    for proposal in answer.memories:
        if related.only_copied(proposal.text, chunk) or not (candidate := _candidate_of(proposal, chunk)):
            continue
        yield _with_what_it_ends(candidate, proposal, numbered)
        # Its own memories get letters, so that they are never taken for those that it was shown.
        if proposal.n.isalpha():
            numbered[proposal.n] = candidate


def _with_what_it_ends(
    candidate: Candidate, proposal: ProposedMemory, numbered: Mapping[str, Statement]
) -> Candidate:
    """A number that the model was not shown, or a letter that it did not give, names nothing."""
    done = [numbered[n] for n in proposal.completes if n in numbered and numbered[n].kind == "task"]
    ended = done + [numbered[n] for n in proposal.supersedes if n in numbered]
    return candidate.but(
        # The news that a task is done must not be stored as another task.
        kind="event" if done else candidate.kind,
        ends_memories=[earlier.id for earlier in ended if isinstance(earlier, Memory)],
        ends_candidates=[earlier.text for earlier in ended if not isinstance(earlier, Memory)],
    )


def _candidate_of(proposal: ProposedMemory, chunk: Chunk) -> Candidate | None:
    """None if only context lines support it. One with no support at all is left for validation to drop."""
    lines = supporting_lines(proposal.text, proposal.quote, proposal.lines, chunk)
    if lines and lines[-1] not in chunk.new:
        return None
    fields = proposal.model_dump(exclude={"lines", "quote", "supersedes", "completes", "n"})
    fields["terms"] = fields.pop("questions")
    for name in ("entities", "aliases", "terms"):
        fields[name] = list(dict.fromkeys(filter(None, fields[name])))[:_MAX_LIST_ITEMS]
    users = {line.source.speaker for line in lines if line.source.role == "user"}
    if proposal.subject.lower() in _THE_SPEAKER and len(users) == 1:
        fields["subject"] = users.pop()
    return Candidate(**fields, citations=citations_of(proposal.text, proposal.quote, lines))
