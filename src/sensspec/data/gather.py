"""Read each source of a job, keep its eligible rows, join them, and decode their ratings."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from sensspec.data.columns import Column, check_roles_apart
from sensspec.data.derived import ranks_of, with_derived_columns, with_source_columns
from sensspec.data.first_command import first_command
from sensspec.data.join import joined, with_baseline
from sensspec.data.label_sets import LabelSets, holds_sets
from sensspec.data.layouts import (
    ReaderColumns,
    matching_columns,
    split_by_event,
    split_by_model,
    with_counts_of_events,
)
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
    RequestedColumn,
    baseline_request,
    columns_wanted,
    for_listing,
    paths_in,
    request_of,
    with_case_columns,
)
from sensspec.data.rows import Coded, Rows, locating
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
from sensspec.options import DESIGN_OPTIONS, Missing, Options
from sensspec.values.checks import check_distinct
from sensspec.values.labels import Label, as_labels, label_order, normalized
from sensspec.values.rules import is_rule, split_rule

_OUTPUTS = ("prediction", "score", "label_confidence", "test")
_BASELINE = "the baseline"


def decoded(rows: Rows, naming: LabelOptions, truths: Rows | None = None) -> Rows:
    """Turn ratings into ranks, and blank or unknown predictions into missing or inconclusive.

    `truths` has the truth, if `rows` may lack it.
    """
    coded, numbers, blanks = dict(rows.coded), dict(rows.numbers), dict(rows.blanks)
    warnings = rows.warnings
    for column, (codes, values) in rows.coded.items():
        if column.levels and not column.rule:
            ranks = ranks_of(column, coded.pop(column))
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


def _other_labels(rows: Rows, truths: Rows, column: Column, naming: LabelOptions) -> set[Label]:
    """Return the predicted labels that neither the user nor the truth names."""
    own = (c for c in truths.coded if c.role == "truth" and c.of_label == column.of_label)
    truth = () if (first := next(own)).rule else truths.coded[first].values
    known = {*naming.named, *naming.merge.values(), *(x for x in truth if x is not None)}
    if column.rule:
        known = {column.rule.positive, column.rule.negative, *naming.inconclusive}
    known |= {0, 1} if {*map(normalized, known)} <= {0, 1} else set()
    keys = set(map(normalized, known))
    said = {x for x in rows.coded[column].values if x is not None}
    kept = {
        x for x in said if x in known or ((rows.loose or x != str(x)) and normalized(x) in keys)
    }
    positive = set(map(normalized, naming.positive))
    all_positive = positive and set(map(normalized, kept)) <= positive and not naming.negative
    if said - kept and (all_positive or not kept) and not column.rule:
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
    may_lack_truth: bool = False,
    adapt: Callable[[Request], Request] = lambda request: request,
) -> tuple[Rows, Request]:
    """Read, select, join and decode the sources, and return the rows with their request.

    The sources stay open on the `stack`. With `compared`, each of several may be a model. `adapt`
    makes a job's own changes to the request. With `may_lack_truth`, some rows or all may have none.
    """
    sources = _Sources(options, stack)
    has_truth = options.has_truth or may_lack_truth
    if options.data is not None and not (has_truth and options.has_output):
        truths = {} if sources.truth is None else sources.preview(sources.truth, whole=True)
        raise first_command(sources.data, partial(sources.preview, whole=True), truths, options)
    if options.truth_data is not None and options.data is None:
        raise InputError(f"{option('truth_data')} needs the predictions as {option('data')}.")
    models = _model_sources(sources.data, options) if compared else {}
    options = _with_output_columns(options, sources, models, compared=compared)
    names = cache(partial(sources.names, *(models.values() or [sources.data]), sources.truth))
    is_joined = bool(models or {"truth_data", "baseline", "model"} & {*options.given})
    wanted = columns_wanted(options, names, may_lack_truth=True) if may_lack_truth else ()
    request = adapt(with_case_columns(request_of(options, wanted, names), is_joined=is_joined))
    if listing:
        request = for_listing(request, options, names)
    if models:
        request = _for_each_model(request, list(models), of_classes=bool(options.class_score))
    readers = ReaderColumns.of(request, names) if options.has_reader_columns else None
    request = readers.request if readers else request
    to_read = readers.request_to_read if readers else request
    to_read = to_read if options.events is None else with_counts_of_events(to_read)
    parts = _parts(sources, to_read, models)
    earlier = None if options.baseline is None else _baseline_part(sources, options, request)
    each_read = sources.read(parts | ({_BASELINE: (sources.baseline, earlier)} if earlier else {}))
    sides = dict(zip(parts, each_read, strict=False))
    new = list(sides.values())[-1]
    if options.model is not None:
        with locating(new):
            of_models, request = split_by_model(sides.popitem()[1], request)
        sides |= of_models
    rows = _as_one(sides, options, request)
    if not options.has_truth:
        rows, request = with_unknown_truth(rows, request)
    rows = readers.readings(rows) if readers else rows
    if options.events is not None:
        with locating(rows):
            rows = split_by_event(rows, request)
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


def with_unknown_truth(rows: Rows, request: Request) -> tuple[Rows, Request]:
    """Give rows that have no truth a column of it, in which every value is missing."""
    column = Column("truth", "truth", partial=True)
    nothing = Coded(np.zeros(len(rows.counts), np.uint8), [None])
    wanted = [RequestedColumn("truth", column), *request.wanted]
    return replace(rows, coded={column: nothing, **rows.coded}), replace(request, wanted=wanted)


def _may_lack_truth(request: Request) -> bool:
    return any(each.column.partial for each in request.with_role("truth"))


def _as_one(sides: Mapping[str, Rows], options: Options, request: Request) -> Rows:
    """Join the rows of several sources or models by ID."""
    if len(sides) == 1:
        return next(iter(sides.values()))
    has_baseline = options.baseline is not None
    partly_verified = _may_lack_truth(request) and options.truth_data is not None
    return joined(
        sides, options.missing, has_baseline=has_baseline, partly_verified=partly_verified
    )


def eligible_rows(data: Any, request: Request, stack: ExitStack) -> Rows:
    rows = stack.enter_context(read(data, with_source_columns(request)))
    rows = with_derived_columns(rows, request)
    stop_unless_accepted(rows.warnings, request.accepted)
    return rows


class _Sources:
    """A job's data, truth and baseline sources, made rereadable where they are read twice."""

    def __init__(self, options: Options, stack: ExitStack) -> None:
        self.options, self._stack = options, stack
        given = [options.truth, options.by, options.slice, options.test]
        typed = (x for each in given for x in (each if isinstance(each, list | tuple) else [each]))
        has_rule = options.data is not None and any(
            isinstance(x, str) and (":" in x or is_rule(x)) for x in typed
        )
        has_pattern = isinstance(options.class_score, str) or options.has_reader_columns
        has_pattern |= options.has_model_pattern
        twice = options.id is not None or bool(options.where) or has_rule or has_pattern
        twice |= not (options.has_truth and options.has_output)
        self.data, self.truth, self.baseline = (
            rereadable(each, stack, pipes=twice)
            for each in (options.data, options.truth_data, options.baseline)
        )

    def preview(self, data: Any, *, whole: bool = False) -> dict[str, Any]:
        """Return a source's first values. Unless `whole`, its header is found by a known name."""
        options = self.options
        truth = options.events if options.truth is None else options.truth
        truth = next(iter(truth)) if isinstance(truth, LabelColumns) else truth
        anchor = None if whole else next(iter(options.id_columns), truth)
        first_values = partial(preview, data, sheet=options.sheet, encoding=options.encoding)
        if rule := split_rule(anchor):  # which may be a column's name all the same
            with suppress(InputError):
                return first_values(anchor)
        return first_values(rule[0] if rule else anchor)

    def names(self, *sources: Any) -> list[str]:
        every = (each for each in sources if each is not None)
        return [name for each in every for name in self.preview(each)]

    def has(self, data: Any) -> Callable[[Column], bool]:
        names = set(map(normalized_name, self.names(data)))
        return lambda column: normalized_name(column.name) in names

    def read(self, parts: Mapping[str, tuple[Any, Request]]) -> Iterator[Rows]:
        """Read the eligible rows of each source in turn. `parts` is keyed by the source's title."""
        own = {title: (data, self._request_for(data, x)) for title, (data, x) in parts.items()}
        as_read = {title: (data, with_source_columns(x)) for title, (data, x) in own.items()}
        if len(own) > 1 and (paired := read_paired(as_read)):
            return map(with_derived_columns, paired, (request for _, request in own.values()))
        return (eligible_rows(data, request, self._stack) for data, request in own.values())

    def _request_for(self, data: Any, request: Request) -> Request:
        # A sheet or an encoding is for those of several sources that are files.
        others = self.data, self.truth, self.baseline
        if not paths_in(data) and any(map(paths_in, others)):
            request = replace(request, sheet=None, encoding=None)
        if request.position and request.with_role("truth") and self.truth is not None:
            request = replace(request, position=request.position._replace(model="the truth"))
        return request


def _with_output_columns(
    options: Options, sources: _Sources, models: Mapping[str, Any], *, compared: bool
) -> Options:
    """Return the options with the columns that a pattern matches, and each model's own."""
    found: dict[str, Any] = {}
    if isinstance(options.class_score, str):
        first = next(iter(models.values()), sources.data)
        found["class_score"] = _class_score_columns(options, sources.names(first))
    for name in ("score", "prediction") if compared and options.has_model_pattern else ():
        if isinstance(getattr(options, name), str | list | tuple) and not models:
            found[name] = _model_columns(options, name, sources.names(sources.data))
    for name in _OUTPUTS if models else ():
        if isinstance(given := getattr(options, name), LabelColumns):
            found[name] = LabelColumns(
                {ModelOutput(x, at): given[at] for x in models for at in given}
            )
        elif given is not None:
            found[name] = dict.fromkeys(models, given if isinstance(given, str) else given[0])
    return replace(options, **found) if found else options


def _model_columns(options: Options, name: str, columns: Sequence[str]) -> list[str]:
    """Return the columns of the models that an option names, with each pattern spelled out."""
    given = [str(each) for each in as_labels(name, getattr(options, name))]
    roles = "truth", "id", "by", "frequency", "run", "fold", *DESIGN_OPTIONS
    others = (getattr(options, each) for each in roles)
    taken, found = [x for each in others for x in as_labels(name, each)], []
    for each in given:
        if each in columns or "*" not in each:
            found.append(each)
        elif matches := matching_columns(each, columns, taken):
            found += matches.values()
        else:
            raise InputError(
                f"{option(name, each)} matches no column. The columns are "
                f"{listed(map(quoted, columns), most=20)}."
            )
    return found


def _class_score_columns(options: Options, names: Sequence[str]) -> dict[str, str]:
    """Return each class's column of scores, by the `class_score` pattern of their names."""
    pattern = str(options.class_score)
    if options.data is None:
        raise InputError(f"A pattern names columns, so it needs {option('data')}.")
    taken = options.truth, *options.id_columns, *as_labels("prediction", options.prediction)
    columns = matching_columns(pattern, names, taken)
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
    has_one &= sum(x is not None for x in (options.score, options.prediction, options.test)) < 2
    are_paired = options.id is not None and options.reader is None and options.model is None
    if not (are_paired and has_one) or isinstance(given, Mapping):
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


def _parts(
    sources: _Sources, request: Request, models: Mapping[str, Any]
) -> dict[str, tuple[Any, Request]]:
    """Return each source by its title, with the request for its own columns."""
    options = sources.options
    if sources.truth is not None:
        return _parts_of_join(sources, request, models or {"": sources.data})
    if options.data is not None:  # a rule's column is read in another role, which hides a clash
        own = (x for x in request.columns if x.role != "truth" or x.rule or options.test)
        check_roles_apart({column: normalized_name(column.name) for column in own})
    if not models:
        return {"the new data": (sources.data, request)}
    holders = {name: sources.has(data) for name, data in models.items()}

    def is_own(name: str, column: Column) -> bool:
        if column.traits.is_model_output:
            return column.model == name
        is_elsewhere = column.role != "id" and any(has(column) for has in holders.values())
        return holders[name](column) or not is_elsewhere

    return {
        _title(data, name): (data, request.part(partial(is_own, name)))
        for name, data in models.items()
    }


def _parts_of_join(
    sources: _Sources, request: Request, models: Mapping[str, Any]
) -> dict[str, tuple[Any, Request]]:
    """Return the parts of a join in which the truth has a source of its own.

    A column comes from each source that has it; but a model's output, from its own if it can.
    """
    truths = {normalized_name(each.column.name) for each in request.with_role("truth")}
    partly_verified = _may_lack_truth(request)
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
        if column.role == "model":
            return False
        if column.role == "column":
            return in_truth(column) and not in_model[""](column)
        if not column.traits.is_model_output:
            return in_truth(column)
        is_truth = normalized_name(column.name) in truths
        is_own = column.model or sources.options.model or is_truth or in_model[""](column)
        return not is_own and in_truth(column)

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
