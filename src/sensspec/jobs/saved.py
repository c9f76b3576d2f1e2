"""Open a result that was saved as JSON.

The annotations of the result classes say what each key holds, so no command has code of its own
here. The values go where a live result caches them, and nothing is computed again.
"""

import json
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import MISSING, fields, is_dataclass
from functools import cache, cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NamedTuple, NoReturn, Union, get_args, get_origin, get_type_hints

import numpy as np

from sensspec.counts.matrix import Matrix
from sensspec.design.sample import Sample
from sensspec.errors import InputError, quoted
from sensspec.jobs.calibration.result import Calibration
from sensspec.jobs.check.result import Check
from sensspec.jobs.compare.result import Comparison
from sensspec.jobs.errors.result import ErrorList
from sensspec.jobs.monitor.result import Monitoring
from sensspec.jobs.pool.result import Pooled
from sensspec.jobs.prevalence.result import PrevalenceEstimate
from sensspec.jobs.report.result import Report
from sensspec.jobs.result import Result, keys_of_class
from sensspec.jobs.sample_size.result import SampleSize
from sensspec.jobs.table.result import AccuracyTable
from sensspec.jobs.threshold.result import ThresholdChoice
from sensspec.measures.catalogue import Estimates
from sensspec.measures.of_table import TableMeasures
from sensspec.stats.estimate import Estimate
from sensspec.tables.confusion_matrix import ConfusionMatrix
from sensspec.tables.two_by_two import TwoByTwo
from sensspec.values.checks import NOBODY, FilePath

_RESULTS: tuple[type[Result], ...] = (
    AccuracyTable,
    Calibration,
    Check,
    Comparison,
    ErrorList,
    Monitoring,
    Pooled,
    PrevalenceEstimate,
    Report,
    SampleSize,
    ThresholdChoice,
)
_INFINITIES: dict[Any, float] = {"Infinity": math.inf, "-Infinity": -math.inf}
_HOW_TO_SAVE = 'Give a file that result.save("result.json") wrote.'


def load(path: FilePath) -> Any:
    """Open a result that this release, or an earlier one, saved as JSON.

    It has the attributes, `to_dict` and `to_frame` of the result that was saved, and can be saved
    as JSON or CSV. Figures, pages and other documents need the rows, so they raise `InputError`.

    Args:
        path: The JSON file.

    Returns:
        A result of the class that was saved, such as a `Report` or a `Check`.

    Raises:
        InputError: The file cannot be read, or holds no result in a format that is known.

    >>> import sensspec, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sensspec.report(counts="tp=45,fn=5,fp=15,tn=135").save(f"{folder}/result.json")
    ...     result = sensspec.load(f"{folder}/result.json")
    >>> print(result.measures.sensitivity)
    0.900 (95% interval 0.786 to 0.957)
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"load takes a path, and not a {type(path).__name__}. {_HOW_TO_SAVE}")
    name = quoted(str(path))
    try:
        saved = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not JSON ({error}). {_HOW_TO_SAVE}") from None
    kind = _class_of(saved, name)
    try:
        keys = {key: value for key, value in saved.items() if key not in ("format", "command")}
        result: Result = _record(kind, deepcopy(keys), _Context(_is_unweighted(saved["input"])))
        vars(result).update(_saved=saved, _describe=_needs_rows)
        result._restore()
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        fault = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{name} is a damaged result: {fault}. Save it again.") from None
    return result


def _class_of(saved: Any, name: str) -> type[Result]:
    if not isinstance(saved, dict) or not {"format", "command"} <= saved.keys():
        raise InputError(f"{name} is not a result of sensspec. {_HOW_TO_SAVE}")
    for kind in _RESULTS:
        if (kind.format, kind.command) == (saved["format"], saved["command"]):
            return kind
    raise InputError(
        f"{name} holds a result of {quoted(saved['command'])} in format {quoted(saved['format'])}, "
        "which this release does not know. Upgrade sensspec."
    )


def _needs_rows(*unused: object) -> NoReturn:
    raise InputError(
        "This result was loaded from JSON, which has its estimates but not its rows. Figures, "
        "pages and other documents need the rows: run the analysis on the data again. The "
        "attributes, to_dict() and to_frame() work without them."
    )


def _needs_design(*unused: object, **keywords: object) -> NoReturn:
    raise InputError(
        "These counts were loaded from JSON, without the weights, clusters or strata of their "
        "rows, so no measure can be worked out from them. Read it from the result's measures."
    )


class _CountsOfTable(TwoByTwo):
    """The counts of a 2x2 table whose sampling design was not saved."""

    __add__ = __radd__ = _needs_design
    __str__ = TwoByTwo.__repr__


class _CountsOfMatrix(ConfusionMatrix):
    """The counts of a confusion matrix whose sampling design was not saved."""

    average = accuracy = balanced_accuracy = kappa = mcc = _needs_design
    merge = plot = confusions = __getitem__ = __add__ = __radd__ = _needs_design
    __str__ = ConfusionMatrix.__repr__


for _name in dir(TableMeasures):
    if not _name.startswith("_"):
        setattr(_CountsOfTable, _name, _needs_design)


def _is_unweighted(account: Mapping[str, Any]) -> bool:
    return not any(account.get(key) for key in ("weighted", "clusters", "strata"))


class _Context(NamedTuple):
    """What the rest of the JSON says about a value.

    are_counts_enough:  the cases are independent and unweighted.
    nobody:             the infinity that stands for that threshold in an estimate.
    labels:             the classes of the nearest matrix, which JSON keeps in their own types.
    """

    are_counts_enough: bool
    nobody: float = math.inf
    labels: tuple[Any, ...] = ()


@cache
def _annotations(kind: Any) -> dict[str, Any]:
    """Return the type of each JSON key of a class, whether a field or a cached property."""
    of_fields = get_type_hints(kind)
    return {
        key: get_type_hints(member.func)["return"]
        if isinstance(member := getattr(kind, key, None), cached_property)
        else of_fields[key]
        for key in keys_of_class(kind)
    }


def _record(kind: Any, saved: dict[str, Any], context: _Context) -> Any:
    """Rebuild a dataclass. A key that an earlier release lacked is None, NaN or empty."""
    wider = (x for x in (kind, *kind.__subclasses__()) if saved.keys() <= _annotations(x).keys())
    kind = next(wider, kind)
    if saved.get("in_sample") and "out_of_sample" in saved:
        is_lower = saved["in_sample"]["direction"] == "lower"
        context = context._replace(nobody=-math.inf if is_lower else math.inf)
    if saved.get("matrix"):
        context = context._replace(labels=tuple(saved["matrix"]["labels"]))
    found: dict[str, Any] = {
        each.name: each.default_factory() if each.default_factory is not MISSING else each.default
        for each in fields(kind)
        if (each.default, each.default_factory) != (MISSING, MISSING)
    }
    for key, annotation in _annotations(kind).items():
        if key in saved:
            found[key] = _value(annotation, saved[key], context)
        elif key not in found:
            found[key] = _absent(key, annotation)
    record = object.__new__(kind)
    for key, value in found.items():
        object.__setattr__(record, key, value)
    return record


def _absent(key: str, annotation: Any) -> Any:
    if get_origin(annotation) is tuple:
        return ()
    if annotation is float:
        return math.nan
    if not {NoneType, Any} & {*_members(annotation)}:
        raise KeyError(key)
    return None


def _members(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _value(annotation: Any, saved: Any, context: _Context) -> Any:
    """Rebuild a value of the annotated type from its JSON."""
    members = _members(annotation)
    kind, parts = get_origin(members[0]) or members[0], get_args(members[0])
    if saved is None and (len(members) > 1 or kind is float):
        return math.nan if annotation is float else None
    if kind is tuple:
        return tuple(_value(parts[0], each, context) for each in _checked(saved, list))
    if kind is Estimate:
        return _estimate(_checked(saved, dict), context)
    if kind is Estimates:
        return Estimates(_value(Mapping[str, Estimate], saved, context))
    if kind is TwoByTwo:
        counts = _checked(saved, dict) | ({"tn": "none"} if saved["tn"] is None else {})
        return (TwoByTwo if context.are_counts_enough else _CountsOfTable)(**counts)
    if kind is ConfusionMatrix:
        return _matrix(_checked(saved, dict), context)
    if is_dataclass(kind):
        return _record(kind, _checked(saved, dict), context)
    if kind is Mapping:
        keys = list(_checked(saved, dict))
        keys = _labels(keys, context) if int in _members(parts[0]) else keys
        values = (_value(parts[1], each, context) for each in saved.values())
        return dict(zip(keys, values, strict=True))
    return _INFINITIES.get(saved, saved) if float in members and isinstance(saved, str) else saved


def _checked(saved: Any, kind: type) -> Any:
    if not isinstance(saved, kind):
        wanted = "an object" if kind is dict else "a list"
        raise TypeError(f"it has {json.dumps(saved)[:40]} in place of {wanted}")
    return saved


def _labels(keys: list[str], context: _Context) -> list[Any]:
    """Turn back into numbers or booleans the labels that JSON made text, to use them as keys."""
    if not set(keys) <= set(context.labels):
        with suppress(ValueError):
            found = list(map(json.loads, keys))
            if all(isinstance(x, int | float) for x in found) and [*map(json.dumps, found)] == keys:
                return found
    return keys


def _estimate(saved: dict[str, Any], context: _Context) -> Estimate:
    numbers: dict[Any, float] = {**_INFINITIES, NOBODY: context.nobody, None: math.nan}
    found: dict[str, Any] = {
        key: value if key in ("method", "note") else numbers.get(value, value)
        for key, value in saved.items()
        if key in _annotations(Estimate)
    }
    # A threshold on ratings in words is saved as its level's text, which is no number.
    for key in ("value", "lower", "upper"):
        if isinstance(found[key], str):
            found[key], found["note"] = math.nan, "the levels are words: see to_dict()"
    return Estimate(**found)


def _matrix(saved: dict[str, Any], context: _Context) -> ConfusionMatrix:
    if saved["counts"] is None:
        prediction, truth, count = np.array(saved["cells"], np.int64).T
    else:
        grid = np.array(saved["counts"], np.int64)
        prediction, truth = grid.nonzero()
        count = grid[prediction, truth]
    kind = ConfusionMatrix if context.are_counts_enough else _CountsOfMatrix
    return kind.__new__(kind)._wrap(Matrix(saved["labels"], truth, prediction, Sample(count)))
