"""Every measure of scores and of predicted probabilities, each declared once."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Protocol

from sensspec.counts.curve import Curve
from sensspec.counts.risks import Risks
from sensspec.measures import calibration
from sensspec.measures.calibration import (
    at_most,
    ece_estimate,
    gamma_estimate,
    ici_estimate,
    one_minus,
    wald_estimate,
)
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
from sensspec.measures.measure import CurveMeasure, DeclaredEstimate, RiskMeasure
from sensspec.measures.settings import Settings
from sensspec.measures.unseen import average_precision_bounds, partial_auc_bounds
from sensspec.stats.estimate import Estimate, Statistic

_ANY, _POSITIVE = (-math.inf, math.inf), (0.0, math.inf)


class _HasCurve(Protocol):
    @property
    def curve(self) -> Curve: ...


def _measure(
    title: str, meaning: str, **traits: Any
) -> Callable[[Callable[[_HasCurve, Settings], Estimate]], DeclaredEstimate]:
    """Declare the function below as a measure. `CurveMeasure` and `Measure` list the `traits`."""

    def declare(function: Callable[[_HasCurve, Settings], Estimate]) -> DeclaredEstimate:
        traits.update(name=function.__name__, doc=inspect.getdoc(function), better="higher")
        measure = CurveMeasure(estimated=function, title=title, meaning=meaning, **traits)
        return DeclaredEstimate(measure)

    return declare


# fmt: off
class CurveMeasures:
    """A base of a result's `measures`. `drawn_estimate` gives any new one its interval."""

    @_measure("AUC", "share of pairs ranked correctly",
              headline=True, compared=auc_difference, of_classes=overall_aucs,
              bounded=auc_bounds, change_bounded=auc_change_bounds, influence=auc_influence)
    def auc(model: _HasCurve, settings: Settings) -> Estimate:
        """The chance that a positive outscores a negative, with ties counting one half."""
        return auc_estimate(model.curve, settings)

    @_measure("Average precision", "mean PPV along the curve",
              bounded=average_precision_bounds, influence=precision_influence)
    def average_precision(model: _HasCurve, settings: Settings) -> Estimate:
        """The area under the precision-recall curve, as a step sum. It depends on prevalence."""
        return average_precision_estimate(model.curve, settings)

    @_measure("Partial AUC, raw", "area over the range", needs_range=True,
              bounded=partial(partial_auc_bounds, standardize=False))
    def partial_auc(model: _HasCurve, settings: Settings) -> Estimate:
        """The area over a range of specificity or sensitivity; at most the range's width."""
        return partial_auc_estimate(model.curve, settings, standardize=False)

    @_measure("Partial AUC, standardized", "0.5 is chance, 1 is perfect", needs_range=True,
              possible=(-math.inf, 1.0), bounded=partial(partial_auc_bounds, standardize=True))
    def partial_auc_standardized(model: _HasCurve, settings: Settings) -> Estimate:
        """The partial AUC on McClish's (1989) scale, where chance is 0.5 and perfect is 1."""
        return partial_auc_estimate(model.curve, settings, standardize=True)
# fmt: on


class _HasRisks(Protocol):
    @property
    def risks(self) -> Risks: ...


def _of_risks(
    title: str, better: Literal["higher", "lower"] | None, meaning: str, **traits: Any
) -> Callable[[Callable[[_HasRisks, Settings], Estimate]], DeclaredEstimate]:
    """Declare the function below as a measure. `RiskMeasure` and its bases list the `traits`."""

    def declare(function: Callable[[_HasRisks, Settings], Estimate]) -> DeclaredEstimate:
        traits.update(name=function.__name__, doc=inspect.getdoc(function), meaning=meaning)
        return DeclaredEstimate(
            RiskMeasure(estimated=function, title=title, better=better, **traits)
        )

    return declare


def _scaled_brier(risks: Risks) -> Statistic:
    found = calibration.relative_brier(risks)
    return found._replace(value=1 - found.value, influence=-found.influence)


# fmt: off
class RiskMeasures:
    """A base of a result's `measures`."""

    @_of_risks("Observed / expected", None, "should be 1",
              possible=_POSITIVE, statistic=calibration.observed_expected)
    def observed_expected(model: _HasRisks, settings: Settings) -> Estimate:
        """The events that happened over the sum of the risks. It should be 1."""
        return gamma_estimate(calibration.observed_expected(model.risks), model.risks, settings)

    @_of_risks("Calibration intercept", None, "should be 0",
              possible=_ANY, statistic=calibration.intercept)
    def calibration_intercept(model: _HasRisks, settings: Settings) -> Estimate:
        """What every logit must rise by for the risks to add up to the events. It should be 0."""
        return wald_estimate(calibration.intercept(model.risks), model.risks, settings)

    @_of_risks("Calibration slope", None, "should be 1",
              possible=_ANY, statistic=calibration.slope)
    def calibration_slope(model: _HasRisks, settings: Settings) -> Estimate:
        """The slope of a logistic regression on the logit of the risk. It should be 1."""
        return wald_estimate(calibration.slope(model.risks), model.risks, settings)

    @_of_risks("Brier score", "lower", "mean squared error", statistic=calibration.brier)
    def brier(model: _HasRisks, settings: Settings) -> Estimate:
        """The mean squared difference between the risk and the outcome, 0 or 1."""
        return at_most(gamma_estimate(calibration.brier(model.risks), model.risks, settings), 1.0)

    @_of_risks("Scaled Brier score", "higher", "0 is no skill, 1 is perfect",
              possible=(-math.inf, 1.0), statistic=_scaled_brier)
    def scaled_brier(model: _HasRisks, settings: Settings) -> Estimate:
        """One minus the Brier score over that of giving every case the prevalence."""
        relative = calibration.relative_brier(model.risks)
        return one_minus(gamma_estimate(relative, model.risks, settings))

    @_of_risks("Log loss", "lower", "punishes sure mistakes",
              possible=_POSITIVE, statistic=calibration.log_loss)
    def log_loss(model: _HasRisks, settings: Settings) -> Estimate:
        """The mean of minus the natural logarithm of the chance given to what happened."""
        return gamma_estimate(calibration.log_loss(model.risks), model.risks, settings)

    @_of_risks("ICI", "lower", "mean error by the smooth curve")
    def ici(model: _HasRisks, settings: Settings) -> Estimate:
        """The integrated calibration index: the mean distance of the smooth curve from the risk."""
        return ici_estimate(model.risks, settings)

    @_of_risks("ECE", "lower", "mean error in ten bins")
    def ece(model: _HasRisks, settings: Settings) -> Estimate:
        """The expected calibration error: the same distance in ten bins of equal size."""
        return ece_estimate(model.risks, settings)
# fmt: on
