"""Class scores as probabilities, which is what ranking the cases of a class needs."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

import numpy as np

from sensspec.counts.curve import Score
from sensspec.errors import InputError, Notice, Stop, option
from sensspec.values.labels import Label

_LEAST_TOTAL = 0.25  # the probabilities of one class against the rest need not add up to 1
_ROUNDING = 0.02  # by which the totals of rows may differ, as a share


def after_softmax(scores: Mapping[Label, Score]) -> dict[Label, Score]:
    """Turn the logits or log-likelihoods of each case into probabilities."""
    from scipy.special import softmax

    signs = (-1.0 if each.direction == "lower" else 1.0 for each in scores.values())
    logits = np.stack(
        [x.values.astype(np.float64) * sign for x, sign in zip(scores.values(), signs, strict=True)]
    )
    if logits.min() >= 0 and np.allclose(logits.sum(axis=0), 1, atol=_ROUNDING):
        raise InputError(
            f"The class scores are probabilities already. Drop {option('softmax', True)}."
        )
    found = softmax(np.clip(logits, -1e300, 1e300), axis=0)
    pairs = zip(scores.items(), found, strict=True)
    return {label: replace(old, values=new, direction="higher") for (label, old), new in pairs}


def about_raw_scores(scores: Mapping[Label, Score]) -> list[Notice]:
    """Return a stop if the scores of a case may share an offset, which would spoil each ranking.

    Probabilities, their logarithms and shares of a fixed total have none.
    """
    columns = [each.values for each in scores.values()]
    least, greatest = min(x.min() for x in columns), max(x.max() for x in columns)
    if least >= 0 and greatest <= 1:
        is_grouped = any(each.step for each in scores.values())  # which lowers the totals
        if is_grouped or np.median(reduce(np.add, columns)) >= _LEAST_TOTAL:
            return []
        return [_not_probabilities("If they are likelihoods, divide each by the total of its row.")]
    parts = (
        np.exp(x, dtype=np.float64) if greatest <= 0 else x.astype(np.float64) for x in columns
    )
    with np.errstate(invalid="ignore"):
        totals = reduce(np.add, parts)
        is_fixed = totals.max() > 0 and np.ptp(totals) <= 2 * _ROUNDING * totals.max()
    if is_fixed and (greatest <= 0 or least >= 0):
        return []
    fix = f"If they are logits or log-likelihoods, give {option('softmax', True)}."
    return [_not_probabilities(fix)]


def _not_probabilities(fix: str) -> Notice:
    return Stop(
        "not_probabilities",
        "The class scores are not probabilities, so the scores of two cases may not be "
        f"comparable. {fix}",
        "The class scores are ranked as they stand, though they are not probabilities.",
    )
