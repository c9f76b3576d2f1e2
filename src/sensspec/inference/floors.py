"""For each requirement that can be guaranteed, the thresholds that are sure to keep it.

The rates of a class and the share flagged move one way with the threshold. So an order statistic of
the scores is sure, at the rank that the binomial distribution gives (Tong, Feng and Li 2018), and
so is any threshold on its safe side. That holds for any distribution of scores, tied or not.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.table import FN, FP, TN, TP, Cells
from sensspec.inference.predictive import Shown, first_start, sure_runs
from sensspec.inference.search import FLAGGED_SHARE, as_floor
from sensspec.inference.terms import Limit, Terms
from sensspec.kernels.counting import Mask
from sensspec.measures.catalogue import NPV, PPV, RATES, SENSITIVITY, SPECIFICITY
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.stats.distributions import beta_quantile, binomial_tail
from sensspec.stats.planning import fewest, fewest_to_show, hits_to_show
from sensspec.values.checks import NOBODY, Threshold

_COVERED = (*RATES, PPV, NPV, FLAGGED_SHARE)
_CLEARED = (FN, TN)


@dataclass(frozen=True)
class Sure:
    """The thresholds at which the sum of some `cells` lies in one of the `spans`.

    `edges` are sure thresholds that need not be a positive's score. With no spans, `lacking` may
    say which cases are too few: their name, how many it takes and how many there are.
    """

    cells: Cells = ()
    spans: tuple[tuple[int, int], ...] = ()
    edges: tuple[Threshold, ...] = ()
    lacking: tuple[str, int, int] | None = None

    def holds(self, cells: Any) -> Mask:
        total = sum(cells[cell] for cell in self.cells)
        return np.asarray(np.any([(total >= a) & (total <= b) for a, b in self.spans], axis=0))


def floors_of(terms: Terms) -> dict[TableMeasure, Limit]:
    """For each measure that a guarantee covers, its strictest requirement as that was given."""
    shares = sorted((limit for limit in terms.limits if not limit.in_cases), key=share_right)
    strictest = {as_floor(limit).measure: limit for limit in shares}
    return {measure: strictest[measure] for measure in _COVERED if measure in strictest}


def rests_on_sample_prevalence(terms: Terms) -> bool:
    """Whether a guarantee takes the cases to be a random draw of both classes together."""
    return terms.prevalence is None and any(m.depends_on_prevalence for m in floors_of(terms))


def share_right(limit: Limit) -> float:
    """The floor; or for a ceiling, the floor on the other cases."""
    return limit.limit if limit.is_floor else round(1 - limit.limit, 15)


def class_of(rate: Measure) -> str:
    return "positives" if rate in (SENSITIVITY, PPV) else "negatives"


def sure_of(
    curve: Curve, measure: TableMeasure, floor: float, risk: float, prevalence: float | None
) -> Sure:
    """`floor` is as `share_right` gives it."""
    if measure in RATES:
        cases = curve.classes[measure is SPECIFICITY].cases
        sure = _by_rank(measure.hits, class_of(measure), cases, floor, risk)
        edges = tuple(_order_statistic(curve, measure, hits) for hits, _ in sure.spans)
        return Sure(sure.cells, sure.spans, edges, sure.lacking)
    if measure is not FLAGGED_SHARE:
        return _by_runs(curve, measure, floor, risk, prevalence)
    if prevalence is None:
        return _by_rank(_CLEARED, "cases", curve.cases, floor, risk)
    return _flagged_at_prevalence(curve, floor, risk, prevalence)


def _by_rank(cells: Cells, kind: str, cases: int, floor: float, risk: float) -> Sure:
    hits = int(hits_to_show(floor, np.array([cases]), risk)[0])
    if hits > cases:
        return Sure(lacking=(kind, fewest_to_show(floor, risk), cases))
    return Sure(cells, ((hits, cases),))


def _order_statistic(curve: Curve, measure: Measure, hits: int) -> Threshold:
    positives, negatives = curve.classes
    if measure is SENSITIVITY:
        cut = positives.at_rank(positives.cases - hits)
    else:
        last = negatives.at_rank(hits - 1)
        beyond = [side.values[side.values.searchsorted(last, "right") :] for side in curve.classes]
        cut = min((values[0] for values in beyond if len(values)), default=None)
    return NOBODY if cut is None else curve.threshold_of(cut)


def _by_runs(
    curve: Curve, measure: TableMeasure, floor: float, risk: float, prevalence: float | None
) -> Sure:
    sweep = curve.sweep(np.union1d(*(side.values for side in curve.classes)))
    tp, fp = (np.concatenate([[0], flagged]) for flagged in (sweep.tp, sweep.fp))
    right, wrong = (tp, fp) if measure is PPV else (fp[-1] - fp[::-1], tp[-1] - tp[::-1])
    sizes, spared = (int(right[-1]), int(wrong[-1])), int(measure is PPV)
    shown: Shown = partial(_shown_in_sample, floor)
    if prevalence is not None:
        share = prevalence if measure is PPV else 1 - prevalence
        shown = partial(_shown_at_prevalence, floor, share, sizes)
    runs = sure_runs(right, wrong, shown, risk, spared)
    if not runs and (needed := first_start(shown, risk, spared) or 0) > sizes[0]:
        return Sure(lacking=(class_of(measure), needed, sizes[0]))
    spans = tuple((int(right[a] + wrong[a]), int(right[b] + wrong[b])) for a, b in runs)
    edges = (curve.threshold_of(sweep.cuts[start - 1]) for start, _ in runs if measure is PPV)
    return Sure(measure.within, spans, tuple(edges))


def _shown_in_sample(floor: float, right: int, wrong: int, risk: float) -> bool:
    return bool(binomial_tail(right, right + wrong, floor) <= risk)


def _shown_at_prevalence(
    floor: float, share: float, sizes: tuple[int, int], right: int, wrong: int, risk: float
) -> bool:
    """Bayes' rule on a bound for each class. The right calls are of the class with this `share`."""
    least = share * (1 - _upper_bound(sizes[0] - min(right, sizes[0]), sizes[0], risk / 2))
    most = (1 - share) * _upper_bound(wrong, sizes[1], risk / 2)
    return least > 0 and least >= floor * (least + most)


def _flagged_at_prevalence(curve: Curve, floor: float, risk: float, prevalence: float) -> Sure:
    tp, fp, _, _ = curve.corners.cells()
    positives, negatives = (side.cases for side in curve.classes)

    def is_unsure(index: int) -> bool:
        if index >= len(tp):
            return True
        found = prevalence * _upper_bound(tp[index], positives, risk / 2)
        return found + (1 - prevalence) * _upper_bound(fp[index], negatives, risk / 2) > 1 - floor

    last = (fewest(is_unsure) or 1) - 1  # to flag nobody is always sure
    return Sure((TP, FP), ((0, int(tp[last] + fp[last])),))


def _upper_bound(hits: float, cases: int, risk: float) -> float:
    """Clopper and Pearson's, one-sided."""
    return 1.0 if hits >= cases else beta_quantile(1 - risk, hits + 1, cases - hits)
