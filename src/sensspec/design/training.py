"""The designs in which a recipe is fitted several times: in runs, and in folds.

These need no influence values. They combine the estimates that each fitted model has under its own
design, so they serve every measure and every difference.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sensspec.stats.distributions import Floats, Limits, critical_value
from sensspec.stats.estimate import Estimate
from sensspec.stats.methods import OVER_FOLDS, OVER_RUNS


def mean_of_known(values: Sequence[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    mean = sum(known) / len(known) if known else math.nan
    return 0.0 if abs(mean) < 1e-14 else mean  # differences may cancel


def over_runs(each: Sequence[Estimate], possible: Limits) -> Estimate:
    """Return the mean over runs, whose margin is that of one run's cases and that of the runs.

    The runs may share every case, so more of them never narrow the first part.
    """
    mean = _mean([x.value for x in each], each[0], "run")
    if mean.method is None:
        return mean
    known = [x for x in each if not math.isnan(x.value)]
    error = np.std([x.value for x in known], ddof=1) / math.sqrt(len(known))
    of_runs = critical_value(mean.level, len(known) - 1) * error
    return _with_margins(mean, np.hypot(_margins(known), of_runs), known, OVER_RUNS, possible)


def over_folds(
    values: Sequence[Sequence[float]], pooled: Sequence[Estimate], possible: Limits
) -> Estimate:
    """Return the mean of the `values` in the folds of each repeat.

    The margins are those of a repeat's cases `pooled`, with the variance times 1 + K / (K - 1) for
    K folds: the factor of Nadeau and Bengio (2003), as the folds share their training cases. They
    are no less than the spread of the folds implies. Repeats never narrow them.
    """
    mean = _mean([x for repeat in values for x in repeat], pooled[0], "fold")
    if mean.method is None:
        return mean
    known = [x for x in ([y for y in own if not math.isnan(y)] for own in values) if len(x) > 1]
    folds = max(sum(map(len, values)) / len(values), 2)
    of_cases = _margins(pooled) * math.sqrt(1 + folds / (folds - 1))
    variances = [np.var(own, ddof=1) / len(own) for own in known] or [0.0]
    of_folds = critical_value(mean.level) * math.sqrt(np.mean(variances))
    return _with_margins(mean, np.maximum(of_cases, of_folds), pooled, OVER_FOLDS, possible)


def corrected_resampled_t(
    values: Sequence[Sequence[float]], like: Estimate, possible: Limits
) -> Estimate:
    """Return the mean over folds with the interval of Nadeau and Bengio (2003) as published."""
    every = [x for repeat in values for x in repeat]
    mean, known = _mean(every, like, "fold"), [x for x in every if not math.isnan(x)]
    if mean.method is None:
        return mean
    share = 1 / len(known) + 1 / max(len(every) / len(values) - 1, 1)
    if not (error := math.sqrt(share * np.var(known, ddof=1))):
        return replace(mean, method=None, note="the folds do not vary")
    margin = critical_value(mean.level, len(known) - 1) * error
    lower, upper = max(mean.value - margin, possible[0]), min(mean.value + margin, possible[1])
    return replace(mean, lower=lower, upper=upper, method="nadeau-bengio")


def _mean(values: Sequence[float], like: Estimate, noun: str) -> Estimate:
    """Return the mean without its limits. It has no method if it can have none."""
    value, known = mean_of_known(values), sum(not math.isnan(x) for x in values)
    if known < 2 or math.isinf(value):
        why = f"{'only one' if known else 'no'} {noun} has a value for it"
        return Estimate(
            value, level=like.level, note=why if known < 2 else f"a {noun} has no limit"
        )
    note = f"leaves out {len(values) - known} of {len(values)} {noun}s, which have no value for it"
    return Estimate(
        value, level=like.level, method="mover", note=note if len(values) > known else None
    )


def _margins(each: Sequence[Estimate]) -> Floats:
    """Return the root mean square of the margins below the values, and of those above them."""
    margins = np.array([(x.value - x.lower, x.upper - x.value) for x in each])
    return np.asarray(np.sqrt((margins**2).mean(axis=0)))


def _with_margins(
    mean: Estimate,
    margins: Floats,
    parts: Sequence[Estimate],
    methods: dict[str, str],
    possible: Limits,
) -> Estimate:
    if lacking := [x for x in parts if math.isnan(x.lower)]:
        return replace(mean, method=None, note=lacking[0].note)
    lower, upper = (
        max(mean.value - margins[0], possible[0]),
        min(mean.value + margins[1], possible[1]),
    )
    return replace(mean, lower=lower, upper=upper, method=methods[str(parts[0].method)])
