"""Counting labels in blocks, against counting the rows one by one."""

from collections import Counter

import numpy as np
import pytest

import sensspec
from tests.reading.observing import cells


@pytest.mark.parametrize("rows", [0, 100, 3_000, 270_000])
@pytest.mark.parametrize("sizes", [(1,), (2, 2), (10, 10), (16, 16), (3, 200, 2)])
def test_every_combination_is_counted(rows, sizes):
    rng = np.random.default_rng(0)
    columns = [rng.integers(0, size, rows, np.uint8) for size in sizes]
    counted = Counter(zip(*(column.tolist() for column in columns), strict=True))
    truth, said, site = columns[0], columns[len(sizes) > 1], columns[-1]
    # By name, so that columns of 0 and 1 take no short cut of their own.
    data = {"y": truth, "p": said, "site": site}
    if not rows:
        with pytest.raises(sensspec.InputError, match="There are no rows"):
            sensspec.confusion_matrix("y", "p", data=data)
    elif len(sizes) < 3:
        found = cells(sensspec.confusion_matrix("y", "p", data=data))
        assert {codes[: len(sizes)]: n for codes, n in found.items()} == counted
    else:
        groups = sensspec.report("y", "p", by="site", data=data).groups
        found = {(*cell, g.by["site"]): n for g in groups for cell, n in cells(g.matrix).items()}
        assert found == counted
