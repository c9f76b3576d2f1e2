"""The difference between two matrices in an average over their classes."""

from dataclasses import replace

import numpy as np

from sensspec.counts.pairs import MatrixPair
from sensspec.measures.averages import Average, OfClasses, _mean
from sensspec.measures.differences import matrix_difference
from sensspec.measures.formula import Formula
from sensspec.measures.settings import Settings
from sensspec.stats.estimate import Estimate


def average_difference(
    formula: Formula, pair: MatrixPair, kind: Average, settings: Settings
) -> Estimate:
    """The two matrices have the same truth, and the same classes `occur` in both."""
    pooled = np.flatnonzero(pair.a.occur | bool(pair.a.classes.outside))
    forms: dict[Average, OfClasses | None] = {
        "macro": None,
        "micro": lambda cells: formula.of(cells[..., pooled].sum(axis=-1)),
        "weighted": _mean(formula, pair.a, "weighted"),
    }
    return matrix_difference(replace(formula, within=(), of_matrix=forms[kind]), pair, settings)
