"""Scores whose true ROC curve is known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

# The negatives' specificity at each step of a five-point rating.
_RATING = ndtri([0.4, 0.7, 0.86, 0.96])


@dataclass(frozen=True)
class Binormal:
    """Negatives are standard normal. Positives have a `spread` and the mean that gives `auc`.

    `tied` scores are then cut into five ratings, which lowers the AUC a little.
    """

    auc: float
    spread: float = 1.0
    tied: bool = False

    def __str__(self) -> str:
        return f"AUC {self.auc}, " + ("tied" if self.tied else f"spread {self.spread}")

    @cached_property
    def mean(self) -> float:
        return float(ndtri(self.auc) * np.hypot(1, self.spread))

    def scores(self, positive: np.ndarray, noise: np.ndarray) -> np.ndarray:
        score = np.where(positive, self.mean + self.spread * noise, noise)
        return np.searchsorted(_RATING, score).astype(float) if self.tied else score

    @cached_property
    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """False and true positive rates, from flagging nobody to flagging everybody."""
        cuts = _RATING if self.tied else np.linspace(-12, 20, 200_001)
        cuts = np.concatenate([[np.inf], cuts[::-1], [-np.inf]])
        return ndtr(-cuts), ndtr((self.mean - cuts) / self.spread)

    def area(self, reach: float = 1.0) -> float:
        """The area up to a false positive rate of `reach`."""
        fpr, tpr = self.curve
        x = np.append(fpr[fpr < reach], reach)
        return float(np.trapezoid(np.append(tpr[fpr < reach], np.interp(reach, fpr, tpr)), x))

    def average_precision(self, prevalence: float) -> float:
        fpr, tpr = self.curve
        found, alarms = prevalence * tpr[1:], (1 - prevalence) * fpr[1:]
        return float(np.diff(tpr) @ (found / (found + alarms)))

    def best_rate(self, fixed: str, floor: float) -> float:
        """The best sensitivity at a floor on specificity, or the reverse."""
        fpr, tpr = self.curve
        held, free = (1 - fpr, tpr) if fixed == "specificity" else (tpr, 1 - fpr)
        return float(free[held >= floor].max())


def shapes(auc: float) -> list[Binormal]:
    return [Binormal(auc), Binormal(auc, 2.0), Binormal(auc, 0.5), Binormal(auc, tied=True)]


def correlated(noise: np.ndarray, likeness: float) -> np.ndarray:
    """Two rows of independent standard normal noise, given this correlation."""
    return np.array([noise[0], likeness * noise[0] + np.sqrt(1 - likeness**2) * noise[1]])
