"""The table of two classes."""

import math
from typing import Any, Self

import numpy as np

from sensspec.errors import InputError
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.stats.sample import Codes, Sample
from sensspec.tables.counts import check_addable, checked_count, checked_total
from sensspec.tables.estimation import Entries
from sensspec.tables.measure import CELL_NAMES, FN, FP, NEGATIVES, POSITIVES, TN, TP, Measure
from sensspec.tables.measures import Measures
from sensspec.tables.settings import Settings, checked_share


class TwoByTwo(Measures):
    """True and false positives and negatives. Every measure is a method.

    Counts are keyword-only, so that they cannot be swapped. Giving one class alone, `tp` and `fn`
    or `tn` and `fp`, leaves undefined whatever needs the other. Tables add, compare and pickle.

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
        tn: int | None = None,
    ) -> None:
        given = dict(zip(CELL_NAMES, (tp, fp, fn, tn), strict=True))
        absent = tuple(cell for cell, count in enumerate(given.values()) if count is None)
        if absent not in ((), POSITIVES, NEGATIVES):
            raise InputError(
                f"The counts lack {', '.join(CELL_NAMES[cell] for cell in absent)}. "
                "Give all four, or one class alone: tp and fn, or tn and fp."
            )
        counts = [0 if n is None else checked_count(name, n) for name, n in given.items()]
        self._fill(np.arange(4), Sample(np.array(counts, np.int64)), absent)

    @classmethod
    def _of(cls, cell: Codes, sample: Sample, uncounted: tuple[int, ...] = ()) -> Self:
        table = cls.__new__(cls)
        table._fill(cell, sample, uncounted)
        return table

    def _fill(self, cell: Codes, sample: Sample, uncounted: tuple[int, ...]) -> None:
        self._entries = entries = Entries(*sample.pooled(cell, 4))
        self._counts = tuple(int(n) for n in np.bincount(entries.cell, entries.sample.count, 4))
        self._uncounted = uncounted
        checked_total(sum(self._counts))

    @property
    def tp(self) -> int:
        """Positives that are called positive."""
        return self._counts[TP]

    @property
    def fp(self) -> int:
        """Negatives that are called positive: false alarms."""
        return self._counts[FP]

    @property
    def fn(self) -> int:
        """Positives that are called negative: misses."""
        return self._counts[FN]

    @property
    def tn(self) -> int:
        """Negatives that are called negative."""
        return self._counts[TN]

    @property
    def weighted(self) -> bool:
        """Whether the measures use sampling weights. The counts are whole cases either way."""
        return self._entries.sample.weight is not None

    @property
    def _cells(self) -> Floats:
        return self._entries.masses

    def _estimate(self, measure: Measure, settings: Settings, prevalence: float | None) -> Estimate:
        if prevalence is not None:
            prevalence = checked_share("prevalence", prevalence)
        if self._lacks_cases_for(measure):
            side = "positives" if self._uncounted == POSITIVES else "negatives"
            return Estimate(math.nan, level=settings.level, note=f"the {side} were not counted")
        return self._entries.estimate(measure, settings, prevalence)

    def _value(self, measure: Measure, prevalence: float | None = None) -> float:
        lacking = self._lacks_cases_for(measure)
        return math.nan if lacking else self._entries.value(measure.at(prevalence))

    def _lacks_cases_for(self, measure: Measure) -> bool:
        return bool(self._uncounted) and (
            not measure.of_one_class or measure.within == self._uncounted
        )

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, TwoByTwo):
            return NotImplemented
        a, b = self._entries, other._entries
        check_addable((self.weighted, other.weighted), bool(a.sample.clusters + b.sample.clusters))
        uncounted = self._uncounted if self._uncounted == other._uncounted else ()
        return self._of(np.concatenate([a.cell, b.cell]), a.sample.joined(b.sample), uncounted)

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TwoByTwo):
            return NotImplemented
        return self._key() == other._key() and self._entries.sample.weighs_as(other._entries.sample)

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, ...]:
        return self._counts, self._uncounted

    def __repr__(self) -> str:
        cells = (cell for cell in range(4) if cell not in self._uncounted)
        counts = ", ".join(f"{CELL_NAMES[cell]}={self._counts[cell]}" for cell in cells)
        return f"<TwoByTwo {counts}, weighted>" if self.weighted else f"TwoByTwo({counts})"

    def __str__(self) -> str:
        return f"{self!r}\nsensitivity {self.sensitivity()}\nspecificity {self.specificity()}"
