"""What a scripted model, which proposes each message as a memory, is sent by us and by mem0."""

import json
import tempfile
from collections import Counter
from contextlib import closing
from itertools import groupby
from operator import itemgetter

from afterturn.testing import ScriptedModel, default_script
from tests.benchmarks.mem0_peer import Mem0Peer
from tests.benchmarks.speed.bench import PATIENCE_SECONDS, events_of, scratch_rig, work_off


def calls(options):
    yield from ours(options, default_script, "copying")
    yield from ours(options, rewording_script, "rewording")
    if options.mem0:
        yield from mem0s(options)


def rewording_script(request):
    """Retells each message in the third person, with every third word replaced, so that it needs the judge."""
    answer = default_script(request)
    if request.task == "extract":
        speakers = {line.number: line.speaker for line in request.new_lines}
        for memory in answer["memories"]:
            words = [word if n % 3 else "something" for n, word in enumerate(memory["text"].split(), 1)]
            memory["text"] = f"{speakers[memory['lines'][0]]} mentioned that {' '.join(words)}"
    return answer


def ours(options, script, title):
    with ScriptedModel(script) as model, scratch_rig(**model.environment()) as rig:
        rig.up()
        for lane, send in (("live", one_by_one), ("backlog", work_off)):
            events = events_of(options.events, options.messages // 2, lane)
            model.requests.clear()
            send(rig, events)
            yield cost(f"{title}, {lane}", model.requests, events)


def one_by_one(rig, events):
    for event in events:
        store = rig.client.store(event["store"])
        store.turn_end(event["messages"], session=event["session"], at=event["at"]).wait(PATIENCE_SECONDS)


def mem0s(options):
    with tempfile.TemporaryDirectory() as folder, closing(Mem0Peer(options.mem0, folder)) as peer:
        for unit, key in (("turn", id), ("session", itemgetter("store", "session"))):
            events = events_of(options.events, options.messages // 2, unit)
            peer.model.requests.clear()
            for _, (*together,) in groupby(events, key):
                # mem0 shows its model no `name`.
                messages = [
                    {"role": message["role"], "content": f"{message['name']}: {message['content']}"}
                    for event in together
                    for message in event["messages"]
                ]
                stored = peer.extract(together[0]["store"], messages)
                # It takes an answer that it cannot read for nothing to remember.
                assert stored, "mem0 stored none of what the script proposed"
            yield cost(f"mem0, a {unit} per add", peer.model.requests, events)


def cost(title, requests, events):
    hundreds = sum(len(event["messages"]) for event in events) / 100
    tasks = Counter(request.task or "extract" for request in requests)
    sent = tokens([[request.body["messages"], request.body.get("tools")] for request in requests])
    fixed = [tokens([request.body["messages"][0], request.body.get("tools")]) for request in requests]
    return (
        f"{title}, per 100 messages: {len(requests) / hundreds:.1f} calls "
        f"({', '.join(f'{task} {count / hundreds:.1f}' for task, count in tasks.items())}), "
        f"{sent / hundreds:,.0f} prompt tokens, {sum(fixed) / hundreds:,.0f} of them instructions and tools"
    )


def tokens(sent):
    """A token is taken as four characters of JSON."""
    return len(json.dumps(sent, ensure_ascii=False)) / 4
