"""Settings that are built to defeat a variance taken from the sample, tried through the jobs.

Scores are binormal and models correlate 0.5. A *tilt* draws positives so many standard deviations
too high, and weights them back. Each setting gives the share of samples with some outcome.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

import sensspec
from benchmarks.coverage.populations import Binormal, correlated

Rng = np.random.Generator


class Setting(NamedTuple):
    """The `outcome` should happen in a share of samples from `least` to `most`."""

    what: str
    name: str
    outcome: Callable[[Rng], bool]
    least: float = 0.0
    most: float = 1.0

    def share(self, samples: int, seed: int = 0) -> float:
        rng = np.random.default_rng(seed)
        return sum(self.outcome(rng) for _ in range(samples)) / samples


def _classes(positives: int, negatives: int) -> np.ndarray:
    return np.arange(positives + negatives) < positives


def _tilted(truth: np.ndarray, tilt: float, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """The noise in two models' scores, and the weights that undo the first one's tilt."""
    noise = rng.normal(size=(2, len(truth)))
    noise[0] += tilt * truth
    return correlated(noise, 0.5), np.exp((tilt**2 / 2 - tilt * noise[0]) * truth)


def _uneven(clusters: int, mean: float, spread: float, rng: Rng) -> np.ndarray:
    sizes = mean * rng.lognormal(-(spread**2) / 2, spread, clusters)
    return np.arange(clusters).repeat(np.maximum(sizes.round().astype(int), 1))


def _passes(found: np.ndarray, floor: float, **design: np.ndarray) -> bool:
    truth = np.ones(len(found), bool)
    return sensspec.check(truth, found, min_sensitivity=floor, **design).verdict == "pass"


def _in_clusters(
    rate: float, floor: float, clusters: int, size: int, spread: float, icc: float, rng: Rng
) -> bool:
    cluster, scale = _uneven(clusters, size, spread, rng), 1 / icc - 1
    rates = rng.beta(rate * scale, (1 - rate) * scale, clusters)
    return _passes(rng.random(len(cluster)) < rates[cluster], floor, cluster=cluster)


def _heavy_and_hard(rng: Rng) -> bool:
    heavy = rng.random(300) < 0.04
    found = rng.random(300) < np.where(heavy, 0.85, 0.96)
    true = (0.04 * 25 * 0.85 + 0.96 * 0.96) / (0.04 * 25 + 0.96)
    return _passes(found, true, weight=np.where(heavy, 25.0, 1.0))


def _bad_clusters(rng: Rng) -> bool:
    truth, cluster = _classes(400, 400), np.tile(np.arange(20).repeat(20), 2)
    means = np.where(rng.random(20) < 0.08, Binormal(0.6).mean, Binormal(0.96).mean)
    score, true = rng.normal(size=800) + truth * means[cluster], 0.08 * 0.6 + 0.92 * 0.96
    return sensspec.check(truth, score=score, cluster=cluster, min_auc=true).verdict == "pass"


def _tilted_auc(rng: Rng) -> bool:
    noise, weight = _tilted(truth := _classes(150, 300), 1.0, rng)
    score = Binormal(0.9).scores(truth, noise[0])
    return sensspec.check(truth, score=score, weight=weight, min_auc=0.9).verdict == "pass"


def _reviewed_by_score(others: int, rng: Rng) -> bool:
    """Every case that scores 1 or more is reviewed, and so many of the others."""
    truth, model = rng.random(1_500) < 0.1, Binormal(0.87)
    score = model.scores(truth, rng.normal(size=len(truth)))
    weight, rest = np.where(score >= 1, 1.0, 0.0), np.flatnonzero(score < 1)
    weight[rng.choice(rest, others, replace=False)] = len(rest) / others
    found = sensspec.report(truth, score=score, weight=weight).measures.auc
    return found.lower <= model.auc <= found.upper


def _at_the_margin(rng: Rng) -> bool:
    truth = _classes(133, 400)
    old = {"id": np.arange(len(truth)), "truth": truth, "call": truth}
    new = old | {"call": truth & (rng.random(len(truth)) >= 0.02)}
    found = sensspec.check("truth", "call", data=new, baseline=old, id="id", margin=0.02)
    return found.verdict == "pass"


def _compared(models: tuple[Binormal, Binormal], truth, noise, **design) -> sensspec.Comparison:
    scores = {x: m.scores(truth, row) for x, m, row in zip("ab", models, noise, strict=True)}
    return sensspec.compare(truth, score=scores, **design)


def _holds(models: tuple[Binormal, Binormal], found: sensspec.Comparison) -> bool:
    difference = found.differences[0].measures.auc
    return difference.lower <= models[0].auc - models[1].auc <= difference.upper


def _covered(models: tuple[Binormal, Binormal], m: int, n: int, tilt: float, rng: Rng) -> bool:
    noise, weight = _tilted(truth := _classes(m, n), tilt, rng)
    return _holds(models, _compared(models, truth, noise, weight=weight if tilt else None))


def _covered_in_clusters(rng: Rng) -> bool:
    models, cluster = (Binormal(0.95), Binormal(0.9)), _uneven(6, 30, 0.3, rng)
    truth = rng.random(len(cluster)) < 0.5
    shared, own = rng.normal(size=(2, 6))[:, cluster], rng.normal(size=(2, len(cluster)))
    noise = correlated((shared + own) * np.sqrt(0.5), 0.5) * np.where(truth, 1, -1)
    return _holds(models, _compared(models, truth, noise, cluster=cluster))


def _groups_differ(rng: Rng) -> bool:
    truth = np.concatenate([_classes(15, 60), _classes(200, 300)])
    score = Binormal(0.93).scores(truth, rng.normal(size=len(truth)))
    found = sensspec.report(truth, score=score, by=_classes(75, 500))
    return found.group_differences["auc"].p < 0.05


def _equal_aucs(rng: Rng) -> bool:
    noise, _ = _tilted(truth := _classes(15, 200), 0.0, rng)
    return _compared((Binormal(0.95, 3.0), Binormal(0.95, 0.5)), truth, noise).conclusive


def _equal_rates(rate: float, m: int, n: int, tilt: float, rng: Rng, **aims) -> bool:
    noise, weight = _tilted(truth := _classes(m, n), tilt, rng)
    calls = dict(zip("ab", (noise > -ndtri(rate)) == truth, strict=True))
    return sensspec.compare(truth, calls, weight=weight if tilt else None, **aims).conclusive


_WRONG_PASS = partial(Setting, "`check` passes at the floor", most=0.06)
_COVERED = partial(Setting, "A difference in AUC is covered", least=0.93)
_CONCLUSIVE = partial(Setting, "`compare` is conclusive on equals", most=0.06)

SETTINGS = [
    _WRONG_PASS(
        "Sensitivity 0.90; 8 clusters of 25, ICC 0.3",
        partial(_in_clusters, 0.9, 0.9, 8, 25, 0.0, 0.3),
    ),
    _WRONG_PASS(
        "The same in 25 clusters of about 15, very uneven (log-SD 1.2)",
        partial(_in_clusters, 0.9, 0.9, 25, 15, 1.2, 0.3),
    ),
    _WRONG_PASS(
        "300 positives, of which 4% weigh 25 and are harder (0.85 against 0.96)", _heavy_and_hard
    ),
    _WRONG_PASS("AUC; 20 clusters of 20 positives, 8% at 0.6 and the rest at 0.96", _bad_clusters),
    _WRONG_PASS("AUC 0.90; 150 and 300 cases, tilt 1", _tilted_auc),
    _WRONG_PASS("Baseline; 133 positives, each lost with chance 0.02, margin 0.02", _at_the_margin),
    _COVERED(
        "0.97 (positives' SD 2) against 0.995; 20 and 300 cases",
        partial(_covered, (Binormal(0.97, 2.0), Binormal(0.995)), 20, 300, 0.0),
    ),
    _COVERED(
        "0.93 against 0.98; 80 and 150 cases, tilt 0.8",
        partial(_covered, (Binormal(0.93), Binormal(0.98)), 80, 150, 0.8),
    ),
    _COVERED("0.95 against 0.90; 6 clusters of about 15 positives, ICC 0.5", _covered_in_clusters),
    Setting(
        "Equal groups differ in AUC",
        "0.93; 15 and 60 cases against 200 and 300",
        _groups_differ,
        most=0.06,
    ),
    _CONCLUSIVE("Both AUC 0.95, positives' SD 3 against 0.5; 15 and 200 cases", _equal_aucs),
    _CONCLUSIVE(
        "Both sensitivity 0.85; 150 positives, tilt 1",
        partial(_equal_rates, 0.85, 150, 300, 1.0, priority="sensitivity"),
    ),
    _CONCLUSIVE(
        "Both 0.90 and 0.90 on 200 and 400 cases; a floor of 88% and priority to specificity",
        partial(_equal_rates, 0.9, 200, 400, 0.0, min_sensitivity=0.88, priority="specificity"),
    ),
    _CONCLUSIVE(
        "The same, with no floor and no priority", partial(_equal_rates, 0.9, 200, 400, 0.0)
    ),
    Setting(
        "`check` passes a good model",
        "Sensitivity 0.96, floor 0.88; 30 clusters of 20, ICC 0.1",
        partial(_in_clusters, 0.96, 0.88, 30, 20, 0.0, 0.1),
        least=0.8,
    ),
    *(
        Setting(
            "An AUC is covered",
            f"0.87; of 1,500 cases, all the high scores and {others} of the low ones are reviewed",
            partial(_reviewed_by_score, others),
            least=0.93,
        )
        for others in (20, 50)
    ),
]
