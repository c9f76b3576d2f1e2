"""Add up the equal entries of a tally, so that a long file at a resolution needs little memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.sources.tally import Coded, Tally


def compacted(tally: Tally) -> Tally:
    """The distinct entries of a tally that has no `blanks` and no `sums`."""
    columns = [*(coded.codes for coded in tally.coded.values()), *tally.numbers.values()]
    keys, kinds = np.zeros(len(columns[0]), dtype=np.intp), 1
    for column in columns:
        ranks, count = _ranks(column)
        if kinds * count >= 2**63:
            keys, kinds = _ranks(keys)
        keys, kinds = keys * count + ranks, kinds * count
    keys, kinds = _ranks(keys)
    example = np.empty(kinds, dtype=np.intp)
    example[keys] = np.arange(len(keys))
    return Tally(
        {column: Coded(codes[example], values) for column, (codes, values) in tally.coded.items()},
        {column: numbers[example] for column, numbers in tally.numbers.items()},
        rows=np.bincount(keys, tally.rows).astype(np.int64),
    )


def _ranks(values: NDArray[Any]) -> tuple[NDArray[np.intp], int]:
    if values.dtype.kind != "f" and values.max() < len(values):
        ranks = np.cumsum(np.bincount(values) > 0, dtype=np.intp)
        return (ranks - 1).take(values), int(ranks[-1])
    # Sorting values is several times as fast as the argsort behind `return_inverse`.
    distinct = np.unique(values, return_counts=True)[0]
    return np.searchsorted(distinct, values), len(distinct)
