"""Counting codes in blocks, against counting the rows one by one."""

from collections import Counter
from itertools import product

import numpy as np
import pytest

from sensspec.sources.counting import count_combinations


@pytest.mark.parametrize("rows", [0, 100, 3_000, 270_000])
@pytest.mark.parametrize("sizes", [(1,), (2, 2), (10, 10), (16, 16), (3, 200, 2)])
def test_every_combination_is_counted(rows, sizes):
    rng = np.random.default_rng(0)
    columns = [rng.integers(0, size, rows, np.uint8) for size in sizes]
    counted = Counter(zip(*(column.tolist() for column in columns), strict=True))
    expected = [counted[codes] for codes in product(*map(range, sizes))]
    assert count_combinations(columns, sizes).tolist() == expected
