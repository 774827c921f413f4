"""The reasoner that needs no model: conservative rules for English and Chinese."""

from afterturn.pipeline.reasoning.reasoners.builtin.reasoner import BuiltinReasoner

__all__ = ["BuiltinReasoner"]
