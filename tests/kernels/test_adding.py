"""A curve added up from many batches, against the curve of all their rows."""

import gc
import weakref

import numpy as np
import pytest

import sensspec
from sensspec.tables.roc import unwrap_curve


@pytest.mark.parametrize("decimals", [0, 12])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.slow
def test_many_uneven_batches_make_one_curve_of_few_parts(decimals, weighted):
    rng = np.random.default_rng(0)
    truth = rng.random(10_000) < 0.3
    score, weight = rng.normal(truth).round(decimals), rng.lognormal(size=len(truth))

    def curve(rows):
        return sensspec.roc(truth[rows], score[rows], weight=weight[rows] if weighted else None)

    total = sum(map(curve, np.split(np.arange(len(truth)), range(1, len(truth), 50))))
    assert len(unwrap_curve(total).parts) < 64
    assert total == curve(slice(None))


def test_a_curves_scores_are_freed_with_it():
    gc.disable()
    try:
        curve = sensspec.roc([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4])
        curve.auc()
        scores = [weakref.ref(side.values) for side in unwrap_curve(curve).classes]
        del curve
        assert [each() for each in scores] == [None, None]
    finally:
        gc.enable()
