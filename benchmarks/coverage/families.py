"""Populations drawn at random from wide families, and samples from them.

Every case has a standard normal *ease* for each of three models. Clusters share a part of it, and
a model's score is a rising function of it. True figures are worked out on a million cases.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

DESIGNS = "Independent", "Weights", "Clusters", "Weights and clusters"
_MANY = 1_000_000
_GRID = np.linspace(-7, 7, 2801)

# How the scores of one class are spread, by the ease of the case.
_SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "normal": lambda z: z,
    "wide": lambda z: 2 * z,
    "narrow": lambda z: z / 2,
    "skewed to the easy side": lambda z: 1.5 * np.expm1(z / 2),
    "skewed to the hard side": lambda z: -1.5 * np.expm1(-z / 2),
    "heavy tails": lambda z: 0.8 * stats.t.ppf(ndtr(z), 4),
    "mixed": lambda z: z - 2.5 * (z < ndtri(0.06)),
}
_WEIGHTS = "unrelated", "by score", "by call", "by band", "by class and score", "few heavy and hard"
_CLUSTERS = "alike", "informative sizes", "a few hard ones", "one class each"


class Cases(NamedTuple):
    """`ease` has a row for each model."""

    truth: np.ndarray
    ease: np.ndarray
    weight: np.ndarray | None
    cluster: np.ndarray | None


@dataclass(frozen=True)
class Population:
    """`cases` is the mean size of a sample. The truth is 1 for a positive, or a class's number."""

    seed: int
    design: str
    shares: tuple[float, ...]
    cases: int
    auc: float
    rate: float
    shapes: tuple[str, ...]
    ratings: bool
    likeness: float
    weights: str
    strength: float
    clusters: str
    count: int
    icc: float
    unevenness: float

    @classmethod
    def drawn(cls, design: str, many_classes: bool, rng: np.random.Generator) -> "Population":
        def between(low: float, high: float) -> float:
            return round(float(np.exp(rng.uniform(np.log(low), np.log(high)))), 3)

        if many_classes:
            sizes = rng.lognormal(0, 0.6, round(between(3, 30)))
            shares, cases = sizes / sizes.sum(), between(25, 150) * len(sizes)
        else:
            prevalence = between(0.08, 0.5)
            shares, cases = np.array([1 - prevalence, prevalence]), between(25, 500) / prevalence
        count = round(between(5, 150))
        return cls(
            seed=int(rng.integers(2**32)),
            design=design,
            shares=tuple(shares.tolist()),
            cases=round(max(cases, 2 * count)),
            auc=1 - between(0.015, 0.3),
            rate=1 - between(0.03, 0.35),
            shapes=tuple(rng.choice(list(_SHAPES), 3).tolist()),
            ratings=bool(rng.random() < 0.15),
            likeness=round(rng.uniform(0.3, 0.9), 2),
            weights=str(rng.choice(_WEIGHTS)) if "weights" in design.lower() else "",
            strength=round(rng.uniform(0.3, 1.2), 2),
            clusters=str(rng.choice(_CLUSTERS[: 4 - many_classes])) if "lusters" in design else "",
            count=count,
            icc=between(0.02, 0.6),
            unevenness=round(rng.uniform(0, 1.2), 2),
        )

    def __str__(self) -> str:
        words = [f"{self.cases} cases", f"rate {self.rate:.3f}"]
        if len(self.shares) == 2:
            words += [f"{self.shares[1]:.0%} positive", f"AUC {self.auc:.3f}", *self.shapes]
        words += [f"{len(self.shares)} classes"] * (len(self.shares) > 2) + ["tied"] * self.ratings
        if self.weights:
            words.append(f"weights {self.weights} at {self.strength}")
        if self.clusters:
            sizes = f"ICC {self.icc}, log-SD {self.unevenness}"
            words.append(f"{self.count} clusters ({self.clusters}, {sizes})")
        return ", ".join(words)

    @cached_property
    def everyone(self) -> Cases:
        """The population itself, in so many small clusters that their luck evens out."""
        return self._cases(_MANY, _MANY // 2, np.random.default_rng(self.seed))

    def sample(self, rng: np.random.Generator, part: float = 1.0) -> Cases:
        """Cases are kept with a chance of one over their weight."""
        count = max(round(self.count * part), 2)
        cases = self._cases(round(self.cases * part * self._thinning), count, rng)
        if not self.weights:
            return cases
        weight = self._weight(cases, rng)
        kept = rng.random(len(weight)) * weight < 1
        cluster = None if cases.cluster is None else cases.cluster[kept]
        return Cases(cases.truth[kept], cases.ease[:, kept], weight[kept], cluster)

    @cached_property
    def _thinning(self) -> float:
        if not self.weights:
            return 1.0
        return 1 / np.mean(1 / self._weight(self.everyone, np.random.default_rng(0)))

    def _cases(self, size: int, count: int, rng: np.random.Generator) -> Cases:
        def noise(size: int) -> np.ndarray:
            first, *others = rng.normal(size=(3, size))
            own = np.sqrt(1 - self.likeness**2)
            return np.array([first, *(self.likeness * first + own * each for each in others)])

        def classes(size: int) -> np.ndarray:
            return np.searchsorted(np.cumsum(self.shares[:-1]), rng.random(size))

        if not self.clusters:
            return Cases(classes(size), noise(size), None, None)
        shared, spread = noise(count), self.unevenness
        # Informative sizes make the large clusters the hard ones.
        sizing = -shared[0] if self.clusters == "informative sizes" else rng.normal(size=count)
        sizes = rng.poisson(size / count * np.exp(spread * sizing - spread**2 / 2))
        if self.clusters == "a few hard ones":
            shared = 0.5 * shared - 3.2 * (shared < ndtri(0.08)) + 0.25
        cluster = np.arange(count).repeat(sizes)
        ease = np.sqrt(self.icc) * shared[:, cluster] + np.sqrt(1 - self.icc) * noise(len(cluster))
        pure = self.clusters == "one class each"
        return Cases(
            classes(count)[cluster] if pure else classes(len(cluster)), ease, None, cluster
        )

    def _weight(self, cases: Cases, rng: np.random.Generator) -> np.ndarray:
        truth, ease, strength = cases.truth, cases.ease[0], self.strength
        level = np.where(truth == 0, -ease - 1, ease + 1) if len(self.shares) == 2 else ease
        if self.weights == "by call":
            return np.where(self.calls(cases)[0] == 1, 1.0, 20 * strength)
        if self.weights == "by band":
            return np.where(level > 0, 1.0, 20 * strength)
        if self.weights == "few heavy and hard":
            stratum = rng.normal(size=len(ease)) - 0.5 * ease > 0
            return np.where(stratum, 25 * strength, 1.0)
        by = rng.normal(size=len(ease)) if self.weights == "unrelated" else level
        weight = np.clip(np.exp(strength * (2 - by)), 1, 50)
        return weight * np.where((truth == 0) & (self.weights == "by class and score"), 3, 1)

    def scores(self, cases: Cases) -> np.ndarray:
        """Of the first model; of its equal in AUC, with another shape; and of a worse one."""
        return np.array([self._score(cases, i, shift) for i, shift in enumerate(self._shifts)])

    def _score(self, cases: Cases, model: int, shift: float) -> np.ndarray:
        ease, (own, negatives) = cases.ease[model], self._tables[model]
        score = np.where(
            cases.truth, np.interp(ease, _GRID, own) + shift, -np.interp(ease, _GRID, negatives)
        )
        return np.floor(score) if self.ratings else score

    @cached_property
    def _tables(self) -> list[tuple[np.ndarray, np.ndarray]]:
        names = self.shapes[0], self.shapes[1], self.shapes[0]
        return [(_SHAPES[name](_GRID), _SHAPES[self.shapes[2]](_GRID)) for name in names]

    @cached_property
    def _shifts(self) -> list[float]:
        everyone = self.everyone
        order = np.argsort(everyone.ease, axis=1)  # in order, the scores are found much faster

        def shift(model: int, auc: float) -> float:
            rows = order[model]
            cases = Cases(everyone.truth[rows], everyone.ease[:, rows], None, None)
            return brentq(
                lambda x: area(cases.truth, self._score(cases, model, x)) - auc, -3, 30, xtol=1e-3
            )

        return [shift(0, self.auc), shift(1, self.auc), shift(2, 1 - 1.5 * (1 - self.auc))]

    def calls(self, cases: Cases) -> np.ndarray:
        """Of three models again: two with the same rates, and one with twice the errors."""
        right = cases.ease > self._cuts[:, cases.truth]
        classes = len(self.shares)
        other = 1 + (np.abs(cases.ease) * 1e6).astype(int) % (classes - 1)
        return np.where(right, cases.truth, (cases.truth + other) % classes)

    @cached_property
    def _cuts(self) -> np.ndarray:
        """For each model and class, the ease under which a case is called wrongly."""
        spread = np.random.default_rng(self.seed).uniform(0.5, 1.4, len(self.shares))
        errors = (1 - self.rate) * spread * np.array([[1], [1], [2]])
        pairs = zip(self.everyone.ease, errors, strict=True)
        return np.array([np.quantile(ease, shares) for ease, shares in pairs])


def area(truth: np.ndarray, score: np.ndarray) -> float:
    """The AUC by its definition."""
    positives, negatives = (np.sort(score[truth == side], kind="stable") for side in (1, 0))
    beaten = negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")
    return float(beaten.mean() / 2 / len(negatives))
