"""Long arrays of 0 and 1, against scikit-learn and against the same labels in lists."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

import sensspec

ROWS = 270_000


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["int64", "uint8", ">i4"])
@pytest.mark.parametrize("shares", [(0.1, 0.3), (0.5, 0), (1, 1)])
@pytest.mark.parametrize("last", [1, 2, 257, -1])
def test_a_last_row_of_any_label_is_counted_as_it_is(dtype, shares, last):
    rng = np.random.default_rng(0)
    truth, called = ((rng.random(ROWS) < share).astype(dtype) for share in shares)
    called[-1] = np.array(last).astype(dtype)
    labels = sorted({0, 1, called[-1].item()})
    found = sensspec.confusion_matrix(truth, called, labels=labels).to_numpy(rows="truth")
    expected = confusion_matrix(truth.astype(int), called.astype(int), labels=labels)
    assert found.tolist() == expected.tolist()


def test_the_report_and_the_errors_are_those_of_lists():
    truth, called = np.arange(ROWS) // 200_000, np.arange(ROWS) % 2
    from_lists = sensspec.report(truth.tolist(), called.tolist())
    assert sensspec.report(truth, called).to_dict() == from_lists.to_dict()
    with pytest.raises(sensspec.InputError, match="first at row 200000"):
        sensspec.confusion_matrix(truth, called, labels=[0, 2])
    with pytest.raises(sensspec.InputError, match="has length"):
        sensspec.two_by_two(truth, called[1:])
