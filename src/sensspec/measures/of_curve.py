"""Every measure of a curve, each declared once."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from sensspec.counts.curve import Curve
from sensspec.measures.class_aucs import overall_aucs
from sensspec.measures.curve_intervals import (
    auc_bounds,
    auc_estimate,
    auc_influence,
    average_precision_estimate,
    partial_auc_estimate,
    precision_influence,
)
from sensspec.measures.differences import auc_change_bounds, auc_difference
from sensspec.measures.measure import CurveMeasure, DeclaredEstimate
from sensspec.measures.settings import Settings
from sensspec.measures.unseen import average_precision_bounds, partial_auc_bounds
from sensspec.stats.estimate import Estimate


class _Scored(Protocol):
    @property
    def curve(self) -> Curve: ...


def _measure(
    title: str, meaning: str, **traits: Any
) -> Callable[[Callable[[_Scored, Settings], Estimate]], DeclaredEstimate]:
    """Declare the function below as a measure. `CurveMeasure` and `Measure` list the `traits`."""

    def declare(function: Callable[[_Scored, Settings], Estimate]) -> DeclaredEstimate:
        traits.update(name=function.__name__, doc=inspect.getdoc(function), better="higher")
        measure = CurveMeasure(estimated=function, title=title, meaning=meaning, **traits)
        return DeclaredEstimate(measure)

    return declare


# fmt: off
class CurveMeasures:
    """A base of a result's `measures`. `drawn_estimate` gives any new one its interval."""

    @_measure("AUC", "share of pairs in the right order",
              headline=True, compared=auc_difference, of_classes=overall_aucs,
              bounded=auc_bounds, change_bounded=auc_change_bounds, influence=auc_influence)
    def auc(model: _Scored, settings: Settings) -> Estimate:
        """The chance that a positive outscores a negative, with ties counting one half."""
        return auc_estimate(model.curve, settings)

    @_measure("Average precision", "mean PPV along the curve",
              bounded=average_precision_bounds, influence=precision_influence)
    def average_precision(model: _Scored, settings: Settings) -> Estimate:
        """The area under the precision-recall curve, as a step sum. It depends on prevalence."""
        return average_precision_estimate(model.curve, settings)

    @_measure("Partial AUC, raw", "area over the range", needs_range=True,
              bounded=partial(partial_auc_bounds, standardize=False))
    def partial_auc(model: _Scored, settings: Settings) -> Estimate:
        """The area over a range of specificity or sensitivity; at most the range's width."""
        return partial_auc_estimate(model.curve, settings, standardize=False)

    @_measure("Partial AUC, standardized", "0.5 is chance, 1 is perfect", needs_range=True,
              possible=(-math.inf, 1.0), bounded=partial(partial_auc_bounds, standardize=True))
    def partial_auc_standardized(model: _Scored, settings: Settings) -> Estimate:
        """The partial AUC on McClish's (1989) scale, where chance is 0.5 and perfect is 1."""
        return partial_auc_estimate(model.curve, settings, standardize=True)
# fmt: on
