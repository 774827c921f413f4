"""Which reasoner the settings ask for. A configured model is never replaced by the rules, even if it fails.

Each is imported only when chosen: the providers' libraries cost 100 MB and two seconds.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.reasoning.reasoners.protocol import Reasoner
from afterturn.pipeline.reasoning.vocabulary import Vocabulary

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.models.model import Model


def choose_model(settings: Settings, store: str | None = None, *, can_wait: bool = False) -> Model | None:
    """With a store, each call is held to its budget: see `Account`."""
    if settings.model is None:
        return None
    from afterturn.pipeline.ledger.budget import Account
    from afterturn.pipeline.reasoning.models.model import Model

    account = None if store is None else Account(settings, store, can_wait)
    return Model(
        settings.model, settings.model_url, settings.model_timeout, meter=account, key=settings.model_key
    )


def choose_reasoner(model: Model | None, vocabulary: Vocabulary | None = None) -> Reasoner:
    if model is None:
        from afterturn.pipeline.reasoning.reasoners.builtin import BuiltinReasoner

        return BuiltinReasoner(vocabulary.schema if vocabulary else None)
    from afterturn.pipeline.reasoning.reasoners.model import ModelReasoner

    return ModelReasoner(model, vocabulary.guidance() if vocabulary else "")
