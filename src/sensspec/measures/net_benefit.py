"""Net benefit (Vickers and Elkin 2006): true positives less false ones, weighed by a threshold.

Whoever acts at a risk of t holds that one false positive costs t / (1 - t) of a true one.
"""

from functools import partial
from typing import Any

from sensspec.counts.models import TwoClasses, WithCurve
from sensspec.counts.table import Table
from sensspec.measures.formula import Formula, Masses
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import table_estimate
from sensspec.measures.unseen import table_bounds
from sensspec.stats.estimate import Estimate

_NO_CASES = "a class has no cases"


def acted_on(model: TwoClasses, threshold: float) -> Table:
    """Return the table at a risk threshold. A yes/no test has the same one at every threshold."""
    return model.curve.at(threshold) if isinstance(model, WithCurve) else model.table


def benefit_estimate(
    formula: Formula, table: Table, settings: Settings, prevalence: float | None
) -> Estimate:
    """Estimate a measure of a decision curve; for plain counts, with the wider limits of a gate.

    At a high threshold it rests on a handful of events, where the usual draws are too narrow.
    """
    usual = partial(table_estimate, formula, table, settings, prevalence)
    return (
        table_bounds(formula, table, usual, settings, prevalence) if table.sample.plain else usual()
    )


def odds(threshold: float) -> float:
    return threshold / (1 - threshold)


def net_benefit(threshold: float) -> Formula:
    def function(t: Masses) -> Any:
        return (t.tp - odds(threshold) * t.fp) / sum(t)

    return Formula(function=function, undefined=_NO_CASES, better="higher")


def treat_all(threshold: float) -> Formula:
    def function(t: Masses) -> Any:
        return (t.tp + t.fn - odds(threshold) * (t.fp + t.tn)) / sum(t)

    return Formula(function=function, undefined=_NO_CASES, better="higher")


def interventions_avoided(threshold: float) -> Formula:
    """Return the formula of net interventions avoided per case, compared with treating all."""

    def function(t: Masses) -> Any:
        return (t.tn - t.fn / odds(threshold)) / sum(t)

    return Formula(function=function, undefined=_NO_CASES, better="higher")
