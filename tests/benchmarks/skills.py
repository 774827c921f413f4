"""The skills mined from recorded runs, and how often a request gets a right one first. No model is used.

Usage: python -m tests.benchmarks.skills DATA [--show] [--users]

DATA holds `events.jsonl` and `requests.jsonl`. A skill is right if the request's task needs an action that
defines the skill's job. A request says what it wants if it holds the verb of a tool that changes something, or a
synonym, whether or not that is the tool which its task turns out to need. With `--users`, each
session is a different user's, so that the skills hold only what three users have in common.
"""

import io
import json
import os
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

from afterturn import Client
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.reasoning.skills.calls import name_words, only_looks
from afterturn.pipeline.reasoning.skills.mining import core_of
from afterturn.pipeline.reasoning.skills.pools import pools
from afterturn.pipeline.reasoning.skills.requests import meaning, topic
from afterturn.pipeline.recall.skills import matching_skills
from afterturn.pipeline.stages.evolve.replay import replay
from afterturn.pipeline.store.skills.runs import read_runs
from afterturn.pipeline.store.skills.writing import write_skill
from afterturn.pipeline.store.store import Store
from tests.inline import drain


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def report(data, home):
    """Print the results, and return the percentages of requests that get a right skill first."""
    for variable in [variable for variable in os.environ if variable.startswith("AFTERTURN_")]:
        del os.environ[variable]
    os.environ["AFTERTURN_HOME"] = home
    handle = Client().store("runs")
    for event in rows(data / "events.jsonl"):
        if event["kind"] == "turn_end":
            user = event["session"] if "--users" in sys.argv else None
            handle.turn_end(
                event["messages"], session=event["session"], user=user, outcome=event.get("outcome")
            )
    with redirect_stdout(io.StringIO()):
        drain([Stage.INTAKE])
    store = Store(next(Path(home).glob("*/runs")))
    store.refresh()
    started = time.perf_counter()
    runs = read_runs(store)
    procedures = [procedure for pool in pools(runs, team=False) for procedure in pool.procedures()]
    print(f"{len(runs)} runs, {len(procedures)} procedures, {time.perf_counter() - started:.2f} s")
    jobs = {}
    for procedure in procedures:
        package = write_skill(procedure, procedure.name, None)
        trial = replay(package, procedure, None, mined=True)
        print(f"{procedure.name}: {trial.result}: {trial.detail}")
        if "--show" in sys.argv:
            print(package.files["SKILL.md"].decode())
        if trial.result == "passed":
            jobs[package.name] = core_of(procedure)
            (folder := store.layout.root / "skills" / package.name).mkdir(parents=True)
            (folder / "SKILL.md").write_bytes(package.files["SKILL.md"])
    verbs = {meaning(name_words(s.action)[0]) for run in runs for s in run.steps if not only_looks(s)}
    covered = []
    for row in (requests := rows(data / "requests.jsonl")):
        if right := {name for name, core in jobs.items() if core & set(row["gold_tools"])}:
            first = next((item.id for item in matching_skills(store, row["request"])), None)
            covered.append((bool(verbs & topic(row["request"])), first in right))
            if "--show" in sys.argv and first not in right:
                print(f"missed (says: {covered[-1][0]}, got {first}): {row['request']}")
    clear = [hit for says, hit in covered if says]
    print(f"need a covered tool: {sum(hit for _, hit in covered)} of {len(covered)} get a right skill first")
    print(f"and say what they want: {sum(clear)} of {len(clear)}")
    return {
        # Of all requests, so that mining fewer skills lowers the score instead of shrinking its denominator.
        "all_requests": 100 * sum(hit for _, hit in covered) / len(requests),
        "clear_requests": 100 * sum(clear) / max(len(clear), 1),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report(Path(sys.argv[1]), scratch)
