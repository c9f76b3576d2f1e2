"""The measures of probabilities. The model's logit is normal, and the true one a line of it."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtri

import sensspec
from benchmarks.coverage.scoring import Coverage, Interval, ours, simulated

ROWS = {
    "observed_expected": "Observed over expected",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "brier": "Brier score",
    "scaled_brier": "Scaled Brier score",
    "log_loss": "Log loss",
    "ici": "ICI, ECE",
    "ece": "ICI, ECE",
}
LINES = (0.0, 1.0), (0.5, 1.0), (0.0, 0.7), (-0.5, 1.3)  # the shift at the mean, and the slope
SAMPLES, SLOW_SAMPLES = 2_000, 600
NORMAL = ndtri((np.arange(200_000) + 0.5) / 200_000)


class Population:
    def __init__(self, prevalence: float, spread: float, shift: float, slope: float) -> None:
        self.spread, self.shift, self.slope = spread, shift, slope
        self.mean = brentq(lambda at: expit(at + spread * NORMAL).mean() - prevalence, -20, 20)
        self.thresholds = prevalence / 2, min(2 * prevalence, 0.7)

    def risks(self, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The true ones, and the model's."""
        given = self.mean - self.shift + self.spread * normal / self.slope
        return expit(self.mean + self.spread * normal), expit(given)

    def truth(self) -> dict[str, float]:
        true, given = self.risks(NORMAL)
        share, logits = true.mean(), np.log(given / (1 - given))
        brier = np.mean(true * (1 - given) ** 2 + (1 - true) * given**2)
        gains = (np.mean((given >= t) * (true - t) / (1 - t)) for t in self.thresholds)
        return {
            "observed_expected": share / given.mean(),
            "calibration_intercept": brentq(lambda a: expit(a + logits).mean() - share, -9, 9),
            "calibration_slope": self.slope,
            "brier": brier,
            "scaled_brier": 1 - brier / share / (1 - share),
            "log_loss": -np.mean(true * np.log(given) + (1 - true) * np.log1p(-given)),
            "ici": np.abs(true - given).mean(),
            "ece": np.abs((true - given).reshape(10, -1).mean(axis=1)).mean(),
        } | dict(zip(("low", "high"), gains, strict=True))


def _intervals(population: Population, cases: int, design: str, seed: int) -> Iterator[Interval]:
    rng = np.random.default_rng(seed)
    options: dict[str, object] = {}
    normal, luck = rng.normal(size=cases), rng.normal(size=cases)
    if design == "clusters":  # 40 of them, which share a part of the risk and of the luck
        options["cluster"] = cluster = np.arange(cases) % 40
        normal, luck = (
            0.95 * x + 0.0975**0.5 * rng.normal(size=40)[cluster] for x in (normal, luck)
        )
    true, given = population.risks(normal)
    event = luck < ndtri(true)
    if design in ("weights", "prevalence"):  # one negative in five is kept
        kept = event | (rng.random(cases) < 0.2)
        event, given = event[kept], given[kept]
        prevalence = population.thresholds[0] * 2
        options = {"weight": 5 - 4 * event} if design == "weights" else {"prevalence": prevalence}
    found = sensspec.calibration(event, given, threshold=population.thresholds, **options)
    model = found.models["score"]
    other = f"Any of these, with {design}" if design else ""
    for figure, row in ROWS.items():
        if seed < SLOW_SAMPLES or figure not in ("ici", "ece"):
            yield ours(other or row, figure, model.measures[figure])
    for figure, each in zip(("low", "high"), model.decision, strict=True):
        yield ours(other or "Net benefit", figure, each.net_benefit)


def _study(settings: list[tuple], effort: float) -> Iterator[Coverage]:
    for design, events, prevalence, spread, line in settings if effort >= 0.1 else settings[-1:]:
        population = Population(prevalence, spread, *line)
        name = f"{events} events, prevalence {prevalence}, spread {spread}, line {line} {design}"
        draw = partial(_intervals, population, round(events / prevalence), design)
        yield from simulated(name, population.truth(), draw, effort, batch=SAMPLES, most=1)


def independent(effort: float) -> Iterator[Coverage]:
    return _study(list(product([""], (200, 50), (0.02, 0.2, 0.5), (0.8, 2.0), LINES)), effort)


def designs(effort: float) -> Iterator[Coverage]:
    kinds = "clusters", "weights", "prevalence"
    return _study(list(product(kinds, (200, 50), [0.1], (0.8, 2.0), LINES[::2])), effort)
