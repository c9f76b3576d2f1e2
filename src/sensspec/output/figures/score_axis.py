"""An axis for scores, which may be infinite, enormous or very skewed."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from sensspec.counts.curve import Curve
from sensspec.counts.table import FP, TP
from sensspec.output.figures import style
from sensspec.output.figures.lettering import plot_text, tick_labels
from sensspec.output.stops import round_range
from sensspec.stats.distributions import Floats
from sensspec.values.checks import Threshold
from sensspec.values.labels import Named

_MARGIN, _LABEL_WIDTH = 0.06, 50
_LEAST_ODDS, _NEAR_AN_END, _MOST_TICKS = 1e-7, 0.02, 7
_LARGEST_DRAWN = 1e100  # Matplotlib's arithmetic on the limits overflows well before a float does.


class ScoreAxis:
    """Maps scores to positions, with the infinite ones, and "nobody", just past the ends."""

    def __init__(self, curve: Curve, marked: Iterable[Threshold] = ()) -> None:
        scores = curve.thinned(200).threshold.tolist()
        self._levels = curve.levels
        self._infinite = any(map(math.isinf, scores))
        self._nobody = math.inf if curve.direction == "higher" else -math.inf
        given = [score for score in marked if not isinstance(score, str)]
        ends = round_range(curve)  # the axis must not give the extreme scores away
        finite = sorted(filter(math.isfinite, [*scores, *given, *ends]))
        low, high = finite[0], finite[-1]

        largest = max(-low, high)
        self._unit = 1.0 if largest < _LARGEST_DRAWN else 10.0 ** math.floor(math.log10(largest))
        # Scores that differ only in their last digits would share a position.
        self._origin = low if 0 < high - low < 1e-9 * abs(low) else 0
        typical = finite[len(finite) * 3 // 4]
        self.logarithmic = low > 1e-12 and 1 < high < _LARGEST_DRAWN and typical < high / 20

        inner = [score for score in finite if 0 < score < 1]
        is_probability = low >= 0 and high <= 1 and len(inner) > 1 and not self._levels
        self.in_log_odds = is_probability and not self._origin and _is_crowded(curve, given, high)
        if self.in_log_odds:  # Clip the most extreme scores, which would take most of the room.
            far = [min(max(x, _LEAST_ODDS), 1 - _LEAST_ODDS) for x in (inner[0], inner[-1])]
            far = [_round_outwards(far[0], math.floor), _round_outwards(far[1], math.ceil)]
            marked_inside = [score for score in given if 0 < score < 1]
            ends = min([far[0], *marked_inside]), max([far[1], *marked_inside])
            self._infinite |= low < ends[0] or high > ends[1]
            low, high = ends

        self._low, self._high = self._scaled(low), self._scaled(high)
        span = self._high - self._low or abs(self._high) or 1
        self._before, self._after = self._low - _MARGIN * span, self._high + _MARGIN * span
        if self.logarithmic:
            step = (high / low) ** _MARGIN
            self._before, self._after = low / step, high * step

    def _scaled(self, score: float) -> float:
        if self.in_log_odds:
            return math.log(score / (1 - score)) if 0 < score < 1 else (score - 0.5) * math.inf
        return (score - self._origin) / self._unit

    def position(self, threshold: Threshold) -> float:
        score = self._nobody if isinstance(threshold, str) else threshold
        return min(max(self._scaled(score), self._before), self._after)

    def positions(self, thresholds: Iterable[Threshold]) -> Floats:
        return np.array([self.position(threshold) for threshold in thresholds])

    def edges(self, bins: int) -> Floats:
        """Return the edges of bins that hold every score and look equally wide on this axis."""
        ends = (self._before, self._after) if self._infinite else (self._low, self._high)
        return (np.geomspace if self.logarithmic else np.linspace)(*ends, bins + 1)

    def apply(self, ax: Axes, name: str, score: str) -> None:
        """Set the scale of the x axis, and say in its label whatever was done to the scores."""
        if isinstance(score, Named):
            name = plot_text(score if name == "Score" else f"{name} of {score}", _LABEL_WIDTH)
        done = {
            f"minus {self._origin}": self._origin,
            f"in units of {self._unit:g}": self._unit != 1,
            "log scale": self.logarithmic,
            "log-odds scale": self.in_log_odds,
            "infinite ones at the ends": self._infinite and not self.in_log_odds,
        }
        notes = [note for note, applies in done.items() if applies]
        ax.set_xlabel(f"{name} ({', '.join(notes)})" if notes else name)
        if self._levels:
            ax.set_xticks(range(len(self._levels)), tick_labels(self._levels, 14))
        elif self.in_log_odds:
            self._tick_probabilities(ax)
        elif self.logarithmic:
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(LogLocator(numticks=7))
            ax.xaxis.set_minor_locator(NullLocator())
            ax.xaxis.set_major_formatter(FuncFormatter(lambda score, _: f"{score:g}"))
        else:
            style.round_ticks(ax.xaxis, 6)

    def _tick_probabilities(self, ax: Axes) -> None:
        """Put ticks at 0.5 and at powers of ten, with 2 and 5 between them where there are few."""
        for steps in (1,), (1, 2, 5):
            small = [step * 10.0**-power for power in range(1, 16) for step in steps]
            probabilities = sorted({*small, *(round(1 - each, 15) for each in small), 0.5})
            ticks = [x for x in probabilities if self._before <= self._scaled(x) <= self._after]
            if len(ticks) > 2:
                break
        ticks = ticks[:: -(-len(ticks) // _MOST_TICKS)] if len(ticks) > 1 else ticks
        names = [f"{x:.15g}" if x > 0.5 else f"{x:.1g}" for x in ticks]
        ax.set_xticks(list(map(self._scaled, ticks)), names)


def _round_outwards(probability: float, rounded: Callable[[float], int]) -> float:
    """Round a probability down or up, to one digit of its distance from the nearer of 0 and 1."""
    unit = 10.0 ** math.floor(math.log10(min(probability, 1 - probability)))
    return min(max(rounded(round(probability / unit, 6)) * unit, _LEAST_ODDS), 1 - _LEAST_ODDS)


def _is_crowded(curve: Curve, marked: Sequence[float], highest: float) -> bool:
    """Return whether a threshold, or three cases in four, would lie at an end of a linear axis."""
    near = _NEAR_AN_END * highest
    if any(0 < score < near or 1 - _NEAR_AN_END < score < 1 for score in marked):
        return True
    over = (curve.at(each).cases_in((TP, FP)) / curve.cases for each in (near, 1 - _NEAR_AN_END))
    low, high = (1 - share if curve.lower else share for share in over)
    return low < 0.25 or high > 0.75
