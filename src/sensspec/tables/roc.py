"""The public ROC curve: the counts of a score at every threshold."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.bins import Bins, QuantileBins
from sensspec.counts.curve import Curve
from sensspec.counts.scores import Sweep, oriented
from sensspec.errors import InputError, option
from sensspec.measures.catalogue import AUC, OF_CURVE, PPV, SENSITIVITY, SPECIFICITY
from sensspec.measures.settings import AucInterval, Settings
from sensspec.output import model
from sensspec.output.figures import draw
from sensspec.output.frame import arrays_as_frame
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.tables.two_by_two import TwoByTwo, public_table
from sensspec.values.checks import (
    NOBODY,
    Direction,
    Threshold,
    checked_choice,
    checked_range,
    checked_threshold,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CHARTS = {
    "roc": model.RocChart,
    "precision-recall": model.PrecisionRecallChart,
    "threshold": model.ThresholdChart,
    "distribution": model.DistributionChart,
}


class Points(dict[str, NDArray[Any]]):
    """Every point of a curve, as a dictionary of arrays that are also attributes.

    The first point flags nobody, so `threshold` is an array of objects that starts with
    `"nobody"`; the rest are the distinct scores, from the strictest to the loosest.
    """

    threshold: NDArray[np.object_]
    tp: NDArray[np.int64]
    fp: NDArray[np.int64]
    fn: NDArray[np.int64]
    tn: NDArray[np.int64]
    sensitivity: Floats
    specificity: Floats
    ppv: Floats

    def __init__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        super().__init__(columns)
        vars(self).update(columns)

    def __repr__(self) -> str:
        return f"<{len(self.tp):,} points: {', '.join(self)}>"


def _columns(sweep: Sweep, first_threshold: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Return the columns of every point. The thresholds take the type of the first one."""
    tp, fp, cells = np.concatenate([[0], sweep.tp]), np.concatenate([[0], sweep.fp]), sweep.cells()
    return {
        "threshold": np.concatenate(
            [first_threshold, sweep.threshold], dtype=first_threshold.dtype
        ),
        "tp": tp,
        "fp": fp,
        "fn": sweep.positives.cases - tp,
        "tn": sweep.negatives.cases - fp,
        **{each.name: each.of(cells) for each in (SENSITIVITY, SPECIFICITY, PPV)},
    }


class Roc:
    """The scores of the positives and of the negatives. Build one with `sensspec.roc`.

    A case is called positive when its score is at or above the threshold (at or below, for the
    direction `"lower"`). Curves add, compare and pickle.

    >>> import sensspec
    >>> curve = sensspec.roc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> curve.auc().value, curve.at(0.35)
    (0.75, TwoByTwo(tp=2, fp=1, fn=0, tn=1))
    """

    def __init__(self, curve: Curve, *unused: object) -> None:
        if not isinstance(curve, Curve):  # `unused` lets Roc(truth, score) reach this advice
            raise InputError("Build a curve with the function sensspec.roc(truth, score).")
        self._curve = curve

    @property
    def direction(self) -> Direction:
        """Whether `"higher"` or `"lower"` scores mean positive."""
        return self._curve.direction

    @property
    def weighted(self) -> bool:
        """Whether the measures use sampling weights. The counts are whole cases either way."""
        return self._curve.weighted

    def at(self, threshold: Threshold) -> TwoByTwo:
        """Return the 2x2 table at a `threshold`: a number that splits no bin, or `"nobody"`."""
        limit = checked_threshold("threshold", threshold)
        check_between_bins(self._curve, limit)
        return public_table(self._curve.at(limit))

    def points(self) -> Points:
        """Return arrays of threshold, tp, fp, fn, tn, sensitivity, specificity and ppv."""
        return Points(_columns(self._sweep(), np.array([NOBODY], object)))

    def _sweep(self) -> Sweep:
        scores = (side.distinct.values for side in self._curve.classes)
        return self._curve.sweep(np.union1d(*scores))

    def to_frame(self, backend: str = "pandas") -> Any:
        """Return a data frame with the columns of `points`, and a row for each threshold.

        The thresholds are floats, so the first, which flags nobody, is infinite. The `backend` is
        "pandas", "polars" or "pyarrow". Raises `InputError` if it is not installed.
        """
        nobody = np.array([-np.inf if self._curve.lower else np.inf])
        return arrays_as_frame(_columns(self._sweep(), nobody), backend)

    def plot(
        self, kind: str = "roc", *, ax: "Axes | None" = None, label: str | None = None
    ) -> "Axes":
        """Draw the curve, and return the Matplotlib axes.

        The `kind` is "roc", "precision-recall", "threshold" or "distribution"; any other raises
        `InputError`. On an `ax` that has curves already, this one gets another colour and joins
        the legend, where `label` names it.
        """
        chart = _CHARTS[checked_choice("kind", kind, _CHARTS)]
        return draw(chart({"Score": self._curve}, (), Settings()), ax, label=label)

    def auc(
        self, *, level: float = 0.95, interval: AucInterval = "auto", seed: int = 0
    ) -> Estimate:
        """Estimate the AUC: the chance that a positive outscores a negative, with ties as half.

        It is undefined without both classes. The `interval` `"auto"` holds its `level` in small
        samples; `"delong"` is pROC's symmetric one, and `"bootstrap"` draws with `seed`.
        """
        return AUC.estimate(self._curve, Settings(level, auc_interval=interval, seed=seed))

    def average_precision(self, *, level: float = 0.95) -> Estimate:
        """Estimate the area under the precision-recall curve, as a step sum, at `level`.

        It is undefined without both classes, and depends on prevalence.
        """
        return OF_CURVE["average_precision"].estimate(self._curve, Settings(level))

    def partial_auc(
        self,
        *,
        specificity: tuple[float, float] | None = None,
        sensitivity: tuple[float, float] | None = None,
        standardized: bool = False,
        level: float = 0.95,
        seed: int = 0,
    ) -> Estimate:
        """Estimate the area over a range of `specificity` or `sensitivity`, such as (0.9, 1).

        The raw area is at most the width of the range. `standardized` puts it on McClish's (1989)
        scale, where chance is 0.5 and perfect is 1. The limits are at `level`, drawn with `seed`.
        """
        if (specificity is None) == (sensitivity is None):
            raise InputError("Give one range: specificity=(0.9, 1) or sensitivity=(0.9, 1).")
        focus = "specificity" if sensitivity is None else "sensitivity"
        span = checked_range(focus, specificity if sensitivity is None else sensitivity)
        measure = OF_CURVE["partial_auc_standardized" if standardized else "partial_auc"]
        return measure.estimate(self._curve, Settings(level, seed=seed, partial=(focus, span)))

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, Roc):
            return NotImplemented
        return type(self)(self._curve.plus(other._curve))

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Roc):
            return NotImplemented
        lower = self._curve.lower
        return self.direction == other.direction and all(
            np.array_equal(oriented(a.values, lower), oriented(b.values, lower))
            and np.array_equal(a.sample.count, b.sample.count)
            and a.sample.weighs_as(b.sample)
            for mine, theirs in zip(self._curve.classes, other._curve.classes, strict=True)
            for a, b in [(mine.distinct, theirs.distinct)]
        )

    def __hash__(self) -> int:
        return hash((self.direction, *(side.cases for side in self._curve.classes)))

    def __repr__(self) -> str:
        positives, negatives = (side.cases for side in self._curve.classes)
        step = f", {option('resolution', self._curve.resolution)}" if self._curve.step else ""
        return (
            f"<Roc of {positives:,} positives and {negatives:,} negatives, "
            f"{self.direction} scores mean positive{step}>"
        )

    def __str__(self) -> str:
        return f"{self!r}\nAUC {self.auc()}"


def unwrap_curve(public: Roc) -> Curve:
    return public._curve


def check_between_bins(curve: Curve, threshold: Threshold | None) -> None:
    """Refuse a threshold inside a bin of a binned curve, which has counts only at bin edges."""
    if curve.step is None or threshold is None or isinstance(threshold, str):
        return
    if isinstance(curve.step, QuantileBins):
        if ends := curve.step.ends_around(threshold):
            raise InputError(
                f"The threshold {threshold} lies inside a bin of this curve, so its counts are "
                f"not known. Give {ends[curve.lower]}, at which the bin starts, or give the rows "
                "and the threshold to report."
            )
        return
    for side in curve.classes:
        if cleared := curve.position(side, threshold):
            pair = np.array([curve.threshold_of(side.values[cleared - 1]), threshold], np.float64)
            if pair[0] != pair[1] and len(set(Bins(curve.step, curve.lower).grouped(pair))) == 1:
                raise InputError(
                    f"The threshold {threshold} lies inside a bin of this curve, so its counts are "
                    f"not known. Give a multiple of {curve.step}, or give the rows and the "
                    "threshold to report."
                )
