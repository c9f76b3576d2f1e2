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
