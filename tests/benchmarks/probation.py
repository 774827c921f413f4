"""How often a version on probation is rolled back, and how soon, in a seeded simulation.

python -m tests.benchmarks.probation
"""

from bisect import bisect_left
from random import Random
from statistics import median

from afterturn.pipeline.stages.evolve.probation import PROBATION_USES, is_worse


def rollbacks(before, after, parent_uses, rounds):
    """For each round that ended in a rollback, the number of uses that it took."""
    random = Random(0)
    found = []
    for _ in range(rounds):
        baseline = [float(random.random() < before) for _ in range(parent_uses)]
        scores = [float(random.random() < after) for _ in range(PROBATION_USES)]
        if is_worse(baseline, scores):
            found.append(
                bisect_left(range(PROBATION_USES), True, key=lambda n: bool(is_worse(baseline, scores[:n])))
            )
    return found


def main(rounds=2000):
    print("parent's uses  before  after  rolled back  median uses")
    cases = [(0.7, 0.4), (0.9, 0.6), (0.5, 0.2), (0.7, 0.1), (0.7, 0.0)]
    cases += [(rate, rate) for rate in (0.1, 0.3, 0.5, 0.7, 0.9, 0.98)]
    for parent_uses in (200, 20, 5):
        for before, after in cases:
            uses = rollbacks(before, after, parent_uses, rounds)
            soon = f"{median(uses):.0f}" if uses else "-"
            print(f"{parent_uses:13}  {before:6.0%}  {after:5.0%}  {len(uses) / rounds:11.1%}  {soon:>11}")


if __name__ == "__main__":
    main()
