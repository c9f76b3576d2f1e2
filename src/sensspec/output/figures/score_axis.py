"""Where scores lie along an axis, when they may be infinite, enormous or very skewed."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from sensspec.counts.curve import Curve
from sensspec.output.figures.lettering import distinct, lettered
from sensspec.stats.distributions import Floats
from sensspec.values.checks import Threshold
from sensspec.values.names import Named

_MARGIN, _LABEL_WIDTH = 0.06, 50
_LARGEST_DRAWN = 1e100  # Matplotlib's arithmetic on the limits overflows well before a float does.


class ScoreAxis:
    """Maps scores to positions, with the infinite ones, and "nobody", just past the ends."""

    def __init__(self, curve: Curve, marked: Iterable[Threshold] = ()) -> None:
        scores = curve.thinned(200).threshold.tolist()
        self._levels = curve.levels
        self._infinite = any(map(math.isinf, scores))
        self._nobody = math.inf if curve.direction == "higher" else -math.inf
        given = [score for score in marked if not isinstance(score, str)]
        finite = sorted(filter(math.isfinite, scores + given)) or [0]
        low, high = finite[0], finite[-1]

        largest = max(-low, high)
        self._unit = 1.0 if largest < _LARGEST_DRAWN else 10.0 ** math.floor(math.log10(largest))
        # Scores that differ only in their last digits would share a position.
        self._origin = low if 0 < high - low < 1e-9 * abs(low) else 0
        typical = finite[len(finite) * 3 // 4]
        self.logarithmic = low > 1e-12 and 1 < high < _LARGEST_DRAWN and typical < high / 20

        self._low, self._high = self._scaled(low), self._scaled(high)
        span = self._high - self._low or abs(self._high) or 1
        self._before, self._after = self._low - _MARGIN * span, self._high + _MARGIN * span
        if self.logarithmic:
            step = (high / low) ** _MARGIN
            self._before, self._after = low / step, high * step

    def _scaled(self, score: float) -> float:
        return (score - self._origin) / self._unit

    def position(self, threshold: Threshold) -> float:
        score = self._nobody if isinstance(threshold, str) else threshold
        return min(max(self._scaled(score), self._before), self._after)

    def positions(self, thresholds: Iterable[Threshold]) -> Floats:
        return np.array([self.position(threshold) for threshold in thresholds])

    def edges(self, bins: int) -> Floats:
        """Bins of equal width on the page, which hold every score."""
        ends = (self._before, self._after) if self._infinite else (self._low, self._high)
        return (np.geomspace if self.logarithmic else np.linspace)(*ends, bins + 1)

    def apply(self, ax: Axes, name: str, score: str) -> None:
        """Set the scale of the x axis, and say in its label whatever was done to the scores."""
        if isinstance(score, Named):
            name = lettered(score if name == "Score" else f"{name} of {score}", _LABEL_WIDTH)
        done = {
            f"minus {self._origin}": self._origin,
            f"in units of {self._unit:g}": self._unit != 1,
            "log scale": self.logarithmic,
            "infinite ones at the ends": self._infinite,
        }
        notes = [note for note, applies in done.items() if applies]
        ax.set_xlabel(f"{name} ({', '.join(notes)})" if notes else name)
        if self._levels:
            ax.set_xticks(range(len(self._levels)), distinct(self._levels, 14))
        elif self.logarithmic:
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(LogLocator(numticks=7))
            ax.xaxis.set_minor_locator(NullLocator())
            ax.xaxis.set_major_formatter(FuncFormatter(lambda score, _: f"{score:g}"))
        else:
            ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
