"""What the page's script is given: the figures at each position of the threshold slider.

Intervals are worked out here, by the library, so the script needs no statistics of its own.
"""

import math
from typing import Any

from sensspec.counts.curve import Curve
from sensspec.counts.scarce_truth import KnownRates
from sensspec.counts.table import CELL_NAMES, Table
from sensspec.measures.catalogue import OF_TABLE
from sensspec.measures.settings import Settings
from sensspec.output.model import Explorer
from sensspec.output.stops import rule, stops
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent, percent
from sensspec.values.checks import NOBODY, Threshold

SHOWN = ("sensitivity", "specificity", "ppv", "npv")


def explorer_data(explorer: Explorer) -> dict[str, Any] | None:
    """The script's input, or `None` with one class only, where there is no trade-off to show."""
    source, settings = explorer.table, explorer.settings
    sample = source.at(NOBODY) if isinstance(source, Curve) else source
    observed = OF_TABLE["prevalence"].of_table(sample)
    if not 0 < observed < 1:
        return None
    start, positions = 0, [_position(sample, settings)]
    if isinstance(source, Curve):
        thresholds = _thresholds(source, explorer.threshold)
        given = explorer.threshold
        start = len(thresholds) // 2 if given is None else thresholds.index(given)
        positions = [
            _position(source.at(threshold), settings) | {"rule": rule(source, threshold)}
            for threshold in thresholds
        ]
    return {
        "positions": positions,
        "start": start,
        "prevalence": explorer.prevalence or observed,
        "direction": source.direction if isinstance(source, Curve) else None,
        "level": None if isinstance(source, KnownRates) else given_percent(settings.level),
        "weighted": sample.weighted,
    }


def _thresholds(curve: Curve, given: Threshold | None) -> list[Threshold]:
    """In rising order of score, as a slider runs."""
    keep = [] if given is None or isinstance(given, str) else [given]
    rising: list[Threshold] = sorted({*keep, *stops(curve, keep).threshold.tolist()})
    return [*rising, NOBODY] if curve.direction == "higher" else [NOBODY, *rising]


def _position(table: Table, settings: Settings) -> dict[str, Any]:
    estimates = {name: OF_TABLE[name].estimate(table, settings, None) for name in SHOWN}
    return {
        "counts": dict(zip(CELL_NAMES, table.counts, strict=True)),
        "sensitivity": estimates["sensitivity"].value,
        "specificity": estimates["specificity"].value,
        "text": {name: _text(estimate) for name, estimate in estimates.items()},
        # From even odds, Bayes' rule carries a value and its limits to any other prevalence.
        "even": {
            name: _figures(OF_TABLE[name].estimate(table, settings, 0.5)) for name in ("ppv", "npv")
        },
    }


def _text(estimate: Estimate) -> tuple[str, str]:
    limits = f"{percent(estimate.lower, sign='')} to {percent(estimate.upper)}"
    return percent(estimate.value), "" if math.isnan(estimate.lower) else limits


def _figures(estimate: Estimate) -> list[float | None]:
    figures = estimate.value, estimate.lower, estimate.upper
    return [None if math.isnan(figure) else figure for figure in figures]
