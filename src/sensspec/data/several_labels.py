"""Several true labels for each case. Each is a task of two classes, on the rows that have it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sensspec.data.readers.memory.containers import are_sets_of_names, named_columns
from sensspec.data.request import LabelColumns, Request
from sensspec.data.rows import Rows
from sensspec.errors import InputError, listed, option, quoted
from sensspec.options import Options
from sensspec.values.labels import Label

_OF_ONE_TRUTH = (
    "class_score",
    "label_confidence",
    "background",
    "inconclusive",
    "prevalence",
    "label_separator",
)


def with_label_columns(options: Options, *, allowed: bool) -> Options:
    """Return the options with several true labels, and what is judged, each as `LabelColumns`."""
    judged = "prediction" if options.score is None else "score"
    if options.data is not None and isinstance(options.truth, list | tuple):
        if len(options.truth) == 1:
            return replace(options, truth=options.truth[0])
        if not all(isinstance(name, str) for name in options.truth):
            return options
        if not allowed:
            raise _one_at_a_time()
        truths, outputs = LabelColumns(zip(options.truth, options.truth, strict=True)), []
        if len(truths) < len(options.truth):
            raise InputError(f"{option('truth')} names a column twice. Name each label once.")
        if (given := getattr(options, judged)) is not None:
            outputs = list(given) if isinstance(given, list | tuple) else [given]
    elif are_sets_of_names(options.truth) and options.positive is None:
        return options
    elif options.data is None and (truths := _columns(options.truth)):
        if not (found := _columns(getattr(options, judged))):
            return options
        if not allowed:
            raise _one_at_a_time()
        if set(found) == set(truths) and list(found) != list(truths):
            raise InputError(
                f"The truth and the {judged} have their columns in different orders: "
                f"{listed(map(quoted, truths))}, and {listed(map(quoted, found))}. Put both in one."
            )
        outputs = list(found.values())
    else:
        return options
    for name in options.given:
        if name in _OF_ONE_TRUTH or (
            name in ("missing", "other_labels") and options.has_inconclusive
        ):
            raise InputError(
                f"{option(name)} does not go with several labels as it is given. Drop it, or "
                "judge one label at a time."
            )
    if len(outputs) != len(truths):
        raise InputError(
            f"There are {len(truths)} true labels and {len(outputs)} to judge. Give each "
            f"{option('truth')} its own {option('prediction')} or {option('score')}, in order."
        )
    changes: dict[str, Any] = {judged: LabelColumns(zip(truths, outputs, strict=True))}
    return replace(options, truth=truths, **changes)


def _one_at_a_time() -> InputError:
    return InputError(
        "Several labels work in a report, a threshold and a check. Here, give one "
        f"{option('truth')}."
    )


def _columns(table: Any) -> LabelColumns:
    """Those of a frame or a 2-D array, if it has two or more."""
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
    """Empty unless there are several."""
    found = (each.column.of_label for each in request.wanted)
    return list(dict.fromkeys(label for label in found if label is not None))


def of_label(rows: Rows, label: Label | None) -> Rows:
    """Without the columns of the other labels."""
    columns = *rows.coded, *rows.numbers
    return rows.without({c for c in columns if c.of_label is not None and c.of_label != label})


def with_columns_of(rows: Rows, other: Rows) -> Rows:
    """Both have the same entries."""
    return replace(
        rows,
        coded={**rows.coded, **other.coded},
        numbers={**rows.numbers, **other.numbers},
        blanks={**rows.blanks, **other.blanks},
        origin={**rows.origin, **other.origin},
        steps={**rows.steps, **other.steps},
        warnings=tuple(dict.fromkeys(rows.warnings + other.warnings)),
    )


def check_takes_sets(options: Options, *, allowed: bool) -> None:
    """Refuse sets of labels where each label cannot be judged, and no one label is named."""
    given = options.prediction
    are_named = isinstance(given, Mapping) or (options.data is not None and isinstance(given, list))
    one_model = options.score is None and not (are_named and len(given) > 1)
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
