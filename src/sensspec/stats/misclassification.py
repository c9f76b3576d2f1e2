"""The true share of positives, from the share that an imperfect test flags."""

import math
from typing import TypeAlias

from sensspec.stats.distributions import Limits, critical_value

Fraction: TypeAlias = tuple[float, float]  # hits and cases, which need not be whole


def rogan_gladen(flagged: float, sensitivity: float, specificity: float) -> float:
    """The prevalence at which this share is flagged. It can lie outside 0 to 1.

    >>> round(rogan_gladen(0.22, 0.9, 0.95), 10)  # 0.2 * 0.9 + 0.8 * 0.05 are flagged
    0.2
    """
    return (flagged + specificity - 1) / (sensitivity + specificity - 1)


def lang_reiczigel(flagged: Fraction, found: Fraction, cleared: Fraction, level: float) -> Limits:
    """Limits that allow for chance in all three samples, not yet cut to 0 to 1.

    Each share is first moved towards a half, and the centre is then shifted for the skew of the
    ratio (Lang and Reiczigel 2014).
    """
    z = critical_value(level)
    (q, of_q), (se, of_se), (sp, of_sp) = (
        _with_variance(hits + added, cases + 2 * added)
        for (hits, cases), added in ((flagged, z * z / 2), (found, 1), (cleared, 1))
    )
    if se + sp <= 1:
        return -math.inf, math.inf
    p = rogan_gladen(q, se, sp)
    centre = p + 2 * z * z * (p * of_se - (1 - p) * of_sp)
    reach = z * math.sqrt(of_q + p**2 * of_se + (1 - p) ** 2 * of_sp) / (se + sp - 1)
    return centre - reach, centre + reach


def _with_variance(hits: float, cases: float) -> tuple[float, float]:
    share = hits / cases
    return share, share * (1 - share) / cases
