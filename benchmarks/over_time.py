"""False alarms and delays of `monitor`, and false changes in `report`, by simulation.

    python -m benchmarks.over_time [STUDY ...] [--effort E]

The figures are in percent, and delays in periods. The methods were tuned on other populations
than those that are drawn here.
"""

from itertools import product

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, logit

import sensspec
from benchmarks.simulation import run_studies

SUNDAYS = np.datetime64("2026-01-04") + 7 * np.arange(100)
SPECIFICITY = 0.95


def volumes(kind, positives, weeks, rng):
    growth = np.geomspace(0.2, 5, weeks) if kind == "growing" else 1
    spread = rng.lognormal(-0.32, 0.8, weeks) if kind == "uneven" else 1
    return rng.poisson(positives * growth * spread, weeks)


def wobble(kind, size, weeks, rng):
    """Changes in the log odds, with the standard deviation `size`."""
    noise = rng.normal(size=weeks + 50)
    if kind == "seasonal":
        return size * 2**0.5 * np.sin(2 * np.pi * (np.arange(weeks) / 52 + rng.random()))
    return size * (lfilter([0.6], [1, -0.8], noise) if kind == "lasting" else noise)[50:]


def around(rate, changes, size):
    """Return rates that wobble on the logit scale, and whose mean is `rate` to second order."""
    return expit(logit(rate) + size**2 * (rate - 0.5) + changes)


def log_of(rates, positives, rng, specificities=SPECIFICITY):
    caught, negatives = rng.binomial(positives, rates), 5 * positives + 1
    cleared, weeks = rng.binomial(negatives, specificities), len(positives)
    counts = np.concatenate([caught, positives - caught, negatives - cleared, cleared])
    return {
        "truth": np.repeat([1, 1, 0, 0], weeks),
        "called": np.repeat([1, 0, 1, 0], weeks),
        "day": np.tile(SUNDAYS[:weeks].astype(str), 4),
        "n": counts,
    }


def run(job, log, **more):
    return job("truth", "called", data=log, frequency="n", by="day:week", **more)


def healthy(setting, samples):
    """A model that lies exactly at its floor. The margin is 0 unless the setting gives one."""
    (rate, positives, volume, kind, size, margin), rng = setting, np.random.default_rng(1)
    found = []
    for _ in range(samples):
        rates, others = (around(x, wobble(kind, size, 100, rng), size) for x in (rate, SPECIFICITY))
        log = log_of(rates, volumes(volume, positives, 100, rng), rng, others)
        aims = {"min_sensitivity": rate - margin}, {"margin": margin}
        alarms = [run(sensspec.monitor, log, **aim).verdict == "alarm" for aim in aims]
        changes = run(sensspec.report, log).changes.values()
        found.append([*alarms, any(change.since for change in changes)])
    return *setting, *(f"{100 * np.mean(each):.1f}" for each in np.transpose(found))


def fall(setting, samples):
    """Sensitivity is 90% for 30 weeks, and then lower for 30, with a weekly wobble of 0.15."""
    (positives, lower), rng, found = setting, np.random.default_rng(2), []
    for _ in range(samples):
        rates = around(np.repeat([0.9, lower], 30), wobble("weekly", 0.15, 60, rng), 0.15)
        log, delays = log_of(rates, np.full(60, positives), rng), []
        for aim in {"min_sensitivity": 0.9}, {"margin": 0.03}:
            result = run(sensspec.monitor, log, **aim)
            weeks = [each.by["day"] for each in result.periods]
            at = weeks.index(result.alarms[0].at) - 29 if result.alarms else np.inf
            delays.append(at if at > 0 else np.nan)
        change = run(sensspec.report, log).changes["sensitivity"]
        fits = change.since is not None and change.earliest <= weeks[30] <= change.latest
        found.append([*delays, change.since is not None, fits])
    floor, margin, shown, fits = np.transpose(found)
    shares = (f"{100 * x:.1f}" for x in (shown.mean(), fits.sum() / shown.sum()))
    return *setting, np.nanmedian(floor), np.nanmedian(margin), *shares


def drawn_population(rng):
    rate, positives = round(rng.uniform(0.55, 0.98), 2), round(10 ** rng.uniform(1, 4))
    volume = str(rng.choice(["even", "uneven", "growing"]))
    return rate, positives, volume, "weekly", round(rng.uniform(0, 0.35), 2), 0


UNTUNED = [drawn_population(np.random.default_rng([2030, each])) for each in range(12)]
HARDEST = [(0.95, 4_000, "growing", "weekly", 0.35, 0), (0.72, 600, "even", "weekly", 0.35, 0)]
SLOW = [
    (0.9, 1_000, "uneven", kind, 0.15, margin)
    for kind, margin in product(["seasonal", "lasting"], [0, 0.01, 0.02])
]
HEADS = "Rate; Positives; Volume; Wobble; Size; Margin; Floor; Fall; Change"
STUDIES = {
    "healthy": (healthy, UNTUNED, 300, HEADS),
    "large-wobble": (healthy, HARDEST, 300, HEADS),
    "slow-wobble": (healthy, SLOW, 100, HEADS),
    "fall": (
        fall,
        [(100, 0.8), (100, 0.85), (1_000, 0.85), (25, 0.7)],
        150,
        "Positives; Falls to; Delay: floor; margin of 3 points; Change shown; Start fits",
    ),
}


if __name__ == "__main__":
    run_studies(__doc__, STUDIES)
