"""Requirements on a whole matrix, and not on each of its classes."""

from dataclasses import replace

import numpy as np

from sensspec.counts.models import Model, WithMatrix
from sensspec.counts.table import FN, TP
from sensspec.inference.terms import Limit
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.stats.distributions import Floats


def whole_measure(limit: Limit, model: Model) -> Measure | None:
    """The measure whose form for a whole matrix the limit is on; None if it is on each class."""
    measure, kind = limit.measure, limit.average
    if not (isinstance(model, WithMatrix) and limit.is_over_all_classes(model)):
        return None
    if kind is None or not isinstance(measure, TableMeasure):
        return measure
    if kind == "macro" and not measure.of_matrix:
        return measure
    kept = np.flatnonzero(model.matrix.has_cases)

    def micro(cells: Floats) -> Floats:
        return measure.of(cells[..., kept].sum(axis=-1))

    def weighted(cells: Floats) -> Floats:
        values, sizes = measure.of(cells[..., kept]), (cells[TP] + cells[FN])[..., kept]
        values = np.where(np.isnan(values), measure.worst, values)
        return np.asarray(np.average(values, axis=-1, weights=sizes))

    title = f"{measure.title}, {kind} average"
    macro = replace(measure, of_matrix=None)
    form = macro if kind == "macro" else micro if kind == "micro" else weighted
    return replace(measure, name=limit.name, title=title, within=(), of_matrix=form)


def whole_measures(limits: tuple[Limit, ...], model: Model) -> dict[str, Measure]:
    found = (whole_measure(limit, model) for limit in limits)
    return {measure.name: measure for measure in found if measure}
