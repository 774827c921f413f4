"""Deterministic validation: what the cited messages do not bear out is corrected or dropped."""

from afterturn.pipeline.reasoning.checks.requests import with_refusals
from afterturn.pipeline.reasoning.checks.trust import distrust, planted_instructions
from afterturn.pipeline.reasoning.checks.verdicts import check

__all__ = ["check", "distrust", "planted_instructions", "with_refusals"]
