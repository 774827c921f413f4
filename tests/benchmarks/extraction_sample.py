"""What the built-in reasoner makes of real conversations: its rate, its speed and a random sample to read.

python -m tests.benchmarks.extraction_sample [--sample N] [--seed N] DATA_PATH...

A path is a file of events in JSON Lines, or MemoryBank's JSON file of dialogues.
"""

import argparse
import json
import random
import time
from pathlib import Path

from afterturn.contracts.candidates import Window
from afterturn.contracts.events import Source, ToolCall
from afterturn.pipeline.reasoning.reasoners.builtin import BuiltinReasoner
from afterturn.pipeline.reasoning.reasoners.protocol import NothingKnown


def events(path):
    text = path.read_text(encoding="utf-8-sig")
    if path.suffix == ".jsonl":
        yield from (json.loads(line) for line in text.split("\n") if line.strip())
        return
    for user, person in json.loads(text).items():
        for day, turns in person["history"].items():
            for turn in turns:
                messages = [
                    {"role": "user", "content": turn["query"]},
                    {"role": "assistant", "content": turn["response"]},
                ]
                yield {"session": day, "user": user, "at": f"{day}T12:00:00+08:00", "messages": messages}


def window(event):
    return Window(
        new=[
            Source(
                id=str(place),
                session=event["session"],
                user=event.get("user"),
                at=message.get("at") or event["at"],
                role=message["role"],
                name=message.get("name"),
                content=message.get("content") or "",
                tool_call_id=message.get("tool_call_id"),
                tool_calls=[
                    ToolCall(id=call["id"], **call["function"]) for call in message.get("tool_calls") or []
                ],
            )
            for place, message in enumerate(event.get("messages", []))
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--sample", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    reasoner, made = BuiltinReasoner(), []
    for path in options.paths:
        windows = [window(event) for event in events(path)]
        started = time.process_time()
        found = [
            (each, candidate) for each in windows for candidate in reasoner.extract(each, NothingKnown())
        ]
        spent = time.process_time() - started
        messages = sum(len(each.new) for each in windows)
        print(
            f"{path.parent.name}: {messages} messages, {len(found)} memories, "
            f"{100 * len(found) / messages:.1f} per 100 messages, "
            f"{1000 * spent / messages:.2f} CPU ms a message"
        )
        made += found
    sample = random.Random(options.seed).sample(made, min(options.sample, len(made)))
    for number, (each, candidate) in enumerate(sample, 1):
        print(f"{number}. [{candidate.kind}] {candidate.text}")
        for citation in candidate.citations:
            source = each.new[int(citation.message)]
            print(f"     {source.speaker}, {source.at.date()}: {citation.quote}")


if __name__ == "__main__":
    main()
