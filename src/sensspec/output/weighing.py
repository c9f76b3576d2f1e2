"""What the page's script is given to find the cheapest model at any costs."""

from typing import Any

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.table import Table
from sensspec.measures.catalogue import OF_TABLE
from sensspec.output.labels import told_apart
from sensspec.output.model import Weighing
from sensspec.output.stops import rule
from sensspec.output.text import harmless, isolated
from sensspec.stats.rounding import percent

_ERRORS = OF_TABLE["fnr"], OF_TABLE["fpr"]
_NAME_WIDTH = 36


def weighing_data(weighing: Weighing) -> dict[str, Any]:
    """Each model has its choices: a share of misses, a share of false alarms, and a rule."""
    names = list(map(harmless, weighing.models))
    return {
        "models": [
            {"name": isolated(told_apart(name, names, _NAME_WIDTH)), "choices": _choices(model)}
            for name, model in zip(names, weighing.models.values(), strict=True)
        ],
        "costs": weighing.costs or (1, 1),
        "prevalence": weighing.prevalence,
        "prevalenceText": percent(weighing.prevalence),
        "hasRules": any(isinstance(model, Curve) for model in weighing.models.values()),
    }


def _choices(model: Table | Curve) -> list[tuple[Any, ...]]:
    if isinstance(model, Table):
        return [(*(each.of_table(model) for each in _ERRORS), "")]
    from scipy.optimize import isotonic_regression

    # Only a corner of the curve's convex hull can be the cheapest.
    misses, alarms = (each.of(model.corners.cells()) for each in _ERRORS)
    gains = np.maximum(-np.diff(misses), 1e-100)
    corners = isotonic_regression(np.diff(alarms) / gains, weights=gains).blocks.tolist()
    return [(misses[x], alarms[x], harmless(rule(model, model.corner(x)))) for x in corners]
