"""The request bodies of the HTTP routes that control jobs."""

from pydantic import ConfigDict, Field

from afterturn.contracts.base import Contract
from afterturn.contracts.jobs import Stage


class _JobOrder(Contract):
    model_config = ConfigDict(defer_build=False, extra="forbid")

    store: str | None = None
    """By default every store, or the token's if it has only one."""


class RetryOrder(_JobOrder):
    jobs: list[str] = Field(default_factory=list)
    """The ids of dead letters. By default, all of them."""


class DiscardOrder(_JobOrder):
    """Give either `jobs` or `all`."""

    jobs: list[str] = Field(default_factory=list)
    all: bool = False


class PauseOrder(_JobOrder):
    stage: Stage | None = None
    """By default every stage."""
