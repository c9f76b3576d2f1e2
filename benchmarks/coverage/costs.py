"""The expected cost where a miss costs its amount, and the amounts are lognormal."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri

import sensspec
from benchmarks.coverage.scoring import Coverage, Interval, ours, simulated

PREVALENCE, ALARM, FALSE_ALARMS = 0.2, 0.1, 0.05
MISSED = 0.1, 0.2  # by each of two models


def _intervals(cases: int, spread: float, likeness: float, seed: int) -> Iterator[Interval]:
    """With `likeness`, larger amounts are missed more often."""
    rng = np.random.default_rng(seed)
    truth, size, calls = rng.random(cases) < PREVALENCE, rng.normal(size=cases), {}
    for name, missed in zip("ab", MISSED, strict=True):
        hard = likeness * size + np.sqrt(1 - likeness**2) * rng.normal(size=cases)
        calls[name] = np.where(truth, hard < ndtri(1 - missed), rng.random(cases) < FALSE_ALARMS)
    amount = np.exp(spread * size - spread**2 / 2)
    found = sensspec.compare(truth, calls, cost_fn=amount, cost_fp=ALARM)
    warned = any(each.code == "few_large_costs" for each in found.warnings)
    own, difference = found.models["a"].measures, found.differences[0].measures
    yield ours("Cost from a column", "cost", own.expected_cost, warned)
    yield ours("Difference in a cost from a column", "difference", difference.expected_cost, warned)


def study(effort: float) -> Iterator[Coverage]:
    settings = list(product((200, 2000), (0.5, 1.5, 2.5), (0.0, 0.5)))
    for cases, spread, likeness in settings if effort >= 0.1 else settings[:1]:
        first, second = PREVALENCE * ndtr(likeness * spread + ndtri(MISSED))
        truth = {
            "cost": first + (1 - PREVALENCE) * FALSE_ALARMS * ALARM,
            "difference": first - second,
        }
        name = f"{cases} cases, log-SD {spread}, correlation {likeness}"
        yield from simulated(name, truth, partial(_intervals, cases, spread, likeness), effort)
