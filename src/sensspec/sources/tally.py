"""What every source yields: combinations of the wanted columns, and how often each occurs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import Notice
from sensspec.sources.request import Column
from sensspec.tables.labels import Label

MOST_GROUPS = 10_000


class Coded(NamedTuple):
    """A column of labels, groups or IDs: entry `i` holds `values[codes[i]]`.

    `None` is a missing value. A value may be listed twice, or be used by no entry.
    """

    codes: NDArray[Any]
    values: Sequence[Label | None]


class Sums(NamedTuple):
    """For each entry: its cases (the sum of frequencies), and their weights and squared weights."""

    cases: NDArray[np.int64]
    weight: NDArray[np.float64] | None = None
    square: NDArray[np.float64] | None = None


def _nowhere(column: Column, value: Label | None) -> str | None:
    return None


@dataclass(frozen=True)
class Tally:
    """Entries as a source found them: missing values and bad weights are still in.

    Entries need not be distinct, so arrays in memory are their own tally.

    coded:   the columns that are not numbers.
    numbers: scores (in their own dtype), frequencies and weights. NaN is a missing value.
    blanks:  where a column of integers, which has no NaN, is missing.
    rows:    how many rows of the source each entry stands for; `None` for one each.
    sums:    given by a source that has added up frequencies and weights itself. `numbers` then
             holds 1 for a usable frequency or weight, and any other value (0 too) as it was.
    loose:   labels were typed as text, so a label that the user names matches in any spelling.
    orders:  the values of a column of groups in their own order, if its type declares one.
    locate:  where a value (`None`: a missing one) first occurs, such as `a.csv, line 12`. It is
             called only to word an error.
    """

    coded: Mapping[Column, Coded]
    numbers: Mapping[Column, NDArray[Any]]
    blanks: Mapping[Column, NDArray[np.bool_]] = field(default_factory=dict)
    rows: NDArray[np.int64] | None = None
    sums: Sums | None = None
    loose: bool = False
    warnings: tuple[Notice, ...] = ()
    orders: Mapping[Column, Sequence[Label | None]] = field(default_factory=dict)
    locate: Callable[[Column, Label | None], str | None] = _nowhere
