"""The measures as they are named when the comparison is another test, and not the truth.

The names are those of the FDA's guidance on reporting studies of diagnostic tests (2007). It has no
predictive values or likelihood ratios, as nothing says who has the condition.
"""

from dataclasses import dataclass, replace
from typing import Any

from sensspec.errors import InputError, listed, option
from sensspec.measures.catalogue import OF_TABLE
from sensspec.measures.measure import Measure, OrderedMeasure, TableMeasure

_WORDS = {
    "sensitivity": ("Positive percent agreement", "comparator positives"),
    "specificity": ("Negative percent agreement", "comparator negatives"),
    "accuracy": ("Overall percent agreement", "cases"),
    "kappa": ("Kappa", "agreement beyond chance"),
}


@dataclass(frozen=True, kw_only=True)
class _Agreement(TableMeasure):
    def __reduce__(self) -> tuple[Any, ...]:
        return as_agreement, (OF_TABLE[self.name],)


AGREEMENTS: dict[str, TableMeasure] = {
    name: replace(_Agreement(**vars(OF_TABLE[name])), title=title, meaning=words, also_called="")
    for name, (title, words) in _WORDS.items()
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
