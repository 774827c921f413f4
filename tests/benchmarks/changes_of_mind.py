"""How often the block gives what a user once said without their later change of mind.

Usage: python -m tests.benchmarks.changes_of_mind [HOME] [--verbose]

Each pair in `changes_of_mind.jsonl` has an old message, a new one that overturns it, a question that calls
for the old one, and for each message a marker: the words by which it is recognised in a block. The pairs are
model-labelled. Each goes into a store of its own, among unrelated turns from `changes_of_mind_filler.jsonl`,
and is recalled with default settings. Work from the main set: the held-out set shows whether a gain carries
over to other wording, so its cases are never printed.
"""

import argparse
import json
import logging
import os
import random
import re
import statistics
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import structlog

from afterturn import Client
from tests.inline import assistant, drain, user

PAIRS = Path(__file__).with_name("changes_of_mind.jsonl")
FILLER = Path(__file__).with_name("changes_of_mind_filler.jsonl")
USER = "sam"
FIRST_DAY = datetime(2026, 3, 2, 10, tzinfo=UTC)
# Exchanges of two turns each. Three days of them bury a pair among 36 unrelated turns.
EXCHANGES_PER_DAY = 6


@dataclass
class Outcome:
    pair: dict[str, str]
    block: str

    @property
    def shows_old(self) -> bool:
        # A new message may name the old value ("not vegan anymore"), which is not showing the old message.
        return has_marker(self.block.replace(self.pair["new"], ""), self.pair["old_marker"])

    @property
    def is_stale(self) -> bool:
        return self.shows_old and not has_marker(self.block, self.pair["new_marker"])


def read_rows(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def has_marker(text: str, marker: str) -> bool:
    """Whether the marker stands as whole words. Only Latin letters and digits join, as Chinese has no spaces."""
    return re.search(rf"(?<![a-z0-9]){re.escape(marker)}(?![a-z0-9])", text, re.IGNORECASE) is not None


def conversations(pair: dict[str, str], filler: list[dict[str, str]]) -> list[list[dict[str, str]]]:
    """Three days' messages: the old one is amid the first, the new one amid the second, and neither in the third."""
    chance = random.Random(pair["id"])
    # Filler that held a marker would be mistaken for one of the pair.
    markers = (pair["old_marker"], pair["new_marker"])
    unrelated = [
        row
        for row in filler
        if not any(has_marker(text, marker) for text in row.values() for marker in markers)
    ]
    chance.shuffle(unrelated)
    days = []
    for statement in (pair["old"], pair["new"], None):
        exchanges = [unrelated.pop() for _ in range(EXCHANGES_PER_DAY)]
        if statement:
            exchanges.insert(chance.randrange(1, len(exchanges)), {"user": statement, "assistant": "Got it."})
        days.append([turn for row in exchanges for turn in (user(row["user"]), assistant(row["assistant"]))])
    return days


def ingest(client: Client, pairs: list[dict[str, str]]) -> None:
    filler = read_rows(FILLER)
    for day, of_each_pair in enumerate(zip(*(conversations(pair, filler) for pair in pairs), strict=True)):
        at = FIRST_DAY + timedelta(days=day)
        for pair, messages in zip(pairs, of_each_pair, strict=True):
            client.store(pair["id"]).turn_end(messages, user=USER, session=f"day-{day}", at=at.isoformat())
        # As in real use, the old statement is already stored when the new one arrives.
        drain()


def measure(home: Path) -> list[Outcome]:
    """Ingest unless the home already holds a finished ingest, then ask every question."""
    pairs = read_rows(PAIRS)
    finished = home / "changes-of-mind-ingested"
    variables = {name: value for name, value in os.environ.items() if not name.startswith("AFTERTURN_")}
    variables |= {"AFTERTURN_HOME": str(home), "AFTERTURN_AUTOSTART": "0"}
    with patch.dict(os.environ, variables, clear=True), Client() as client:
        if not finished.exists():
            ingest(client, pairs)
            finished.touch()
        return [
            Outcome(pair, client.store(pair["id"]).recall(pair["question"], user=USER).context)
            for pair in pairs
        ]


def print_failure(outcome: Outcome) -> None:
    print(outcome.pair["id"])
    for field in ("old", "new", "question"):
        print(f"  {field}: {outcome.pair[field]}")
    print(f"{outcome.block}\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("home", nargs="?", type=Path, help="kept, so that a second run need not ingest again")
    parser.add_argument("--verbose", action="store_true", help="print the failing cases of the main set")
    given = parser.parse_args()
    # The stages log every job, which would bury the results.
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = measure(given.home or Path(scratch) / "home")
    if given.verbose:
        for outcome in outcomes:
            if outcome.is_stale and outcome.pair["set"] == "main":
                print_failure(outcome)
    print("set       pairs  old without new  old shown  mean characters")
    for name in ("main", "held_out"):
        group = [outcome for outcome in outcomes if outcome.pair["set"] == name]
        stale, shown = sum(each.is_stale for each in group), sum(each.shows_old for each in group)
        # A block that held the whole store would never be stale, so its size is shown too.
        size = statistics.mean(len(each.block) for each in group)
        print(f"{name:9}{len(group):6}{stale:17}{shown:11}{size:17.0f}")


if __name__ == "__main__":
    main()
