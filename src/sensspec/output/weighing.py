"""What the page's script is given to find the cheapest model at any costs."""

from typing import Any

from sensspec.counts.curve import Curve
from sensspec.counts.table import Table
from sensspec.measures.catalogue import OF_TABLE
from sensspec.output.labels import told_apart
from sensspec.output.model import Weighing
from sensspec.output.stops import rule, stops
from sensspec.output.text import harmless, isolated
from sensspec.stats.rounding import percent
from sensspec.values.checks import NOBODY, Threshold

_ERRORS = OF_TABLE["fnr"], OF_TABLE["fpr"]
_NAME_WIDTH = 36


def weighing_data(weighing: Weighing) -> dict[str, Any]:
    """Each model has its choices: a share of misses, a share of false alarms, and a rule."""
    names = list(map(harmless, weighing.models))
    return {
        "models": [
            {
                "name": isolated(told_apart(name, names, _NAME_WIDTH)),
                "choices": _choices(model, weighing.named.get(key, NOBODY)),
            }
            for name, (key, model) in zip(names, weighing.models.items(), strict=True)
        ],
        "costs": weighing.costs or (1, 1),
        "prevalence": weighing.prevalence,
        "prevalenceText": percent(weighing.prevalence),
        "hasRules": any(isinstance(model, Curve) for model in weighing.models.values()),
    }


def _choices(model: Table | Curve, named: Threshold) -> list[tuple[Any, ...]]:
    if isinstance(model, Table):
        return [(*(each.of_table(model) for each in _ERRORS), "")]
    thresholds: list[Threshold] = [NOBODY, *stops(model, [named])]
    return [
        (*(each.of_table(model.at(x)) for each in _ERRORS), harmless(rule(model, x)))
        for x in thresholds
    ]
