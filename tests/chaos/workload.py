"""Seeded events that keep every kind of worker busy, and a model script whose reading no batching changes."""

import json
import random
import re
from datetime import UTC, datetime, timedelta

from afterturn.testing import default_script
from tests.inline import assistant, user

_START = datetime(2025, 3, 1, tzinfo=UTC)
_SESSION_EVENTS = 20
_TEAMS = ["billing", "search", "mobile", "payments"]
_SERVICES = ["Atlas", "Borealis", "Cobalt"]
_COMMANDS = ["npm test", "npm version patch", "npm publish"]
_TICKET = re.compile(r"Ticket \d+ belongs to the \w+ team\.")
_PORT = re.compile(r"The port of (\w+) is (\d+)\.")


def events(seed, count, stores):
    """Each store has two sessions open at a time. Every event and message has an id of its own."""
    chance = random.Random(seed)
    # Short runs get short sessions and more to remember, so that they too reach dreams and skills.
    length = max(2, min(_SESSION_EVENTS, count // stores // 12))
    talk = min(0.5, 2 / length)
    made = []
    for number in range(count):
        store, place = number % stores, number // stores
        event = {
            "kind": "turn_end",
            "id": f"e{number}",
            "store": f"store-{store}",
            "session": f"s{place // (2 * length)}-{place % 2}",
            "at": (_START + timedelta(minutes=number)).isoformat(),
        }
        if place % (2 * length) == 2 * length - 1:
            event |= {"kind": "idle", "messages": []}
        elif place % (4 * length) == 0:
            event |= {"messages": _tool_run(), "outcome": {"score": 1}}
        elif chance.random() < talk:
            event["messages"] = [user(_fact(chance, number))]
        else:
            event["messages"] = [user("Thanks!")]
        for position, message in enumerate(event["messages"]):
            message["id"] = f"m{number}-{position}"
        made.append(event)
    return made


def _fact(chance, number):
    """Tickets are told again and again, and each port replaces the one before."""
    if chance.random() < 0.3:
        return f"The port of {chance.choice(_SERVICES)} is {10000 + number}."
    ticket = chance.randrange(100, 140)
    return f"Ticket {ticket} belongs to the {_TEAMS[ticket % len(_TEAMS)]} team."


def _tool_run():
    messages = [user("Please release the package")]
    for number, command in enumerate(_COMMANDS):
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        messages += [
            assistant(None, tool_calls=[{"id": str(number), "function": function}]),
            {"role": "tool", "tool_call_id": str(number), "content": "ok"},
        ]
    return [*messages, assistant("Done.")]


def script(request):
    if request.task != "extract":
        return default_script(request)
    memories = []
    for line in request.new_lines:
        memory = {"text": line.text, "lines": [line.number], "quote": line.text}
        if port := _PORT.fullmatch(line.text):
            memories.append(
                memory | {"subject": port[1], "attribute": "port", "value": port[2], "single": True}
            )
        elif _TICKET.fullmatch(line.text):
            memories.append(memory)
    return {"memories": memories}
