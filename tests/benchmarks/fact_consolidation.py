"""Facts that overrule earlier ones: `python -m tests.benchmarks.fact_consolidation DATA`.

DATA holds events.jsonl and questions.jsonl, whose rows have `hops`, `question` and `answers`. A single-hop
question counts when the first item holds an answer, a multi-hop one when one of the first ten does. No model
is used, and settings are the defaults.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from afterturn import Client


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


def ingest(events, home):
    """Through the command, with none of the caller's settings, so that no model reads the events."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("AFTERTURN_")}
    command = [Path(sys.executable).with_name("afterturn"), "ingest", events, "--json"]
    subprocess.run(command, env=variables | {"AFTERTURN_HOME": home}, stdout=subprocess.PIPE, check=True)


def measure(store, questions, effort):
    """The percentages answered by the first item and by the first ten, mean rounds, and median milliseconds."""
    ranks, rounds, seconds = [], [], []
    for question in questions:
        start = time.perf_counter()
        result = store.recall(question["question"], effort=effort)
        seconds.append(time.perf_counter() - start)
        rounds.append(result.rounds)
        answers = [answer.casefold() for answer in question["answers"]]
        ranks.append([any(answer in item.text.casefold() for answer in answers) for item in result.items])
    first, ten = (100 * statistics.mean(any(held[:depth]) for held in ranks) for depth in (1, 10))
    return first, ten, statistics.mean(rounds), 1000 * statistics.median(seconds)


def report(data):
    """Print the results, and return the percentages for single hops at low effort and multiple hops at high."""
    scores = {}
    questions, name = rows(data / "questions.jsonl"), rows(data / "events.jsonl")[0]["store"]
    for variable in [variable for variable in os.environ if variable.startswith("AFTERTURN_")]:
        del os.environ[variable]
    with tempfile.TemporaryDirectory() as home, Client(home) as client:
        ingest(data / "events.jsonl", home)
        print("hops    effort  questions  first item  first ten  rounds  p50 ms")
        for hops in dict.fromkeys(question["hops"] for question in questions):
            asked = [question for question in questions if question["hops"] == hops]
            for effort in ("low", "high"):
                first, ten, rounds, median = measure(client.store(name), asked, effort)
                print(f"{hops:8}{effort:6}{len(asked):11}{first:12.1f}{ten:11.1f}{rounds:8.1f}{median:8.1f}")
                if (hops, effort) == ("single", "low"):
                    scores["single_hop"] = first
                elif (hops, effort) == ("multi", "high"):
                    scores["multi_hop"] = ten
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    report(parser.parse_args().data)
