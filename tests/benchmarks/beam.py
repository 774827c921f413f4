"""The prompt block on BEAM, conversations between a user and an assistant, beside two BM25 baselines.

Usage: python -m tests.benchmarks.beam FOLDER [HOME]

FOLDER holds `events.jsonl` and `questions.jsonl`. The block is measured at its default budget, at half and at
double. Set AFTERTURN_EMBEDDER to measure with vectors. A HOME that is given is kept for the next run.
"""

import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from afterturn import Client

BUDGET = 4000
MEASURES = ("evidence", "answer", "instruction", "preference")


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def long_words(text):
    return set(re.findall(r"[a-z]{4,}", text.lower()))


def scores(questions, answer):
    """`answer` gives a question's block and its source messages in order. Each measure is in percent."""
    found = defaultdict(list)
    for question in questions:
        block, sources = answer(question)
        if question["standing"]:
            wanted = long_words(question["standing"])
            shown = any(len(wanted & long_words(line)) >= 0.7 * len(wanted) for line in block.splitlines())
            found[question["ability"].removesuffix("_following")].append(shown)
            continue
        evidence = set(question["evidence"])
        found["evidence"].append(len(evidence & set(list(dict.fromkeys(sources))[:10])) / len(evidence))
        if question["states"]:
            found["answer"].append(all(text.lower() in block.lower() for text in question["states"]))
    return {measure: 100 * statistics.mean(found[measure]) for measure in MEASURES}


def ours(client, budget=BUDGET):
    def answer(question):
        result = client.store(question["store"]).recall(question["question"], budget=budget)
        return result.context, [source.message for item in result.items for source in item.sources]

    return answer


def bm25(events, roles):
    """The ten best messages, each cut to a tenth of the budget."""
    stores = defaultdict(list)
    for event in events:
        for message in (message for message in event["messages"] if message["role"] in roles):
            stores[event["store"]].append((message, Counter(re.findall(r"\w+", message["content"].lower()))))

    def answer(question):
        messages = stores[question["store"]]
        mean_length = statistics.mean(words.total() for _, words in messages)
        terms = set(re.findall(r"\w+", question["question"].lower()))
        holders = {term: sum(term in words for _, words in messages) for term in terms}
        idf = {term: math.log(1 + (len(messages) - n + 0.5) / (n + 0.5)) for term, n in holders.items()}

        def score(words):
            length = 1.5 * (0.25 + 0.75 * words.total() / mean_length)
            return sum(idf[term] * words[term] * 2.5 / (words[term] + length) for term in terms)

        best = [message for message, _ in sorted(messages, key=lambda pair: -score(pair[1]))[:10]]
        block = "\n".join(" ".join(message["content"].split())[: BUDGET // 10] for message in best)
        return block, [message["id"] for message in best]

    return answer


def ingest(folder, home):
    if not home.exists():
        command = [sys.executable, "-m", "afterturn", "ingest", str(folder / "events.jsonl")]
        subprocess.run(command, env=os.environ | {"AFTERTURN_HOME": str(home)}, check=True)


def report(folder, home):
    """Print the table, and return our scores at the default budget."""
    ingest(folder, home)
    events, questions = rows(folder / "events.jsonl"), rows(folder / "questions.jsonl")
    with Client(home) as client:
        methods = {
            f"afterturn, budget {budget}": ours(client, budget)
            for budget in (BUDGET, BUDGET // 2, BUDGET * 2)
        }
        methods["BM25, all messages"] = bm25(events, ("user", "assistant"))
        methods["BM25, users' messages"] = bm25(events, ("user",))
        print(f"{'':24}", *(f"{measure:>11}" for measure in MEASURES))
        results = {name: scores(questions, answer) for name, answer in methods.items()}
    for name, result in results.items():
        print(f"{name:24}", *(f"{score:11.1f}" for score in result.values()))
    return results[f"afterturn, budget {BUDGET}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report(Path(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) > 2 else f"{scratch}/home"))
