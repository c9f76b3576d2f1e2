"""Logistic regression on a few columns, and the columns of a spline."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.kernels.counting import Mask
from sensspec.stats.distributions import Floats, expit

_MOST_STEPS, _MOST_HALVINGS, _TOLERANCE = 60, 60, 1e-9


class Fit(NamedTuple):
    """A fitted logistic regression.

    `covariance` is the inverse of the information, which is right if the model is. `influence` has
    a row for each entry: the change in the coefficients for one more unit of mass.
    """

    coefficients: Floats
    covariance: Floats
    influence: Floats


def logistic_fit(
    columns: Floats, event: Mask, mass: NDArray[Any], offset: Floats | float = 0.0
) -> Fit | None:
    """Fit a logistic regression by Newton's method.

    Both outcomes must be present, and the first column is the constant. It returns None if the
    likelihood has no maximum, as where the columns separate the outcomes.
    """
    share, sign = mass / mass.sum(), np.where(event, 1.0, -1.0)

    def loss(coefficients: Floats) -> float:
        return float(share @ np.logaddexp(0, -sign * (columns @ coefficients + offset)))

    found = np.zeros(columns.shape[1])
    found[0] = np.log(share[event].sum() / share[~event].sum()) - np.mean(offset)
    for _ in range(_MOST_STEPS):
        margin = sign * (columns @ found + offset)
        residual = sign * expit(-margin)
        information = (columns.T * (share * expit(margin) * expit(-margin))) @ columns
        scale = np.sqrt(np.diag(information))
        if not scale.all() or np.linalg.cond(information / scale / scale[:, None]) > 1e12:
            return None
        inverse = np.linalg.inv(information)
        step = inverse @ (columns.T @ (share * residual))
        if np.abs(step).max() < _TOLERANCE * max(np.abs(found).max(), 1):
            covariance = inverse / mass.sum()
            return Fit(found + step, covariance, (columns * residual[:, None]) @ covariance)
        before = loss(found) * (1 + 1e-12)
        steps = (step / 2**times for times in range(_MOST_HALVINGS))
        found = found + next((each for each in steps if loss(found + each) <= before), 0)
    return None


def spline_columns(x: Floats, knots: Floats) -> Floats:
    """Return the basis of a restricted cubic spline: a constant, the line, and the cubic terms.

    With under three knots there are no cubic terms.
    """
    if len(knots) < 3:
        return np.column_stack([np.ones(len(x)), x - knots.mean()])
    at = (x - knots[0]) / np.ptp(knots)
    *inner, near, last = (knots - knots[0]) / np.ptp(knots)

    def cube(knot: float) -> Floats:
        return np.asarray(np.maximum(at - knot, 0) ** 3)

    terms = (
        cube(each) - (cube(near) * (last - each) - cube(last) * (near - each)) / (last - near)
        for each in inner
    )
    return np.column_stack([np.ones(len(x)), at, *terms])
