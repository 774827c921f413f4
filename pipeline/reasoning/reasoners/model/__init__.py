"""The reasoner that asks a language model."""

from afterturn.pipeline.reasoning.reasoners.model.reasoner import ModelReasoner

__all__ = ["ModelReasoner"]
