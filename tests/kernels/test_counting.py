"""Counting labels in blocks, against counting the rows one by one."""

from collections import Counter

import numpy as np
import pytest

import sensspec
from sensspec.design.sample import Sample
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


@pytest.mark.parametrize("clusters", [0, 300])
def test_many_single_cases_are_pooled_as_bincount_counts_them(clusters):
    rng, rows = np.random.default_rng(0), (1 << 20) + 1
    cell = rng.choice(np.array([0, 1, 3], np.uint8), rows)
    cluster = rng.integers(0, clusters, rows) if clusters else None
    cells, pooled = Sample(Sample.ones(rows), cluster=cluster, clusters=clusters).pooled(cell, 4)
    expected = np.bincount(4 * cluster + cell if clusters else cell)
    assert pooled.count.tolist() == expected[expected > 0].tolist()
    assert cells.tolist() == (np.flatnonzero(expected) % 4).tolist()
