"""A version is called worse only on outcomes that an equally good one would rarely have had.

The outcomes are looked at after each use, so a disaster goes early. An early look demands far more
than the last one, so that all the looks together seldom condemn a good version.
"""

from collections.abc import Sequence
from itertools import accumulate
from math import comb, fsum

PROBATION_USES = 40
_MIN_USES = 5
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
    """Fisher's exact test, one-sided. Scores between 0 and 1 vary less, so for them it errs towards keeping."""
    good = earlier_successes + successes
    bad = earlier_uses + uses - good
    return sum(comb(good, k) * comb(bad, uses - k) for k in range(successes + 1)) / comb(good + bad, uses)
