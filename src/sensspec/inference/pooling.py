"""Models that were tried on different mixes of cases are weighed on one mix.

PPV, accuracy, cost and the like reward a model for the cases that it happened to be given.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from sensspec.counts.matrix import Matrix
from sensspec.counts.models import Model, WithMatrix, WithTable
from sensspec.counts.table import FN, POSITIVES, TP
from sensspec.errors import Notice, option, quoted
from sensspec.inference.terms import Terms
from sensspec.measures.formula import Formula
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.stats.distributions import Floats
from sensspec.stats.rounding import percent


def class_masses(models: Iterable[Model]) -> Floats:
    """A row for each model that has a table, and a column for each class; positives first."""
    cells = [
        m.matrix.masses if isinstance(m, WithMatrix) else m.table.masses
        for m in models
        if isinstance(m, WithMatrix) or (isinstance(m, WithTable) and not m.table.uncounted)
    ]
    return np.array([x[:2] + x[2:] if x.ndim == 1 else x[TP] + x[FN] for x in cells])


def share_positive(masses: Floats) -> float:
    return float(masses[:, 0].sum() / masses.sum())


def mixes_differ(masses: Floats) -> bool:
    if len(masses) < 2:
        return False
    return bool(np.ptp(masses / masses.sum(axis=1, keepdims=True), axis=0).max() > 1e-12)


def depends_on_the_mix(terms: Terms, goal: Measure | None, *, classes: bool) -> bool:
    """With several classes, a specificity too depends on which other classes are common."""
    aims = [*([goal] if goal else []), *(limit.measure for limit in terms.limits)]
    if not classes:
        return any(aim.depends_on_prevalence for aim in aims)
    if any(limit.average in ("micro", "weighted") for limit in terms.limits):
        return True
    forms = (aim.of_matrix or aim for aim in aims if isinstance(aim, TableMeasure))
    return not all(isinstance(form, Formula) and form.within == POSITIVES for form in forms)


def at_pooled_mix(models: Mapping[str, Model], masses: Floats) -> dict[str, Model]:
    """Weigh each matrix to the mix of classes in all of them. `masses` has a row for each."""
    matrices = {name: model for name, model in models.items() if isinstance(model, Matrix)}
    found, pooled = dict(models), masses.sum(axis=0) / masses.sum()
    for own, (name, matrix) in zip(masses, matrices.items(), strict=False):
        sample = matrix.sample.scaled(pooled[matrix.truth] * own.sum() / own[matrix.truth])
        found[name] = Matrix(matrix.classes, matrix.truth, matrix.prediction, sample)
    return found


def pooled_mix(preferred: str | None, when_pooled: str | None) -> Notice:
    choice = "none" if when_pooled is None else quoted(when_pooled)
    reversal = (
        f"The samples differ in their mix of classes; at the same mix the choice is {choice}."
    )
    return Notice(
        "prevalence_pooled",
        "The samples differ in their mix of classes, on which these aims depend. A choice counts "
        "as established only if it also is at the pooled mix.",
        "" if when_pooled == preferred else reversal,
    )


def pooled_prevalence(prevalence: float) -> Notice:
    return Notice(
        "prevalence_pooled",
        "The samples differ in prevalence, so the models are weighed at the pooled one, "
        f"{percent(prevalence)}. Give your own with {option('prevalence')}.",
    )
