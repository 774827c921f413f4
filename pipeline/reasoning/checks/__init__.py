"""Validation without a model: a claim that its cited messages do not support is corrected or dropped."""

from afterturn.pipeline.reasoning.checks.requests import with_refusals
from afterturn.pipeline.reasoning.checks.trust import planted_instructions, quarantine_reason
from afterturn.pipeline.reasoning.checks.verdicts import check

__all__ = ["check", "planted_instructions", "quarantine_reason", "with_refusals"]
