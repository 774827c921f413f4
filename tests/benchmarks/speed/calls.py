"""What a scripted model, which proposes each message as a memory, is sent."""

import json
from collections import Counter

from afterturn.testing import ScriptedModel
from tests.benchmarks.speed.bench import PATIENCE_SECONDS, events_of, scratch_rig, work_off


def one_by_one(rig, events):
    for event in events:
        store = rig.client.store(event["store"])
        store.turn_end(event["messages"], session=event["session"], at=event["at"]).wait(PATIENCE_SECONDS)


def calls(options):
    """A token is taken as four characters of the request's messages and tools."""
    with ScriptedModel() as model, scratch_rig(**model.environment()) as rig:
        rig.up()
        for lane, send in (("live", one_by_one), ("backlog", work_off)):
            events = events_of(options.events, options.messages // 2, lane)
            hundreds = sum(len(event["messages"]) for event in events) / 100
            model.requests.clear()
            send(rig, events)
            sent = [[request.body["messages"], request.body.get("tools")] for request in model.requests]
            tokens = len(json.dumps(sent, ensure_ascii=False)) / 4
            tasks = Counter(request.task for request in model.requests)
            yield (
                f"{lane}, per 100 messages: {len(sent) / hundreds:.1f} calls "
                f"({', '.join(f'{task} {count / hundreds:.1f}' for task, count in tasks.items())}), "
                f"{tokens / hundreds:,.0f} prompt tokens"
            )
