import pickle

import numpy as np
import pytest

from sensspec import InputError, check, compare, report, roc

RNG = np.random.default_rng(0)
TRUTH = RNG.random(2000) < 0.3
SCORE = RNG.normal(1.5 * TRUTH)
each_direction = pytest.mark.parametrize("direction", ["higher", "lower"])


@each_direction
def test_batches_add_up_to_the_curve_of_all_rows(direction):
    batches = zip(np.split(TRUTH, 20), np.split(SCORE, 20), strict=True)
    total = sum(roc(y, s, direction=direction, resolution=0.1) for y, s in batches)
    assert pickle.loads(pickle.dumps(total)) == roc(
        TRUTH, SCORE, direction=direction, resolution=0.1
    )


@each_direction
def test_counts_are_exact_or_refused(direction):
    exact, coarse = (roc(TRUTH, SCORE, direction=direction, resolution=r) for r in (None, 0.1))
    for threshold in [0.3, -1, 99, *coarse.points().threshold]:
        assert coarse.at(threshold) == exact.at(threshold)
    with pytest.raises(InputError, match="inside a bin"):
        coarse.at(0.35)


def test_exact_and_grouped_curves_do_not_add():
    exact, coarse = roc(TRUTH, SCORE), roc(TRUTH, SCORE, resolution=0.1)
    for a, b in ((exact, coarse), (coarse, exact)):
        with pytest.raises(InputError, match="resolution"):
            a + b


def test_the_grouping_decides_no_verdict():
    exact, coarse = roc(TRUTH, SCORE).auc().value, roc(TRUTH, SCORE, resolution=4)
    assert coarse.auc().value + 0.05 < exact <= coarse.auc().value + report(coarse).auc_error_bound
    assert coarse.auc().upper > exact
    assert check(coarse, min_auc=exact).verdict == "inconclusive"
    assert not compare(TRUTH, score={"a": SCORE, "b": SCORE * 100}, resolution=4).conclusive
