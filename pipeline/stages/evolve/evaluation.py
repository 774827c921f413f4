"""Run the operator's evaluation command on a copy of a candidate. It is trusted, so it runs outside the sandbox."""

import os
import shlex
from contextlib import ExitStack

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.skills import Package, Trial
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.stages.evolve.commands import copy_of, run_command


def evaluate(command: str, package: Package, published: Package | None, seconds: float) -> Trial:
    """`package` must have passed `check_package`."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        return Trial(name="evaluation", result="failed", detail=f"the command cannot be read: {error}")
    if not words:
        return Trial(name="evaluation", result="failed", detail="the command is empty")
    with ExitStack() as copies:
        folder = str(copies.enter_context(copy_of(package)))
        try:
            earlier = str(copies.enter_context(copy_of(published))) if published else ""
        except InvalidInput as fault:
            detail = redact(f"the published version cannot be copied: {fault}")
            return Trial(name="evaluation", result="failed", detail=detail)
        environment = {**os.environ, "AFTERTURN_SKILL": folder, "AFTERTURN_PUBLISHED_SKILL": earlier}
        result = run_command([*words, folder], environment, seconds)
    if result.fault:
        return Trial(name="evaluation", result="failed", detail=f"the command {result}")
    return Trial(name="evaluation", result="passed", detail=result.output)
