"""The measures of one 2x2 table."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import binom

from benchmarks.coverage.sampling import sizes_and_rates, spread_evenly
from benchmarks.coverage.scoring import BOOTSTRAP, LEVEL, Coverage, Interval, enumerated, ours
from benchmarks.coverage.usual import Counts, wald
from sensspec.measures.catalogue import OF_TABLE
from sensspec.measures.measure import expected_cost
from sensspec.measures.settings import Settings
from sensspec.tables.two_by_two import TwoByTwo, unwrap_table

COST = expected_cost(cost_fn=5, cost_fp=1)

# Each figure is a row, a measure, and the prevalence that it is asked for at.
WITHIN_CLASSES = [
    ("Likelihood ratios", OF_TABLE["lr_positive"], None),
    ("Likelihood ratios", OF_TABLE["lr_negative"], None),
    ("Diagnostic odds ratio", OF_TABLE["dor"], None),
    ("PPV, NPV at a prevalence", OF_TABLE["ppv"], 0.05),
    ("PPV, NPV at a prevalence", OF_TABLE["npv"], 0.05),
    ("Youden, balanced accuracy", OF_TABLE["youden"], None),
    ("Corner distance", OF_TABLE["corner_distance"], None),
    ("Flagged share at a prevalence", OF_TABLE["flagged_share"], 0.05),
    ("Expected cost", COST, 0.05),
]
ACROSS_CLASSES = [
    ("F1, MCC, kappa", OF_TABLE["f1"], None),
    ("F1, MCC, kappa", OF_TABLE["mcc"], None),
    ("F1, MCC, kappa", OF_TABLE["kappa"], None),
    ("Expected cost", COST, None),
]


def proportions(effort: float) -> Iterator[Coverage]:
    """Exact: every count is weighed by its chance."""
    for n in np.unique(np.geomspace(20, 1000, max(round(25 * effort), 3)).round().astype(int)):
        hits = np.arange(n + 1)
        resampled = binom.interval(LEVEL, n, hits / n)
        samples = [
            [
                ours("Proportion", "share", TwoByTwo(tp=x, fn=n - x).sensitivity()),
                wald("Proportion", "share", x / n, x * (n - x) / n**3),
                Interval("Proportion", "share", low / n, high / n, BOOTSTRAP),
            ]
            for x, low, high in zip(hits, *resampled, strict=True)
        ]
        for rate in np.arange(50, 99) / 100:
            chances = binom.pmf(hits, n, rate).tolist()
            yield from enumerated(f"{rate} of {n}", {"share": rate}, samples, chances)


def tables(effort: float) -> Iterator[Coverage]:
    """Class sizes are fixed, except for the measures that estimate the prevalence too."""
    for seed, (m, n, sensitivity, specificity) in enumerate(sizes_and_rates(effort)):
        expected = m * sensitivity, n * (1 - specificity), m * (1 - sensitivity), n * specificity
        u, rng = spread_evenly(effort, 3, seed), np.random.default_rng(seed)
        drawn = binom.ppf(u[2], m + n, m / (m + n))
        for figures, positives in ((WITHIN_CLASSES, m), (ACROSS_CLASSES, drawn)):
            negatives = m + n - positives
            tp, tn = (
                binom.ppf(u[0], positives, sensitivity),
                binom.ppf(u[1], negatives, specificity),
            )
            cells = np.column_stack([tp, negatives - tn, positives - tp, tn]).astype(int)
            distinct, times = np.unique(cells, axis=0, return_counts=True)
            yield from enumerated(
                f"{m}+{n} cases, rates {sensitivity} and {specificity}",
                {measure.name: measure.at(at).of(expected) for _, measure, at in figures},
                (_intervals(counts, figures, rng) for counts in distinct.tolist()),
                times.tolist(),
            )


def _intervals(counts: list[int], figures: list, rng: np.random.Generator) -> Iterator[Interval]:
    tp, fp, fn, tn = counts
    table, usual = TwoByTwo(tp=tp, fp=fp, fn=fn, tn=tn), Counts(counts, rng)
    for row, measure, prevalence in figures:
        yield ours(row, measure.name, measure.estimate(unwrap_table(table), Settings(), prevalence))
    yield from usual.intervals(
        {measure.name: row for row, measure, _ in figures},
        lambda cells: {measure.name: measure.at(at).of(cells) for _, measure, at in figures},
    )
