"""Average a metric over classes or labels, and warn where it is undefined."""

import math
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, listed, quoted
from sensspec.kernels.counting import Mask
from sensspec.stats.distributions import Floats
from sensspec.values.labels import Label


class UndefinedMetricWarning(UserWarning):
    """A metric has no value on these rows, so it is NaN or is left out of an average."""


def warn(message: str, category: type[Warning] = UndefinedMetricWarning) -> None:
    """Warn, pointing at the first calling line that is outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, level)


def check_among(name: str, given: object, choices: Sequence[str | None]) -> None:
    if not (given is None or isinstance(given, str)) or given not in choices:
        known = listed(map(quoted, choices), last="or")
        raise InputError(f"{name} is {quoted(given)}. Give {known}.")


def warn_of_unused_pos_label(pos_label: object, fix: str) -> None:
    """Warn that `pos_label` has no effect, if it was given."""
    if pos_label is not None:
        warn(f"pos_label={quoted(pos_label)} has no effect here. {fix}", UserWarning)


def undefined_for(undefined: Mask, classes: Sequence[Label], average: str | None) -> str:
    """Return the part of a warning that names the undefined classes and says how they count."""
    names = listed(quoted(classes[index]) for index in np.flatnonzero(undefined).tolist())
    outcome = "is NaN" if average is None else "is left out of the average"
    return f"is undefined for {names}, and {outcome}"


def averaged(values: Floats, sizes: NDArray[Any], average: str | None) -> Any:
    """Average the defined values, weighted by `sizes` if asked. With None, return them all."""
    if average is None:
        return values
    defined = ~np.isnan(values)
    if not defined.any():
        return math.nan
    # As in scikit-learn, classes that all have no cases count alike.
    weights = sizes[defined] if average == "weighted" and sizes[defined].any() else None
    return float(np.average(values[defined], weights=weights))
