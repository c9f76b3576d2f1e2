"""Models that were tried on different mixes of cases are weighed on one mix.

PPV, accuracy, cost and the like reward a model for the cases that it happened to be given.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from sensspec.errors import Notice, option, quoted
from sensspec.jobs.aims import Terms
from sensspec.sources.models import Model
from sensspec.stats.distributions import Floats
from sensspec.stats.rounding import percent
from sensspec.stats.sample import Sample
from sensspec.tables.confusion_matrix import ConfusionMatrix
from sensspec.tables.measure import Measure
from sensspec.tables.measures import MEASURES


def class_masses(models: Iterable[Model]) -> Floats:
    """A row for each model that has a table, and a column for each class; positives first."""
    rows = []
    for model in models:
        if model.matrix is not None:
            rows.append(model.matrix._margins.cells[0] + model.matrix._margins.cells[2])
        elif model.table is not None:
            rows.append(model.table._cells[:2] + model.table._cells[2:])
    return np.array(rows)


def mixes_differ(masses: Floats) -> bool:
    if len(masses) < 2:
        return False
    return bool(np.ptp(masses / masses.sum(axis=1, keepdims=True), axis=0).max() > 1e-12)


def depends_on_the_mix(terms: Terms, goal: Measure | None, *, classes: bool) -> bool:
    """With several classes, a specificity too depends on which other classes are common."""
    aims = [*filter(None, [terms.cost or goal]), *(MEASURES[x.share] for x in terms.limits)]
    if classes:
        return any(aim.name not in ("sensitivity", "fnr", "balanced_accuracy") for aim in aims)
    return any(aim.depends_on_prevalence for aim in aims)


def at_pooled_mix(models: Mapping[str, Model], masses: Floats) -> dict[str, Model]:
    """The matrices with each class weighted to its share of all the samples together."""
    pooled, found = masses.sum(axis=0) / masses.sum(), {}
    for (name, model), own in zip(models.items(), masses, strict=True):
        matrix = model.matrix
        assert matrix is not None
        sample, factor = matrix._sample, pooled[matrix._truth] * own.sum() / own[matrix._truth]
        weighted = Sample(sample.count, sample.mass * factor, sample.squares * factor**2)
        found[name] = replace(
            model,
            matrix=ConfusionMatrix._of(matrix.labels, matrix._truth, matrix._prediction, weighted),
        )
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
