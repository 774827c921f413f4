"""Run every quality benchmark, and exit with status 1 if a score is below its floor.

Usage: python -m tests.benchmarks.quality DATA [NAME...] [--floors FILE]

DATA holds the folders `locomo`, `beam`, `fact-consolidation` and `tau-bench`. Settings are the defaults: no model, and
recall by keywords. To add a benchmark, add an entry to `BENCHMARKS` and its floors to `floors.toml`.
"""

import argparse
import os
import sys
import tempfile
import tomllib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks import beam, claims, fact_consolidation, locomo, skills

FLOORS = Path(__file__).with_name("floors.toml")


class Benchmark(NamedTuple):
    data: str
    """Its file or folder within DATA."""
    run: Callable[[Path, Path], dict[str, float]]
    """Takes that path and a path for a new home. Returns percentages by name; higher is better."""


# The slowest comes first, so that the others run beside it.
BENCHMARKS = {
    "locomo": Benchmark("locomo", locomo.report),
    "beam": Benchmark("beam", beam.report),
    "fact_consolidation": Benchmark("fact-consolidation", lambda data, _: fact_consolidation.report(data)),
    "skills": Benchmark("tau-bench", lambda data, home: skills.report(data, str(home))),
    "claims": Benchmark("locomo/claims.jsonl", lambda data, _: claims.report(data)),
}


def run_benchmark(name, data):
    """Runs in a process of its own, because it changes the environment and discards standard output."""
    for variable in [variable for variable in os.environ if variable.startswith("AFTERTURN_")]:
        del os.environ[variable]
    benchmark = BENCHMARKS[name]
    with tempfile.TemporaryDirectory() as scratch, open(os.devnull, "w") as discard:
        os.dup2(discard.fileno(), sys.stdout.fileno())
        return benchmark.run(data / benchmark.data, Path(scratch, "home"))


def compare(name, scores, floors):
    """Print a line for each score, and return whether all pass. A missing score or floor fails too."""
    passed = True
    for measure in scores | floors:
        if measure not in scores:
            verdict = "FAILED: it has a floor, but was not measured"
        elif measure not in floors:
            verdict = f"{scores[measure]:5.1f}  FAILED: it has no floor"
        else:
            outcome = "ok" if scores[measure] >= floors[measure] else "FAILED"
            verdict = f"{scores[measure]:5.1f}  floor {floors[measure]:5.1f}  {outcome}"
        print(f"{name + '.' + measure:32}{verdict}", flush=True)
        passed &= verdict.endswith("ok")
    return passed


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.quality", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--floors", type=Path, default=FLOORS)
    options = parser.parse_args()
    names = options.names or list(BENCHMARKS)
    for name in names:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark named {name}")
        if not (path := options.data / BENCHMARKS[name].data).exists():
            parser.error(f"the benchmark {name} needs {path}")
    floors = tomllib.loads(options.floors.read_text(encoding="utf-8-sig"))
    with ProcessPoolExecutor(max_workers=2, max_tasks_per_child=1) as pool:
        runs = {name: pool.submit(run_benchmark, name, options.data) for name in names}
        passed = [compare(name, run.result(), floors.get(name, {})) for name, run in runs.items()]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
