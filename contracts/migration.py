"""The result of copying a home into a cluster's database."""

from typing import Literal

from pydantic import Field

from afterturn.contracts.base import Contract

StoreOutcome = Literal["copied", "extended", "present"]
"""`extended`: it replaced a shorter copy. `present`: the database had all its commits."""


class MigratedStore(Contract):
    store: str
    commits: int
    outcome: StoreOutcome


class Migrated(Contract):
    """The counts are of what this run added to the database."""

    home: str
    stores: list[MigratedStore] = Field(default_factory=list)
    events: int = 0
    """Those that their stores do not hold yet."""
    jobs: int = 0
    dead_letters: int = 0
    """They count among the jobs too."""
    tokens: int = 0
    webhooks: int = 0
    warnings: list[str] = Field(default_factory=list)
