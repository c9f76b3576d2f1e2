"""What every reader yields: the wanted columns, with no rule applied to them yet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.errors import InputError, Notice
from sensspec.kernels.counting import Mask, has_code
from sensspec.stats.sample import Sample
from sensspec.values.labels import Label


class Coded(NamedTuple):
    """A column of labels, groups or IDs: entry `i` holds `values[codes[i]]`.

    `None` is a missing value. A value may be listed twice, or be used by no entry.
    """

    codes: NDArray[Any]
    values: Sequence[Label | None]


@dataclass(frozen=True)
class Rows:
    """Entries, each of which is one row of the source or several that are alike.

    coded:   the columns that are not numbers.
    numbers: scores (in their own dtype), frequencies and weights. NaN is a missing value.
    blanks:  where a column of integers, which has no NaN, is missing.
    repeats: how many rows of the source each entry stands for; `None` for one each.
    sums:    given by a source that has added up frequencies and weights itself. `numbers` then
             holds 1 for a usable frequency or weight, and any other value (0 too) as it was.
    loose:   labels were typed as text, so a label that the user names matches in any spelling.
    orders:  the values of a column of groups in their own order, if its type declares one.
    """

    coded: Mapping[Column, Coded]
    numbers: Mapping[Column, NDArray[Any]]
    blanks: Mapping[Column, Mask] = field(default_factory=dict)
    repeats: NDArray[np.int64] | None = None
    sums: Sample | None = None
    loose: bool = False
    warnings: tuple[Notice, ...] = ()
    orders: Mapping[Column, Sequence[Label | None]] = field(default_factory=dict)

    @property
    def counts(self) -> NDArray[np.int64]:
        """The rows behind each entry."""
        if self.repeats is not None:
            return self.repeats
        return Sample.ones(len(next(iter(self.coded.values())).codes))

    def missing(self, column: Column) -> Mask | None:
        """Where a column has no value; None if that is known to be nowhere."""
        if column in self.coded:
            codes, values = self.coded[column]
            return has_code(codes, [value is None for value in values]) if None in values else None
        numbers = self.numbers[column]
        # The minimum is NaN if any value is, and finding it needs no mask.
        if numbers.dtype.kind == "f" and np.isnan(numbers.min()):
            return np.asarray(np.isnan(numbers))
        return self.blanks.get(column)

    def first(self, column: Column, value: Label | None) -> int | None:
        """The first entry in which a column holds a value (`None`: a missing one)."""
        if value is None:
            found = self.missing(column)
        elif column in self.coded:
            codes, values = self.coded[column]
            found = has_code(codes, [known == value for known in values])
        else:
            found = (self.numbers[column] == value) & ~self.blanks.get(column, np.False_)
        return int(found.argmax()) if found is not None and found.any() else None


Locate: TypeAlias = Callable[[Column, Label | None], str | None]


class CellError(InputError):
    """A fault in one `value` of a `column`. Only the reader knows where that is, and adds it."""

    def __init__(self, before: str, column: Column, value: Label | None, after: str) -> None:
        super().__init__(before + after)
        self.before, self.column, self.value, self.after = before, column, value, after

    def located(self, locate: Locate) -> InputError:
        place = locate(self.column, self.value)
        return InputError(self.before + (f" (first at {place})" if place else "") + self.after)
