"""Multi-label data: each label is a binary task, on the rows that have it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sensspec.data.readers.memory.containers import are_sets_of_names, named_columns
from sensspec.data.request import LabelColumns, ModelOutput, Request
from sensspec.data.rows import Rows
from sensspec.errors import InputError, listed, option, quoted
from sensspec.options import Options
from sensspec.values.labels import Label, as_labels

_SINGLE_TRUTH_OPTIONS = (
    "class_score",
    "label_confidence",
    "background",
    "inconclusive",
    "prevalence",
    "label_separator",
)


def with_label_columns(options: Options, *, allowed: bool, compared: bool = False) -> Options:
    """Return the options with a multi-label truth and its outputs as `LabelColumns`.

    Where models are `compared`, there may be a set of outputs for each.
    """
    judged = next((x for x in ("score", "test") if x in options.given), "prediction")
    given = getattr(options, judged)
    if options.data is not None and isinstance(options.truth, list | tuple):
        if len(options.truth) == 1:
            return replace(options, truth=options.truth[0])
        if not all(isinstance(name, str) for name in options.truth):
            return options
        truths = LabelColumns(zip(options.truth, options.truth, strict=True))
        if len(truths) < len(options.truth):
            raise InputError(f"{option('truth')} names a column twice. Name each label once.")
        models = _named_outputs(given, list(truths), compared=compared)
    elif are_sets_of_names(options.truth) and options.positive is None:
        return options
    elif options.data is None and (truths := _split_columns(options.truth)):
        tables = given if compared and isinstance(given, Mapping) else {"": given}
        found = {str(name): _split_columns(table) for name, table in tables.items()}
        if not all(found.values()):
            return options
        models = {name: _in_order_of(truths, each, judged) for name, each in found.items()}
    else:
        return options
    if not allowed:
        raise InputError(
            "Several labels work in report, threshold, compare, check and errors, for cases that "
            f"were judged once and all have a truth. Here, give one {option('truth')}."
        )
    for name in options.given:
        if name in _SINGLE_TRUTH_OPTIONS or (
            name in ("missing", "other_labels") and options.has_inconclusive
        ):
            raise InputError(
                f"{option(name)} does not go with several labels as it is given. Drop it, or "
                "judge one label at a time."
            )
    outputs = LabelColumns()
    for model, own in models.items():
        if len(own) != len(truths):
            again = ", one model after another" if compared else ""
            raise InputError(
                f"There are {len(truths)} true labels and {len(own)} to judge. Give each "
                f"{option('truth')} its own {option('prediction')} or {option('score')}, in "
                f"order{again}."
            )
        keys = (ModelOutput(model, label) if model else label for label in truths)
        outputs.update(zip(keys, own, strict=True))
    changes: dict[str, Any] = {judged: outputs}
    return replace(options, truth=truths, **changes)


def _named_outputs(given: Any, labels: list[str], *, compared: bool) -> dict[str, list[Any]]:
    """Return the names of each model's columns. A lone model has the empty name."""
    if compared and isinstance(given, Mapping):
        return {str(model): list(as_labels("prediction", own)) for model, own in given.items()}
    columns = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    size = len(labels)
    if not compared or len(columns) <= size or len(columns) % size:
        return {"": columns}
    models = [columns[start : start + size] for start in range(0, len(columns), size)]
    for own in models:  # a column that is named after another label shows a wrong order
        named = [[x for x in labels if x.lower() in str(column).lower()] for column in own]
        if any(found and label not in found for found, label in zip(named, labels, strict=True)):
            raise InputError(
                f"The columns {listed(map(quoted, own))} are taken as one model's, for the labels "
                f"{listed(map(quoted, labels))}, and their names do not fit that. Give all the "
                "columns of one model, in the order of the labels, before those of the next."
            )
    remainders = [
        {str(c).replace(x, "").strip("_-. ") for c, x in zip(own, labels, strict=True)}
        for own in models
    ]
    names = [rest.pop() if len(rest) == 1 else "" for rest in remainders]
    if not all(names) or len(set(names)) < len(names):
        names = [f"model {number}" for number in range(1, len(models) + 1)]
    return dict(zip(names, models, strict=True))


def _in_order_of(truths: LabelColumns, outputs: LabelColumns, judged: str) -> list[Any]:
    if set(outputs) == set(truths) and list(outputs) != list(truths):
        raise InputError(
            f"The truth and the {judged} have their columns in different orders: "
            f"{listed(map(quoted, truths))}, and {listed(map(quoted, outputs))}. Put both in one."
        )
    return list(outputs.values())


def _split_columns(table: Any) -> LabelColumns:
    """Split a frame or a 2-D array into its columns; return none unless it has two or more."""
    if hasattr(table, "shape") and (named := named_columns(table)):
        names = [x if isinstance(x, int) else str(x) for x in named.names]
        if len(set(names)) < len(names):
            raise InputError("A frame of labels has two columns of one name. Rename one.")
        found = LabelColumns(zip(names, map(named.at, range(len(names))), strict=True))
        return found if len(found) > 1 else LabelColumns()
    if isinstance(table, list | tuple) and table and isinstance(table[0], list | tuple):
        table = np.array(table, object)
    shape: Any = getattr(table, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return LabelColumns()
    table = table.toarray() if hasattr(table, "toarray") else table
    return LabelColumns((at, table[:, at]) for at in range(shape[1]))


def labels_of(request: Request) -> list[Label]:
    """Return the labels of a multi-label request, or none for a single truth."""
    found = (each.column.of_label for each in request.wanted)
    return list(dict.fromkeys(label for label in found if label is not None))


def of_label(rows: Rows, label: Label | None) -> Rows:
    """Return the rows without the columns of any other label."""
    columns = *rows.coded, *rows.numbers
    return rows.without({c for c in columns if c.of_label is not None and c.of_label != label})


def with_columns_of(rows: Rows, other: Rows) -> Rows:
    """Add the columns of `other`, which has the same entries."""
    return replace(
        rows,
        coded={**rows.coded, **other.coded},
        numbers={**rows.numbers, **other.numbers},
        blanks={**rows.blanks, **other.blanks},
        origin={**rows.origin, **other.origin},
        steps={**rows.steps, **other.steps},
        warnings=tuple(dict.fromkeys(rows.warnings + other.warnings)),
    )


def check_takes_sets(options: Options, *, allowed: bool, compared: bool) -> None:
    """Refuse sets of labels where each label cannot be judged, and no one label is named."""
    given = options.prediction
    are_named = isinstance(given, Mapping) or (options.data is not None and isinstance(given, list))
    one_model = options.score is None and (compared or not (are_named and len(given) > 1))
    is_plain = options.prevalence is None and not options.has_inconclusive
    if options.class_score or options.label_confidence is not None:
        raise InputError(
            f"Sets of labels are judged by a {option('prediction')} or one {option('score')}."
        )
    if options.positive is None and not (allowed and one_model and is_plain):
        raise InputError(
            "The cells hold sets of labels, and this job takes one label at a time. Name one with "
            f"{option('positive')}."
        )
