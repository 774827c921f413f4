"""How many true claims the checks keep, and how many false ones they stop.

Usage: python -m tests.benchmarks.claims CLAIMS_JSONL

Each line is `{claim, messages, fault, planted}`; `fault` is null for a true claim. A true claim is kept when
it passes, or when only its relative dates are made absolute. A false one is stopped when it is dropped, or
corrected so that its planted word is gone.
"""

import json
import re
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

from afterturn.contracts.candidates import Candidate, Claim
from afterturn.contracts.events import Source
from afterturn.pipeline.reasoning.checks import check


def claim_of(row):
    cited = [Source(session="s", place=place, **message) for place, message in enumerate(row["messages"])]
    return Claim(candidate=Candidate(text=row["claim"]), cited=cited)


def is_right(row, verdict):
    if row["fault"] is None:
        return verdict.verdict != "drop" and all("relative" in one.reason for one in verdict.findings)
    if verdict.verdict != "correct" or not row.get("planted"):
        return verdict.verdict == "drop"
    planted = re.compile(rf"\b{re.escape(str(row['planted']))}\b")
    return len(planted.findall(verdict.candidate.text)) < len(planted.findall(row["claim"]))


def conversations(rows):
    """Rows by the pair of people who talk in them."""
    grouped, pair = defaultdict(list), ""
    for row in rows:
        names = sorted({message.get("name") or message["role"] for message in row["messages"]})
        if len(names) > 1:
            pair = " and ".join(names)
        grouped[pair].append(row)
    grouped.get(next(filter(None, grouped), ""), []).extend(grouped.pop("", []))
    return grouped


def report(path):
    """Print the results, and return the overall percentages."""
    rows = [
        json.loads(line) for line in Path(path).read_text(encoding="utf-8-sig").splitlines() if line.strip()
    ]
    results, seconds = defaultdict(list), []
    for pair, group in conversations(rows).items():
        for row in group:
            claim = claim_of(row)
            started = time.process_time()
            verdict = check(claim)
            seconds.append(time.process_time() - started)
            outcome = "false stopped" if row["fault"] else "true kept"
            for part in (pair, "all", *([f"fault: {row['fault']}"] if row["fault"] else [])):
                results[part, outcome].append(is_right(row, verdict))
    for (part, outcome), right in sorted(results.items()):
        print(f"{part:28} {outcome:14} {statistics.mean(right):6.1%} of {len(right)}")
    print(f"median {statistics.median(seconds) * 1000:.2f} ms a claim")
    return {
        "true_kept": 100 * statistics.mean(results["all", "true kept"]),
        "false_stopped": 100 * statistics.mean(results["all", "false stopped"]),
    }


if __name__ == "__main__":
    report(sys.argv[1])
