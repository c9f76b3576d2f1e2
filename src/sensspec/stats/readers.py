"""A mean over readers who all read the same cases, with both taken as random.

This is the method of Obuchowski and Rockette (1995), with Hillis's (2007) degrees of freedom and
the jackknife's covariances. A difference between two tests is the mean of each reader's own.
"""

import math

from sensspec.stats.distributions import Floats, critical_value, two_sided_p
from sensspec.stats.estimate import Estimate


def mean_over_readers(values: Floats, deviations: Floats, level: float) -> Estimate:
    """`deviations` has a row for each reader: how far leaving out each case would move the value.

    Its p is for a mean of 0.
    """
    (readers, cases), mean = deviations.shape, float(values.mean())
    spread = float(values.var(ddof=1))
    # The sum of the covariances between every two readers, without forming them.
    between = (deviations.sum(axis=0) ** 2).sum() - (deviations**2).sum()
    total = spread + max(float(between) * (cases - 1) / cases / (readers - 1), 0)
    if not total > 1e-24:
        p = 1.0 if abs(mean) < 1e-12 else math.nan
        return Estimate(mean, level=level, note="neither the readers nor the cases vary", p=p)
    df = (readers - 1) * (total / spread) ** 2 if spread > 1e-12 * total else math.inf
    error = math.sqrt(total / readers)
    reach, p = critical_value(level, df) * error, two_sided_p(mean / error, df)
    return Estimate(mean, mean - reach, mean + reach, level, "obuchowski-rockette", p=p)
