"""Seeded waves of events, each with work for all five stages, and a model script.

What a store holds in the end depends neither on how its jobs were batched nor on when it evolved and dreamt.
"""

import json
import random
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from afterturn.testing import Reply, default_script
from tests.inline import assistant, user

_PACKAGES = (
    "amber birch cedar delta ember fjord grove heron ivory jade kelp lotus maple nova onyx pearl".split()
)
MOST_WAVES = len(_PACKAGES)
"""Of one store, since each teaches it a new skill."""
FEWEST_EVENTS = 6
"""In a wave."""

_START = datetime(2025, 3, 1, tzinfo=UTC)
_TEAMS = ["billing", "search", "mobile", "payments"]
_SERVICES = ["Atlas", "Borealis", "Cobalt"]
_REWORDED = 8
"""Tickets of a store that are told in two ways. A dream that retires ten memories may be held for review."""
_TICKET = re.compile(r"(Ticket (\d+)) (?:now )?belongs to the \w+ team\.")
_PORT = re.compile(r"The port of (\w+) is (\d+)\.")


def waves(seed, count, stores, number):
    """The stores take turns. Every event and message has an id of its own."""
    chance, made = random.Random(seed), []
    for wave in range(number):
        numbers = range(count * wave // number, count * (wave + 1) // number)
        made.append(_wave(chance, wave // stores, numbers))
        for serial, event in zip(numbers, made[-1], strict=True):
            at = (_START + timedelta(minutes=serial)).isoformat()
            event |= {"id": f"e{serial}", "store": f"store-{wave % stores}", "at": at}
            for position, message in enumerate(event["messages"]):
                message["id"] = f"m{serial}-{position}"
    return made


def ask(client, store):
    """What follows a wave. Unasked, a store evolves and dreams only when it has no turn left."""
    client.store(store).skills.evolve(wait=False)
    client.store(store).dream(wait=False)


def _wave(chance, lap, numbers):
    """Three runs that make a skill, a ticket in two wordings for a dream to merge, and talk in two sessions."""
    ticket = 100 + lap % _REWORDED
    said = [_ticket(ticket), _ticket(ticket).replace("belongs", "now belongs")]
    talk = max(0.15, 4 / len(numbers))
    said += [_fact(chance, n) if chance.random() < talk else "Thanks!" for n in numbers[FEWEST_EVENTS:]]
    # A session goes on into the store's next wave.
    events = [
        {"kind": "turn_end", "session": f"talk-{(lap + n % 2) // 2}-{n % 2}", "messages": [user(text)]}
        for n, text in enumerate(said)
    ]
    for n in range(3):
        run = {"session": f"run-{lap}-{n}", "messages": _tool_run(_PACKAGES[lap]), "outcome": {"score": 1}}
        events.append({"kind": "turn_end", **run})
    chance.shuffle(events)
    return [*events, {"kind": "idle", "session": events[-1]["session"], "messages": []}]


def _fact(chance, number):
    """Tickets are told again and again, and each port replaces the one before."""
    if chance.random() < 0.3:
        return f"The port of {chance.choice(_SERVICES)} is {10000 + number}."
    return _ticket(chance.randrange(100, 140))


def _ticket(number):
    return f"Ticket {number} belongs to the {_TEAMS[number % len(_TEAMS)]} team."


def _tool_run(package):
    messages = [user(f"Please release {package}")]
    for number, verb in enumerate(["build", "sign", "publish"]):
        function = {"name": f"{verb}_{package}", "arguments": json.dumps({"channel": "stable"})}
        messages += [
            assistant(None, tool_calls=[{"id": str(number), "function": function}]),
            {"role": "tool", "tool_call_id": str(number), "content": "ok"},
        ]
    return [*messages, assistant("Done.")]


def script(request):
    if request.task == "extract":
        return {"memories": [memory for line in request.new_lines if (memory := _memory(line))]}
    if request.task == "dream" and not request.tool_results and (merges := _merges(request.memories)):
        return Reply(tool_calls=merges)
    return default_script(request)


def _memory(line):
    memory = {"text": line.text, "lines": [line.number], "quote": line.text}
    if port := _PORT.fullmatch(line.text):
        return memory | {"subject": port[1], "attribute": "port", "value": port[2], "single": True}
    if ticket := _TICKET.fullmatch(line.text):
        return memory | {"subject": ticket[1]}
    return None


def _merges(memories):
    told = defaultdict(list)
    for memory in memories:
        if ticket := _TICKET.fullmatch(memory["text"]):
            told[int(ticket[2])].append(memory["id"])
    return [("merge", {"ids": ids, "text": _ticket(number)}) for number, ids in told.items() if len(ids) > 1]
