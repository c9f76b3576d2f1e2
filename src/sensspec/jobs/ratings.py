"""The levels of a score that has only a few values, such as a rating scale."""

from dataclasses import dataclass, field
from itertools import pairwise

from sensspec.counts.curve import Curve
from sensspec.counts.table import FP, TP
from sensspec.inference.terms import Terms
from sensspec.measures.catalogue import OF_TABLE, PPV
from sensspec.stats.estimate import Estimate
from sensspec.tables.two_by_two import TwoByTwo, public_table
from sensspec.values.checks import NOBODY, Level, Threshold
from sensspec.values.labels import Label

MOST_LEVELS = 20


@dataclass(frozen=True)
class Rating:
    """The cases with one `score`, and the `counts` with that as the threshold.

    `lr` is the likelihood ratio of this very level, and `probability` that of the condition there:
    at the prevalence if one was given, and else in the sample.
    """

    score: Label
    positives: int
    negatives: int
    counts: TwoByTwo
    lr: Estimate
    probability: Estimate
    _cut: Threshold = field(repr=False)


def ratings_of(curve: Curve, terms: Terms) -> tuple[Rating, ...] | None:
    """The least positive first."""
    if curve.step or not (scores := curve.few_scores(MOST_LEVELS)):
        return None
    found = []
    scores.append(NOBODY)
    for score, following in pairwise(scores):
        own = curve.between(score, following)
        lr = OF_TABLE["lr_positive"].estimate(own, terms.settings)
        probability = PPV.estimate(own, terms.settings, terms.prevalence)
        name = score.text if isinstance(score, Level) else score
        counts = public_table(curve.at(score))
        found.append(Rating(name, own.counts[TP], own.counts[FP], counts, lr, probability, score))
    return tuple(found)
