"""Studies with sampling weights or clusters."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri

from benchmarks.coverage.curves import at_floors, true_figures
from benchmarks.coverage.differences import true_differences
from benchmarks.coverage.populations import Binormal, correlated
from benchmarks.coverage.sampling import some_of
from benchmarks.coverage.scoring import WALD, Coverage, Interval, ours, simulated
from benchmarks.coverage.usual import wald
from sensspec.counts.curve import Score
from sensspec.counts.models import CurvePair
from sensspec.data.cases import TwoClassCases
from sensspec.design.sample import Sample
from sensspec.measures.catalogue import OF_TABLE
from sensspec.measures.differences import auc_difference
from sensspec.measures.settings import Settings
from sensspec.prose.cautions import about_auc_difference, about_design
from sensspec.tables.roc import Roc

RATES = (0.7, 0.7), (0.9, 0.8), (0.98, 0.9)
PROPORTIONS, DERIVED = ("sensitivity", "specificity", "ppv"), ("f1", "youden", "lr_positive")

# The truth, the standard normal noise in two models' scores, and how the cases were sampled.
Draw = Callable[[np.random.Generator], tuple[np.ndarray, np.ndarray, Sample]]


def weights(effort: float) -> Iterator[Coverage]:
    """Weights are lognormal, and either unrelated to the score or lower for higher scores."""
    designs = {
        f"{m}+{n} cases, weights {kind}": (m / (m + n), partial(_weighted, m, n, tilt, spread))
        for m, n in ((20, 20), (50, 500), (1000, 1000))
        for kind, tilt, spread in (("unrelated", 0.0, 0.8), ("by score", 0.5, 0.3))
    }
    return _study("Weights", designs, effort)


def _weighted(m: int, n: int, tilt: float, spread: float, rng: np.random.Generator):
    noise = rng.normal(size=(2, m + n))
    noise[0] += tilt  # higher scores are sampled more often, and the weight undoes that
    weight = np.exp(spread * rng.normal(size=m + n) - tilt * noise[0])
    sample = Sample(Sample.ones(m + n), weight, weight**2)
    return rng.random(m + n) < m / (m + n), correlated(noise, 0.7), sample


def clusters(effort: float) -> Iterator[Coverage]:
    """Clusters differ in size. `alike` is the correlation of two scores within one."""
    designs = {
        f"{count} clusters of {size}, alike {alike}, prevalence {prevalence:.2f}"
        + ", one class each" * pure: (prevalence, partial(_clustered, *design))
        for design in (
            (20, 3, 0.2, 1 / 2, False),
            (20, 20, 0.1, 1 / 11, False),
            (20, 20, 0.6, 1 / 2, False),
            (40, 5, 0.6, 1 / 2, True),
            (50, 10, 0.6, 1 / 2, False),
            (100, 5, 0.3, 1 / 11, False),
            (200, 3, 0.6, 1 / 2, True),
        )
        for count, size, alike, prevalence, pure in [design]
    }
    return _study("Clusters", designs, effort)


def _clustered(count: int, size: int, alike: float, prevalence: float, pure: bool, rng):
    cluster = np.arange(count).repeat(1 + rng.negative_binomial(3, 3 / (size + 2), count))
    cases = len(cluster)
    truth = (rng.random(count)[cluster] if pure else rng.random(cases)) < prevalence
    shared, own = rng.normal(size=(2, count))[:, cluster], rng.normal(size=(2, cases))
    noise = correlated(np.sqrt(alike) * shared + np.sqrt(1 - alike) * own, 0.7)
    # A hard cluster is hard for both classes: its positives score low and its negatives high.
    sample = Sample(Sample.ones(cases), cluster=cluster, clusters=count)
    return truth, np.where(truth, noise, -noise), sample


def _study(kind: str, designs: dict[str, tuple[float, Draw]], effort: float) -> Iterator[Coverage]:
    for seed, (design, rates) in enumerate(some_of(list(product(designs, RATES)), effort)):
        (prevalence, draw), rng = designs[design], np.random.default_rng(seed)
        # At a threshold halfway between the classes, both rates are the model's rate.
        a, b = (Binormal(float(ndtr(2**0.5 * ndtri(rate)))) for rate in rates)
        shares = prevalence, 1 - prevalence
        cells = np.array([rates[0], 1 - rates[0], 1 - rates[0], rates[0]]) * (shares * 2)
        truth = true_figures(a, prevalence) | {"auc apart": a.area() - b.area()}
        truth |= {name: OF_TABLE[name].of(cells) for name in (*PROPORTIONS, *DERIVED)}
        truth |= {f"{k} apart": v for k, v in true_differences(rates, prevalence).items()}
        yield from simulated(
            f"{design}, rates {rates}",
            truth,
            partial(_intervals, kind, a, b, draw, rng),
            effort,
        )


def _intervals(
    kind: str, a: Binormal, b: Binormal, draw: Draw, rng, seed: int
) -> Iterator[Interval]:
    truth, noise, sample = draw(rng)
    scores = {
        name: Score(model.scores(truth, each), "higher", model.mean / 2)
        for name, model, each in zip("ab", (a, b), noise, strict=True)
    }
    cases = TwoClassCases(truth=truth, sample=sample, predictions={}, scores=scores)
    pair, settings = cases.table_pair("a", "b"), Settings(seed=seed)
    curves = [score.curve(truth, sample) for score in scores.values()]
    roc = Roc(curves[0])
    warned = any(about_design(truth, sample))
    for name in PROPORTIONS:
        found = OF_TABLE[name].estimate(pair.a, settings)
        yield ours(f"{kind}: proportion", name, found, warned)
        variance = found.value * (1 - found.value) / (found.effective_size or np.nan)
        yield wald(f"{kind}: proportion", name, found.value, variance)
    for name in DERIVED:
        found = OF_TABLE[name].estimate(pair.a, settings)
        yield ours(f"{kind}: F1, Youden, LR+", name, found, warned)
    yield ours(f"{kind}: AUC", "auc", roc.auc(), warned)
    yield ours(f"{kind}: AUC", "auc", roc.auc(interval="delong"))._replace(method=WALD)
    row = f"{kind}: other figures of a curve"
    yield from (each._replace(warned=warned) for each in at_floors(row, curves[0], seed))
    yield ours(row, "average precision", roc.average_precision(), warned)
    yield ours(row, "partial auc", roc.partial_auc(specificity=(0.8, 1), seed=seed), warned)
    for name in ("fnr", "fpr", "f1"):
        found = OF_TABLE[name].difference(pair, settings, None)
        yield ours(f"{kind}: difference in a rate or F1", f"{name} apart", found, warned)
    found = auc_difference(CurvePair(*curves, (truth, scores["a"], scores["b"], sample)), settings)
    unsure = warned or any(about_auc_difference(curves))
    yield ours(f"{kind}: difference in AUC", "auc apart", found, unsure)
