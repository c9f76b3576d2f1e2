"""Counting the intervals that hold the truth."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from benchmarks.coverage.sampling import few_draws

LEVEL = 0.95
OURS, WALD, BOOTSTRAP, NAIVE = "sensspec", "Wald", "Percentile bootstrap", "Naive"

GOOD = 0.92  # a setting under this is listed
MOSTLY = 0.9  # of the samples of a setting get the warning, for it to count as warned of
BATCH, BATCHES = 600, 6


class Interval(NamedTuple):
    """One interval from one sample. It is for a `figure` of a `row` in the printed table."""

    row: str
    figure: str
    lower: float
    upper: float
    method: str = OURS
    warned: bool = False


class Coverage(NamedTuple):
    """The share of a setting's samples in which an interval held, and in which it was warned of."""

    row: str
    method: str
    setting: str
    held: float
    warned: float


def ours(row: str, figure: str, estimate: Any, warned: bool = False) -> Interval:
    return Interval(row, figure, estimate.lower, estimate.upper, OURS, warned)


class _Score:
    """An interval that is missing counts as one that failed."""

    def __init__(self, truth: Mapping[str, float]) -> None:
        self.truth = truth
        self.sums: dict[tuple[str, str, str], list[float]] = defaultdict(lambda: [0.0, 0.0, 0.0])

    def add(self, intervals: Iterable[Interval], chance: float = 1.0) -> None:
        for row, figure, lower, upper, method, warned in intervals:
            total = self.sums[row, figure, method]
            total[0] += chance
            total[1] += chance * bool(lower - 1e-12 <= self.truth[figure] <= upper + 1e-12)
            total[2] += chance * bool(warned)

    def is_settled(self) -> bool:
        """Whether each of our intervals is clearly on one side of GOOD, or is warned of."""
        return all(
            abs(held - GOOD * seen) > 2.5 * math.sqrt(GOOD * (1 - GOOD) * seen)
            or warned >= MOSTLY * seen
            for (_, _, method), (seen, held, warned) in self.sums.items()
            if method == OURS
        )

    def coverage(self, setting: str) -> Iterator[Coverage]:
        for (row, figure, method), (seen, held, warned) in self.sums.items():
            yield Coverage(row, method, f"{figure}, {setting}", held / seen, warned / seen)


def enumerated(
    setting: str,
    truth: Mapping[str, float],
    samples: Iterable[Iterable[Interval]],
    chances: Iterable[float],
) -> Iterator[Coverage]:
    """Score the possible samples of one setting, each by its chance."""
    score = _Score(truth)
    for intervals, chance in zip(samples, chances, strict=True):
        score.add(intervals, chance)
    return score.coverage(setting)


def simulated(
    setting: str,
    truth: Mapping[str, float],
    draw: Callable[[int], Iterable[Interval]],
    effort: float,
    batch: int = BATCH,
    most: int = BATCHES,
) -> Iterator[Coverage]:
    """Score batches of numbered samples until chance no longer decides, or the `most` are done."""
    score, batch = _Score(truth), max(round(batch * effort), 100)
    with few_draws():
        for start in range(0, batch * max(round(most * min(effort, 1)), 1), batch):
            for number in range(start, start + batch):
                score.add(draw(number))
            if score.is_settled():
                break
    return score.coverage(setting)


@dataclass(frozen=True)
class Summary:
    """One method for one row, over all its settings."""

    settings: list[Coverage]

    @property
    def held(self) -> np.ndarray:
        return np.array([each.held for each in self.settings])

    @property
    def unwarned(self) -> "Summary":
        return Summary([each for each in self.settings if each.warned < MOSTLY])


def summaries(found: Iterable[Coverage]) -> dict[str, dict[str, Summary]]:
    """By row, then by method."""
    rows: dict[str, dict[str, Summary]] = defaultdict(dict)
    for each in found:
        rows[each.row].setdefault(each.method, Summary([])).settings.append(each)
    return dict(rows)
