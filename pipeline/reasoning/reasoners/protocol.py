"""The interface that the built-in reasoner and the model reasoner both implement."""

from collections.abc import Sequence
from typing import Protocol

from afterturn.contracts.candidates import Candidate, Claim, Usage, Verdict, Window
from afterturn.contracts.memories import Memory


class Known(Protocol):
    """A read-only look at the memories that a store already holds."""

    def search(self, query: str, limit: int) -> list[Memory]:
        """Active memories, best first."""

    def read(self, memory_id: str) -> Memory | None: ...


class NothingKnown:
    def search(self, query: str, limit: int) -> list[Memory]:
        return []

    def read(self, memory_id: str) -> Memory | None:
        return None


class Reasoner(Protocol):
    @property
    def name(self) -> str:
        """`builtin`, or the model as configured. Each memory records it."""

    @property
    def prompt_version(self) -> str:
        """The version of the extraction prompts or rules. Each memory records it."""

    def extract(self, window: Window, known: Known) -> list[Candidate]:
        """Candidates in the order of their messages. Each should cite at least one new message."""

    def judge(self, claims: Sequence[Claim]) -> list[Verdict]:
        """The reasoner's own verdict on each claim, in order. The deterministic checks run apart."""

    def take_usage(self) -> Usage:
        """The usage since the last call of this method, failed requests included."""
