"""Means over readers, where the effects of case, reader and test add up."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.special import ndtr

import sensspec
from benchmarks.coverage.scoring import Coverage, Interval, ours, simulated

OF_CASES = np.sqrt([0.3, 0.3, 0.2, 0.2])  # alone, and with the test, the reader and both
OF_READERS, LEAD = 0.15, 0.25  # each of a reader's two deviations, and the second test's shift


def _intervals(readers: int, size: int, shift: float, seed: int) -> Iterator[Interval]:
    rng, truth = np.random.default_rng(seed), np.repeat([1, 0], size)
    shapes = (1, 1), (2, 1), (1, readers), (2, readers)
    parts = (x * rng.normal(size=(*s, 2 * size)) for x, s in zip(OF_CASES, shapes, strict=True))
    habits = sum(OF_READERS * rng.normal(size=(*shape, 2)) for shape in shapes[2:])
    shifts = shift + np.array([0, LEAD])[:, None, None]
    a, b = (sum(parts) + habits[..., truth] + truth * shifts).reshape(2, -1)
    reader, case = np.divmod(np.arange(len(a)), 2 * size)
    data = {"y": truth[case], "a": a, "b": b, "reader": reader, "case": case}
    found = sensspec.compare(
        "y", score=["a", "b"], threshold=shift / 2, data=data, reader="reader", id="case"
    )
    for name in ("auc", "sensitivity"):
        yield ours("Mean over readers", name, found.models["a"].measures[name])
        yield ours("Difference over readers", f"{name} gap", found.differences[0].measures[name])


def crossed(effort: float) -> Iterator[Coverage]:
    settings = list(product((3, 8), (25, 100), (0.75, 1.5, 2.5)))
    spread = (1 + 2 * OF_READERS**2) ** 0.5
    for readers, size, shift in settings if effort >= 0.1 else settings[:1]:
        both = shift + np.array([0, LEAD])
        rates = {
            "auc": ndtr(both / spread / 2**0.5),
            "sensitivity": ndtr((both - shift / 2) / spread),
        }
        truth = {name: a for name, (a, _) in rates.items()}
        truth |= {f"{name} gap": a - b for name, (a, b) in rates.items()}
        name = f"{readers} readers, {size} cases a class, shift {shift}"
        draw = partial(_intervals, readers, size, shift)
        yield from simulated(name, truth, draw, effort, batch=1_000, most=1)


DESIGNS = "split plot", "absent readings", "lesions in patients", "weights"
PREVALENCE = 0.05


def _study(design: str, readers: int, size: int, shift: float, seed: int) -> dict[str, np.ndarray]:
    """One test. A patient has four cases, and half of the variance that readers share."""
    rng, truth = np.random.default_rng(seed), np.repeat([1, 0], size)
    patient, weight = rng.permutation(2 * size) // 4, rng.choice([1.0, 3.0], 2 * size)
    of_case = rng.normal(size=2 * size)
    if design == "lesions in patients":
        of_case = (of_case + rng.normal(size=2 * size)[patient]) / 2**0.5
    scores = 0.6**0.5 * of_case + 0.4**0.5 * rng.normal(size=(readers, 2 * size)) + truth * shift
    scores += 2**0.5 * OF_READERS * rng.normal(size=(readers, 2))[:, truth]
    reader, case = np.divmod(np.arange(scores.size), 2 * size)
    kept = np.ones(scores.size, bool)
    if design == "split plot":
        kept = reader % 2 == case % 2
    elif design == "absent readings":
        kept = rng.random(scores.size) > 0.1
    data = {"y": truth[case], "x": scores.ravel(), "reader": reader, "case": case}
    data |= {"patient": patient[case], "weight": weight[case]}
    return {name: values[kept] for name, values in data.items()}


def _of_design(
    design: str, readers: int, size: int, shift: float, true: dict[str, float], seed: int
) -> Iterator[Interval]:
    given = {"score": "x", "threshold": shift / 2, "reader": "reader", "id": "case"}
    given |= {"lesions in patients": {"cluster": "patient"}, "weights": {"weight": "weight"}}.get(
        design, {}
    )
    data = _study(design, readers, size, shift, seed)
    found = sensspec.report("y", data=data, prevalence=PREVALENCE, **given)
    for name in ("auc", "sensitivity"):
        yield ours(f"Mean over readers, {design}", name, found.measures[name])
    yield ours("PPV over readers", "ppv", found.at_prevalence.ppv)
    floors = {"min_auc": true["auc"], "min_sensitivity": true["sensitivity"]}
    for each in sensspec.check("y", data=data, **floors, **given).requirements:
        yield Interval("A check's bound over readers", each.measure, each.estimate.lower, 1.0)


def other_designs(effort: float) -> Iterator[Coverage]:
    settings = list(product(DESIGNS, (4, 8), (40, 100), (1.5, 2.5)))
    spread = (1 + 2 * OF_READERS**2) ** 0.5
    for design, readers, size, shift in settings if effort >= 0.1 else settings[:1]:
        rate = ndtr(shift / 2 / spread)
        true = {"auc": ndtr(shift / spread / 2**0.5), "sensitivity": rate}
        true["ppv"] = PREVALENCE * rate / (PREVALENCE * rate + (1 - PREVALENCE) * (1 - rate))
        name = f"{design}, {readers} readers, {size} cases a class, shift {shift}"
        draw = partial(_of_design, design, readers, size, shift, true)
        yield from simulated(name, true, draw, effort, batch=1_000, most=1)


def _of_classes(readers: int, size: int, shift: float, seed: int) -> Iterator[Interval]:
    """Three classes. A case is called rightly if its score for that reader is above 0."""
    rng, truth = np.random.default_rng(seed), np.repeat([0, 1, 2], [2 * size, size, size])
    of_case, own = rng.normal(size=4 * size), rng.normal(size=(readers, 4 * size))
    habit = 2**0.5 * OF_READERS * rng.normal(size=(readers, 3))[:, truth]
    right = 0.6**0.5 * of_case + 0.4**0.5 * own + habit + shift > 0
    called = np.where(right, truth, (truth + rng.integers(1, 3, right.shape)) % 3)
    reader, case = np.divmod(np.arange(called.size), 4 * size)
    data = {"y": truth[case], "x": called.ravel(), "reader": reader, "case": case}
    found = sensspec.report("y", "x", data=data, reader="reader", id="case")
    estimates = found.measures.accuracy, found.measures.balanced_accuracy
    for name, each in zip("abc", (*estimates, found.classes[1].measures.sensitivity), strict=True):
        yield ours("Mean over readers, three classes", name, each)


def several_classes(effort: float) -> Iterator[Coverage]:
    settings = list(product((3, 8), (20, 60), (0.6, 1.5)))
    for readers, size, shift in settings if effort >= 0.1 else settings[:1]:
        true = dict.fromkeys("abc", ndtr(shift / (1 + 2 * OF_READERS**2) ** 0.5))
        name = f"{readers} readers, {4 * size} cases, shift {shift}"
        draw = partial(_of_classes, readers, size, shift)
        yield from simulated(name, true, draw, effort, batch=1_000, most=1)
