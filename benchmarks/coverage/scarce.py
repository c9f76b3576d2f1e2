"""Where only some cases have a truth. A sample whose figure is undefined is not counted."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri

import sensspec
from benchmarks.coverage.scoring import NAIVE, Coverage, Interval, ours, simulated

PREVALENCES, VERIFIED = (0.02, 0.2, 0.6), (30, 100, 500)
RATES = (0.8, 0.7), (0.9, 0.95), (0.98, 0.99)
CASES = 5_000
TRUTH, CALLS = [1, 0, 1, 0, None, None], [1, 1, 0, 0, 1, 0]


def _naive(row: str, figure: str, estimate: sensspec.Estimate) -> Interval:
    return Interval(row, figure, estimate.lower, estimate.upper, NAIVE)


def _cells(prevalence: float, sensitivity: float, specificity: float) -> np.ndarray:
    rates = np.array([sensitivity, 1 - specificity, 1 - sensitivity, specificity])
    return rates * ([prevalence, 1 - prevalence] * 2)


def _at_random(cells: np.ndarray, verified: int, favour: int, seed: int) -> Iterator[Interval]:
    """A flagged case is `favour` times as likely to be verified as a cleared one."""
    rng, odds = np.random.default_rng(seed), np.array([favour, favour, 1, 1])
    cases = rng.multinomial(CASES, cells)
    seen = rng.binomial(cases, np.minimum(odds * verified / CASES / (odds @ cells), 1))
    unseen = (cases - seen).reshape(2, 2).sum(axis=1)
    found = sensspec.report(TRUTH, CALLS, frequency=[*seen, *unseen], verified="at-random")
    for figure in ("sensitivity", "specificity", "prevalence", "f1"):
        if not math.isnan(found.measures[figure].value):
            row = f"{figure.capitalize()}, verified at random"
            yield ours(row, figure, found.measures[figure])
            yield _naive(row, figure, found.uncorrected[figure])


def at_random(effort: float) -> Iterator[Coverage]:
    settings = list(product(PREVALENCES, RATES, VERIFIED, (1, 5, 20)))
    for prevalence, rates, verified, favour in settings if effort >= 0.1 else settings[31::18]:
        tp, fp, fn, _ = cells = _cells(prevalence, *rates)
        truth = {"prevalence": prevalence, "sensitivity": rates[0], "specificity": rates[1]}
        truth["f1"] = 2 * tp / (2 * tp + fp + fn)
        name = f"prevalence {prevalence}, rates {rates}, {verified} verified, favour {favour}"
        yield from simulated(name, truth, partial(_at_random, cells, verified, favour), effort)


def _separately(cells: np.ndarray, sizes: tuple[int, int, int], seed: int) -> Iterator[Interval]:
    """`sizes` are the verified positives and negatives, and the judged cases."""
    (positives, negatives, judged), rng = sizes, np.random.default_rng(seed)
    tp = rng.binomial(positives, cells[0] / (cells[0] + cells[2]))
    fp = rng.binomial(negatives, cells[1] / (cells[1] + cells[3]))
    table = sensspec.TwoByTwo(tp=tp, fp=fp, fn=positives - tp, tn=negatives - fp)
    flagged = rng.binomial(judged, cells[:2].sum()), judged
    found = sensspec.estimate_prevalence(table, flagged=flagged)
    if math.isnan(found.prevalence.value):
        return
    rates = {"sensitivity": tp / positives, "specificity": 1 - fp / negatives}
    as_exact = sensspec.estimate_prevalence(**rates, flagged=flagged).prevalence
    for naive, against in ((found.flagged_share, "the flagged share"), (as_exact, "exact rates")):
        row = f"Prevalence, validated separately, against {against}"
        yield ours(row, "prevalence", found.prevalence)
        yield _naive(row, "prevalence", naive)


def separately(effort: float) -> Iterator[Coverage]:
    settings = list(product(PREVALENCES, RATES, VERIFIED, (0.2, 0.5), (300, 50_000)))
    for prevalence, rates, verified, share, judged in settings if effort >= 0.1 else settings[::40]:
        sizes = round(share * verified), round((1 - share) * verified), judged
        name = f"prevalence {prevalence}, rates {rates}, sizes {sizes}"
        draw = partial(_separately, _cells(prevalence, *rates), sizes)
        yield from simulated(name, {"prevalence": prevalence}, draw, effort)


DESIGNS = {
    "independent": {},
    "weights": {"weight": "w"},
    "clusters": {"cluster": "site"},
    "weights and clusters": {"weight": "w", "cluster": "site"},
}
SIZE, SITES, SHIFTS, OF_SITES = 2_000, 40, (2.0, 1.5), 0.4


def _survey(design: str, prevalence: float, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Sites differ in prevalence and in their scores. The light cases are more often positive."""
    site, weight = rng.integers(SITES, size=SIZE), rng.choice([1.0, 5.0], SIZE)
    spread = OF_SITES * ("clusters" in design)

    def normal() -> np.ndarray:
        return spread * rng.normal(size=SITES)[site] + (1 - spread**2) ** 0.5 * rng.normal(
            size=SIZE
        )

    chance = prevalence * (np.where(weight == 1, 1.5, 0.9) if "weights" in design else 1)
    ill = normal() < ndtri(chance)
    scores = {name: normal() + shift * ill for name, shift in zip("ab", SHIFTS, strict=True)}
    return {"ill": ill, "site": site, "w": weight, **scores}


def _of_design(design: str, prevalence: float, share: float, seed: int) -> Iterator[Interval]:
    """Half of the cases that the first test flags are verified, and this `share` of the rest."""
    rng = np.random.default_rng(seed)
    data = _survey(design, prevalence, rng)
    is_verified = rng.random(SIZE) < np.where(data["a"] >= 1, 0.5, share)
    data["y"] = np.where(is_verified, data["ill"], np.nan)
    given = {"data": data, "threshold": 1, **DESIGNS[design]}
    found = sensspec.report("y", score="a", verified="at-random", **given)
    for figure in ("sensitivity", "specificity", "prevalence") if DESIGNS[design] else ():
        yield ours(f"Verified at random, {design}", figure, found.measures[figure])
    yield ours("AUC, verified at random", "auc", found.measures.auc)
    with suppress(sensspec.InputError):  # some combination of calls has no verified case
        pair = sensspec.compare("y", score=["a", "b"], verified="at-random", **given)
        for figure in ("sensitivity", "specificity", "auc"):
            for name, each in pair.models.items():
                own = each.measures[figure]
                yield ours("Each model compared, verified at random", f"{figure} of {name}", own)
            gap = pair.differences[0].measures[figure]
            yield ours("Difference, verified at random", f"{figure} gap", gap)
    if DESIGNS[design]:
        tp, tn = rng.binomial(300, ndtr([SHIFTS[0] - 1, 1]))
        table = sensspec.TwoByTwo(tp=tp, fn=300 - tp, fp=300 - tn, tn=tn)
        apart = sensspec.estimate_prevalence(table, score="a", **given).prevalence
        yield ours(f"Prevalence, validated separately, {design}", "prevalence", apart)


def designs(effort: float) -> Iterator[Coverage]:
    settings = list(product(DESIGNS, (0.1, 0.4), (0.02, 0.2)))
    rates = {"sensitivity": ndtr(np.array(SHIFTS) - 1), "auc": ndtr(np.array(SHIFTS) / 2**0.5)}
    rates["specificity"] = ndtr(np.ones(2))
    truth = {name: a for name, (a, _) in rates.items()}
    truth |= {f"{name} gap": a - b for name, (a, b) in rates.items()}
    truth |= {f"{name} of {x}": both[i] for name, both in rates.items() for i, x in enumerate("ab")}
    for design, prevalence, share in settings if effort >= 0.1 else settings[-1:]:
        name = f"{design}, prevalence {prevalence}, {share} of negative calls verified"
        draw = partial(_of_design, design, prevalence, share)
        known = truth | {"prevalence": prevalence}
        yield from simulated(name, known, draw, effort, batch=600, most=1)
