"""Every measure of scores that are probabilities, each declared once."""

import inspect
import math
from collections.abc import Callable
from typing import Any, Literal, Protocol

from sensspec.counts.risks import Risks
from sensspec.measures import risk_figures as figures
from sensspec.measures.calibration_curve import ece_estimate, ici_estimate
from sensspec.measures.measure import DeclaredEstimate, RiskMeasure
from sensspec.measures.risk_figures import at_most, gamma_estimate, one_minus, wald_estimate
from sensspec.measures.settings import Settings
from sensspec.stats.estimate import Estimate, Statistic

_ANY, _POSITIVE = (-math.inf, math.inf), (0.0, math.inf)


class _Probable(Protocol):
    @property
    def risks(self) -> Risks: ...


def _measure(
    title: str, better: Literal["higher", "lower"] | None, meaning: str, **traits: Any
) -> Callable[[Callable[[_Probable, Settings], Estimate]], DeclaredEstimate]:
    """Declare the function below as a measure. `RiskMeasure` and its bases list the `traits`."""

    def declare(function: Callable[[_Probable, Settings], Estimate]) -> DeclaredEstimate:
        traits.update(name=function.__name__, doc=inspect.getdoc(function), meaning=meaning)
        return DeclaredEstimate(
            RiskMeasure(estimated=function, title=title, better=better, **traits)
        )

    return declare


def _scaled_brier(risks: Risks) -> Statistic:
    found = figures.relative_brier(risks)
    return found._replace(value=1 - found.value, influence=-found.influence)


# fmt: off
class RiskMeasures:
    """A base of a result's `measures`."""

    @_measure("Observed / expected", None, "should be 1",
              possible=_POSITIVE, statistic=figures.observed_expected)
    def observed_expected(model: _Probable, settings: Settings) -> Estimate:
        """The events that happened over the sum of the risks. It should be 1."""
        return gamma_estimate(figures.observed_expected(model.risks), model.risks, settings)

    @_measure("Calibration intercept", None, "should be 0",
              possible=_ANY, statistic=figures.intercept)
    def calibration_intercept(model: _Probable, settings: Settings) -> Estimate:
        """What every logit must rise by for the risks to add up to the events. It should be 0."""
        return wald_estimate(figures.intercept(model.risks), model.risks, settings)

    @_measure("Calibration slope", None, "should be 1",
              possible=_ANY, statistic=figures.slope)
    def calibration_slope(model: _Probable, settings: Settings) -> Estimate:
        """The slope of a logistic regression on the logit of the risk. It should be 1."""
        return wald_estimate(figures.slope(model.risks), model.risks, settings)

    @_measure("Brier score", "lower", "mean squared error", statistic=figures.brier)
    def brier(model: _Probable, settings: Settings) -> Estimate:
        """The mean squared difference between the risk and the outcome, 0 or 1."""
        return at_most(gamma_estimate(figures.brier(model.risks), model.risks, settings), 1.0)

    @_measure("Scaled Brier score", "higher", "0 is no skill, 1 is perfect",
              possible=(-math.inf, 1.0), statistic=_scaled_brier)
    def scaled_brier(model: _Probable, settings: Settings) -> Estimate:
        """One minus the Brier score over that of giving every case the prevalence."""
        return one_minus(gamma_estimate(figures.relative_brier(model.risks), model.risks, settings))

    @_measure("Log loss", "lower", "punishes sure mistakes",
              possible=_POSITIVE, statistic=figures.log_loss)
    def log_loss(model: _Probable, settings: Settings) -> Estimate:
        """The mean of minus the natural logarithm of the chance given to what happened."""
        return gamma_estimate(figures.log_loss(model.risks), model.risks, settings)

    @_measure("ICI", "lower", "mean error by the smooth curve")
    def ici(model: _Probable, settings: Settings) -> Estimate:
        """The integrated calibration index: the mean distance of the smooth curve from the risk."""
        return ici_estimate(model.risks, settings)

    @_measure("ECE", "lower", "mean error in ten bins")
    def ece(model: _Probable, settings: Settings) -> Estimate:
        """The expected calibration error: the same distance in ten bins of equal size."""
        return ece_estimate(model.risks, settings)
# fmt: on
