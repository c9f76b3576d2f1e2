"""The terms on which a job judges: intervals, prevalence, costs and requirements."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from sensspec.errors import InputError, option
from sensspec.stats.rounding import given_percent
from sensspec.tables.counts import checked_count
from sensspec.tables.measure import Measure, expected_cost
from sensspec.tables.measures import MEASURES, measure_named
from sensspec.tables.settings import Settings, checked_amount, checked_share

FLAGGED = "flagged"
_SHARE_LIMITS = {
    "min_sensitivity": "sensitivity",
    "min_specificity": "specificity",
    "min_ppv": "ppv",
    "min_npv": "npv",
    "min_auc": "auc",
    "max_flagged_share": "flagged_share",
}


@dataclass(frozen=True)
class Limit:
    """A floor on a measure, or a ceiling on the number or share of cases that are flagged."""

    measure: str
    limit: float

    @property
    def is_floor(self) -> bool:
        return self.share != "flagged_share"

    @property
    def share(self) -> str:
        """The measure behind the limit, which for a number of flagged cases is their share."""
        return "flagged_share" if self.measure == FLAGGED else self.measure

    def shortfall(self, value: Any) -> Any:
        """How far `value` lies on the wrong side; NaN if it is undefined."""
        return self.limit - value if self.is_floor else value - self.limit

    def met_by(self, value: Any, slack: float = 1e-14) -> Any:
        return self.shortfall(value) <= slack

    def __str__(self) -> str:
        if self.measure == FLAGGED:
            return f"at most {self.limit:,} cases flagged"
        if self.measure == "auc":
            return f"AUC at least {self.limit:g}"
        side = "at least" if self.is_floor else "at most"
        return f"{in_prose(self.measure)} {side} {given_percent(self.limit)}"


@dataclass(frozen=True)
class Terms:
    settings: Settings
    prevalence: float | None = None
    costs: tuple[float, float] | None = None
    limits: tuple[Limit, ...] = ()

    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> Self:
        """Pick out and check the keywords of a public function that set its terms."""
        given = {name: value for name, value in keywords.items() if value is not None}
        settings = Settings(**{f.name: given[f.name] for f in fields(Settings) if f.name in given})
        prevalence = given.get("prevalence")
        prevalence = None if prevalence is None else checked_share("prevalence", prevalence)
        limits = [
            Limit(measure, checked_share(name, given[name], ends=True))
            for name, measure in _SHARE_LIMITS.items()
            if name in given
        ]
        if "max_flagged" in given:
            limits.append(
                Limit(FLAGGED, checked_count(option("max_flagged"), given["max_flagged"]))
            )
        terms = cls(settings, prevalence, _costs(given), tuple(limits))
        terms.check_capacity(option("prevalence"), prevalence is not None)
        return terms

    @property
    def cost(self) -> Measure | None:
        return None if self.costs is None else expected_cost(*self.costs)

    @property
    def measures(self) -> dict[str, Measure]:
        return MEASURES if self.cost is None else MEASURES | {self.cost.name: self.cost}

    def limit_on(self, measure: str) -> float | None:
        return next((each.limit for each in self.limits if each.measure == measure), None)

    def check_capacity(self, rival: str, present: bool) -> None:
        """A number of flagged cases means nothing once the sample stands for a population."""
        if present and self.limit_on(FLAGGED) is not None:
            raise InputError(
                f"{option('max_flagged')} counts cases of this sample, and {rival} describes "
                f"another population. Give {option('max_flagged_share')} instead."
            )

    def check_flags_are_known(self, inconclusive: bool) -> None:
        if inconclusive and not all(limit.is_floor for limit in self.limits):
            raise InputError(
                "A limit on flagged cases needs to know whether inconclusive results are followed "
                f"up. Name them with {option('positive')} if so, or else {option('negative')}."
            )

    def check_suits_classes(self) -> None:
        if self.prevalence is not None or self.costs is not None:
            name = "cost_fn" if self.prevalence is None else "prevalence"
            raise InputError(
                f"{option(name)} needs one positive class, and there are several classes. Drop it, "
                f"or give {option('positive')} with {option('one_vs_rest', True)}."
            )


def goal_named(name: str, given: object) -> Measure:
    """The measure that an option asks to make best."""
    measure = measure_named(given)
    if measure.better is None:
        raise InputError(f"{option(name, given)} has no better direction. Name another measure.")
    return measure


def title_of(name: str) -> str:
    others = {
        "auc": "AUC",
        "partial_auc": "Partial AUC, raw",
        "partial_auc_standardized": "Partial AUC, standardized",
        FLAGGED: "Flagged cases",
    }
    if name in MEASURES:
        return MEASURES[name].title
    return others.get(name, name.replace("_", " ").capitalize())


def in_prose(name: str) -> str:
    """A measure's title inside a sentence."""
    title = title_of(name)
    return title[0].lower() + title[1:] if title[1:2].islower() and name != "youden" else title


def _costs(given: Mapping[str, Any]) -> tuple[float, float] | None:
    costs = [checked_amount(name, given[name]) for name in ("cost_fn", "cost_fp") if name in given]
    if not costs:
        return None
    if len(costs) == 1 or not any(costs):
        raise InputError(
            f"Give both {option('cost_fn')}, the cost of a miss, and {option('cost_fp')}, the "
            "cost of a false alarm, with at least one above 0."
        )
    return costs[0], costs[1]
