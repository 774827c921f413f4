"""Helpers for testing programs that use afterturn, with no real model in reach."""

from afterturn.pipeline.reasoning.models.scripted.script import (
    Hang,
    Raw,
    Reply,
    Request,
    Script,
    ShownLine,
    default_script,
    in_turn,
)
from afterturn.pipeline.reasoning.models.scripted.server import ScriptedModel

__all__ = [
    "Hang",
    "Raw",
    "Reply",
    "Request",
    "Script",
    "ScriptedModel",
    "ShownLine",
    "default_script",
    "in_turn",
]
