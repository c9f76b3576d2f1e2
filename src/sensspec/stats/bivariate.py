"""The bivariate binomial model of several studies (Chu and Cole 2006), and a new study's range.

Each study's logits are normal about the `means`, with a covariance whose Cholesky factor is fitted.
The likelihood is Laplace's approximation. The same code fits one rate alone.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sensspec.stats.distributions import Floats, Limits, expit

_STEP, _CURVATURE_STEP = 1e-5, 1e-3  # of finite differences
_FLAT = 5e-3  # the largest gradient at a converged fit
_LARGEST_SPREAD, _LARGEST_MEAN = 8.0, 15.0  # logits, beyond which a fit is running away
_NO_SPREAD, _FULL_CORRELATION = 0.02, 0.999
_MOST_REFITTED = 40  # studies
_PRIOR_SPREAD = 1.5  # of the half-normal prior on a standard deviation of logits


@dataclass(frozen=True, eq=False)
class Fit:
    """The model of the `hits` among the `cases`, which have a row for each study.

    The `parameters` are the mean logits, then the lower triangle of the Cholesky factor.
    """

    hits: Floats
    cases: Floats
    parameters: Floats

    @classmethod
    def of(cls, hits: Floats, cases: Floats, start: Floats | None = None) -> Self | None:
        """Fit the model, or return None if that does not converge."""
        from scipy.optimize import minimize

        rates = hits.shape[1]
        logits = np.log((hits + 0.5) / (cases - hits + 0.5))
        spread = np.diag(np.maximum(logits.std(axis=0), 0.3))[np.tril_indices(rates)]
        starts = [np.r_[logits.mean(axis=0), spread * times] for times in (1, 0.3)]

        def objective(parameters: Floats) -> tuple[float, Floats]:
            values, gradients = _with_gradients(parameters[None], hits, cases)
            return float(values.sum()), gradients[0].sum(axis=0)

        for each in starts if start is None else [start, *starts]:
            found = minimize(objective, each, jac=True, method="BFGS", options={"gtol": 1e-4})
            fit = cls(hits, cases, found.x)
            if np.abs(found.jac).max() < _FLAT and fit._is_sound(check_curvature=start is None):
                return fit
        return None

    def _is_sound(self, *, check_curvature: bool) -> bool:
        if self.spreads.max() > _LARGEST_SPREAD or np.abs(self.means).max() > _LARGEST_MEAN:
            return False
        return not check_curvature or bool(np.linalg.eigvalsh(self.covariance).min() > 0)

    @property
    def means(self) -> Floats:
        return self.parameters[: self.hits.shape[1]]

    @cached_property
    def _between(self) -> Floats:
        factor = _factors(self.parameters[None], len(self.means))[0]
        return np.asarray(factor @ factor.T)

    @property
    def spreads(self) -> Floats:
        """The standard deviations of the studies' logits. One on the boundary is 0."""
        found = np.sqrt(np.diag(self._between))
        return np.where(found < _NO_SPREAD, 0.0, found)

    @property
    def correlation(self) -> float:
        """That of the two logits; NaN on the boundary, where it cannot be estimated."""
        if len(self.means) < 2 or not self.spreads.all():
            return math.nan
        found = float(self._between[0, 1] / self.spreads.prod())
        return found if abs(found) < _FULL_CORRELATION else math.nan

    @cached_property
    def _curvatures(self) -> Floats:
        """The Hessian of each study's term of minus the log-likelihood."""
        steps = _CURVATURE_STEP * np.eye(len(self.parameters))
        up, down = (
            _with_gradients(self.parameters + x, self.hits, self.cases)[1] for x in (steps, -steps)
        )
        found = ((up - down) / (2 * _CURVATURE_STEP)).swapaxes(0, 1)
        return np.asarray(found + found.swapaxes(1, 2)) / 2

    @cached_property
    def covariance(self) -> Floats:
        """That of the estimated means. Directions in which the likelihood is flat are left out."""
        hessian, size = self._curvatures.sum(axis=0), len(self.means)
        own, shared, rest = hessian[:size, :size], hessian[:size, size:], hessian[size:, size:]
        return np.linalg.inv(own - shared @ np.linalg.pinv(rest, 1e-4, hermitian=True) @ shared.T)

    def means_without_each(self) -> Floats:
        """Return the means without each study, or NaN. Of many studies, by one Newton step."""
        studies, size = self.hits.shape
        if studies > _MOST_REFITTED:
            gradients = _with_gradients(self.parameters[None], self.hits, self.cases)[1][0]
            inverses = np.linalg.pinv(self._curvatures.sum(axis=0) - self._curvatures, 1e-6)
            return np.asarray(self.means + (inverses @ gradients[..., None])[:, :size, 0])
        found = np.full((studies, size), np.nan)
        start = self.parameters + 0.1 * (np.abs(self.parameters) < _NO_SPREAD)
        for study, others in enumerate(~np.eye(studies, dtype=bool)):
            hits, cases = self.hits[others], self.cases[others]
            if varies(hits, cases).all() and (fit := Fit.of(hits, cases, start)):
                found[study] = fit.means
        return found


def varies(hits: Floats, cases: Floats) -> Floats:
    """Say of each rate whether it has both hits and misses, without which its logit is infinite."""
    return np.asarray(hits.any(axis=0) & (cases - hits).any(axis=0))


def _factors(parameters: Floats, size: int) -> Floats:
    factors = np.zeros((len(parameters), size, size))
    factors[(slice(None), *np.tril_indices(size))] = parameters[:, size:]
    return factors


def _with_gradients(points: Floats, hits: Floats, cases: Floats) -> tuple[Floats, Floats]:
    """Return each study's term at each point, and its gradient by central differences."""
    count, size = points.shape
    steps = _STEP * np.r_[np.zeros((1, size)), np.eye(size), -np.eye(size)]
    terms = _terms((points[:, None] + steps).reshape(-1, size), hits, cases)
    terms = terms.reshape(count, len(steps), -1)
    with np.errstate(invalid="ignore"):  # far from the fit, terms can be infinite
        gradients = (terms[:, 1 : size + 1] - terms[:, size + 1 :]) / (2 * _STEP)
    return terms[:, 0], gradients.swapaxes(1, 2)


def _terms(parameters: Floats, hits: Floats, cases: Floats) -> Floats:
    """Return minus the log-likelihood, but for a constant, of each study (columns) at each row."""
    from scipy.special import rel_entr

    size = hits.shape[1]
    means, factors = parameters[:, None, :size], _factors(parameters, size)
    effects = np.zeros((len(parameters), *hits.shape))
    products = (factors[:, :, :, None] * factors[:, :, None, :]).reshape(-1, size, size * size)
    for _ in range(200):  # Newton's method for each study's mode, in steps of at most one logit
        logits = means + effects @ factors.swapaxes(1, 2)
        rates = expit(logits)
        curvature = ((cases * rates * (1 - rates)) @ products).reshape(*effects.shape, size)
        curvature += np.eye(size)
        step = np.linalg.solve(curvature, ((hits - cases * rates) @ factors - effects)[..., None])[
            ..., 0
        ]
        if np.abs(step).max() < 1e-10:
            break
        moved = np.abs(step @ factors.swapaxes(1, 2)).max(axis=-1, keepdims=True)
        effects += step / np.maximum(moved, 1)
    deviance = rel_entr(hits, cases * rates) + rel_entr(cases - hits, cases * expit(-logits))
    return np.asarray(
        (deviance + effects**2 / 2).sum(axis=-1) + np.linalg.slogdet(curvature)[1] / 2
    )


def range_of_a_new_study(hits: Floats, cases: Floats, level: float) -> Limits:
    """Return the central posterior range of one true rate in a new study.

    The mean logit has Jeffreys' prior, and the standard deviation a half-normal one. Each
    convolution with a normal density is made on a grid of logits, by the Fourier transform.
    """
    from scipy.special import log_expit

    width = 0.05
    grid, spreads = width * np.arange(-512, 512), np.linspace(0.03, 2.2, 40) ** 2
    # A study is taken as no more precise than the grid is fine.
    kept = np.minimum(1, width**-2 / np.maximum(hits * (1 - hits / cases), 1))
    logs = np.outer(hits * kept, log_expit(grid)) + np.outer(
        (cases - hits) * kept, log_expit(-grid)
    )
    studies = np.fft.rfft(np.exp(logs - logs.max(axis=1, keepdims=True)))
    normals = np.exp(-2 * (np.pi * np.outer(spreads, np.fft.rfftfreq(len(grid), width))) ** 2)
    joint = np.array(
        [np.log(np.maximum(np.fft.irfft(studies * x), 1e-15)).sum(axis=0) for x in normals]
    )
    joint += np.where(np.abs(grid) < 12, (log_expit(grid) + log_expit(-grid)) / 2, -np.inf)
    joint += (np.log(spreads) / 2 - (spreads / _PRIOR_SPREAD) ** 2 / 2)[:, None]
    density = np.fft.irfft((np.fft.rfft(np.exp(joint - joint.max())) * normals).sum(axis=0))
    below = np.maximum(density, 0).cumsum()
    ends = np.interp([(1 - level) / 2, (1 + level) / 2], below / below[-1], grid + width / 2)
    lower, upper = expit(ends).tolist()
    return lower, upper
