"""What learning a schema gives."""

from pydantic import Field

from afterturn.contracts.base import Contract
from afterturn.contracts.candidates import Usage
from afterturn.contracts.repairs import MemoryChange

ROUNDS = 3
MOST_ROUNDS = 20
MOST_MESSAGES = 50_000
MOST_QUESTIONS = 5_000


class Round(Contract):
    """One change to the schema, scored on the questions that were held out."""

    number: int
    """0 is the proposal from the messages alone. Later ones come from missed questions."""
    score: float
    kept: bool


class LearnedSchema(Contract):
    text: str
    """The proposed `schema.yaml`."""
    diff: str
    """A unified diff from the store's present one. Empty if nothing is proposed."""
    messages: int
    """How many of the store's messages it was learned from and tried on."""
    added: list[MemoryChange] = Field(default_factory=list)
    """The active memories that those messages give under the proposal, and not under the present schema."""
    changed: list[MemoryChange] = Field(default_factory=list)
    dropped: list[MemoryChange] = Field(default_factory=list)
    unchanged: int = 0
    held_out: int = 0
    """How many questions the scores are of. No change is proposed from these."""
    score_before: float | None = None
    score_after: float | None = None
    rounds: list[Round] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    warnings: list[str] = Field(default_factory=list)
    applied: bool = False
