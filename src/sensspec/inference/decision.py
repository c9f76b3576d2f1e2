"""Decision curves: net benefit, and where a model beats treating everyone and treating no one."""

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

# Where acting on a model beats both treating everyone and treating no one.
#
# At a threshold t it beats treating no one just if its PPV is over t, and treating everyone just if
# the share of events among those it clears is under t. So the limits of those two proportions say
# where the data establish it.


_OMITTED = OF_TABLE["false_omission_rate"]
_ROUND = 1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9


@dataclass(frozen=True)
class Decision:
    """What acting at a `threshold` gains for one person; `avoided` has the limits of the last."""

    threshold: float
    net_benefit: Estimate
    treat_all: float
    interventions_avoided: float
    avoided: Estimate

    @classmethod
    def at(cls, model: TwoClasses, threshold: float, analysis: AnalysisSettings) -> Self:
        table, there = acted_on(model, threshold), analysis.prevalence
        gain, avoided = (
            benefit_estimate(formula(threshold), table, analysis.settings, there)
            for formula in (net_benefit, interventions_avoided)
        )
        return cls(
            threshold, gain, treat_all(threshold).of_table(table, there), avoided.value, avoided
        )


@dataclass(frozen=True)
class Useful:
    """The ranges of thresholds where the model is the best of the three, lowest first."""

    in_sample: tuple[Limits, ...]
    established: tuple[Limits, ...]


def thresholds_to_try(prevalence: float) -> list[float]:
    """Every whole percent, and for a rare event round ones down to a tenth of its prevalence."""
    found = {percent / 100 for percent in range(1, 100)}
    if 0 < prevalence < 0.1:
        powers = range(max(math.floor(math.log10(prevalence)) - 1, -12), -1)
        found |= {float(f"{each}e{power}") for each in _ROUND for power in powers}
        found.add(float(f"{prevalence:.2g}"))  # where a model gains most
    return sorted(found)


def useful_ranges(model: TwoClasses, analysis: AnalysisSettings) -> Useful:
    everyone = acted_on(model, 0)
    thresholds = thresholds_to_try(OF_TABLE["prevalence"].of_table(everyone, analysis.prevalence))
    best, sure = zip(*(_is_best(acted_on(model, x), x, analysis) for x in thresholds), strict=True)
    return Useful(_runs(thresholds, best), _runs(thresholds, sure))


def _is_best(table: Table, threshold: float, analysis: AnalysisSettings) -> tuple[bool, bool]:
    """In the sample, and beyond chance."""
    there, slack = analysis.prevalence, 1e-12 * threshold
    right, missed = (each.of_table(table, there) for each in (PPV, _OMITTED))
    if not missed + slack < threshold < right - slack:
        return False, False
    flagged, cleared = (each.estimate(table, analysis.settings, there) for each in (PPV, _OMITTED))
    return True, cleared.upper < threshold < flagged.lower


def _runs(thresholds: Sequence[float], holds: Iterable[bool]) -> tuple[Limits, ...]:
    runs = groupby(zip(thresholds, holds, strict=True), key=lambda each: each[1])
    found = ([threshold for threshold, _ in run] for held, run in runs if held)
    return tuple((run[0], run[-1]) for run in found)
