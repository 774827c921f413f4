"""A growing transcript that is sent whole on every turn, without ids: the CPU time of one more turn.

Reading it means parsing its JSON and checking it as an event. The sender's part also redacts it.
"""

import argparse
import json
import statistics
from itertools import cycle
from pathlib import Path

from afterturn.contracts.events import Event
from afterturn.pipeline.events.envelope import seal
from tests.benchmarks.inline_home import cpu_seconds, scratch_client
from tests.inline import assistant, drain, user

REPEATS = 7


def transcript(events, turns):
    lines = events.read_text().splitlines()
    texts = cycle([message["content"] for event in map(json.loads, lines) for message in event["messages"]])
    return [role(f"{next(texts)} ({turn})") for turn in range(turns) for role in (user, assistant)]


def measure(store, messages):
    """Median milliseconds to read, to send and to process each of the transcript's last turns."""
    store.turn_end(messages[: -2 * REPEATS], session="growing")
    drain()
    rounds = []
    for end in range(len(messages) - 2 * REPEATS + 2, len(messages) + 1, 2):
        line = seal({"kind": "turn_end", "messages": messages[:end]}, "any").line
        reading = cpu_seconds(Event.model_validate_json, line)
        sending = cpu_seconds(store.turn_end, messages[:end], session="growing")
        rounds.append((reading, sending, cpu_seconds(drain)))
    return [1000 * statistics.median(column) for column in zip(*rounds, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", type=Path, help="LoCoMo's events, for their texts")
    parser.add_argument("--turns", type=int, nargs=2, default=[50, 4950])
    options = parser.parse_args()
    with scratch_client() as client:
        rows = [measure(client.store(f"s{n}"), transcript(options.events, n)) for n in options.turns]
    for turns, (reading, sending, processing) in zip(options.turns, rows, strict=True):
        print(
            f"{turns:,} turns: reading {reading:.1f} ms, sending {sending:.1f}, the stages {processing:.1f}"
        )
    reading, sending, processing = (long - short for short, long in zip(*rows, strict=True))
    print(
        f"What the length adds, in readings: sending {sending / reading:.1f}, "
        f"the stages {processing / reading:.1f} (target: little more than 1)"
    )


if __name__ == "__main__":
    main()
