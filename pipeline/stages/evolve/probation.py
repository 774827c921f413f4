"""Test whether a new version's outcomes are significantly worse than a baseline.

The test is repeated after each use, so that a very bad version is caught early. The early tests use a far
stricter threshold than the final one, so that together they rarely reject a good version.
"""

from collections.abc import Sequence
from itertools import accumulate
from math import comb, fsum

PROBATION_USES = 40
"""Uses after which a version counts as proven. tests/benchmarks/probation.py measures the error rates."""
_MIN_USES = 5
"""Fewer outcomes than this are never enough to roll back."""
_EARLY_P_VALUE = 0.002
_FINAL_P_VALUE = 0.03


def is_worse(baseline: Sequence[float], scores: Sequence[float]) -> str | None:
    """Why `scores` (0 to 1, oldest first) are worse than `baseline`. Later scores never change a reason."""
    if not baseline:
        return None
    before = fsum(baseline)
    for uses, total in enumerate(accumulate(scores[:PROBATION_USES]), 1):
        limit = _FINAL_P_VALUE if uses == PROBATION_USES else _EARLY_P_VALUE
        if uses >= _MIN_USES and _p_value(round(before), len(baseline), round(total), uses) <= limit:
            return (
                f"its first {uses} uses scored {total / uses:.0%} on average, against "
                f"{before / len(baseline):.0%} in the {len(baseline)} runs that it is compared with"
            )
    return None


def _p_value(earlier_successes: int, earlier_uses: int, successes: int, uses: int) -> float:
    """Fisher's exact test, one-sided. Fractional scores vary less than it assumes, so it errs towards keeping."""
    good = earlier_successes + successes
    bad = earlier_uses + uses - good
    return sum(comb(good, k) * comb(bad, uses - k) for k in range(successes + 1)) / comb(good + bad, uses)
