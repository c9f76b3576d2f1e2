"""Two thresholds: one to rule the condition out, one to rule it in, and the cases between."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from sensspec.counts.curve import Curve
from sensspec.counts.models import at_threshold
from sensspec.counts.table import FP, TP
from sensspec.inference.guarantee import guarantee
from sensspec.inference.search import FLAGGED_SHARE, Search, objective_of
from sensspec.inference.terms import Limit, Terms
from sensspec.jobs.point import ChosenPoint, Point
from sensspec.measures.catalogue import RATES
from sensspec.values.checks import Threshold


@dataclass(frozen=True)
class Between:
    """The cases ruled neither out nor in, and their `share`, at any given prevalence."""

    positives: int
    negatives: int
    share: float


@dataclass(frozen=True)
class Zones:
    """A case is ruled out if `rule_out` does not flag it, and ruled in if `rule_in` does.

    If the two cross, either meets both aims, and none lies `between`.
    """

    rule_out: Point
    rule_in: Point
    between: Between

    @classmethod
    def at(cls, curve: Curve, terms: Terms, rule_out: Threshold, rule_in: Threshold) -> Self:
        table = curve.between(rule_out, rule_in)
        share = FLAGGED_SHARE.of_table(table, terms.prevalence)
        low, high = (ChosenPoint(at_threshold(curve, each), terms) for each in (rule_out, rule_in))
        return cls(low, high, Between(table.counts[TP], table.counts[FP], share))

    @property
    def _is_one_enough(self) -> bool:
        return not (self.between.positives or self.between.negatives)


class Zoning(NamedTuple):
    """`floors` are on sensitivity and specificity. `why_not` says why nothing is `guaranteed`."""

    floors: tuple[float, float]
    in_sample: Zones
    guaranteed: Zones | None
    why_not: str | None


def zoning(curve: Curve, terms: Terms, floors: tuple[float, float]) -> Zoning:
    """The two guarantees split the risk, so that they hold together."""
    halved = replace(terms.settings, level=(1 + terms.settings.level) / 2)
    best, sure = [], []
    for rate, floor in zip(RATES, floors, strict=True):
        own = replace(terms, settings=halved, limits=(Limit(rate, floor),))
        search = Search(own, objective_of(own, None), curve.slack)
        best.append(curve.corner(search.best(curve.corners.cells())[-1]))
        sure.append(guarantee(curve, search))
    reasons = dict.fromkeys(each.why_not for each in sure if each.why_not)
    cuts = [each.threshold for each in sure if each.threshold is not None]
    guaranteed = None if reasons else Zones.at(curve, terms, *cuts)
    return Zoning(floors, Zones.at(curve, terms, *best), guaranteed, "; ".join(reasons) or None)
