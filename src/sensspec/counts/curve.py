"""The counts of a score at every threshold."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.bins import AUTO, Bins, QuantileBins, in_precision
from sensspec.counts.risks import Risks, ScoredRows
from sensspec.counts.scores import (
    Scores,
    Sweep,
    area_between,
    by_class,
    by_entry,
    influence_on_area,
    merged,
    oriented,
    ranked_by_class,
)
from sensspec.counts.table import FN, FP, TN, TP, CaseCosts, Losses, Table, cell_of
from sensspec.design.diagnostics import DesignDiagnostics, are_uneven
from sensspec.design.sample import Sample
from sensspec.design.shared_clusters import ClusterEffects
from sensspec.errors import InputError, option
from sensspec.kernels.counting import Codes, Mask
from sensspec.stats.auc import AucStatistics, auc_statistic
from sensspec.stats.distributions import Floats
from sensspec.values.checks import NOBODY, Direction, RatingLevel, Threshold

Classes: TypeAlias = tuple[Scores, Scores]
Step: TypeAlias = float | QuantileBins | None

_TIER_BITS = 5
_RESAMPLED_BINS = 400
_Below: TypeAlias = Callable[[Scores, int], Any]


def flagged_at(score: NDArray[Any], threshold: Threshold, direction: Direction) -> Mask:
    """Return which scores test positive, compared in the precision of their own type."""
    if isinstance(threshold, str):
        return np.zeros(len(score), bool)
    lower, limit = direction == "lower", np.float64(in_precision(threshold, score.dtype))
    if score.dtype.kind in "iu" and math.isfinite(threshold):
        return score <= math.floor(threshold) if lower else score >= math.ceil(threshold)
    return score <= limit if lower else score >= limit


class Curve:
    """An empirical ROC curve, held as the sorted scores of the positives and of the negatives.

    A *cut* is a threshold on the oriented scores, which are negated if lower ones mean positive.
    `step` is the width of the bins, or the bins themselves, if the scores were grouped. A sum of
    curves keeps their `parts` apart until it is first asked a question.
    """

    variance_method = "delong"
    clustered = False
    levels: tuple[str, ...] = ()  # of ratings in words, whose scores are their ranks
    priced: "tuple[CaseCosts, Score] | None" = None  # where costs differ from case to case
    ranked: "tuple[Score, Codes] | None" = None  # the column, and the order of its entries

    def __init__(self, parts: Iterable[Classes], direction: Direction, step: Step) -> None:
        self.parts, self.direction, self.step = tuple(parts), direction, step
        self.lower, self.weighted = direction == "lower", self.parts[0][0].sample.weight is not None

    @property
    def curve(self) -> Self:
        return self

    @property
    def classes(self) -> Classes:
        if len(self.parts) > 1:
            self.parts = (self._joined(self.parts),)
        return self.parts[0]

    @property
    def cases(self) -> int:
        return sum(side.cases for side in self.classes)

    @property
    def has_both_classes(self) -> bool:
        positives, negatives = self.classes
        return bool(positives.cases and negatives.cases)

    @property
    def resolution(self) -> float | str | None:
        """The `step` as an option gives it."""
        return AUTO if isinstance(self.step, QuantileBins) else self.step

    def are_true_ties(self, cuts: NDArray[Any]) -> Mask:
        """Return where the bin at each of these cuts is known to hold one value."""
        if isinstance(self.step, QuantileBins):
            return np.asarray(np.equal(*self.step.ends_of(oriented(cuts, self.lower))))
        return np.zeros(len(cuts), bool)

    @property
    def slack(self) -> float:
        """The tolerance within which two rates count as equal, so that rounding decides nothing."""
        return 1e-12 if self.weighted else 1e-14

    def at(self, threshold: Threshold) -> Table:
        table = self._table_at(threshold)
        if self.priced is not None:
            prices, score = self.priced
            flagged = partial(flagged_at, score.values, threshold, self.direction)
            table.losses = Losses(prices, flagged)
        return table

    def between(self, threshold: Threshold, stricter: Threshold) -> Table:
        """Return the table whose positive calls meet `threshold` but not `stricter`."""
        cells = []
        for side in self.classes:
            start, size = self.position(side, threshold), len(side.values)
            stop = max(self.position(side, stricter), start)
            cells.append([side.sum_of(*span) for span in ((start, stop), (0, start), (stop, size))])
        sample = Sample.joined([each for parts in cells for each in parts])
        return Table(np.array([TP, FN, FN, FP, TN, TN]), sample)

    def next_score(self, threshold: float) -> Any:
        """Return the nearest score on the positive side of this one, if any."""
        found: list[Any] = []
        threshold = in_precision(threshold, self.classes[0].values.dtype)
        for side in self.classes:
            start = self.position(side, threshold)
            if start < len(side.values) and self.threshold_of(side.values[start]) == threshold:
                start = int(side.values.searchsorted(side.values[start], "right"))
            found.extend(side.values[start : start + 1])
        return self.threshold_of(min(found)) if found else None

    def few_scores(self, most: int) -> list[Any]:
        """Return the distinct scores, least positive first, or [] if there are over `most`."""
        sides = [side.values for side in self.classes if side.cases]
        cuts = [min(values[0] for values in sides)] if sides else []
        while 0 < len(cuts) <= most:
            rest = (values[values.searchsorted(cuts[-1], "right") :] for values in sides)
            if not (following := [values[0] for values in rest if len(values)]):
                return list(map(self.threshold_of, cuts))
            cuts.append(min(following))
        return []

    def _table_at(self, threshold: Threshold) -> Table:
        cuts = [(side, self.position(side, threshold)) for side in self.classes]

        def cells(below: _Below) -> Any:
            under = [below(side, cut) for side, cut in cuts]
            over = [below(side, len(side.values)) - below(side, cut) for side, cut in cuts]
            return np.array(over + under)

        sample = Sample(cells(Scores.count_below))
        if self.weighted:
            sums = cells(Scores.mass_below), cells(Scores.square_below)
            largest = [side.heaviest_between(cut, len(side.values)) for side, cut in cuts]
            largest += [side.heaviest_between(0, cut) for side, cut in cuts]
            sample = Sample.of_differences(sample.count, *sums, np.array(largest))
        return Table(np.arange(4), sample)

    def position(self, side: Scores, threshold: Threshold) -> int:
        """Count the scores of one class that test negative. Python compares numbers exactly."""
        if isinstance(threshold, str):
            return len(side.values)
        threshold = in_precision(threshold, side.values.dtype)
        if not self.lower:
            return bisect_left(side.values, threshold, key=np.generic.item)
        return bisect_left(side.values, -threshold, key=lambda cut: -self.threshold_of(cut))

    def threshold_of(self, cut: Any) -> Any:
        return self.named(oriented(np.array([cut]), self.lower).item() + 0)

    def named(self, threshold: Threshold) -> Threshold:
        """Return a threshold with the name of its level, if the scores are ratings in words."""
        if isinstance(threshold, str) or not self.levels:
            return threshold
        return RatingLevel(int(threshold), self.levels[int(threshold)])

    def sweep(self, ascending_cuts: NDArray[Any]) -> Sweep:
        return Sweep(*self.classes, ascending_cuts[::-1], self.lower)

    @cached_property
    def corners(self) -> Sweep:
        """The counts at each positive's score. Other thresholds only add false positives."""
        positives, negatives = self.classes[0].distinct, self.classes[1]
        return Sweep(positives, negatives, positives.values[::-1], self.lower)

    def corner(self, index: int) -> Threshold:
        """Return the threshold at a position in `corners.cells()`."""
        return NOBODY if index == 0 else self.threshold_of(self.corners.cuts[index - 1])

    def thinned(self, most: int, keep: Iterable[Threshold] = (), around: int = 0) -> Sweep:
        """Return the counts at about `most` scores, even over each class and dense at its ends.

        The thresholds to `keep` are among them, with `around` more on either side of each.
        """
        cuts, steps = [], np.geomspace(1, 1e12, 2 * around).astype(np.int64) - 1
        for side in self.classes:
            if len(side.values) <= most // 2:
                cuts.append(side.values)
                continue
            tail = np.geomspace(1, max(side.cases // 50, 1), most // 16).astype(np.int64)
            even = np.linspace(0, side.cases - 1, 3 * most // 8).astype(np.int64)
            ranks = [tail - 1, side.cases - tail, even]
            for threshold in keep:
                rank, near = side.count_below(self.position(side, threshold)), np.arange(around)
                ranks += [rank + near, rank - near, rank + steps, rank - steps, np.array([rank])]
            cuts.append(side.at_rank(np.clip(np.concatenate(ranks), 0, side.cases - 1)))
        return self.sweep(np.union1d(*cuts))

    @cached_property
    def binned(self) -> Sweep:
        """The counts at few enough thresholds to resample the bins between them."""
        return self.thinned(_RESAMPLED_BINS)

    @cached_property
    def area(self) -> AucStatistics:
        return area_between(*self.classes, lambda: self.corners.cleared[::-1])

    def placed(self, positive: Mask, score: "Score", sample: Sample) -> Floats:
        """Return the influence on the AUC of each of the entries that this curve counts."""
        if self.ranked is None or self.ranked[0] is not score:
            return auc_statistic(score.oriented, positive, sample.mass).influence
        return self._influence_by_entry

    @cached_property
    def _influence_by_entry(self) -> Floats:
        """Kept, because a ranking compares each model with every other."""
        assert self.ranked is not None
        return by_entry(self.ranked[1], *influence_on_area(*self.classes, self.area.value))

    @cached_property
    def risks(self) -> Risks:
        """The scores as probabilities of the positive class."""
        if fault := self.unlike_risks:
            raise InputError(f"Calibration is judged on probabilities, and the scores {fault}")
        return Risks.of(self.classes, self.rows)

    @property
    def unlike_risks(self) -> str | None:
        """Why the scores cannot be taken as probabilities, with what to do."""
        if self.lower or self.levels:
            kind = "run the other way" if self.lower else "are ratings"
            return f"{kind}. Give the probability of the positive class as {option('score')}."
        ends = [x.item() for side in self.classes if side.cases for x in side.values[[-1, 0]]]
        if outside := [x for x in ends if not 0 <= x <= 1]:
            percents = min(ends) >= 0 and max(ends) <= 100
            fix = "write percentages with their sign" if percents else "convert logits first"
            return f"include {outside[0]:.15g}. Give them from 0 to 1, and {fix}."
        if self.step and not (isinstance(self.step, QuantileBins) and self.step.are_risks):
            return f"are grouped, which would shift them. Drop {option('resolution')}."
        return None

    @property
    def rows(self) -> ScoredRows | None:
        """The truth, score and sample of each entry, if the design needs them kept."""
        return None

    @property
    def cluster_effects(self) -> ClusterEffects | None:
        """The effect of each cluster on the AUC, if there are clusters."""
        return None

    def variance_over_bins(self, sweep: Sweep, influence: Floats) -> float | None:
        """Return the variance of a statistic, or None if the bins' own totals give it.

        `influence` is that of a case of each class (rows) in each of the sweep's bins (columns).
        """
        return None

    def by_cluster(self, sweep: Sweep, rng: np.random.Generator) -> Floats | None:
        """Return the mass of each cluster (first axis) and class (second) in each of the bins."""
        return None

    @property
    def has_uneven_weights(self) -> bool:
        """Whether the weights differ within a class. Those between the classes move no rate."""
        return self.weighted and any(x.effective_cases < 0.99 * x.cases for x in self.classes)

    @property
    def variance_is_unreliable(self) -> bool:
        """Whether the AUC's variance rests on few misranked cases, or on few heavy ones."""
        uneven = (are_uneven(side.cases, side.effective_cases) for side in self.classes)
        return self.area.few_out_of_order or any(uneven)

    @cached_property
    def diagnostics(self) -> list[DesignDiagnostics]:
        """The design diagnostics of each class."""
        return self.at(NOBODY).diagnostics()

    def plus(self, other: "Curve") -> "Curve":
        self.parts[0][0].sample.check_addable(other.parts[0][0].sample)
        if isinstance(self.step, QuantileBins) or isinstance(other.step, QuantileBins):
            raise InputError(
                f"A curve with {option('resolution', AUTO)} has bins of its own, so it cannot be "
                f"added. Give each the same step, such as {option('resolution', 0.0001)}."
            )
        if (self.direction, self.step) != (other.direction, other.step):
            name = "resolution" if self.direction == other.direction else "direction"
            raise InputError(f"The curves differ in {option(name)}. Give both the same.")
        # Parts are joined only when many are of like size, so a long run of additions sorts each
        # score two or three times, and not once for each addition.
        tiers: dict[int, list[Classes]] = {}
        for positives, negatives in self.parts + other.parts:
            part = positives.compact, negatives.compact
            size = len(part[0].values) + len(part[1].values)
            tiers.setdefault(size.bit_length() // _TIER_BITS, []).append(part)
        parts: list[Classes] = []
        for tier in tiers.values():
            parts += tier if len(tier) < 2**_TIER_BITS else [self._joined(tier)]
        if self.step is None:
            return Curve(parts, self.direction, None)
        # Each curve names a bin by its own outermost score, so the sum is grouped again.
        sides = self._joined(parts)
        scores = oriented(np.concatenate([side.values for side in sides]), self.lower)
        leaders = oriented(Bins(self.step, self.lower).grouped(scores), self.lower)
        cuts = np.split(leaders, [len(sides[0].values)])
        positives, negatives = (
            replace(s, values=v).distinct for s, v in zip(sides, cuts, strict=True)
        )
        return Curve([(positives, negatives)], self.direction, self.step)

    def _joined(self, parts: Iterable[Classes]) -> Classes:
        sides = [list(side) for side in zip(*parts, strict=True)]
        dtype = np.result_type(*(scores.values for scores in sides[0]))
        return merged(sides[0], dtype, self.lower), merged(sides[1], dtype, self.lower)

    def __reduce__(self) -> tuple[Any, ...]:
        return Curve, ([self.classes], self.direction, self.step), {"levels": self.levels}


@dataclass(frozen=True, eq=False)
class Score:
    """A column of scores, and how it is to be read."""

    values: NDArray[Any]
    direction: Direction = "higher"
    threshold: Threshold | None = None
    step: Step = None
    levels: tuple[str, ...] = ()

    @property
    def oriented(self) -> NDArray[Any]:
        return oriented(self.values, self.direction == "lower")

    def take(self, index: Codes) -> Self:
        return replace(self, values=self.values[index])

    def curve(self, positive: Mask, sample: Sample, *, paired: bool = False) -> Curve:
        """Build the curve. If `paired`, it keeps its entries' order, which spares a second sort."""
        if sample.needs_rows:
            return CurveWithRows(positive, self, sample)
        rows = positive, self.values, sample, self.direction == "lower"
        classes, order = ranked_by_class(*rows) if paired else (by_class(*rows), None)
        curve = Curve([classes], self.direction, self.step)
        curve.ranked = None if order is None else (self, order)
        curve.levels = self.levels
        return curve


class CurveWithRows(Curve):
    """A curve that keeps its rows, because its design needs them for a variance."""

    def __init__(self, positive: Mask, score: Score, sample: Sample) -> None:
        classes = by_class(positive, score.values, sample, score.direction == "lower")
        super().__init__([classes], score.direction, score.step)
        self._positive, self._score, self._sample = positive, score, sample
        self.levels, self.clustered = score.levels, sample.is_clustered
        self.variance_method = "obuchowski" if self.clustered else "delong"

    def _table_at(self, threshold: Threshold) -> Table:
        flagged = flagged_at(self._score.values, threshold, self.direction)
        return Table(cell_of(self._positive, flagged), self._sample)

    def between(self, threshold: Threshold, stricter: Threshold) -> Table:
        wide, narrow = (
            flagged_at(self._score.values, x, self.direction) for x in (threshold, stricter)
        )
        return Table(cell_of(self._positive, wide & ~narrow), self._sample)

    @property
    def rows(self) -> ScoredRows:
        return self._positive, self._score.values, self._sample

    @cached_property
    def _auc_influence(self) -> Floats:
        return auc_statistic(self._score.oriented, self._positive, self._sample.mass).influence

    @property
    def cluster_effects(self) -> ClusterEffects | None:
        return ClusterEffects.of(self._sample, self._auc_influence)

    @cached_property
    def area(self) -> AucStatistics:
        """The AUC, with each class's effective size divided by the design effect."""
        sample, sides = self._sample, (self._positive, ~self._positive)
        alone = area_between(*self.classes)
        variance = sample.two_sample_variance(self._auc_influence, self._positive)
        if variance > 0 and alone.variance > 0:
            inflation = max(variance / alone.variance, 1.0)
            m, n = alone.positives / inflation, alone.negatives / inflation
        else:
            m, n = (sample.kish_size(side) for side in sides)
        return AucStatistics(alone.value, variance, m, n, sample.degrees_of_freedom_in(*sides))

    @property
    def variance_is_unreliable(self) -> bool:
        return (
            any(each.has_few_clusters for each in self.diagnostics)
            or super().variance_is_unreliable
        )

    def _bin_of_each_row(self, sweep: Sweep) -> Codes:
        """Return the place of each row in the masses of `sweep.bins()` laid end to end."""
        cuts = sweep.cuts[::-1]
        position = len(cuts) - cuts.searchsorted(self._score.oriented, "right")
        return position + len(cuts) * ~self._positive

    def variance_over_bins(self, sweep: Sweep, influence: Floats) -> float:
        return self._sample.variance(influence.ravel()[self._bin_of_each_row(sweep)])

    def by_cluster(self, sweep: Sweep, rng: np.random.Generator) -> Floats | None:
        if not self.clustered:
            return None
        masses = self._sample.by_cluster(self._bin_of_each_row(sweep), 2 * len(sweep.cuts), rng)
        return masses.reshape(-1, 2, len(sweep.cuts))

    def __reduce__(self) -> tuple[Any, ...]:
        return CurveWithRows, (self._positive, self._score, self._sample), {"priced": self.priced}
