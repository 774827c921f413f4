"""The arguments that every stage's `run` receives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from afterturn.contracts.jobs import Ending, Job
from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.reasoning.reasoners.protocol import Reasoner
from afterturn.pipeline.reasoning.vocabulary import Vocabulary
from afterturn.pipeline.store.store import Store

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.models.model import Model


@dataclass(frozen=True)
class Context:
    settings: Settings
    outbox: Outbox
    store: Store
    vocabulary: Vocabulary
    reasoner: Reasoner
    model: "Model | None"
    """The reasoner's model, if one is configured. Direct calls to it count toward the job's usage too."""


StageFunction = Callable[[Context, Sequence[Job]], list[Ending]]
"""Runs a batch of one store's jobs and returns an ending for each. If it raises, the whole batch fails."""
