"""Commands against a bare Python start, interleaved: `python -m tests.benchmarks.commands [BIN]`.

BIN is the `bin` folder of the environment to measure, by default this one. Times are CPU time, which
other work on the machine disturbs less than it does the clock.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 9
TARGETS = {("--help",): 8, ("--version",): 8, ("status",): 20, ("list",): 20, ("recall", "Which CI?"): 20}
"""The most bare Python starts that each command may cost."""

INGEST_TARGET = 80
"""For one line into a new home, with the workers that it starts and stops. It is half of what it once cost."""
EVENT = {"kind": "turn_end", "session": "s", "messages": [{"role": "user", "content": "We use pnpm."}]}

MEMORIES = ("Our CI is Buildkite.", "Ada prefers short commit messages.", "Always run the tests first.")


def cpu_seconds(command, environment):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ingest_ratio(afterturn, bare, environment, scratch):
    events = Path(scratch, "events.jsonl")
    events.write_text(json.dumps(EVENT))
    ratios = []
    for number in range(1 + ROUNDS):
        start = statistics.median(cpu_seconds(bare, environment) for _ in range(3))
        home = {"AFTERTURN_HOME": f"{scratch}/home{number}", "PATH": os.environ["PATH"]}  # Redis is on it.
        ratios.append(cpu_seconds([afterturn, "ingest", events], environment | home) / start)
    return statistics.median(ratios[1:])  # The first wrote the bytecode.


def main(folder):
    afterturn, bare = folder / "afterturn", [folder / "python", "-c", "pass"]
    with tempfile.TemporaryDirectory() as scratch:
        # An installed package has its bytecode; a checkout may not, so the first run of each writes it.
        environment = {
            "PATH": os.defpath,
            "AFTERTURN_HOME": f"{scratch}/home",
            "PYTHONPYCACHEPREFIX": f"{scratch}/bytecode",
        }
        for arguments in [*(("remember", text) for text in MEMORIES), *TARGETS]:
            cpu_seconds([afterturn, *arguments], environment)
        ratios = {arguments: [] for arguments in TARGETS}
        for _ in range(ROUNDS):
            for arguments, found in ratios.items():
                start = statistics.median(cpu_seconds(bare, environment) for _ in range(3))
                found.append(cpu_seconds([afterturn, *arguments], environment) / start)
        ingest = ingest_ratio(afterturn, bare, environment, scratch)
    medians = {arguments: statistics.median(found) for arguments, found in ratios.items()}
    for arguments, median in medians.items():
        print(f"{arguments[0]:10} {median:5.1f} bare starts (target: {TARGETS[arguments]})")
    print(f"{'ingest':10} {ingest:5.1f} bare starts (target: {INGEST_TARGET})")
    return int(
        ingest > INGEST_TARGET or any(median > TARGETS[arguments] for arguments, median in medians.items())
    )


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else Path(sys.executable).parent))
