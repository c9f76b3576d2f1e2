"""Models that lie exactly at a limit of `check`, tried through the job.

Each population knows its true figure from a plain formula, and draws the keywords of one check.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.special import ndtri

import sensspec
from benchmarks.coverage.populations import Binormal, correlated
from benchmarks.coverage.sampling import few_draws
from sensspec.inference import requirements

Rng = np.random.Generator
Keywords = dict[str, Any]

MOST_WRONG = 0.06


class Population(NamedTuple):
    """`true` is the measure, its fall from the baseline, or its widest gap."""

    measure: str
    true: float
    draw: Callable[[Rng], Keywords]


class Gate(NamedTuple):
    """For the power, the limit is `easier` by so much."""

    kind: str
    name: str
    population: Population
    easier: float

    def verdict(self, rng: Rng, easier: float) -> str:
        measure, true, draw = self.population
        aim: Keywords = {self.kind: {measure: true + easier}}
        if self.kind == "require":
            aim = {"require": f"{measure}>={true - easier:.15f}"}
        return sensspec.check(**draw(rng), **aim, seed=int(rng.integers(1, 2**31))).verdict


def shares(index: int, samples: int) -> tuple[float, float, float]:
    """Of one of the GATES: wrong passes and failures, and the power on a fifth as many samples."""
    gate, rng, fewer = GATES[index], np.random.default_rng(index), max(samples // 5, 1)
    with few_draws(), patch.object(requirements, "fewest", lambda *_: None):  # no cases needed
        wrong = Counter(gate.verdict(rng, 0) for _ in range(samples))
        passes = sum(gate.verdict(rng, gate.easier) == "pass" for _ in range(fewer))
    return wrong["pass"] / samples, wrong["fail"] / samples, passes / fewer


def table(found: Iterable[tuple[float, float, float]]) -> Iterator[str]:
    yield "| Requirement | Setting | Wrong passes | Wrong failures | Limit easier by | Power |"
    yield "| --- | --- | ---: | ---: | ---: | ---: |"
    for gate, (passes, failures, power) in zip(GATES, found, strict=True):
        what = f"`--{gate.kind.replace('_', '-')} {gate.population.measure}`"
        wrong = " | ".join(
            f"{100 * x:.1f}{', missed' if x > MOST_WRONG else ''}" for x in (passes, failures)
        )
        yield f"| {what} | {gate.name} | {wrong} | {gate.easier:g} | {100 * power:.0f} |"


def _of_table(measure: str, m: float, n: float, sensitivity: float, specificity: float) -> float:
    tp, fn, fp, tn = m * sensitivity, m * (1 - sensitivity), n * (1 - specificity), n * specificity
    return {
        "sensitivity": tp / m,
        "fpr": fp / n,
        "ppv": tp / (tp + fp),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (fn + tn) * m * n),
        "lr_positive": tp / m / (fp / n),
    }[measure]


def _cases(m: int, n: int, design: str, rng: Rng) -> tuple[np.ndarray, np.ndarray, Keywords]:
    """The truth, two rows of standard normal noise, and the weights or clusters.

    Weights undo a tilt of half a standard deviation towards easy cases. Clusters hold 10 cases,
    whose noise correlates 0.3. A cluster's cases lie far apart, so that it spans any groups.
    """
    size = m + n
    truth, noise = rng.random(size) < m / size, rng.normal(size=(2, size))
    if design == "weights":
        noise[0] += 0.5
        return truth, noise, {"weight": np.exp(-0.5 * noise[0])}
    if design == "clusters":
        cluster = np.arange(size) % (size // 10)
        noise = np.sqrt(0.7) * noise + np.sqrt(0.3) * rng.normal(size=(2, size))[:, cluster]
        return truth, noise, {"cluster": cluster}
    return truth, noise, {}


def _calls(truth: np.ndarray, noise: np.ndarray, rates: Any) -> np.ndarray:
    return (noise > -ndtri(np.where(truth, *rates))) == truth


def _scores(truth: np.ndarray, noise: np.ndarray, auc: Any) -> np.ndarray:
    return np.where(truth, ndtri(auc) * np.sqrt(2) + noise, -noise)


def _paired(truth: np.ndarray, role: str, new: Any, old: Any, design: Keywords) -> Keywords:
    rows = {"id": np.arange(len(truth)), "truth": truth, **design}
    names = {name: name for name in (*rows, role)}
    return names | {"data": rows | {role: new}, "baseline": rows | {role: old}}


def calls(measure: str, m: int, n: int, rates: tuple[float, float], design: str = "") -> Population:
    def draw(rng: Rng) -> Keywords:
        truth, noise, more = _cases(m, n, design, rng)
        return {"truth": truth, "prediction": _calls(truth, noise[0], rates), **more}

    return Population(measure, _of_table(measure, m, n, *rates), draw)


def _losing(score: np.ndarray, truth: np.ndarray, chance: float, rng: Rng) -> np.ndarray:
    """A positive is *lost* when it gets the lowest score of all."""
    return np.where(truth & (rng.random(len(truth)) < chance), -99, score)


def scores(measure: str, m: int, n: int, auc: float, lost: float = 0) -> Population:
    """The partial AUC is over a specificity of 0.8 to 1, and only it allows for `lost` cases."""
    model, is_partial = Binormal(auc), measure == "partial_auc"

    def draw(rng: Rng) -> Keywords:
        truth, noise, _ = _cases(m, n, "", rng)
        span = {"partial_specificity": (0.8, 1)} if is_partial else {}
        return {
            "truth": truth,
            "score": _losing(model.scores(truth, noise[0]), truth, lost, rng),
        } | span

    true = model.area(0.2) * (1 - lost) if is_partial else model.average_precision(m / (m + n))
    return Population(measure, true, draw)


def _of_classes(measure: str, sizes: Sequence[int], recalls: Sequence[float]) -> float:
    """A wrong call names the next class."""
    shares = np.divide(sizes, sum(sizes))
    right = shares * recalls
    called = right + np.roll(shares - right, 1)
    if measure == "kappa":
        return float((right.sum() - shares @ called) / (1 - shares @ called))
    return float(np.mean(2 * right / (shares + called)))


def classes(
    measure: str, sizes: Sequence[int], recalls: Sequence[float], old: Sequence[float] = ()
) -> Population:
    """With `old` recalls, the baseline is right wherever the new model is."""

    def draw(rng: Rng) -> Keywords:
        truth = rng.choice(len(sizes), sum(sizes), p=np.divide(sizes, sum(sizes)))
        luck = rng.random(len(truth))
        said = [(truth + (luck > np.take(x, truth))) % len(sizes) for x in (recalls, old) if x]
        if old:
            return _paired(truth, "prediction", said[0], said[1], {})
        return {"truth": truth, "prediction": said[0]}

    true = _of_classes(measure, sizes, recalls)
    return Population(measure, _of_classes(measure, sizes, old) - true if old else true, draw)


def class_scores(sizes: Sequence[int], aucs: Sequence[float], lost: float) -> Population:
    """Cases of the last class are `lost`."""
    last = len(sizes) - 1

    def draw(rng: Rng) -> Keywords:
        truth = np.arange(len(sizes)).repeat(sizes)
        found = {k: _scores(truth == k, rng.normal(size=len(truth)), x) for k, x in enumerate(aucs)}
        found[last] = _losing(found[last], truth == last, lost, rng)
        return {"truth": truth, "class_score": found}

    return Population("macro_auc", (sum(aucs) - aucs[last] * lost) / len(aucs), draw)


def release(
    measure: str, m: int, n: int, old: Any, new: Any, likeness: float, design: str = ""
) -> Population:
    """`old` and `new` are AUCs, or pairs of rates. The two models' noise has this `likeness`."""
    role, output = ("score", _scores) if measure == "auc" else ("prediction", _calls)

    def draw(rng: Rng) -> Keywords:
        truth, noise, more = _cases(m, n, design, rng)
        first, second = correlated(noise, likeness)
        return _paired(truth, role, output(truth, first, new), output(truth, second, old), more)

    before, now = (x if measure == "auc" else _of_table(measure, m, n, *x) for x in (old, new))
    return Population(measure, before - now, draw)


def broken(m: int, n: int, auc: float, chance: float) -> Population:
    """The new model is the old, but that it loses some positives."""

    def draw(rng: Rng) -> Keywords:
        truth, noise, _ = _cases(m, n, "", rng)
        old = _scores(truth, noise[0], auc)
        return _paired(truth, "score", _losing(old, truth, chance, rng), old, {})

    return Population("auc", auc * chance, draw)


def groups(measure: str, m: int, n: int, each: Sequence[Any], design: str = "") -> Population:
    """`each` group has about `m` and `n` cases, and its own AUC or pair of rates."""
    role, output = ("score", _scores) if measure == "auc" else ("prediction", _calls)
    by = np.arange(len(each)).repeat(m + n)

    def draw(rng: Rng) -> Keywords:
        truth, noise, more = _cases(m * len(each), n * len(each), design, rng)
        return {
            "truth": truth,
            role: output(truth, noise[0], np.array(each)[by].T),
            "by": by,
        } | more

    values = [x if measure == "auc" else _of_table(measure, m, n, *x) for x in each]
    return Population(measure, max(values) - min(values), draw)


_RARE, _EVEN = (300, 100, 12), (40,) * 5
_USUAL, _FEW_ERRORS = (0.9, 0.9), (0.96, 0.99)

# fmt: off
GATES = [
    *(Gate("require", *each) for each in (
        ("30 and 100 cases; rates 0.96, 0.99", calls("f1", 30, 100, _FEW_ERRORS), 0.15),
        ("500 and 2,000; 0.90, 0.90", calls("f1", 500, 2000, _USUAL), 0.04),
        ("100 and 200; 0.90, 0.90; weights", calls("f1", 100, 200, _USUAL, "weights"), 0.15),
        ("100 and 200; 0.90, 0.90; clusters", calls("f1", 100, 200, _USUAL, "clusters"), 0.15),
        ("25 and 25; 0.94, 0.94", calls("mcc", 25, 25, (0.94, 0.94)), 0.3),
        ("50 and 140; 0.90, 0.98", calls("lr_positive", 50, 140, (0.9, 0.98)), 35),
        ("20 and 200; AUC 0.98", scores("average_precision", 20, 200, 0.98), 0.25),
        ("200 and 2,000; AUC 0.90", scores("average_precision", 200, 2000, 0.9), 0.1),
        ("25 and 100; AUC 0.97", scores("partial_auc", 25, 100, 0.97), 0.04),
        ("30 and 600; AUC 0.999; 8% of positives lost",
         scores("partial_auc", 30, 600, 0.999, 0.08), 0.04),
        ("300, 100 and 12; recalls 0.99, 0.99, 0.8",
         classes("macro_f1", _RARE, (0.99, 0.99, 0.8)), 0.12),
        ("5 classes of 40; recalls 0.85", classes("macro_f1", _EVEN, (0.85,) * 5), 0.08),
        ("3 classes of 20; recalls 0.95", classes("kappa", (20,) * 3, (0.95,) * 3), 0.18),
        ("100, 50 and 20; AUC 0.999; 12% of the last lost",
         class_scores((100, 50, 20), (0.999,) * 3, 0.12), 0.1),
    )),
    *(Gate("margin", *each) for each in (
        ("50 and 100; 0.92 to 0.90", release("auc", 50, 100, 0.92, 0.9, 0.9), 0.08),
        ("500 and 1,000; 0.86 to 0.85", release("auc", 500, 1000, 0.86, 0.85, 0.9), 0.015),
        ("150 and 300; 0.90; 2% of positives lost", broken(150, 300, 0.9, 0.02), 0.05),
        ("100 and 200; 0.92 to 0.90; clusters",
         release("auc", 100, 200, 0.92, 0.9, 0.9, "clusters"), 0.06),
        ("100 and 300; specificity 0.97 to 0.96, nested",
         release("ppv", 100, 300, (0.9, 0.97), (0.9, 0.96), 1), 0.06),
        ("100 and 200; sensitivity 0.93 to 0.90, nested",
         release("f1", 100, 200, (0.93, 0.9), _USUAL, 1), 0.04),
        ("500 and 1,000; both rates 0.91 to 0.90",
         release("f1", 500, 1000, (0.91, 0.91), _USUAL, 0.8), 0.03),
        ("100 and 200; both rates 0.92 to 0.90; weights",
         release("f1", 100, 200, (0.92, 0.92), _USUAL, 0.8, "weights"), 0.12),
        ("300, 100 and 12; the last recall 0.95 to 0.75, nested",
         classes("macro_f1", _RARE, (0.99, 0.99, 0.75), (0.99, 0.99, 0.95)), 0.12),
    )),
    *(Gate("max_gap", *each) for each in (
        ("2 groups of 20 and 60; 0.01, 0.06",
         groups("fpr", 20, 60, [(0.9, 0.99), (0.9, 0.94)]), 0.12),
        ("2 groups of 100 and 2,000; 0.10, 0.15",
         groups("fpr", 100, 2000, [_USUAL, (0.9, 0.85)]), 0.03),
        ("5 groups of 300 and 20; 0.80 to 0.90",
         groups("sensitivity", 300, 20, [(x, 0.9) for x in (0.8, 0.85, 0.85, 0.85, 0.9)]), 0.09),
        ("2 groups of 200 and 50; 0.80, 0.90; clusters",
         groups("sensitivity", 200, 50, [(0.8, 0.9), _USUAL], "clusters"), 0.12),
        ("2 groups of 100 and 200; specificity 0.95, 0.90; weights",
         groups("ppv", 100, 200, [(0.9, 0.95), _USUAL], "weights"), 0.22),
        ("2 groups of 30 and 60; 0.95, 0.85", groups("auc", 30, 60, [0.95, 0.85]), 0.17),
        ("5 groups of 200 and 200; 0.90 to 0.80",
         groups("auc", 200, 200, [0.9, 0.85, 0.85, 0.85, 0.8]), 0.08),
    )),
]
# fmt: on
