"""Real workers wait out a provider that refuses or ignores every request, and lose no attempt."""

import json

import pytest

from afterturn.testing import Hang, Raw, default_script
from tests.rig import turn, until

OVER_BUDGET = Raw(400, json.dumps({"error": {"type": "budget_exceeded", "message": "Key scripted-key."}}))


def rewording(request):
    """Only a memory that is not a copy of its source is sent to the judge."""
    answer = default_script(request)
    if request.task == "extract":
        answer["memories"] = [one | {"text": one["text"].replace(".", " now.")} for one in answer["memories"]]
    return answer


@pytest.mark.parametrize(
    ("task", "trouble", "cause"),
    [("extract", OVER_BUDGET, "budget_exceeded"), ("judge", Hang(), "minimal request timed out")],
)
def test_work_waits_with_its_attempts_and_status_says_why(rig, model, task, trouble, cause):
    def failing_from_that_task_on(request):
        return trouble if any(asked.task == task for asked in model.requests) else rewording(request)

    model.script = failing_from_that_task_on
    rig.environment |= {"AFTERTURN_MAX_ATTEMPTS": "1", "AFTERTURN_MODEL_TIMEOUT": "2"}
    rig.hook(turn("I live in Oslo."), turn("I own a cat.", "t"))
    rig.up()
    until(lambda: cause in str(rig.json("status")))
    until(lambda: sum(asked.task == task for asked in model.requests) > 2)
    status = str(rig.json("status"))
    model.script = rewording
    events = rig.settle()
    assert (events.done, events.dead) == (2, 0)
    assert rig.texts() == ["I live in Oslo now.", "I own a cat now."]
    assert "scripted-key" not in status + rig.log.read_text()
