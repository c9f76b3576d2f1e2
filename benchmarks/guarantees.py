"""How often a guaranteed threshold keeps its requirements, and how much sensitivity it keeps.

    python -m benchmarks.guarantees [SAMPLES]

Each sample is drawn from a population whose true rates are known at every threshold.
"""

import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from sensspec import choose_threshold

STEPS = 20_000
EDGES = np.linspace(0, 1, STEPS + 1)
MIDDLES = (EDGES[1:] + EDGES[:-1]) / 2


@dataclass(frozen=True)
class Population:
    """Scores are uniform from 0 to 1, with a `chance` of a positive in each small step.

    With `levels` they are rounded down to so many values.
    """

    name: str
    chance: np.ndarray
    levels: int | None = None

    def tied(self, levels):
        return Population(f"{self.name}, {levels} levels", self.chance, levels)

    def draw(self, cases, rng):
        score = rng.random(cases)
        truth = rng.random(cases) < self.chance[(score * STEPS).astype(int)]
        return truth, np.floor(score * self.levels) / self.levels if self.levels else score

    def at(self, threshold, prevalence=None):
        """The true measures, by the keywords that limit them."""
        below = np.r_[0, self.chance.cumsum()] / STEPS
        fn = np.interp(threshold, EDGES, below)
        sensitivity, specificity = 1 - fn / below[-1], (threshold - fn) / (1 - below[-1])
        share = prevalence or below[-1]
        flagged = share * sensitivity + (1 - share) * (1 - specificity)
        with np.errstate(all="ignore"):
            return {
                "min_sensitivity": sensitivity,
                "min_specificity": specificity,
                "min_ppv": share * sensitivity / flagged,
                "min_npv": (1 - share) * specificity / (1 - flagged),
                "max_flagged_share": flagged,
            }

    def meets(self, threshold, aims):
        true = self.at(threshold, aims.get("prevalence"))
        met = [
            true[name] >= limit if name.startswith("min") else true[name] <= limit
            for name, limit in aims.items()
            if name in true
        ]
        return np.all(met, axis=0)

    def best_sensitivity(self, aims):
        thresholds = np.linspace(0, 1, (self.levels or STEPS) + 1)[:-1]
        return self.at(thresholds[self.meets(thresholds, aims)])["min_sensitivity"].max(initial=0)


def binormal(auc, prevalence):
    shift, grid = np.sqrt(2) * stats.norm.ppf(auc), np.linspace(-7, 11, 20_000)
    below = prevalence * stats.norm.cdf(grid - shift) + (1 - prevalence) * stats.norm.cdf(grid)
    score = np.interp(MIDDLES, below, grid)
    odds = prevalence / (1 - prevalence) * np.exp(shift * score - shift**2 / 2)
    return Population(f"AUC {auc}, {prevalence:.0%} positive", odds / (1 + odds))


def stepped(name, *steps):
    """Each step is the score from which a chance holds, the highest first."""
    conditions, chances = zip(*((start <= MIDDLES, chance) for start, chance in steps), strict=True)
    return Population(name, np.select(conditions, chances))


GOOD = binormal(0.92, 0.3)
# The hardest cases: every threshold, or a long stretch of them, is just under the floor.
FLAT = stepped("just under everywhere", (0, 0.699))
LEDGE = stepped("a ledge just under", (0.9, 0.9), (0.85, 0.29), (0.3, 0.7), (0, 0.1))
WAVES = Population("in waves", 0.7 + 0.25 * np.sin(40 * np.pi * (1 - MIDDLES) + 0.8))
OUTLIERS = stepped("top scores negative", (0.98, 0.1), (0.7, 0.95), (0, 0.1))
PPV, BUDGET = {"min_ppv": 0.7}, {"max_flagged_share": 0.1}

KEEPING = [
    (GOOD, 200, PPV),
    (GOOD, 1000, PPV),
    (GOOD, 3000, PPV),
    (GOOD, 5000, {"min_ppv": 0.8}),
    (GOOD, 5000, {"min_ppv": 0.9}),
    (binormal(0.92, 0.1), 5000, {"min_ppv": 0.5}),
    (binormal(0.92, 0.1), 5000, {"min_ppv": 0.8}),
    (binormal(0.8, 0.3), 5000, {"min_ppv": 0.5}),
    (binormal(0.97, 0.02), 9000, {"min_ppv": 0.5}),
    (GOOD.tied(20), 3000, PPV),
    (OUTLIERS, 3000, PPV),
]
HOLDING = [
    (GOOD, 60, PPV),
    (FLAT, 100, PPV),
    (FLAT, 2000, PPV),
    (FLAT.tied(10), 500, PPV),
    (LEDGE, 1000, PPV),
    (LEDGE.tied(20), 1000, PPV),
    (WAVES, 500, PPV),
    (WAVES.tied(200), 500, PPV),
    (GOOD, 1000, {"min_npv": 0.95}),
    (stepped("just under everywhere", (0, 0.101)), 1000, {"min_npv": 0.9}),
    (GOOD, 100, BUDGET),
    (GOOD.tied(50), 1000, {"max_flagged_share": 0.099}),
    (GOOD, 2000, {"min_ppv": 0.6, "min_npv": 0.9, "max_flagged_share": 0.35}),
    (GOOD, 2000, {"min_ppv": 0.6, "min_sensitivity": 0.8}),
    (GOOD, 2000, {"min_ppv": 0.3, "prevalence": 0.05}),
    (GOOD, 2000, {"min_npv": 0.99, "prevalence": 0.05}),
    (GOOD, 2000, {**BUDGET, "prevalence": 0.05}),
]


class Outcome(NamedTuple):
    """Shares of the samples, and the mean sensitivity `kept` of the true best threshold's.

    A sample with no guarantee has `held`, and has kept nothing. The `ceiling` is what would be kept
    if each threshold's exact test of PPV could spend the whole risk, which is no guarantee.
    """

    given: float
    held: float
    in_sample_held: float
    kept: float
    ceiling: float


def simulate(population, cases, aims, samples, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for _ in range(samples):
        truth, score = population.draw(cases, rng)
        choice = choose_threshold(truth, score, **aims)
        sure, best = (
            1.0 if point is None or point.threshold == "nobody" else point.threshold
            for point in (choice.guaranteed, choice.in_sample)
        )
        held = (
            point is None or population.meets(np.float64(threshold), aims)
            for point, threshold in ((choice.guaranteed, sure), (choice.in_sample, best))
        )
        loosest = _unadjusted(truth, score, aims["min_ppv"]) if set(aims) == set(PPV) else np.nan
        kept = population.at(np.array([sure, loosest]))["min_sensitivity"]
        rows.append((choice.guaranteed is not None, *held, *kept))
    means = np.mean(rows, axis=0)
    return Outcome(*means[:3], *means[3:] / (population.best_sensitivity(aims) or np.nan))


def _unadjusted(truth, score, floor):
    found = np.sort(score[truth])
    thresholds = np.unique(found)
    right = len(found) - found.searchsorted(thresholds)
    calls = len(score) - np.sort(score).searchsorted(thresholds)
    return thresholds[stats.binom.sf(right - 1, calls, floor) <= 0.05].min(initial=1.0)


def main(samples=500):
    print("| Population | Cases | Aims | Given | Held | Best in sample held | Kept | Ceiling |")
    print("| --- " * 8 + "|")
    for settings, columns in ((KEEPING, 5), (HOLDING, 3)):
        for seed, (population, cases, aims) in enumerate(settings):
            outcome = simulate(population, cases, aims, samples, seed)
            shares = [f"{share:.1%}" for share in outcome[:columns]] + [""] * (5 - columns)
            said = ", ".join(f"{name} {limit}" for name, limit in aims.items())
            print("|", " | ".join([population.name, f"{cases:,}", said, *shares]), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
