"""Find the procedures that recur in runs.

A job is identified by its core: the set of actions that change something. Lookups form a job only if they lead
to no other.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations

from afterturn.contracts.skills import Procedure, Run
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.reasoning.skills.calls import in_shell, name_words, only_looks
from afterturn.pipeline.reasoning.skills.lessons import outline, pitfalls
from afterturn.pipeline.reasoning.skills.requests import is_verb, topic, triggers

SESSIONS_NEEDED = 3
"""Sessions in which a job must have worked. Fewer could be a coincidence."""
_MAX_ACTION_SETS = 60
"""Only the most frequent sets are considered, since every pair of them is intersected."""
_JOB_SEPARATOR = " + "
Core = frozenset[str]


def find_procedures(runs: Sequence[Run], usable: Callable[[list[Run]], list[Run]] = list) -> list[Procedure]:
    """`usable` gives the part of one job's runs that its name and lessons may be taken from."""
    worked = [run for run in runs if run.succeeded]
    cores = _find_cores([(run, _effects(run)) for run in worked])
    known = {
        step.action for run in worked if any(core <= _effects(run) for core in cores) for step in run.steps
    }
    looked = [
        (run, frozenset(s.action for s in run.steps if not s.error)) for run in worked if not _effects(run)
    ]
    cores += _find_cores([(run, done) for run, done in looked if len(done) > 1 and not done <= known])
    procedures: dict[str, Procedure] = {}
    for core in cores:
        job_runs = usable([run for run in runs if _belongs_to(run, core, cores)])
        if len({run.session for run in job_runs if run.succeeded}) < SESSIONS_NEEDED:
            continue
        steps = {a: needed for a, needed in outline(job_runs, core).items() if needed or {a} not in cores}
        if sum(steps.values()) == 1 and all(
            in_shell(s) for run in job_runs for s in run.steps if s.action in core
        ):
            continue  # One command, such as a test run, is no procedure.
        name = _name(job_runs, [action for action in steps if action in core])
        job = _JOB_SEPARATOR.join(sorted(core))
        name = name if name and name not in procedures else f"{name or 'job'}-{digest(job, length=4)}"
        basis = digest([*steps.items()], pitfalls(job_runs, steps))
        procedures[name] = Procedure(job=job, name=name, actions=[*steps], runs=job_runs, basis=basis)
    return [*procedures.values()]


def actions_of_job(job: str) -> Core:
    return frozenset(job.split(_JOB_SEPARATOR))


def core_of(procedure: Procedure) -> Core:
    """The actions that define the procedure's job."""
    return actions_of_job(procedure.job).intersection(procedure.actions)


def _effects(run: Run) -> Core:
    """The run's successful actions that changed something."""
    return frozenset(step.action for step in run.steps if not (step.error or only_looks(step)))


def _find_cores(done: list[tuple[Run, Core]]) -> list[Core]:
    """Greedily pick the sets of actions that best explain the runs. Each action of a run counts toward one job."""
    action_sets = [
        actions
        for actions, _ in Counter(actions for _, actions in done if actions).most_common(_MAX_ACTION_SETS)
    ]
    candidates = {*action_sets, *(a & b for a, b in combinations(action_sets, 2))} - {frozenset()}
    members = {
        core: [n for n, (_, actions) in enumerate(done) if core <= actions and 2 * len(core) >= len(actions)]
        for core in sorted(candidates, key=sorted)
    }
    left = [actions for _, actions in done]
    cores: list[Core] = []
    while True:
        members = {core: [n for n in found if core <= left[n]] for core, found in members.items()}
        members = {
            c: ns for c, ns in members.items() if len({done[n][0].session for n in ns}) >= SESSIONS_NEEDED
        }
        fits = {
            core: sum((len(core) / len(done[n][1])) ** 2 for n in found)
            for core, found in members.items()
            if _is_one_job(core, [done[n] for n in found])
        }
        if not fits:
            return cores
        best = max(fits, key=lambda core: (fits[core], len(core)))
        found = members.pop(best)
        for n in found:
            left[n] -= best
        if not any(_are_same_job(best, core, done) for core in cores):
            cores.append(best)


def _is_one_job(core: Core, done: list[tuple[Run, Core]]) -> bool:
    """Steps that only occur within larger jobs, such as commit and push, are a job only if the requests agree."""
    if any(actions == core for _, actions in done):
        return True
    counts = Counter(one for run, _ in done for one in topic(run.request))
    return 3 * max(counts.values(), default=0) >= 2 * len(done)


def _are_same_job(a: Core, b: Core, done: list[tuple[Run, Core]]) -> bool:
    """Whether two cores share two thirds of their actions, and most of the words in their requests."""
    asked = [set(triggers([run for run, actions in done if actions == core])) for core in (a, b)]
    return 3 * len(a & b) >= 2 * len(a | b) and 2 * len(asked[0] & asked[1]) > len(asked[0] | asked[1])


def _belongs_to(run: Run, core: Core, cores: list[Core]) -> bool:
    """Whether the run is an attempt at this job, and not at a larger one. A failed run may have stopped halfway."""
    tried = frozenset(step.action for step in run.steps if not (run.succeeded and step.error))
    effects = frozenset(step.action for step in run.steps if not only_looks(step))
    if core <= tried:
        return 3 * len(core) >= len(effects) and not any(core < other <= tried for other in cores)
    if run.succeeded or any(other <= tried for other in cores) or not core & effects:
        return False
    return effects <= core or 2 * len(core & tried) >= len(core)


def _name(runs: list[Run], actions: list[str]) -> str:
    """From the words of the requests, or from the actions' names for a job that is a single tool."""
    asked = triggers([run for run in runs if run.succeeded])
    plain = len(actions) == 1 and not any(
        in_shell(s) for run in runs for s in run.steps if s.action in actions
    )
    if not plain and len(asked) > 1 and is_verb(asked[0]):
        named = asked[:3]
    else:
        named = [*dict.fromkeys(word for action in actions[-2:] for word in name_words(action))]
    return "-".join(word for word in named if word.isascii())[:56].strip("-")
