"""The public 2x2 table."""

from typing import Any, Literal, Self

import numpy as np

from sensspec.counts.table import CELL_NAMES, FN, FP, NEGATIVES, POSITIVES, TN, TP, Table
from sensspec.design.sample import Sample
from sensspec.errors import InputError
from sensspec.measures.of_table import TableMeasures
from sensspec.values.checks import checked_count


class TwoByTwo(TableMeasures):
    """True and false positives and negatives. Every measure is a method.

    Counts are keyword-only, so that they cannot be swapped. Giving one class alone, `tp` and `fn`
    or `tn` and `fp`, leaves undefined whatever needs the other. So does `tn="none"`,
    for a detector, which has no true negatives. Tables add, compare and pickle.

    >>> table = TwoByTwo(tp=139, fp=20, fn=32, tn=112)
    >>> print(table.sensitivity())
    0.813 (95% interval 0.748 to 0.864)
    >>> f"{table.ppv(prevalence=0.05):.1%}"
    '22.0%'
    >>> table + TwoByTwo(tp=1, fp=0, fn=0, tn=8)
    TwoByTwo(tp=140, fp=20, fn=32, tn=120)
    """

    def __init__(
        self,
        *,
        tp: int | None = None,
        fp: int | None = None,
        fn: int | None = None,
        tn: int | Literal["none"] | None = None,
    ) -> None:
        given = dict(zip(CELL_NAMES, (tp, fp, fn, tn), strict=True))
        absent = tuple(cell for cell, count in enumerate(given.values()) if count is None)
        if absent not in ((), POSITIVES, NEGATIVES):
            raise InputError(
                f"The counts lack {', '.join(CELL_NAMES[cell] for cell in absent)}. "
                "Give all four, or one class alone: tp and fn, or tn and fp. A detector has "
                "no true negatives: write tn as none."
            )
        if isinstance(tn, str) and tn == "none" and not absent:
            given["tn"], absent = None, (TN,)
        counts = [0 if n is None else checked_count(name, n) for name, n in given.items()]
        self._table = Table(np.arange(4), Sample(np.array(counts, np.int64)), absent)

    @property
    def tp(self) -> int:
        """Positives that are called positive."""
        return self._table.counts[TP]

    @property
    def fp(self) -> int:
        """Negatives that are called positive: false alarms."""
        return self._table.counts[FP]

    @property
    def fn(self) -> int:
        """Positives that are called negative: misses."""
        return self._table.counts[FN]

    @property
    def tn(self) -> int | Any:
        """Negatives that are called negative; None where there are none to count."""
        return None if self._table.uncounted == (TN,) else self._table.counts[TN]

    @property
    def weighted(self) -> bool:
        """Whether the measures use sampling weights. The counts are whole cases either way."""
        return self._table.weighted

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, TwoByTwo):
            return NotImplemented
        a, b = self._table, other._table
        a.sample.check_addable(b.sample)
        uncounted = a.uncounted if a.uncounted == b.uncounted else ()
        uncounted = (TN,) if (TN,) in (a.uncounted, b.uncounted) else uncounted
        total = type(self).__new__(type(self))
        total._table = Table(
            np.concatenate([a.cell, b.cell]), Sample.joined([a.sample, b.sample]), uncounted
        )
        return total

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TwoByTwo):
            return NotImplemented
        a, b = self._table, other._table
        return (a.counts, a.uncounted) == (b.counts, b.uncounted) and a.sample.weighs_as(b.sample)

    def __hash__(self) -> int:
        return hash(self._table.counts)

    def __repr__(self) -> str:
        cells = (cell for cell in range(4) if cell not in self._table.uncounted)
        counts = ", ".join(f"{CELL_NAMES[cell]}={self._table.counts[cell]}" for cell in cells)
        counts += ', tn="none"' if self.tn is None else ""
        return f"<TwoByTwo {counts}, weighted>" if self.weighted else f"TwoByTwo({counts})"

    def __str__(self) -> str:
        return f"{self!r}\nsensitivity {self.sensitivity()}\nspecificity {self.specificity()}"


def public_table(table: Table) -> TwoByTwo:
    public = TwoByTwo.__new__(TwoByTwo)
    public._table = table
    return public


def unwrap_table(public: TwoByTwo) -> Table:
    return public._table
