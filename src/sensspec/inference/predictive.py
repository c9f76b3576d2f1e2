"""The thresholds that are sure to keep a floor on PPV or NPV.

Neither need rise or fall with the threshold, so no order statistic will do. Each threshold is a
hypothesis instead, and the chance that any test passes wrongly is held to the risk, as in Learn
then Test (Angelopoulos et al. 2021). The order of the tests is sensspec's own:

- A *run* tests one threshold after another, from few calls to many, and ends at the first that
  fails. It can go wrong only by passing the first threshold that is truly below the floor, so
  however long it is, it spends its risk once.
- A run that starts early dies of noise, and one that starts late has missed the good thresholds.
  So there are several starts, each with a share of the risk, at ranks that no label has moved.
- A run that reaches the next start hands its risk on, so that most of the risk is in hand where
  the floor is truly crossed.

Given a score, the cases beyond it are independent draws, so the number of right calls among them is
binomial. A threshold flags the case at its own score too, and that one is no such draw, with ties
or without. So for PPV the test at a start does without one right call.

The starts are random, but the cases between two crossings of the floor are right at just the
floor's rate, so it does not matter among which a start falls. Ties can overshoot a crossing: tied
scores whose PPV crosses the floor several times are checked by simulation, not by this argument.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.stats.planning import fewest

# Whether so many right and wrong calls show the floor at a risk. A right one never harms.
Shown: TypeAlias = Callable[[int, int, float], bool]
Counts: TypeAlias = NDArray[np.int64]

_SPACING = 2.0
_DECAY = 0.7
_FIRST = 0.25


def first_start(shown: Shown, risk: float, spared: int) -> int | None:
    """The calls at which the first run starts: all must be right for it to pass."""
    return fewest(lambda calls: shown(calls - spared, 0, risk * _FIRST))


def sure_runs(
    right: Counts, wrong: Counts, shown: Shown, risk: float, spared: int
) -> list[tuple[int, int]]:
    """The first and last position of each stretch of thresholds that passes.

    `right` and `wrong` count the calls at every threshold, from none to all. The test at a start
    does without `spared` right calls.
    """
    calls, runs, held = right + wrong, [], 0.0
    if (first := first_start(shown, risk, spared)) is None:
        return []
    starts, shares = _starts(calls, first)
    for start, stop, share in zip(starts, [*starts[1:], len(calls)], shares, strict=True):
        held += share * risk
        if not shown(calls[start] - spared, 0, held):
            continue  # ties leave too few calls to pass with any labels, so nothing is tested
        end = start - 1
        if shown(right[start] - spared, wrong[start], held):
            end = start + _reach(right[start:stop], wrong[start:stop], shown, held)
            runs.append((start, end))
        if end < stop - 1:
            held = 0.0
    return runs


def _starts(calls: Counts, first: int) -> tuple[list[int], list[float]]:
    """Positions, and their shares of the risk. The later need less, as they have more cases."""
    last = max(int(calls[-1]) - 1, 1)
    steps = np.arange(max(np.ceil(np.log(last / first) / np.log(_SPACING)), 0) + 1)
    ranks = np.minimum(first * _SPACING**steps, last).astype(np.int64)
    starts, which = np.unique(calls.searchsorted(ranks, "right") - 1, return_inverse=True)
    shares = np.bincount(which, _DECAY**steps)
    return starts.tolist(), (shares / shares.sum()).tolist()


def _reach(right: Counts, wrong: Counts, shown: Shown, risk: float) -> int:
    """The last position of a run whose first passes.

    If the right calls at one position would bear the wrong calls at a later one, then all between
    them pass. So millions of thresholds take few tests.
    """
    end = 0

    def fails(step: int) -> bool:
        return end + step >= len(right) or not shown(right[end + 1], wrong[end + step], risk)

    while stride := (fewest(fails) or 1) - 1:
        end += stride
    return end
