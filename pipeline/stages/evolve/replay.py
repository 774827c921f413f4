"""The replay trial: compare a candidate's steps with recorded runs.

It passes if they agree with successful runs more than with failed ones, and no less than the published
version's.
"""

from collections.abc import Sequence
from itertools import combinations, groupby
from statistics import mean

from afterturn.contracts.skills import Package, Procedure, Run, Trial
from afterturn.pipeline.reasoning.skills.calls import looks_up
from afterturn.pipeline.reasoning.skills.instructions import named_steps
from afterturn.pipeline.reasoning.skills.lessons import outline, sequence
from afterturn.pipeline.reasoning.skills.mining import core_of

_MIN_AGREEMENT = 0.6
"""From 0 to 1, as `_agreement` measures it. Below this the steps describe some other job."""
_CROSS_VALIDATED_RUNS = 10
"""With this many successful runs or fewer, one run can shape a skill, so each is left out in turn."""
Steps = dict[str, bool]
"""Actions in order, and whether each is required."""


def replay(candidate: Package, procedure: Procedure, published: Package | None, *, mined: bool) -> Trial:
    runs = procedure.runs
    worked = [run for run in runs if run.succeeded and run.steps]
    if not worked:
        return Trial(name="replay", result="not run", detail="no successful run of its kind is recorded")
    steps = named_steps(candidate, runs)
    if not steps:
        return Trial(name="replay", result="failed", detail="it names no step that could be replayed")
    sequences = {sequence(run) for run in worked}
    failed = [run for run in runs if not run.succeeded]
    always = set.intersection(*map(set, sequences))
    successful = [_without_optional_lookups(order, always) for order in sequences]
    distinct = [run for run in failed if _without_optional_lookups(sequence(run), always) not in successful]
    good, bad = _agreement(steps, worked), _agreement(steps, distinct)
    notes = [f"agrees {good:.2f} with {len(worked)} successful runs"]
    notes.append(f"{bad:.2f} with {len(distinct)} failed ones" if distinct else "no failed run to tell apart")
    if same := len(failed) - len(distinct):
        notes.append(f"{same} failed runs took the same steps as successful ones, and were left out")
    faults = _contradictions(steps, sequences, core_of(procedure))
    if good < _MIN_AGREEMENT:
        faults.append("its steps are not those of successful runs")
    elif good <= bad:
        faults.append("its steps agree no more with successful runs than with failed ones")
    if mined and 1 < len(worked) <= _CROSS_VALIDATED_RUNS:
        core = core_of(procedure)
        made = [outline(worked[:n] + worked[n + 1 :], core) for n in range(len(worked))]
        unseen = mean(_agreement(one, [run]) for one, run in zip(made, worked, strict=True))
        notes.append(f"{unseen:.2f} with each left out of the making")
        if unseen < _MIN_AGREEMENT or unseen <= mean(_agreement(one, distinct) for one in made):
            faults.append("what is learned from the other runs does not foretell the one left out")
    if published:
        before = _agreement(named_steps(published, runs), worked)
        notes.append(f"the published version agrees {before:.2f}")
        if good < before - 1e-9:
            faults.append("it agrees less than the published version")
    return Trial(name="replay", result="failed" if faults else "passed", detail="; ".join(faults + notes))


def _contradictions(steps: Steps, sequences: set[tuple[str, ...]], core: frozenset[str]) -> list[str]:
    """Up to three faults that fail the trial however well the rest agrees: missing, unknown or misordered steps."""
    faults = [f"it leaves out `{action}`" for action in sorted(core - steps.keys())]
    taken = {action for order in sequences for action in order}
    faults += [
        f"no successful run took `{a}`" for a, required in steps.items() if required and a not in taken
    ]
    for first, second in combinations([action for action in steps if steps[action] and action in taken], 2):
        orders = {
            order.index(first) < order.index(second) for order in sequences if {first, second} <= set(order)
        }
        if orders == {False}:
            faults.append(f"successful runs took `{second}` before `{first}`")
    return faults[:3]


def _without_optional_lookups(done: Sequence[str], always: set[str]) -> list[str]:
    """Drop the lookups that some successful run skipped, since they cannot explain a failure."""
    return _with_lookups_sorted([action for action in done if action in always or not looks_up(action)])


def _agreement(steps: Steps, runs: Sequence[Run]) -> float:
    """The share of steps, on both sides, that match in order. An optional step counts only where it was taken."""
    scores = []
    for done in map(sequence, runs):
        planned = [action for action, required in steps.items() if required or action in done]
        scores.append(
            2
            * _common_subsequence_length(_with_lookups_sorted(planned), _with_lookups_sorted(done))
            / (len(planned) + len(done) or 1)
        )
    return mean(scores) if scores else 0.0


def _with_lookups_sorted(actions: Sequence[str]) -> list[str]:
    """Sort consecutive lookups. They change nothing, so their order does not matter."""
    return [one for looks, row in groupby(actions, looks_up) for one in (sorted(row) if looks else row)]


def _common_subsequence_length(planned: Sequence[str], done: Sequence[str]) -> int:
    row = [0] * (len(done) + 1)
    for action in planned:
        above = row[:]
        for n, other in enumerate(done):
            row[n + 1] = above[n] + 1 if action == other else max(above[n + 1], row[n])
    return row[-1]
