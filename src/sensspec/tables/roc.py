"""The table of a score: its counts at every threshold."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property, partial
from numbers import Integral
from typing import Any, Literal, Self, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, option
from sensspec.stats.auc import Area, cautious_auc, wald_auc
from sensspec.stats.distributions import stretched
from sensspec.stats.estimate import Estimate
from sensspec.stats.sample import Mask, Sample
from sensspec.tables import curve_measures, resolution_error
from sensspec.tables.area import area_between
from sensspec.tables.counts import check_addable
from sensspec.tables.curve_estimates import CLUSTERED, average_precision_estimate, drawn_area_limits
from sensspec.tables.scores import Scores, by_class, merged, oriented
from sensspec.tables.settings import Settings, checked_number
from sensspec.tables.sweep import NOBODY, Points, Sweep, Threshold
from sensspec.tables.tensors import scalar
from sensspec.tables.two_by_two import TwoByTwo

__all__ = ["NOBODY", "Direction", "Roc", "Threshold", "checked_threshold", "flagged_at"]

Direction: TypeAlias = Literal["higher", "lower"]
_Part: TypeAlias = tuple[Scores, Scores]

_TIER_BITS = 5
_RESAMPLED_BINS = 400
ONE_CLASS = "one class has no cases"


def checked_threshold(threshold: object, name: str = "threshold") -> Threshold:
    if isinstance(threshold, str) and threshold == NOBODY:
        return NOBODY
    threshold = scalar(threshold)
    number = checked_number(name, threshold)
    return int(threshold) if isinstance(threshold, Integral) else number


def flagged_at(score: NDArray[Any], threshold: Threshold, direction: Direction) -> Mask:
    """Which scores are called positive, compared exactly whatever their type."""
    if isinstance(threshold, str):
        return np.zeros(len(score), bool)
    lower, limit = direction == "lower", np.float64(threshold)
    if score.dtype.kind in "iu" and math.isfinite(threshold):
        return score <= math.floor(threshold) if lower else score >= math.ceil(threshold)
    return score <= limit if lower else score >= limit


class Roc:
    """The scores of the positives and of the negatives. Build one with `sensspec.roc`.

    A case is called positive when its score is at or above the threshold (at or below, for the
    direction `"lower"`). Curves add, compare and pickle.

    >>> import sensspec
    >>> curve = sensspec.roc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> curve.auc().value, curve.at(0.35)
    (0.75, TwoByTwo(tp=2, fp=1, fn=0, tn=1))
    """

    _variance_name = "delong"
    _clustered = False

    def __init__(
        self, parts: Iterable[_Part], direction: Direction, step: float | None = None
    ) -> None:
        if not isinstance(direction, str):
            raise InputError("Build a curve with the function sensspec.roc(truth, score).")
        self._parts, self._direction = tuple(parts), direction
        self._step = step  # the resolution, if the scores were grouped

    @staticmethod
    def _part(positive: Mask, score: NDArray[Any], sample: Sample, direction: Direction) -> _Part:
        return by_class(positive, score, sample, direction == "lower")

    @property
    def direction(self) -> Direction:
        """Whether `"higher"` or `"lower"` scores mean positive."""
        return self._direction

    @property
    def weighted(self) -> bool:
        """Whether the measures use sampling weights. The counts are whole cases either way."""
        return self._parts[0][0].sample.weight is not None

    @property
    def _classes(self) -> _Part:
        if len(self._parts) > 1:
            self._parts = (self._joined(self._parts),)
        return self._parts[0]

    @property
    def _has_both_classes(self) -> bool:
        return all(side.cases for side in self._classes)

    def at(self, threshold: Threshold) -> TwoByTwo:
        """The 2x2 table at a threshold, which is a number or `"nobody"`."""
        limit, sums = checked_threshold(threshold), []
        for side in self._classes:
            edges = np.array([len(side.values), self._position(side, limit), 0])
            below = side.count_below, side.mass_below, side.square_below
            sums.append([-np.diff(of(edges)) for of in below])
        count, weight, square = (np.column_stack(pair).ravel() for pair in zip(*sums, strict=True))
        if not self.weighted:
            return TwoByTwo._of(np.arange(4), Sample(count))
        least = weight**2 / np.maximum(count, 1)  # rounding in the running sums can leave less
        return TwoByTwo._of(np.arange(4), Sample(count, weight, np.maximum(square, least)))

    def _position(self, side: Scores, threshold: Threshold) -> int:
        """How many of the scores are not flagged. Python compares its numbers exactly."""
        if isinstance(threshold, str):
            return len(side.values)
        if self._direction == "higher":
            return bisect_left(side.values, threshold, key=np.generic.item)
        return bisect_left(side.values, -threshold, key=lambda cut: -self._threshold_of(cut))

    def _threshold_of(self, cut: Any) -> Any:
        return oriented(np.array([cut]), self._direction == "lower").item() + 0

    def points(self) -> Points:
        """Arrays of threshold, tp, fp, fn, tn, sensitivity, specificity and ppv."""
        return Points(self._sweep(np.union1d(*(side.distinct.values for side in self._classes))))

    def _sweep(self, ascending: NDArray[Any]) -> Sweep:
        return Sweep(*self._classes, ascending[::-1], self._direction == "lower")

    @cached_property
    def _corners(self) -> Sweep:
        """The positives' own scores. Any other threshold flags more negatives for no gain."""
        positives, negatives = self._classes[0].distinct, self._classes[1]
        return Sweep(positives, negatives, positives.values[::-1], self._direction == "lower")

    def _thinned(self, most: int, keep: Iterable[Threshold] = (), around: int = 0) -> Sweep:
        """About `most` real thresholds, spread evenly over each class and closely at its ends.

        The thresholds to `keep` are among them, with `around` more on either side of each.
        """
        cuts, steps = [], np.geomspace(1, 1e12, 2 * around).astype(np.int64) - 1
        for side in self._classes:
            if len(side.values) <= most // 2:
                cuts.append(side.values)
                continue
            tail = np.geomspace(1, max(side.cases // 50, 1), most // 16).astype(np.int64)
            even = np.linspace(0, side.cases - 1, 3 * most // 8).astype(np.int64)
            ranks = [tail - 1, side.cases - tail, even]
            for threshold in keep:
                rank, near = side.count_below(self._position(side, threshold)), np.arange(around)
                ranks += [rank + near, rank - near, rank + steps, rank - steps, np.array([rank])]
            cuts.append(side.at_rank(np.clip(np.concatenate(ranks), 0, side.cases - 1)))
        return self._sweep(np.union1d(*cuts))

    @cached_property
    def _binned(self) -> Sweep:
        return self._thinned(_RESAMPLED_BINS)

    @cached_property
    def _area(self) -> Area:
        return area_between(*self._classes)

    @cached_property
    def _auc_error_bound(self) -> float:
        """The most that grouping the scores can have moved the AUC."""
        if not self._has_both_classes:
            return math.nan
        return resolution_error.auc_error_bound(*self._classes) if self._step else 0.0

    def auc(self, *, level: float = 0.95, interval: str = "auto", seed: int = 0) -> Estimate:
        """The chance that a positive outscores a negative, with ties counting one half.

        It is undefined without both classes. The `auto` interval holds its level in small
        samples; `delong` is the symmetric one of pROC, and `bootstrap` the percentile one.
        """
        found = self._auc_as_grouped(Settings(level, auc_interval=interval, seed=seed))
        return resolution_error.widened(found, self._auc_error_bound, self._auc_error_bound)

    def _auc_as_grouped(self, settings: Settings) -> Estimate:
        """The AUC of the scores as they stand, with no allowance for a resolution."""
        level, interval, seed = settings.level, settings.auc_interval, settings.seed
        if not self._has_both_classes:
            return Estimate(math.nan, level=level, note=ONE_CLASS)
        area = self._area
        if area.df < 1:
            return Estimate(area.value, level=level, note="a class lies in one cluster only")
        if interval == "delong":
            return wald_auc(area, level, self._variance_name)
        if interval == "auto":
            uneven = any(side.effective_cases < 0.99 * side.cases for side in self._classes)
            unsure = uneven and area.few_out_of_order
            return cautious_auc(area, level, self._variance_name, unsure=unsure)
        if self.weighted or self._clustered:
            note = "the bootstrap here needs independent cases without weights"
            return Estimate(area.value, level=level, note=note)
        if min(area.positives, area.negatives) < 2:
            return Estimate(area.value, level=level, note="one case cannot be resampled")
        limits = curve_measures.bootstrap_auc(self._binned, area.value, level, seed)
        if limits[1] - limits[0] < 1e-14:
            return Estimate(area.value, level=level, note="the sample shows no variance")
        return Estimate(area.value, *stretched(limits, area.value), level, "bootstrap")

    def average_precision(self, *, level: float = 0.95) -> Estimate:
        """The area under the precision-recall curve, as a step sum.

        It is undefined without both classes, and depends on prevalence. The interval is on the
        logit scale, and reaches at least as low as Wilson's on the positives.
        """
        level = Settings(level).level
        if not self._has_both_classes:
            return Estimate(math.nan, level=level, note=ONE_CLASS)
        value = curve_measures.average_precision(self._corners)
        if self._clustered:
            return Estimate(value, level=level, note=CLUSTERED)
        found = average_precision_estimate(value, self._binned, level)
        if not self._step:
            return found
        least = resolution_error.least_average_precision(self._corners)
        most = curve_measures.average_precision(resolution_error.untied(*self._classes, best=True))
        return resolution_error.widened(found, value - least, most - value)

    def partial_auc(
        self,
        *,
        specificity: tuple[float, float] | None = None,
        sensitivity: tuple[float, float] | None = None,
        standardized: bool = False,
        level: float = 0.95,
        seed: int = 0,
    ) -> Estimate:
        """The area over a range of `specificity` or of `sensitivity`, such as (0.9, 1).

        The raw area is at most the width of the range. `standardized` puts it on McClish's (1989)
        scale, where chance is 0.5 and perfect is 1.
        """
        if (specificity is None) == (sensitivity is None):
            raise InputError("Give one range: specificity=(0.9, 1) or sensitivity=(0.9, 1).")
        focus = "specificity" if sensitivity is None else "sensitivity"
        span = curve_measures.checked_range(
            focus, specificity if sensitivity is None else sensitivity
        )
        level = Settings(level, seed=seed).level
        if not self._has_both_classes:
            return Estimate(math.nan, level=level, note=ONE_CLASS)

        def scaled(raw: float) -> float:
            raw = min(max(raw, 0.0), span[1] - span[0])
            return curve_measures.standardized(raw, span) if standardized else raw

        area = partial(curve_measures.partial_area, focus=focus, limits=span)
        value = float(area(*curve_measures.outline(self._corners)))
        if self._clustered:
            return Estimate(scaled(value), level=level, note=CLUSTERED)
        lower, upper = drawn_area_limits(area, value, self._binned, level, seed)
        found = Estimate(scaled(value), scaled(lower), scaled(upper), level, "bayesian-bootstrap")
        if not self._step:
            return found
        extremes = (resolution_error.untied(*self._classes, best=best) for best in (False, True))
        least, most = (scaled(float(area(*curve_measures.outline(each)))) for each in extremes)
        possible = scaled(0), scaled(1)
        return resolution_error.widened(found, found.value - least, most - found.value, possible)

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, Roc):
            return NotImplemented
        return cast(Self, self._added(other))

    def _added(self, other: "Roc") -> "Roc":
        clustered = self._clustered or other._clustered
        check_addable((self.weighted, other.weighted), clustered)
        if (self._direction, self._step) != (other._direction, other._step):
            name = "resolution" if self._direction == other._direction else "direction"
            raise InputError(f"The curves differ in {option(name)}. Give both the same.")
        # Parts are joined only when many are of like size, so a long run of additions sorts each
        # score two or three times, and not once for each addition.
        tiers: dict[int, list[_Part]] = {}
        for positives, negatives in self._parts + other._parts:
            part = positives.compact, negatives.compact
            tiers.setdefault(_size(part).bit_length() // _TIER_BITS, []).append(part)
        parts: list[_Part] = []
        for tier in tiers.values():
            parts += tier if len(tier) < 2**_TIER_BITS else [self._joined(tier)]
        return Roc(parts, self._direction)

    def _joined(self, parts: Iterable[_Part]) -> _Part:
        sides = [list(side) for side in zip(*parts, strict=True)]
        dtype = np.result_type(*(scores.values for scores in sides[0]))
        lower = self._direction == "lower"
        return merged(sides[0], dtype, lower), merged(sides[1], dtype, lower)

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Roc):
            return NotImplemented
        lower = self._direction == "lower"
        kinds = {(curve._variance_name, curve._direction) for curve in (self, other)}
        return len(kinds) == 1 and all(
            np.array_equal(oriented(a.values, lower), oriented(b.values, lower))
            and np.array_equal(a.sample.count, b.sample.count)
            and a.sample.weighs_as(b.sample)
            for mine, theirs in zip(self._classes, other._classes, strict=True)
            for a, b in [(mine.distinct, theirs.distinct)]
        )

    def __hash__(self) -> int:
        return hash((self._direction, *(side.cases for side in self._classes)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ((self._classes,), self._direction, self._step)

    def __repr__(self) -> str:
        positives, negatives = (side.cases for side in self._classes)
        return (
            f"<Roc of {positives:,} positives and {negatives:,} negatives, "
            f"{self._direction} scores mean positive>"
        )

    def __str__(self) -> str:
        return f"{self!r}\nAUC {self.auc()}"


def _size(part: _Part) -> int:
    return len(part[0].values) + len(part[1].values)
