"""Deterministic validation: what the cited messages do not bear out is corrected or dropped."""

from afterturn.pipeline.checks.requests import with_refusals
from afterturn.pipeline.checks.trust import distrust, planted_instructions
from afterturn.pipeline.checks.verdicts import check

__all__ = ["check", "distrust", "planted_instructions", "with_refusals"]
