"""Prepare the data for a page's interactive controls: the threshold, prevalence and costs."""

import math
from typing import Any

from sensspec.counts.curve import Curve
from sensspec.counts.scarce_truth import KnownRates
from sensspec.counts.table import CELL_NAMES, Table
from sensspec.measures.catalogue import OF_TABLE
from sensspec.output.disclosure import flagged_by, round_thresholds, threshold_rule
from sensspec.output.model import CostExplorer, Explorer
from sensspec.output.numbers import extra_digits, format_interval, value_text
from sensspec.output.text import abbreviate, escape_controls, isolate_rtl
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent, percent
from sensspec.values.checks import NOBODY, Threshold

# Prepare the data for a page's threshold slider: the estimates at each of its positions.
#
# Intervals are worked out here, by the library, so the script needs no statistics of its own.

EXPLORER_MEASURES = ("sensitivity", "specificity", "ppv", "npv")


def explorer_data(explorer: Explorer) -> dict[str, Any] | None:
    """Build the input of explorer.js, or return None if one class leaves no trade-off to show."""
    source = explorer.table
    sample = source.at(NOBODY) if isinstance(source, Curve) else source
    observed = OF_TABLE["prevalence"].of_table(sample)
    if not 0 < observed < 1:
        return None
    is_published = isinstance(source, KnownRates)
    data = {
        "positions": [_position_data(sample, explorer)],
        "start": 0,
        "direction": None,
        "prevalence": explorer.prevalence,
        "observed": None if is_published else observed,
        "observedText": percent(observed),
        "level": None if is_published else given_percent(explorer.settings.level),
        "weighted": sample.weighted,
        "limits": dict(explorer.limits),
        "demands": [each.text for each in explorer.constraints],
        "hasCost": False,
    }
    return data | _slider_data(source, explorer) if isinstance(source, Curve) else data


def _slider_data(curve: Curve, explorer: Explorer) -> dict[str, Any]:
    """Compute the estimates, broken constraints and cost at each position of the slider."""
    thresholds, given = _slider_thresholds(curve, explorer), explorer.threshold
    cost = explorer.cost and explorer.cost.along(curve)
    positions = []
    for looser, threshold in zip([None, *thresholds], thresholds, strict=False):
        table = curve.at(threshold)
        found = _position_data(table, explorer)
        found["rule"] = isolate_rtl(escape_controls(threshold_rule(curve, threshold)))
        found["broken"] = [at for at, x in enumerate(explorer.constraints) if not x.is_met(table)]
        found["afterGap"] = _has_scores_between(curve, looser, threshold)
        if cost:  # Cost is linear in prevalence, so two points give all the others.
            found["cost"] = [float(cost.at(share).of(table.masses)) for share in (0.25, 0.75)]
        positions.append(found)
    if curve.lower:  # A slider runs from the lowest score.
        thresholds, positions = thresholds[::-1], positions[::-1]
    return {
        "positions": positions,
        "start": len(thresholds) // 2 if given is None else thresholds.index(given),
        "stops": [(name, thresholds.index(each)) for name, each in explorer.stops.items()],
        "direction": curve.direction,
        "hasCost": cost is not None,
    }


def _slider_thresholds(curve: Curve, explorer: Explorer) -> list[Threshold]:
    """List round thresholds, and those that the page names, from the loosest to "nobody"."""
    named = (explorer.threshold, *explorer.stops.values())
    return [*round_thresholds(curve, [each for each in named if each is not None])[::-1], NOBODY]


def _has_scores_between(curve: Curve, looser: Threshold | None, stricter: Threshold) -> bool:
    if looser is None or isinstance(looser, str):
        return False
    if curve.step or (following := curve.next_score(looser)) is None:
        return bool(curve.step)
    return flagged_by(curve, following) > flagged_by(curve, stricter)


def _position_data(table: Table, explorer: Explorer) -> dict[str, Any]:
    """Compute what the page shows for the 2x2 table at one threshold."""
    settings = explorer.settings
    estimates = {name: OF_TABLE[name].estimate(table, settings, None) for name in EXPLORER_MEASURES}
    return {
        "counts": dict(zip(CELL_NAMES, table.counts, strict=True)),
        "sensitivity": estimates["sensitivity"].value,
        "specificity": estimates["specificity"].value,
        "text": {
            x: _value_and_interval_text(x, estimates[x], explorer.limits.get(x))
            for x in EXPLORER_MEASURES
        },
        # From even odds, Bayes' rule carries a value and its limits to any other prevalence.
        "even": {
            name: _value_and_bounds(OF_TABLE[name].estimate(table, settings, 0.5))
            for name in ("ppv", "npv")
        },
    }


def _value_and_interval_text(name: str, estimate: Estimate, limit: float | None) -> tuple[str, str]:
    """Format an estimate's value, and its interval if it has one."""
    measure = OF_TABLE[name]
    limits = format_interval(measure, estimate, extra_digits(measure, estimate))
    return value_text(measure, estimate, limit), "" if math.isnan(estimate.lower) else limits


def _value_and_bounds(estimate: Estimate) -> list[float | None]:
    """Return the value and its bounds for JSON, with None for NaN."""
    numbers = estimate.value, estimate.lower, estimate.upper
    return [None if math.isnan(number) else number for number in numbers]


# Prepare the data from which a page's script finds the cheapest model at any costs.

_NAME_WIDTH = 36


def cost_explorer_data(explorer: CostExplorer) -> dict[str, Any]:
    """Build the input of weighing.js: each model's name and its operating points."""
    names = list(map(escape_controls, explorer.models))
    shown = (isolate_rtl(abbreviate(x, names, _NAME_WIDTH), is_name=True) for x in names)
    return {
        "models": [
            {"name": name, "choices": points}
            for name, points in zip(shown, explorer.models.values(), strict=True)
        ],
        "costs": explorer.costs or (1, 1),
        "prevalence": explorer.prevalence,
        "prevalenceText": percent(explorer.prevalence),
    }
