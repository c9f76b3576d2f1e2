"""The confidence under which a model of several classes should abstain.

Its accuracy on the cases that it answers is a PPV: a case is flagged if it is answered, and
positive if its highest score is right. So the guarantee is that of `guarantee` for a PPV.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.design.sample import Sample
from sensspec.inference.guarantee import Guarantee, first_start, passing_runs, shown_in_sample
from sensspec.kernels.counting import Mask
from sensspec.stats.rounding import given_percent
from sensspec.values.checks import Threshold


def lowest_confidences(
    confidence: NDArray[Any], right: Mask, sample: Sample, floor: float, level: float
) -> tuple[Threshold | None, Guarantee]:
    """Return the lowest confidence that keeps the accuracy: in this sample, and on new cases."""
    counted = sample.mass > 0
    values, rank = np.unique(confidence[counted], return_inverse=True)
    values, rank = values[::-1], len(values) - 1 - rank
    hits, misses = (
        np.bincount(rank + 1, (sample.mass * side)[counted]).cumsum() for side in (right, ~right)
    )

    def at(answered: int) -> Threshold:
        value = values[answered - 1]
        return float(str(value)) if value.dtype.kind == "f" else int(value)

    last = int(np.flatnonzero(hits >= floor * (hits + misses) * (1 - 1e-14))[-1])
    best = at(last) if last else None
    if not sample.plain:
        design = "clustered" if sample.is_clustered else "weighted"
        why = f"a guarantee needs independent cases of equal weight, not {design} ones"
        return best, Guarantee(why_not=why)
    if floor == 1:
        return best, Guarantee(why_not="no number of cases can show an accuracy of 100%")
    passes, wanted = partial(shown_in_sample, floor), f"an accuracy of {given_percent(floor)}"
    if runs := passing_runs(hits.astype(np.int64), misses.astype(np.int64), passes, 1 - level, 1):
        return best, Guarantee(at(runs[-1][1]))
    if (needed := first_start(passes, 1 - level, 1) or 0) > hits[-1]:
        why = f"at least {needed:,} right answers are needed to show {wanted}"
        return best, Guarantee(None, why, {"right answers": needed})
    return best, Guarantee(
        why_not=f"these cases are too few, or too near the limit, to show {wanted}"
    )
