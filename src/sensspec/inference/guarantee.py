"""A threshold that meets its requirements on new data, and not just in this sample.

The risk, 1 - level, is split equally among the requirements. Each guarantees a set of thresholds
simultaneously, so the best of those in every set may be picked freely.

Sensitivity, specificity and the share flagged are monotone in the threshold. So an order statistic
of the scores is guaranteed, at the rank that the binomial distribution gives (Tong, Feng and Li
2018), and so is any threshold on its safe side. That holds for any distribution of scores, tied or
not.

PPV and NPV need not be monotone, so no order statistic will do. Each threshold is a hypothesis
instead, and the family-wise error rate is held to the risk, as in Learn then Test (Angelopoulos et
al. 2021). The order of the tests is sensspec's own:

- A *run* is a fixed-sequence test: it tests one threshold after another, from few calls to many,
  and ends at the first that fails. It can go wrong only by passing the first threshold that is
  truly below the floor, so however long it is, it spends its risk once.
- A run that starts early is stopped by noise, and one that starts late has missed the good
  thresholds. So there are several starts, each with a share of the risk, at ranks that do not
  depend on the labels.
- A run that reaches the next start hands its risk on, so that most of the risk is in hand where the
  floor is truly crossed.

Given a score, the cases beyond it are independent draws, so the number of right calls among them is
binomial. A threshold flags the case at its own score too, and that one is no such draw, with ties
or without. So for PPV the test at a start discards one right call.

The starts are random, but the cases between two crossings of the floor are right at just the
floor's rate, so it does not matter among which a start falls. Ties can overshoot a crossing: tied
scores whose PPV crosses the floor several times are checked by simulation, not by this argument.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Curve
from sensspec.counts.table import FN, FP, TN, TP, Cells, Table
from sensspec.errors import listed
from sensspec.inference.analysis import AnalysisSettings, Limit
from sensspec.inference.search import FLAGGED_SHARE, Search, as_floor
from sensspec.kernels.counting import Mask
from sensspec.measures.catalogue import NPV, PPV, RATES, SENSITIVITY, SPECIFICITY
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.stats.differences import fisher_p
from sensspec.stats.distributions import beta_quantile, binomial_tail
from sensspec.stats.planning import binomial_critical_value, fewest, fewest_to_show
from sensspec.stats.rounding import given_percent, percent
from sensspec.values.checks import NOBODY, Threshold

# (right calls, wrong calls, risk) -> whether the floor is shown. More right calls never harm.
FloorTest: TypeAlias = Callable[[int, int, float], bool]
Counts: TypeAlias = NDArray[np.int64]

_START_SPACING = 2.0
_RISK_DECAY = 0.7
_FIRST_RISK_SHARE = 0.25
_GUARANTEED_MEASURES = (*RATES, PPV, NPV, FLAGGED_SHARE)
_CLEARED = (FN, TN)
_LOWEST_USEFUL_RATE = 0.05  # of the rate that has no floor


def first_start(passes: FloorTest, risk: float, discarded: int) -> int | None:
    """Return the number of calls at which the first run starts: all must be right to pass."""
    return fewest(lambda calls: passes(calls - discarded, 0, risk * _FIRST_RISK_SHARE))


def passing_runs(
    right: Counts, wrong: Counts, passes: FloorTest, risk: float, discarded: int
) -> list[tuple[int, int]]:
    """Return the first and last index of each stretch of thresholds that passes.

    `right` and `wrong` count the calls at every threshold, from none to all. The test at a start
    leaves out `discarded` right calls.
    """
    calls, runs, carried = right + wrong, [], 0.0
    if (first := first_start(passes, risk, discarded)) is None:
        return []
    starts, shares = _starts(calls, first)
    for start, stop, share in zip(starts, [*starts[1:], len(calls)], shares, strict=True):
        carried += share * risk
        if not passes(calls[start] - discarded, 0, carried):
            continue  # ties leave too few calls to pass with any labels, so nothing is tested
        end = start - 1
        if passes(right[start] - discarded, wrong[start], carried):
            end = start + _end_of_run(right[start:stop], wrong[start:stop], passes, carried)
            runs.append((start, end))
        if end < stop - 1:
            carried = 0.0
    return runs


def _starts(calls: Counts, first: int) -> tuple[list[int], list[float]]:
    """Return each run's first index and share of the risk; later runs have more cases, so less."""
    last = max(int(calls[-1]) - 1, 1)
    steps = np.arange(max(np.ceil(np.log(last / first) / np.log(_START_SPACING)), 0) + 1)
    ranks = np.minimum(first * _START_SPACING**steps, last).astype(np.int64)
    starts, which = np.unique(calls.searchsorted(ranks, "right") - 1, return_inverse=True)
    shares = np.bincount(which, _RISK_DECAY**steps)
    return starts.tolist(), (shares / shares.sum()).tolist()


def _end_of_run(right: Counts, wrong: Counts, passes: FloorTest, risk: float) -> int:
    """Return the last index that passes, in a run whose first one does.

    If the right calls at one position would bear the wrong calls at a later one, then all between
    them pass. So millions of thresholds take few tests.
    """
    end = 0

    def fails(step: int) -> bool:
        return end + step >= len(right) or not passes(right[end + 1], wrong[end + step], risk)

    while stride := (fewest(fails) or 1) - 1:
        end += stride
    return end


@dataclass(frozen=True)
class GuaranteedThresholds:
    """The thresholds at which the sum of some `cells` lies in one of the `spans`.

    `edges` are guaranteed thresholds that need not be a positive's score. With no spans, `lacking`
    may say which cases are too few: their name, how many it takes and how many there are.
    """

    cells: Cells = ()
    spans: tuple[tuple[int, int], ...] = ()
    edges: tuple[Threshold, ...] = ()
    lacking: tuple[str, int, int] | None = None

    def holds(self, cells: Any) -> Mask:
        total = sum(cells[cell] for cell in self.cells)
        return np.asarray(np.any([(total >= a) & (total <= b) for a, b in self.spans], axis=0))


def floors_of(analysis: AnalysisSettings) -> dict[TableMeasure, Limit]:
    """Return the strictest requirement, as given, on each measure that can be guaranteed."""
    shares = sorted((limit for limit in analysis.limits if not limit.in_cases), key=floor_value)
    strictest = {as_floor(limit).measure: limit for limit in shares}
    return {measure: strictest[measure] for measure in _GUARANTEED_MEASURES if measure in strictest}


def rests_on_sample_prevalence(analysis: AnalysisSettings) -> bool:
    """Return whether a guarantee assumes one random sample of both classes together."""
    return analysis.prevalence is None and any(m.depends_on_prevalence for m in floors_of(analysis))


def floor_value(limit: Limit) -> float:
    """Return a limit as a floor: itself, or for a ceiling one minus it."""
    return limit.limit if limit.is_floor else round(1 - limit.limit, 15)


def class_of(rate: Measure) -> str:
    return "positives" if rate in (SENSITIVITY, PPV) else "negatives"


def guaranteed_thresholds(
    curve: Curve, measure: TableMeasure, floor: float, risk: float, prevalence: float | None
) -> GuaranteedThresholds:
    """Return the thresholds that keep a `floor` (see `floor_value`) at confidence 1 - `risk`."""
    if measure in RATES:
        cases = curve.classes[measure is SPECIFICITY].cases
        sure = _by_rank(measure.hits, class_of(measure), cases, floor, risk)
        edges = tuple(_order_statistic(curve, measure, hits) for hits, _ in sure.spans)
        return GuaranteedThresholds(sure.cells, sure.spans, edges, sure.lacking)
    if measure is not FLAGGED_SHARE:
        return _by_runs(curve, measure, floor, risk, prevalence)
    if prevalence is None:
        return _by_rank(_CLEARED, "cases", curve.cases, floor, risk)
    return _flagged_at_prevalence(curve, floor, risk, prevalence)


def _by_rank(
    cells: Cells, kind: str, cases: int, floor: float, risk: float
) -> GuaranteedThresholds:
    hits = int(binomial_critical_value(floor, np.array([cases]), risk)[0])
    if hits > cases:
        return GuaranteedThresholds(lacking=(kind, fewest_to_show(floor, risk), cases))
    return GuaranteedThresholds(cells, ((hits, cases),))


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
) -> GuaranteedThresholds:
    sweep = curve.sweep(np.union1d(*(side.values for side in curve.classes)))
    tp, fp = (np.concatenate([[0], flagged]) for flagged in (sweep.tp, sweep.fp))
    right, wrong = (tp, fp) if measure is PPV else (fp[-1] - fp[::-1], tp[-1] - tp[::-1])
    sizes, discarded = (int(right[-1]), int(wrong[-1])), int(measure is PPV)
    passes: FloorTest = partial(shown_in_sample, floor)
    if prevalence is not None:
        share = prevalence if measure is PPV else 1 - prevalence
        passes = partial(_shown_at_prevalence, floor, share, sizes)
    runs = passing_runs(right, wrong, passes, risk, discarded)
    if not runs and (needed := first_start(passes, risk, discarded) or 0) > sizes[0]:
        return GuaranteedThresholds(lacking=(class_of(measure), needed, sizes[0]))
    spans = tuple((int(right[a] + wrong[a]), int(right[b] + wrong[b])) for a, b in runs)
    edges = (curve.threshold_of(sweep.cuts[start - 1]) for start, _ in runs if measure is PPV)
    return GuaranteedThresholds(measure.within, spans, tuple(edges))


def shown_in_sample(floor: float, right: int, wrong: int, risk: float) -> bool:
    return bool(binomial_tail(right, right + wrong, floor) <= risk)


def _shown_at_prevalence(
    floor: float, share: float, sizes: tuple[int, int], right: int, wrong: int, risk: float
) -> bool:
    """Test by Bayes' rule on each class's bound. `share` is that of the right calls' class."""
    least = share * (1 - _upper_bound(sizes[0] - min(right, sizes[0]), sizes[0], risk / 2))
    most = (1 - share) * _upper_bound(wrong, sizes[1], risk / 2)
    return least > 0 and least >= floor * (least + most)


def _flagged_at_prevalence(
    curve: Curve, floor: float, risk: float, prevalence: float
) -> GuaranteedThresholds:
    tp, fp, _, _ = curve.corners.cells()
    positives, negatives = (side.cases for side in curve.classes)

    def is_unsure(index: int) -> bool:
        if index >= len(tp):
            return True
        found = prevalence * _upper_bound(tp[index], positives, risk / 2)
        return found + (1 - prevalence) * _upper_bound(fp[index], negatives, risk / 2) > 1 - floor

    last = (fewest(is_unsure) or 1) - 1  # to flag nobody is always sure
    return GuaranteedThresholds((TP, FP), ((0, int(tp[last] + fp[last])),))


def _upper_bound(hits: float, cases: int, risk: float) -> float:
    """Return the one-sided Clopper-Pearson upper bound of a proportion."""
    return 1.0 if hits >= cases else beta_quantile(1 - risk, hits + 1, cases - hits)


class Guarantee(NamedTuple):
    """A guaranteed threshold; or why there is no useful one, with the cases of each kind needed."""

    threshold: Threshold | None = None
    why_not: str | None = None
    cases_needed: dict[str, int] | None = None


def guarantee(curve: Curve, search: Search) -> Guarantee:
    """Return the best threshold that keeps the requirements on new data."""
    analysis, limits = search.analysis, floors_of(search.analysis)
    floors = {measure: floor_value(limit) for measure, limit in limits.items()}
    if not floors:
        return Guarantee()
    if curve.weighted or curve.clustered:
        design = "weighted" if curve.weighted else "clustered"
        return Guarantee(
            why_not=f"a guarantee needs independent cases of equal weight, not {design} ones"
        )
    if perfect := [limits[measure] for measure, floor in floors.items() if floor == 1]:
        rate = given_percent(perfect[0].limit)
        return Guarantee(why_not=f"no number of cases can show a rate of {rate}")

    risk = (1 - analysis.settings.level) / len(floors)
    sure = {
        limits[m]: guaranteed_thresholds(curve, m, f, risk, analysis.prevalence)
        for m, f in floors.items()
    }
    if unsure := {limit: each for limit, each in sure.items() if not each.spans}:
        return _not_shown(unsure)

    def is_sure(cells: Any) -> Any:
        return np.all([each.holds(cells) for each in sure.values()], axis=0)

    # Of equals the first wins: the best in the sample if it is sure, and then an order statistic.
    cells = curve.corners.cells()
    overall, among_sure = search.best(cells)[-1:], search.best(cells, is_sure(cells))[-1:]
    edges = [edge for each in sure.values() for edge in each.edges]
    loosest = np.flatnonzero(is_sure(cells))[-1:]  # in case every sure one breaks another limit
    tried = [*map(curve.corner, overall), *edges, *map(curve.corner, [*among_sure, *loosest])]
    tables = {t: table for t in tried if is_sure((table := curve.at(t)).counts)}
    if not tables:
        every = "both requirements" if len(floors) == 2 else "all the requirements"
        return Guarantee(why_not=f"no single threshold can guarantee {every}")
    if not (usable := [t for t, table in tables.items() if not analysis.unmet(table)]):
        broken = listed(map(str, analysis.unmet(next(iter(tables.values())))))
        why = f"the threshold that would give it breaks the requirement of {broken}"
        return Guarantee(why_not=why)
    best = max(usable, key=lambda t: float(search.merit(tables[t].masses)))
    flags, on_rates = indiscriminate(tables[best]), floors.keys() <= {*RATES}
    if flags and not on_rates:
        kept = listed(map(str, limits.values()))
        return Guarantee(
            best, f"the threshold that guarantees {kept} gives a positive result for {flags}"
        )
    if flags and len(floors) == 1:
        return _useless_guarantee(curve, best, flags, *floors.popitem(), risk)
    return Guarantee(best)


def _not_shown(unsure: Mapping[Limit, GuaranteedThresholds]) -> Guarantee:
    reasons, needed = [], dict[str, int]()
    for limit, each in unsure.items():
        wanted = f"{limit.measure.in_prose} of {given_percent(limit.limit)}"
        if each.lacking is None:
            reasons.append(f"these cases are too few, or too near the limit, to show {wanted}")
            continue
        kind, least, cases = each.lacking
        reasons.append(
            f"at least {least:,} {kind} are needed to show {wanted}, and there are {cases:,}"
        )
        needed[kind] = max(needed.get(kind, 0), least)
    return Guarantee(None, "; ".join(reasons), needed or None)


def indiscriminate(table: Table) -> str | None:
    """Return whom a table flags, in words, if it treats nearly all alike and may be mere chance."""
    if side := table.only_call:
        return "everyone" if side == "positive" else "nobody"
    tp, fp, fn, tn = table.counts
    if fisher_p(fp, fp + tn, tp, tp + fn, lower_tail=True) < 0.05:
        return None
    if SPECIFICITY.of_table(table) < _LOWEST_USEFUL_RATE:
        return "nearly everyone"
    return "nearly nobody" if SENSITIVITY.of_table(table) < _LOWEST_USEFUL_RATE else None


def _useless_guarantee(
    curve: Curve, threshold: Threshold, flags: str, measure: Measure, floor: float, risk: float
) -> Guarantee:
    """Explain a useless guarantee, with the cases needed for the safest useful threshold."""
    cells = curve.corners.cells()
    own, other = RATES if measure is SENSITIVITY else RATES[::-1]
    rates, others = own.of(cells), other.of(cells)
    safest = int(np.where(others >= _LOWEST_USEFUL_RATE, rates + 1e-9 * others, -1).argmax())
    why = (
        f"the threshold that guarantees {measure.name} at least {given_percent(floor)} gives a "
        f"positive result for {flags}"
    )
    have = curve.classes[measure is SPECIFICITY].cases

    def is_enough(cases: int) -> bool:
        return bool(
            binomial_critical_value(floor, np.array([cases]), risk)[0] <= rates[safest] * cases
        )

    if rates[safest] <= floor or (needed := fewest(is_enough, have + 1)) is None:
        return Guarantee(threshold, f"{why}, and more cases like these would not change that")
    gain = f"one with a {other.name} of {percent(others[safest])}"
    more = f"about {needed:,} {class_of(measure)} like these would guarantee {gain}"
    return Guarantee(threshold, f"{why}; {more}", {class_of(measure): needed})
