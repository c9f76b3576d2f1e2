"""Decision curves: net benefit, and where a model beats treating everyone and treating no one.

At a risk threshold t, a model beats treating no one exactly if its PPV is over t, and treating
everyone exactly if its false omission rate is under t. So the confidence limits of those two
proportions say where the data establish it.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

from sensspec.counts.models import TwoClasses
from sensspec.counts.table import Table
from sensspec.inference.analysis import AnalysisSettings
from sensspec.measures.catalogue import OF_TABLE, PPV
from sensspec.measures.net_benefit import (
    acted_on,
    benefit_estimate,
    interventions_avoided,
    net_benefit,
    treat_all,
)
from sensspec.stats.distributions import Limits
from sensspec.stats.estimate import Estimate

_FALSE_OMISSION_RATE = OF_TABLE["false_omission_rate"]
_ROUND_MANTISSAS = 1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9


@dataclass(frozen=True)
class Decision:
    """The net benefit per person of acting at a risk `threshold`.

    `avoided` is `interventions_avoided` with its interval.
    """

    threshold: float
    net_benefit: Estimate
    treat_all: float
    interventions_avoided: float
    avoided: Estimate

    @classmethod
    def at(cls, model: TwoClasses, threshold: float, analysis: AnalysisSettings) -> Self:
        table, prevalence = acted_on(model, threshold), analysis.prevalence
        gain, avoided = (
            benefit_estimate(formula(threshold), table, analysis.settings, prevalence)
            for formula in (net_benefit, interventions_avoided)
        )
        return cls(
            threshold,
            gain,
            treat_all(threshold).of_table(table, prevalence),
            avoided.value,
            avoided,
        )


@dataclass(frozen=True)
class UsefulThresholds:
    """The ranges of thresholds, lowest first, where the model beats treating all and none."""

    in_sample: tuple[Limits, ...]
    established: tuple[Limits, ...]


def thresholds_to_try(prevalence: float) -> list[float]:
    """Return every whole percent; for a rare event, round values to a tenth of its prevalence."""
    found = {percent / 100 for percent in range(1, 100)}
    if 0 < prevalence < 0.1:
        powers = range(max(math.floor(math.log10(prevalence)) - 1, -12), -1)
        found |= {float(f"{each}e{power}") for each in _ROUND_MANTISSAS for power in powers}
        found.add(float(f"{prevalence:.2g}"))  # where a model gains most
    return sorted(found)


def useful_ranges(model: TwoClasses, analysis: AnalysisSettings) -> UsefulThresholds:
    everyone = acted_on(model, 0)
    thresholds = thresholds_to_try(OF_TABLE["prevalence"].of_table(everyone, analysis.prevalence))
    best, sure = zip(*(_is_best(acted_on(model, x), x, analysis) for x in thresholds), strict=True)
    return UsefulThresholds(_ranges_where(thresholds, best), _ranges_where(thresholds, sure))


def _is_best(table: Table, threshold: float, analysis: AnalysisSettings) -> tuple[bool, bool]:
    """Return whether the model beats treating all and none: in the sample, and significantly."""
    prevalence, slack = analysis.prevalence, 1e-12 * threshold
    right, missed = (each.of_table(table, prevalence) for each in (PPV, _FALSE_OMISSION_RATE))
    if not missed + slack < threshold < right - slack:
        return False, False
    flagged, cleared = (
        each.estimate(table, analysis.settings, prevalence) for each in (PPV, _FALSE_OMISSION_RATE)
    )
    return True, cleared.upper < threshold < flagged.lower


def _ranges_where(thresholds: Sequence[float], holds: Iterable[bool]) -> tuple[Limits, ...]:
    runs = groupby(zip(thresholds, holds, strict=True), key=lambda each: each[1])
    found = ([threshold for threshold, _ in run] for held, run in runs if held)
    return tuple((run[0], run[-1]) for run in found)
