"""The measures by name, their names for agreement, and a model's estimates of them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from sensspec.errors import InputError, listed, option, quoted, suggestion
from sensspec.measures.measure import (
    ALIASES,
    DECLARED,
    CurveMeasure,
    Measure,
    OrderedMeasure,
    RiskMeasure,
    TableMeasure,
)
from sensspec.measures.of_scores import CurveMeasures, RiskMeasures
from sensspec.measures.of_table import OrderedMeasures, TableMeasures
from sensspec.stats.estimate import Estimate

OF_TABLE = {name: m for name, m in DECLARED.items() if isinstance(m, TableMeasure)}
OF_CURVE = {name: m for name, m in DECLARED.items() if type(m) is CurveMeasure}
OF_RISKS = {name: m for name, m in DECLARED.items() if isinstance(m, RiskMeasure)}

OF_ORDER = {name: m for name, m in DECLARED.items() if isinstance(m, OrderedMeasure)}
MEASURES: dict[str, Measure] = {**OF_TABLE, **OF_ORDER, **OF_CURVE, **OF_RISKS}
SENSITIVITY, SPECIFICITY = RATES = OF_TABLE["sensitivity"], OF_TABLE["specificity"]
PPV, NPV, ACCURACY = OF_TABLE["ppv"], OF_TABLE["npv"], OF_TABLE["accuracy"]
AUC = OF_CURVE["auc"]

_M = TypeVar("_M", bound=Measure)
_AGREEMENT_NAMES = {
    "sensitivity": ("Positive percent agreement", "comparator positives"),
    "specificity": ("Negative percent agreement", "comparator negatives"),
    "accuracy": ("Overall percent agreement", "cases"),
    "kappa": ("Kappa", "agreement beyond chance"),
}


def measure_named(name: object, known: Mapping[str, _M]) -> _M:
    """Return the measure with this name or alias, in any letter case and with `-` or `_`."""
    folded = str(name).lower().replace("-", "_")
    if found := known.get(ALIASES.get(folded, folded)):
        return found
    fault = f"There is no measure {quoted(name)}.{suggestion(str(name), [*known, *ALIASES])}"
    if folded in MEASURES:
        fault = f"The measure {quoted(name)} has no meaning here."
    raise InputError(f"{fault} The measures are {listed(known, most=len(known))}.")


class Estimates(
    TableMeasures, CurveMeasures, RiskMeasures, OrderedMeasures, Mapping[str, Estimate]
):
    """Estimates by name or alias, and as attributes. Each is worked out on first use."""

    def __init__(self, found: Mapping[str, Estimate | Callable[[], Estimate]]) -> None:
        self._found = dict(found)

    @property
    def expected_cost(self) -> Estimate:
        """The mean cost of errors for one case, where costs were given."""
        return self._attribute("expected_cost")

    @property
    def cheapest_class_cost(self) -> Estimate:
        """With `costs` and class scores: the expected cost if the cheapest class were chosen."""
        return self._attribute("cheapest_class_cost")

    @property
    def top_k_accuracy(self) -> Estimate:
        """With `top_k`: the share of cases whose class is among that many highest scores."""
        return self._attribute("top_k_accuracy")

    @property
    def exact_match(self) -> Estimate:
        """With several labels: the share of cases that have every label right."""
        return self._attribute("exact_match")

    @property
    def hamming_loss(self) -> Estimate:
        """With several labels: the mean share of a case's labels that are wrong."""
        return self._attribute("hamming_loss")

    @property
    def threshold(self) -> Estimate:
        """How far the threshold that `out_of_sample` chooses moves between resamples."""
        return self._attribute("threshold")

    def _attribute(self, name: str) -> Estimate:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: str) -> Estimate:
        name = ALIASES.get(name, name)
        if not isinstance(found := self._found[name], Estimate):
            found = self._found[name] = found()
        return found

    def __contains__(self, name: object) -> bool:
        return ALIASES.get(str(name), name) in self._found

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)

    def __repr__(self) -> str:
        return repr(dict(self))


@dataclass(frozen=True, kw_only=True)
class _Agreement(TableMeasure):
    """A measure as it is named when the comparison is another test, and not the truth.

    The names are those of the FDA's guidance on reporting studies of diagnostic tests (2007). It
    has no predictive values or likelihood ratios, as nothing says who has the condition.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return as_agreement, (OF_TABLE[self.name],)


AGREEMENTS: dict[str, TableMeasure] = {
    name: replace(_Agreement(**vars(OF_TABLE[name])), title=title, meaning=words, also_called="")
    for name, (title, words) in _AGREEMENT_NAMES.items()
}


def as_agreement(measure: Measure) -> Measure:
    """Return a measure under its name for agreement, or refuse one that needs the truth."""
    if isinstance(measure, OrderedMeasure):
        return measure
    if measure.name not in AGREEMENTS:
        known = listed(
            (f"{name} ({m.in_prose})" if m.is_share else name for name, m in AGREEMENTS.items()),
            last="or",
        )
        raise InputError(
            f"{measure.title} has no meaning with {option('agreement', True)}, where the truth is "
            f"not known. Name {known}."
        )
    return AGREEMENTS[measure.name]
