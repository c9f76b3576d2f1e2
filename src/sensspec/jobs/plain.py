"""A result as the plain values of strict JSON."""

import inspect
import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from sensspec.counts.matrix import Matrix
from sensspec.counts.table import CELL_NAMES
from sensspec.stats.estimate import Estimate
from sensspec.tables.confusion_matrix import ConfusionMatrix, matrix_inside
from sensspec.tables.two_by_two import TwoByTwo
from sensspec.values.checks import Level
from sensspec.values.labels import unnamed

_ALWAYS = ("value", "lower", "upper", "level", "sides", "method", "note")
_MOST_DENSE_CLASSES = 1_000


def keys_of(value: Any) -> list[str]:
    kind: Any = type(value)
    return _keys_of_class(kind)


@cache
def _keys_of_class(kind: Any) -> list[str]:
    """A class's JSON keys: its public cached properties, and the fields that it prints."""
    shown = {each.name for each in fields(kind) if each.repr}
    names = (
        name
        for base in reversed(kind.__mro__)
        for name in (*inspect.get_annotations(base), *vars(base))
        if name[0] != "_" and (name in shown or isinstance(vars(base).get(name), cached_property))
    )
    return list(dict.fromkeys(names))


def plain(value: Any) -> Any:
    if isinstance(value, Level):
        return value.text
    if value is None or isinstance(value, str | int):
        return unnamed(value)
    if isinstance(value, float):
        if math.isinf(value):
            return "Infinity" if value > 0 else "-Infinity"
        return None if math.isnan(value) else float(value)
    if isinstance(value, Estimate):
        given = {name: each for name, each in vars(value).items() if each is not None}
        return {name: plain(each) for name, each in (dict.fromkeys(_ALWAYS) | given).items()}
    if isinstance(value, TwoByTwo):
        return {name: getattr(value, name) for name in CELL_NAMES}
    if isinstance(value, ConfusionMatrix):
        return _matrix(matrix_inside(value))
    if is_dataclass(value):
        return {name: plain(getattr(value, name)) for name in keys_of(value)}
    if isinstance(value, Mapping):
        return {
            unnamed(k) if isinstance(k, str) else json.dumps(k): plain(v) for k, v in value.items()
        }
    return [plain(each) for each in value]


def _matrix(matrix: Matrix) -> dict[str, Any]:
    described = {"rows": "prediction", "labels": plain(matrix.labels), "counts": None}
    if len(matrix.labels) <= _MOST_DENSE_CLASSES:
        return described | {"counts": matrix.grid().tolist()}
    cells = matrix.unclustered
    return described | {"cells": np.c_[cells.prediction, cells.truth, cells.sample.count].tolist()}
