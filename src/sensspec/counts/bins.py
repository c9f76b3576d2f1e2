"""Grouping scores into bins, so that memory no longer grows with the rows.

A bin is a run of neighbouring scores, and its least observed score (its greatest, if lower scores
mean positive) represents all of them. `score >= that one` then flags the same cases before and
after grouping, so every count at a reported threshold is exact.

`Bins` have a fixed width. `Quantiles` finds the `QuantileBins` of `resolution="auto"`.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Final, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, option
from sensspec.stats.distributions import Floats

_BLOCK = 1 << 18  # keeps the working arrays small
AUTO: Final = "auto"
BINS = 45_000  # at most twice as many come of it, as a heavy value gets a bin of its own
_TAIL_SHARE = 0.2  # the share of the bins that lie evenly on the logit of the rank
_CROWDED = 4  # times the mean size of a bin. The AUC is then off by under 4 / BINS.
_FEWEST_PARTS, _MOST_PASSES = 8, 8
_ROUND_THRESHOLDS = np.arange(1, 1_000) / 1_000  # the thresholds that people type


def in_precision(threshold: float, dtype: np.dtype[Any]) -> float:
    """Round a threshold as 32-bit scores were rounded, so that a score of 0.7 reaches 0.7."""
    limits = np.finfo(np.float32)
    if dtype == np.float32 and float(limits.tiny) <= abs(threshold) <= float(limits.max):
        return float(dtype.type(threshold))
    return threshold


@dataclass(frozen=True)
class Bins:
    """Bins of width `step`, in arithmetic that NumPy and every engine round alike.

    No bin spans one of the `thresholds`. `scores`, and the same as 64-bit `floats`, are arrays or
    Narwhals expressions.
    """

    step: float
    lower: bool
    thresholds: tuple[float, ...] = ()

    @property
    def reach(self) -> float:
        """The magnitude past which a float cannot count steps, so that a score is its own bin."""
        return self.step * 2.0**48

    def nearest_edge(self, floats: Any, floor: Callable[[Any], Any]) -> tuple[Any, Any]:
        """Return the multiple of the step nearest to each score, and whether the score is short.

        `floor(0.29 / 0.01)` is 28. But 29 / 100 is the very float that is typed as 0.29, so
        comparing with it puts each score on the same side as a threshold there would.
        """
        step = Fraction(str(self.step))
        over, under = step.as_integer_ratio() if step.denominator < 2**53 else (self.step, 1)
        floats = floats * -1.0 if self.lower else floats
        multiple = floor(floats * (1 / self.step) + 0.5)
        # A column as divisor, since Polars divides by a constant by multiplying with its inverse.
        return multiple, floats < multiple * float(over) / (multiple * 0.0 + float(under))

    def flags(self, scores: Any, floats: Any, dtype: np.dtype[Any]) -> list[Any]:
        """Return, for each threshold, which scores test positive. No bin mixes the two results."""
        lower = self.lower
        cuts = [in_precision(cut, dtype) for cut in self.thresholds if math.isfinite(cut)]
        if dtype.kind == "f":
            return [floats <= float(cut) if lower else floats >= float(cut) for cut in cuts]
        # Integers are compared as integers: a float would round the large ones.
        limits = np.iinfo(dtype)
        whole = [math.floor(cut) if lower else math.ceil(cut) for cut in cuts]
        cuts = [cut for cut in whole if limits.min <= cut <= limits.max]
        return [scores <= cut if lower else scores >= cut for cut in cuts]

    def grouped(self, scores: NDArray[Any]) -> NDArray[Any]:
        """Replace each score by the one that represents its bin."""
        if not scores.size:
            return scores
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(scores), _BLOCK)]
        leaders = self._representatives(
            np.concatenate([self._representatives(scores[b]) for b in blocks])
        )
        found = np.empty_like(scores)
        for block in blocks:
            if self.lower:
                found[block] = leaders[np.searchsorted(leaders, scores[block])]
            else:
                found[block] = leaders[np.searchsorted(leaders, scores[block], side="right") - 1]
        return found

    def _representatives(self, scores: NDArray[Any]) -> NDArray[Any]:
        """Return the scores that represent their bins, in ascending order."""
        distinct: NDArray[Any] = np.unique(scores) + 0  # + 0 makes -0.0 into 0.0
        floats = distinct.astype(np.float64)
        near = np.abs(floats) < self.reach
        with np.errstate(over="ignore", invalid="ignore"):
            multiple, short = self.nearest_edge(floats, np.floor)
        number = np.where(near, multiple - short, floats)
        changes = np.zeros(len(distinct) - 1, dtype=bool)
        for key in (number, near, *self.flags(distinct, floats, scores.dtype)):
            changes |= key[1:] != key[:-1]
        leads = np.append(changes, True) if self.lower else np.append(True, changes)
        return distinct.compress(leads)


class Histogram(NamedTuple):
    """The number of rows, and the `least` and the `greatest` score, of each non-empty bin."""

    sizes: NDArray[np.int64]
    least: NDArray[Any]
    greatest: NDArray[Any]


Counter: TypeAlias = Callable[[Floats], Histogram]  # each edge that it is given starts a bin


@dataclass(frozen=True, eq=False)
class QuantileBins:
    """The `least` and the `greatest` score of each bin, in ascending order.

    A bin stands for its scores by the end at which counts stay exact. Where they `are_risks`, it
    does so by its middle, which does not shift them.
    """

    least: NDArray[Any]
    greatest: NDArray[Any]
    lower: bool
    are_risks: bool = False

    def grouped(self, scores: NDArray[Any]) -> NDArray[Any]:
        """Replace each score by the one that represents its bin."""
        leaders = self.greatest if self.lower else self.least
        if self.are_risks:
            leaders = np.where(
                self.least < self.greatest, (self.least + self.greatest) / 2, leaders
            )
        return leaders.astype(scores.dtype)[self._bin_of(scores)]

    def ends_of(self, scores: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        index = self._bin_of(scores)
        return self.least[index], self.greatest[index]

    def ends_around(self, threshold: float) -> tuple[Any, Any] | None:
        """Return the least and greatest score of a bin that straddles the threshold, if any."""
        threshold = in_precision(threshold, self.least.dtype)
        at = int(self._bin_of(np.array([threshold]))[0])
        for index in range(max(at - 1, 0), at + 1):  # huge integers are searched as floats
            least, greatest = self.least[index].item(), self.greatest[index].item()
            if least <= threshold < greatest if self.lower else least < threshold <= greatest:
                return least, greatest
        return None

    def _bin_of(self, scores: NDArray[Any]) -> NDArray[np.intp]:
        return np.maximum(self.least.searchsorted(scores, "right") - 1, 0)


@dataclass(frozen=True)
class Quantiles:
    """A `histogram` in which no bin is crowded, nor spans one of the `thresholds`.

    The quantiles are found by counting and never by sampling, so arrays and every engine give the
    same ones. The scores are counted between fixed edges; each crowded bin is split and they are
    counted again; and then the light bins are joined. Bins are finer towards both ends, where a
    rare class and the useful thresholds lie.
    """

    histogram: Histogram
    thresholds: tuple[float, ...]
    lower: bool

    @classmethod
    def of(
        cls, count: Counter, thresholds: Iterable[float] = (), lower: bool = False, bins: int = BINS
    ) -> Self:
        cuts = tuple(filter(math.isfinite, thresholds))
        found = count(np.unique(np.concatenate([_first_edges(), _fixed_edges(cuts, lower)])))
        for done in range(1, _MOST_PASSES if found.sizes.sum() > bins else 0):
            slots = np.diff(_cumulative_bins(found.sizes, bins)) * (found.least < found.greatest)
            sizes = found.sizes * bins / found.sizes.sum() * (slots > 0)
            if not (slots > 2).any() or (done > 1 and sizes.max() <= _CROWDED):
                break
            found = count(
                _split_edges(found, np.where(slots > 2, np.ceil(slots), 0).astype(np.int64))
            )
        return cls(found, cuts, lower)

    @property
    def rows(self) -> int:
        return int(self.histogram.sizes.sum())

    def joined(self, bins: int = BINS, *, are_risks: bool = False) -> QuantileBins | None:
        """Merge the histogram into about `bins` bins, or return None if the scores are few."""
        count, least, greatest = self.histogram
        if self.rows <= bins or (len(count) <= 2 * bins and (least == greatest).all()):
            return None
        slots = _cumulative_bins(count, bins)
        kept = _fixed_edges(self.thresholds, self.lower, with_round=bins >= BINS)
        starts = np.diff(slots) >= 1
        for key in (np.floor(slots[:-1]), kept.searchsorted(least.astype(np.float64), "right")):
            starts |= np.append(True, key[1:] != key[:-1])
        found = QuantileBins(
            least[starts], greatest[np.append(starts[1:], True)], self.lower, are_risks
        )
        if any(map(found.ends_around, self.thresholds)):
            raise InputError(
                f"These scores are integers too large for {option('resolution', AUTO)} to keep "
                f"the threshold exact. Give a step, such as {option('resolution', 1000)}."
            )
        return found


def counter_of(scores: NDArray[Any], rows: NDArray[np.int64] | None) -> Counter:
    """Return a `Counter` of scores in memory, none missing, whose frequencies are `rows` or 1."""
    order = None if rows is None else scores.argsort()
    ordered = np.sort(scores) if order is None else scores[order]
    below = None if rows is None else np.append(0, np.cumsum(rows[order]))
    floats = ordered.astype(np.float64, copy=False)

    def count(edges: Floats) -> Histogram:
        ends = np.unique(np.concatenate([[0], floats.searchsorted(edges), [len(floats)]]))
        sizes = np.diff(ends if below is None else below[ends])
        return Histogram(sizes, ordered[ends[:-1]] + 0, ordered[ends[1:] - 1] + 0)  # not -0.0

    return count


def _first_edges() -> Floats:
    """Return the first pass's edges: eight per doubling, out from 0 both ways and down from 1."""
    sizes = np.ldexp(np.arange(8.0, 16.0), np.arange(-67, 60)[:, None]).ravel()
    return np.concatenate([-sizes, sizes, 1 - sizes[sizes < 0.5]])


def _fixed_edges(thresholds: tuple[float, ...], lower: bool, *, with_round: bool = True) -> Floats:
    """Return the edges that no bin spans. Each threshold, 0, 1 and infinity gets its own bin."""
    narrow = (in_precision(x, np.dtype(np.float32)) for x in thresholds)
    alone = np.array([-math.inf, 0, 1, math.inf, *thresholds, *narrow], np.float64)
    typed = np.nextafter(_ROUND_THRESHOLDS, 2) if lower else _ROUND_THRESHOLDS
    return np.unique(np.concatenate([alone, np.nextafter(alone, math.inf), typed * with_round]))


def _cumulative_bins(count: NDArray[np.int64], bins: int) -> Floats:
    """Return how many of the wanted bins lie below each end of the counted ones."""
    below = np.append(0, np.cumsum(count))
    total = below[-1]
    logit = np.log((below + 1) / (total - below + 1)) / (2 * math.log(total + 1)) + 0.5
    return np.asarray(bins * ((1 - _TAIL_SHARE) * below / total + _TAIL_SHARE * logit))


def _split_edges(found: Histogram, parts: NDArray[np.int64]) -> Floats:
    """Return edges that split each bin into its `parts`, with its end values set apart.

    They lie evenly among the floats, so evenly within a doubling and geometrically across many.
    """
    least, greatest = (ends.astype(np.float64) for ends in (found.least, found.greatest))
    parts = np.where(parts > 0, np.maximum(parts, _FEWEST_PARTS), 0)
    own = np.repeat(np.arange(len(parts)), parts)
    shares = (np.arange(len(own)) - (np.cumsum(parts) - parts)[own]) / parts[own]
    low, high = least.view(np.int64)[own], greatest.view(np.int64)[own]
    inner = (low + ((high - low) * shares).astype(np.int64)).view(np.float64)
    ends = np.nextafter(least[parts > 0], math.inf), greatest[parts > 0]
    return np.unique(np.concatenate([least, inner, *ends]))
