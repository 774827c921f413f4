"""Every stage has the shape that the docstring of `pipeline.stages` describes."""

import importlib
import inspect

import pytest

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.stages.runner import STAGES

STEPS = ["_read", "_plan", "_commit", "_follow_up"]


@pytest.mark.parametrize("stage", Stage)
def test_a_stage_opens_with_run_and_has_its_steps_in_order(stage):
    module = importlib.import_module(f"afterturn.pipeline.stages.{stage.value}.stage")
    defined = [
        name
        for name, item in vars(module).items()
        if inspect.isfunction(item) and item.__module__ == module.__name__
    ]
    steps = [name for name in defined if name in STEPS]

    assert stage in STAGES
    assert defined[0] == "run"
    assert steps[0] == "_read"
    assert steps == sorted(steps, key=STEPS.index)
