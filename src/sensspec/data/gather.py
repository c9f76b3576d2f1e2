"""Read each source of a job, keep its eligible rows, join them, and decode their ratings."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column, check_roles_apart
from sensspec.data.first_command import first_command
from sensspec.data.groups import grouped, ungrouped
from sensspec.data.join import joined, with_baseline
from sensspec.data.label_sets import LabelSets, holds_sets
from sensspec.data.readers.column_names import normalized_name
from sensspec.data.readers.copies import display_name, rereadable, without_compression_suffix
from sensspec.data.readers.memory.containers import is_frame
from sensspec.data.readers.read import preview, read, read_paired
from sensspec.data.request import (
    NO_RESULT,
    LabelColumns,
    LabelOptions,
    ModelOutput,
    Request,
    baseline_request,
    for_listing,
    paths_in,
    request_of,
)
from sensspec.data.rows import CellError, Coded, Rows, locating
from sensspec.data.several_labels import check_takes_sets, labels_of, of_label, with_columns_of
from sensspec.errors import (
    InputError,
    Notice,
    counted,
    listed,
    option,
    quoted,
    stop_unless_accepted,
)
from sensspec.kernels.counting import codes_in_use
from sensspec.options import Missing, Options
from sensspec.values.checks import check_distinct
from sensspec.values.labels import Label, as_labels, label_order, normalized

_OUTPUTS = ("prediction", "score", "label_confidence")
_BASELINE = "the baseline"


def decoded(rows: Rows, naming: LabelOptions, truths: Rows | None = None) -> Rows:
    """Turn ratings into ranks, and blank or unknown predictions into missing or inconclusive.

    `truths` has the truth, if `rows` may lack it.
    """
    coded, numbers, blanks = dict(rows.coded), dict(rows.numbers), dict(rows.blanks)
    warnings = rows.warnings
    for column, (codes, values) in rows.coded.items():
        if column.levels:
            ranks = _ranks(column, coded.pop(column))
            numbers[column], blanks[column] = ranks, ranks < 0
        elif column.role == "prediction":
            others = _other_labels(rows, truths or rows, column, naming) if column.free else set()
            instead = NO_RESULT if "inconclusive" in (naming.others, naming.absent) else None
            blank = NO_RESULT if naming.absent == "inconclusive" else None
            if others:
                warnings += _about_others(rows, column, others, instead or "missing")
            values = [blank if x is None else instead if x in others else x for x in values]
            coded[column] = Coded(codes, values)
    return replace(rows, coded=coded, numbers=numbers, blanks=blanks, warnings=warnings)


def _ranks(column: Column, ratings: Coded) -> NDArray[np.int16]:
    rank = {normalized(level): index for index, level in enumerate(column.levels)}
    codes, values = ratings
    used = (values[code] for code in codes_in_use(codes, len(values)))
    if unknown := [x for x in dict.fromkeys(used) if x is not None and normalized(x) not in rank]:
        raise CellError(
            f"{column.title} holds {listed(map(quoted, unknown))}",
            column,
            unknown[0],
            f", which {option('order')} lacks. List every level, or name a code for a missing "
            f"value with {option('na')}.",
        )
    return np.array([-1 if x is None else rank.get(normalized(x), -1) for x in values], "i2").take(
        codes
    )


def _other_labels(rows: Rows, truths: Rows, column: Column, naming: LabelOptions) -> set[Label]:
    """Return the predicted labels that neither the user nor the truth names."""
    own = (c for c in truths.coded if c.role == "truth" and c.of_label == column.of_label)
    truth = truths.coded[next(own)].values
    known = {*naming.named, *naming.merge.values(), *(x for x in truth if x is not None)}
    known |= {0, 1} if {*map(normalized, known)} <= {0, 1} else set()
    keys = set(map(normalized, known))
    said = {x for x in rows.coded[column].values if x is not None}
    kept = {
        x for x in said if x in known or ((rows.loose or x != str(x)) and normalized(x) in keys)
    }
    positive = set(map(normalized, naming.positive))
    all_positive = positive and set(map(normalized, kept)) <= positive and not naming.negative
    if said - kept and (all_positive or not kept):
        raise InputError(
            f"{column.title} has {'no negative label' if kept else 'no label'} that is known, and "
            f"holds {listed(map(quoted, sorted(said - kept, key=label_order)), most=5)}. Name its "
            f"own labels with {option('positive')} and {option('negative')}."
        )
    return said - kept


def _about_others(
    rows: Rows, column: Column, others: set[Label], outcome: str
) -> tuple[Notice, ...]:
    codes, values = rows.coded[column]
    sizes = np.bincount(codes, rows.counts, len(values)) * [x in others for x in values]
    if not (total := int(sizes.sum())):
        return ()
    commonest = (values[code] for code in np.argsort(-sizes, kind="stable")[:3] if sizes[code])
    message = (
        f"{column.title} has other labels in {counted(total, 'row')}, such as "
        f"{listed(map(quoted, commonest))}. They count as {outcome.strip('()')}."
    )
    return (Notice("other_labels", message),)


def gather(
    options: Options,
    stack: ExitStack,
    *,
    compared: bool,
    listing: bool = False,
    several_labels: bool = False,
    adapt: Callable[[Request], Request] = lambda request: request,
) -> tuple[Rows, Request]:
    """Read, select, join and decode the sources, and return the rows with their request.

    The sources stay open on the `stack`. With `compared`, each of several may be a model. `adapt`
    makes a job's own changes to the request.
    """
    sources = _Sources(options, stack)
    if options.data is not None and not _names_truth_and_output(options):
        truths = {} if sources.truth is None else sources.preview(sources.truth, whole=True)
        raise first_command(sources.preview(sources.data, whole=True), truths, options)
    if options.truth_data is not None and options.data is None:
        raise InputError(f"{option('truth_data')} needs the predictions as {option('data')}.")
    models = _model_sources(sources.data, options) if compared else {}
    options = _with_output_columns(options, sources, models)
    own = models.values() or [sources.data]
    request = request_of(options, names=partial(sources.names, *own, sources.truth))
    request = adapt(request)
    if listing:
        request = for_listing(request, options)
    if models:
        request = _for_each_model(request, list(models), of_classes=bool(options.class_score))
    parts = {"the new data": (sources.data, request)}
    if options.truth_data is not None:
        parts = _parts_of_join(sources, request, models or {"": sources.data})
    earlier = None if options.baseline is None else _baseline_part(sources, options, request)
    each_read = sources.read(parts | ({_BASELINE: (sources.baseline, earlier)} if earlier else {}))
    sides = dict(zip(parts, each_read, strict=False))
    rows = new = list(sides.values())[-1]
    if options.truth_data is not None:
        has_baseline, partly_verified = earlier is not None, options.verified is not None
        rows = joined(
            sides, options.missing, has_baseline=has_baseline, partly_verified=partly_verified
        )
    old = None if earlier is None else next(each_read)
    if holds_sets(rows):
        check_takes_sets(options, allowed=several_labels, compared=compared)
        sets = LabelSets(rows, request, options.label_separator)
        rows, request = sets.rows(rows), sets.request(request)
        old, earlier = old and sets.rows(old), earlier and sets.request(earlier)
    with locating(rows):
        rows = decoded(rows, request.naming)
    if earlier is None or old is None:
        return rows, request
    rows = _join_baseline(rows, new, old, request, options.missing)
    more = [each for each in earlier.wanted if each.column.role not in ("id", "weight")]
    return rows, replace(request, wanted=[*request.wanted, *more])


def eligible_rows(data: Any, request: Request, stack: ExitStack) -> Rows:
    rows = grouped(stack.enter_context(read(data, ungrouped(request))), request)
    stop_unless_accepted(rows.warnings, request.accepted)
    return rows


class _Sources:
    """A job's data, truth and baseline sources, made rereadable where they are read twice."""

    def __init__(self, options: Options, stack: ExitStack) -> None:
        self.options, self._stack = options, stack
        looked_at = options.id is not None or options.where or isinstance(options.class_score, str)
        by = options.by if isinstance(options.by, list | tuple) else [options.by]
        has_colon = options.data is not None and any(":" in x for x in by if isinstance(x, str))
        twice = bool(looked_at) or has_colon or not _names_truth_and_output(options)
        self.data, self.truth, self.baseline = (
            rereadable(each, stack, pipes=twice)
            for each in (options.data, options.truth_data, options.baseline)
        )

    def preview(self, data: Any, *, whole: bool = False) -> dict[str, Any]:
        options = self.options
        truth = (
            next(iter(options.truth)) if isinstance(options.truth, LabelColumns) else options.truth
        )
        anchor = None if whole else options.id or truth
        return preview(data, anchor, options.sheet, options.encoding)

    def names(self, *sources: Any) -> list[str]:
        every = (each for each in sources if each is not None)
        return [name for each in every for name in self.preview(each)]

    def has(self, data: Any) -> Callable[[Column], bool]:
        names = set(map(normalized_name, self.names(data)))
        return lambda column: normalized_name(column.name) in names

    def read(self, parts: Mapping[str, tuple[Any, Request]]) -> Iterator[Rows]:
        """Read the eligible rows of each source in turn. `parts` is keyed by the source's title."""
        own = {title: (data, self._request_for(data, x)) for title, (data, x) in parts.items()}
        as_read = {title: (data, ungrouped(request)) for title, (data, request) in own.items()}
        if len(own) > 1 and (paired := read_paired(as_read)):
            return map(grouped, paired, (request for _, request in own.values()))
        return (eligible_rows(data, request, self._stack) for data, request in own.values())

    def _request_for(self, data: Any, request: Request) -> Request:
        # A sheet or an encoding is for those of several sources that are files.
        others = self.data, self.truth, self.baseline
        if not paths_in(data) and any(map(paths_in, others)):
            request = replace(request, sheet=None, encoding=None)
        if request.position and request.with_role("truth") and self.truth is not None:
            request = replace(request, position=request.position._replace(model="the truth"))
        return request


def _names_truth_and_output(options: Options) -> bool:
    judged = options.prediction, options.score, options.class_score
    return options.truth is not None and any(each is not None for each in judged)


def _with_output_columns(options: Options, sources: _Sources, models: Mapping[str, Any]) -> Options:
    """Return the options with the columns that a pattern matches, and each model's own."""
    found: dict[str, Any] = {}
    if isinstance(options.class_score, str):
        first = next(iter(models.values()), sources.data)
        found["class_score"] = _class_score_columns(options, sources.names(first))
    for name in _OUTPUTS if models else ():
        if isinstance(given := getattr(options, name), LabelColumns):
            found[name] = LabelColumns(
                {ModelOutput(x, at): given[at] for x in models for at in given}
            )
        elif given is not None:
            found[name] = dict.fromkeys(models, given if isinstance(given, str) else given[0])
    return replace(options, **found) if found else options


def _class_score_columns(options: Options, names: Sequence[str]) -> dict[str, str]:
    """Return each class's column of scores, by the `class_score` pattern of their names."""
    pattern = str(options.class_score)
    if options.data is None:
        raise InputError(f"A pattern names columns, so it needs {option('data')}.")
    before, after = map(re.escape, pattern.split("*"))
    taken = {options.truth, options.id, *as_labels("prediction", options.prediction)}
    found = (re.fullmatch(f"{before}(.+){after}", name.strip(), re.IGNORECASE) for name in names)
    columns = {each[1]: each[0] for each in found if each and each[0] not in taken}
    if len(columns) < 2:
        raise InputError(
            f"{option('class_score', pattern)} matches {counted(len(columns), 'column')}, and each "
            f"class needs one. The columns are {listed(map(quoted, names), most=20)}."
        )
    return columns


def _model_sources(data: Any, options: Options) -> dict[str, Any]:
    """Return the sources by model name if each holds one model, and otherwise none."""
    given = options.judged
    if isinstance(given, LabelColumns) and not isinstance(next(iter(given)), ModelOutput):
        given = None  # one column for each label is the output of one model
    has_one = given is None or isinstance(given, str) or len(given) == 1
    has_one &= options.score is None or options.prediction is None
    if options.truth_data is None or not has_one or isinstance(given, Mapping):
        return {}
    if isinstance(data, Mapping):
        are_sources = all(paths_in(each) or is_frame(each) for each in data.values())
        is_listing = any(isinstance(each, list | tuple) for each in data.values())
        return {str(k): v for k, v in data.items()} if are_sources and not is_listing else {}
    if not isinstance(data, list | tuple) or len(data) < 2 or isinstance(data[0], Mapping):
        return {}
    if not (paths := [Path(display_name(path)) for path in paths_in(data)]):
        return {f"model {number}": each for number, each in enumerate(data, 1)}
    stems = [Path(without_compression_suffix(path.name)).stem for path in paths]
    names = stems if len(set(stems)) == len(stems) else list(map(str, paths))
    check_distinct(names)
    return dict(zip(names, data, strict=True))


def _for_each_model(request: Request, models: list[str], *, of_classes: bool) -> Request:
    """Return the request with each output column marked with the model whose source holds it."""
    wanted = []
    for each in request.wanted:
        owners = models if of_classes and each.column.role == "score" else [each.name]
        if each.column.traits.is_model_output:
            wanted += [each._replace(column=each.column._replace(model=x)) for x in owners]
        else:
            wanted.append(each)
    return replace(request, wanted=wanted)


def _parts_of_join(
    sources: _Sources, request: Request, models: Mapping[str, Any]
) -> dict[str, tuple[Any, Request]]:
    """Return each source of a join by its title, with the request for its own columns.

    A column comes from each source that has it; but a model's output, from its own if it can.
    """
    truths = {normalized_name(each.column.name) for each in request.with_role("truth")}
    partly_verified = sources.options.verified is not None
    in_truth = sources.has(sources.truth)
    in_model = {name: sources.has(data) for name, data in models.items()}

    def from_truth(column: Column) -> bool:
        if column.role in ("truth", "id"):
            return True
        if partly_verified:  # the truth's source may lack the other cases, so it comes last
            is_elsewhere = column.traits.is_model_output or any(
                has(column) for has in in_model.values()
            )
            return in_truth(column) and not is_elsewhere and column.role not in ("match", "bound")
        if column.role == "column":
            return in_truth(column) and not in_model[""](column)
        if not column.traits.is_model_output:
            return in_truth(column)
        is_truth = normalized_name(column.name) in truths
        return not (column.model or is_truth or in_model[""](column)) and in_truth(column)

    def from_model(name: str, column: Column) -> bool:
        if column.traits.is_model_output:
            return column.model == name and not from_truth(column)
        is_here = in_model[name](column) or not from_truth(column)
        return column.role == "id" or (is_here and column.role != "truth")

    own = {_title(sources.truth, "the truth"): (sources.truth, request.part(from_truth))}
    for name, data in models.items():
        title = _title(data, name or "the data")
        own[title + " again" * (title in (*own, _BASELINE))] = (
            data,
            request.part(partial(from_model, name)),
        )
    truth_paths = [os.path.realpath(path) for path in paths_in(sources.truth)]
    if any(os.path.realpath(x) in truth_paths for data in models.values() for x in paths_in(data)):
        check_roles_apart({column: normalized_name(column.name) for column in request.columns})
    return own


def _title(data: Any, otherwise: str) -> str:
    return listed(map(display_name, paths_in(data)), most=2) or otherwise


def _baseline_part(sources: _Sources, options: Options, request: Request) -> Request:
    """Return the baseline's request, with only the conditions whose columns it has."""
    earlier = baseline_request(options, request)
    if not request.conditions:
        return earlier
    has = sources.has(sources.baseline)
    return replace(earlier, conditions=[x for x in request.conditions if has(x.column)])


def _join_baseline(rows: Rows, own: Rows, old: Rows, request: Request, missing: Missing) -> Rows:
    """Return the rows with the baseline's columns added. `own` is the new data before any join."""
    with locating(rows), locating(old):
        old, new = decoded(old, request.naming, rows), rows
        labels: Sequence[Label | None] = labels_of(request)
        for label in labels or [None]:  # each has its own complete rows
            paired = with_baseline(of_label(new, label), own, of_label(old, label), missing)
            rows = paired if label is None else with_columns_of(rows, paired)
    return rows
