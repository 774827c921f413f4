"""Candidate memories that a reasoner proposes, and validation's verdicts on them."""

from datetime import date
from typing import Literal

from pydantic import Field

from afterturn.contracts.base import Contract
from afterturn.contracts.events import Source

Kind = Literal["fact", "event", "instruction", "task"]
Label = Literal["identity", "preference", "style", "workflow", "context"]
CheckName = Literal[
    "entity", "object", "location", "time", "organisation", "completeness", "relation", "support"
]

WE = "we"
"""The subject of a team's statements about itself: "Our region is eu-west"."""


class Statement(Contract):
    """One thing worth remembering, as a sentence and, where it can be parsed, as a triple.

    Two statements have the same topic when `subject` and `attribute` match and, unless the attribute is
    `single`, `value` too. If they differ in `value` or `negated`, the later one wins.
    """

    text: str
    """A sentence that stands alone, in its source's language, with "I" resolved to the speaker."""
    kind: Kind = "fact"
    label: Label = "context"
    subject: str = ""
    """The entity it is about, as written: a name, a `Source.speaker`, or `WE`."""
    attribute: str = ""
    """The property of the subject, worded the same way whenever it is meant: "database", "like"."""
    value: str = ""
    single: bool = False
    """True only if the subject certainly has one such value at a time."""
    negated: bool = False
    replaces: str = ""
    """A value that the source says was given up: the Jenkins of "from Jenkins to Buildkite"."""
    entities: list[str] = Field(default_factory=list)
    """The other named things it mentions."""
    aliases: list[str] = Field(default_factory=list)
    """Other names that the source gives the subject."""
    terms: list[str] = Field(default_factory=list)
    """Questions that it answers, or words that a question might use and the text does not."""
    occurred_on: date | None = None
    """The day it happened or is due, when the source says so. Never guessed."""


class Citation(Contract):
    message: str
    """The `Source.id` of a message of the same session."""
    quote: str
    """The words of that message which support the statement."""


class Candidate(Statement):
    citations: list[Citation] = Field(default_factory=list)
    refused: bool = False
    """It is a rule that the assistant declined in the same turn. Rules decide this, never a model."""
    until: date | None = None
    """The last day on which it holds, when the source says so."""
    ends_memories: list[str] = Field(default_factory=list)
    """The ids of the memories that it makes untrue, and of the tasks that it reports as done."""
    ends_candidates: list[str] = Field(default_factory=list)
    """The same for earlier candidates, which are not stored yet: their texts."""


class Window(Contract):
    """The input of one extraction: consecutive messages of one session."""

    context: list[Source] = Field(default_factory=list)
    """Earlier messages, already extracted. They explain the new ones."""
    new: list[Source]


class Finding(Contract):
    """Why one check did not pass."""

    check: CheckName
    reason: str
    by: str = "rules"
    """`rules`, or the model's name."""


class Claim(Contract):
    """A candidate with the messages needed to judge it."""

    candidate: Candidate
    cited: list[Source]
    context: list[Source] = Field(default_factory=list)
    """Messages shortly before the cited ones. They resolve references, but do not count as evidence."""
    doubts: list[Finding] = Field(default_factory=list)
    """What the rules found against it and cannot prove. A model that judges it is shown these."""


class Verdict(Contract):
    verdict: Literal["pass", "correct", "drop"]
    candidate: Candidate
    """As it may be stored: corrected, when the verdict is `correct`."""
    findings: list[Finding] = Field(default_factory=list)
    evidence: Citation | None = None
    """The span that a model quoted for its verdict, if the claim's messages really hold it."""


class Usage(Contract):
    """What model calls cost, failed ones included."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
