from random import Random

import pytest

from afterturn.pipeline.stages.evolve.probation import PROBATION_USES, is_worse
from tests.benchmarks.probation import rollbacks

PARENT = [1.0] * 140 + [0.0] * 60


def test_a_fall_from_70_to_40_is_rolled_back():
    assert len(rollbacks(0.7, 0.4, 200, 1000)) >= 900


@pytest.mark.parametrize(("rate", "parent_uses"), [(0.7, 200), (0.3, 200), (0.95, 200), (0.7, 5)])
def test_an_equally_good_version_stays(rate, parent_uses):
    assert len(rollbacks(rate, rate, parent_uses, 1000)) < 50


def test_a_disaster_goes_early_with_a_reason():
    assert is_worse(PARENT, [0.0] * 8).startswith("its first 6 uses scored 0% on average, against 70%")


def test_thin_evidence_condemns_nothing():
    assert is_worse([], [0.0] * 40) is None
    assert is_worse(PARENT, []) is None
    assert is_worse([1.0] * 200, [0.0, 1.0, 1.0, 1.0, 1.0]) is None
    assert is_worse([1.0] * 3, [1.0, 0.0] * 20) is None
    assert is_worse([1.0] * 3, [0.0] * 20)


def test_graded_scores_count():
    assert is_worse([0.9] * 50, [0.4] * 40)
    assert is_worse([0.9] * 50, [0.88] * 40) is None


def test_outcomes_after_the_probation_do_not_count():
    assert is_worse(PARENT, [1.0] * PROBATION_USES + [0.0] * 200) is None


def test_asking_after_each_use_is_the_same_as_asking_once():
    random = Random(1)
    for _ in range(50):
        scores = [float(random.random() < 0.5) for _ in range(PROBATION_USES)]
        answers = (is_worse(PARENT, scores[:uses]) for uses in range(PROBATION_USES + 1))
        assert next(filter(None, answers), None) == is_worse(PARENT, scores)
