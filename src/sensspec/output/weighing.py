"""Prepare the data from which a page's script finds the cheapest model at any costs."""

from typing import Any

from sensspec.counts.curve import Curve
from sensspec.counts.table import Table
from sensspec.measures.catalogue import OF_TABLE
from sensspec.output.labels import abbreviate
from sensspec.output.model import CostExplorer
from sensspec.output.stops import round_thresholds, threshold_rule
from sensspec.output.text import escape_controls, isolate_rtl
from sensspec.stats.rounding import percent
from sensspec.values.checks import NOBODY, Threshold

_ERROR_RATES = OF_TABLE["fnr"], OF_TABLE["fpr"]
_NAME_WIDTH = 36


def cost_explorer_data(explorer: CostExplorer) -> dict[str, Any]:
    """Build the input of weighing.js: each model's name and its operating points."""
    names = list(map(escape_controls, explorer.models))
    return {
        "models": [
            {
                "name": isolate_rtl(abbreviate(name, names, _NAME_WIDTH)),
                "choices": _operating_points(model, explorer.named.get(key, NOBODY)),
            }
            for name, (key, model) in zip(names, explorer.models.items(), strict=True)
        ],
        "costs": explorer.costs or (1, 1),
        "prevalence": explorer.prevalence,
        "prevalenceText": percent(explorer.prevalence),
        "hasRules": any(isinstance(model, Curve) for model in explorer.models.values()),
    }


def _operating_points(model: Table | Curve, named: Threshold) -> list[tuple[Any, ...]]:
    """List the false negative rate, false positive rate and rule of each threshold on offer."""
    if isinstance(model, Table):
        return [(*(each.of_table(model) for each in _ERROR_RATES), "")]
    thresholds: list[Threshold] = [NOBODY, *round_thresholds(model, [named])]
    return [
        (
            *(each.of_table(model.at(x)) for each in _ERROR_RATES),
            escape_controls(threshold_rule(model, x)),
        )
        for x in thresholds
    ]
