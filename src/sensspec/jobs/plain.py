"""A result as the plain values of strict JSON."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from sensspec.stats.estimate import Estimate
from sensspec.tables.confusion_matrix import ConfusionMatrix
from sensspec.tables.measure import CELL_NAMES
from sensspec.tables.two_by_two import TwoByTwo

_ALWAYS = ("value", "lower", "upper", "level", "sides", "method", "note")
_MOST_DENSE_CLASSES = 1_000


def plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        if math.isinf(value):
            return "Infinity" if value > 0 else "-Infinity"
        return None if math.isnan(value) else float(value)
    if isinstance(value, Estimate):
        given = {name: each for name, each in vars(value).items() if each is not None}
        return {name: plain(each) for name, each in (dict.fromkeys(_ALWAYS) | given).items()}
    if isinstance(value, TwoByTwo):
        return dict(zip(CELL_NAMES, value._counts, strict=True))
    if isinstance(value, ConfusionMatrix):
        return _matrix(value)
    if is_dataclass(value):
        public = (field.name for field in fields(value) if field.repr and field.name[0] != "_")
        return {name: plain(getattr(value, name)) for name in public}
    if isinstance(value, Mapping):
        return {k if isinstance(k, str) else json.dumps(k): plain(v) for k, v in value.items()}
    return [plain(each) for each in value]


def _matrix(matrix: ConfusionMatrix) -> dict[str, Any]:
    described = {"rows": "prediction", "labels": plain(matrix.labels), "counts": None}
    if len(matrix.labels) <= _MOST_DENSE_CLASSES:
        return described | {"counts": matrix.to_numpy(rows="prediction").tolist()}
    cells = zip(matrix._prediction, matrix._truth, matrix._sample.count, strict=True)
    summed: dict[tuple[int, int], int] = {}
    for row, column, count in cells:  # clusters split a cell over several entries
        summed[int(row), int(column)] = summed.get((int(row), int(column)), 0) + int(count)
    return described | {"cells": [[*place, count] for place, count in summed.items()]}
