"""What to read and how its labels were named, from the options."""

import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple, cast, get_args

from sensspec.data.columns import (
    Column,
    Condition,
    Role,
    conditions_of,
    recodings_of,
    with_na_codes,
    with_recoding,
)
from sensspec.errors import InputError, counted, listed, option, quoted
from sensspec.options import DESIGN_OPTIONS, Missing, Options, OtherLabels, Resolution
from sensspec.values.binning import UNITS
from sensspec.values.checks import (
    NOBODY,
    Direction,
    FilePath,
    RatingLevel,
    Threshold,
    check_distinct,
    checked_choice,
    checked_threshold,
)
from sensspec.values.labels import (
    Label,
    as_labels,
    distinct_labels,
    merged_names,
    named,
    normalized,
    normalized_text,
    parse_number,
)
from sensspec.values.rules import Rule, is_rule, parse_rule
from sensspec.values.tensors import scalar

BASELINE = "\0baseline"  # the name of the last release's model, which no column can have
_OPTIONS_NAMED_AS_ROLES = (
    *("truth", "prediction", "by", "id", "frequency"),
    *(*DESIGN_OPTIONS, "reader", "run", "fold", "model"),
)
NO_RESULT = "(inconclusive)"  # the label of a prediction that is missing, or that no one named


@dataclass(frozen=True)
class LabelOptions:
    """What the user said about labels. `merge` gives the new name of each merged label.

    `others` says what becomes of the predictions that are not named, and `absent` of missing ones.
    """

    positive: Sequence[Label] = ()
    negative: Sequence[Label] = ()
    inconclusive: Sequence[Label] = ()
    labels: Sequence[Label] = ()
    merge: Mapping[Label, Label] = field(default_factory=dict)
    one_vs_rest: bool = False
    ordered: bool = False
    background: Sequence[Label] = ()
    others: OtherLabels = "error"
    absent: Missing = "error"

    @property
    def named(self) -> tuple[Label, ...]:
        sides = *self.positive, *self.negative, *self.inconclusive, *self.background
        return *sides, *self.labels, *self.merge

    @property
    def has_inconclusive(self) -> bool:
        return bool(self.inconclusive) or "inconclusive" in (self.others, self.absent)


class LabelColumns(dict[Any, Any]):
    """A column's name, or an array, for each of several true labels, or for each `ModelOutput`."""


class ModelOutput(NamedTuple):
    """The key of what one of several models says of one label."""

    model: str
    label: Label

    def __str__(self) -> str:
        return f"{self.label} of {self.model}"


class RequestedColumn(NamedTuple):
    """A column to read. It is called `name` in the result, and `given` is its array, if any."""

    name: Any
    column: Column
    given: object = None
    threshold: Threshold | None = None


@dataclass(frozen=True)
class Request:
    """The columns to read, the truth first, and how to read them.

    costs:        `cost_fn` and `cost_fp`, as the options give them.
    position:     if rows are to be listed, the column that says where each entry came from.
    are_risks:    scores count by their values, and not only by their order.
    are_classes:  scores are class scores, which are compared within a row.
    calls_only:   an engine may reduce a score to the prediction that it leads to.
    cuts:         grouped scores keep their counts exact here, as at their thresholds.
    words:        the display names of some columns.
    accepted:     the codes of the stops that are only warnings.
    tests:        the rules that will be applied to scores, whose curves are wanted too.
    found_labels: the labels that came out of cells that hold sets.
    """

    wanted: Sequence[RequestedColumn]
    naming: LabelOptions
    sheet: str | None = None
    encoding: str | None = None
    resolution: Resolution = None
    conditions: Sequence[Condition] = ()
    costs: Mapping[str, Any] = field(default_factory=dict)
    position: Column | None = None
    are_risks: bool = False
    are_classes: bool = False
    calls_only: bool = False
    cuts: tuple[float, ...] = ()
    words: Mapping[str, str] = field(default_factory=dict)
    accepted: tuple[str, ...] = ()
    softmax: bool = False
    found_labels: tuple[Label, ...] = ()
    tests: tuple[Rule, ...] = ()

    @cached_property
    def columns(self) -> dict[Column, str]:
        """Each distinct column, with its alias inside a query."""
        every = [each.column for each in self.wanted] + [each.column for each in self.conditions]
        every.sort(key=lambda column: column.role == "column")  # `counted` keeps its names
        return {column: f"v{number}" for number, column in enumerate(dict.fromkeys(every))}

    @property
    def counted(self) -> "Request":
        """The request without the columns that are only `shown`."""
        return self.part(lambda column: column.role != "column") if self.position else self

    @property
    def shown(self) -> dict[Column, str]:
        """The columns that are read only for the rows that are listed."""
        return {column: name for column, name in self.columns.items() if column.role == "column"}

    def part(self, keep: Callable[[Column], bool]) -> "Request":
        """Return the request with only the columns, and their conditions, that `keep` accepts."""
        wanted = [each for each in self.wanted if keep(each.column)]
        conditions = [each for each in self.conditions if keep(each.column)]
        return replace(self, wanted=wanted, conditions=conditions)

    def of_label(self, label: Label | None) -> "Request":
        """Return the request without the columns of any other label."""
        return self.part(lambda column: column.of_label in (None, label))

    def with_role(self, role: Role) -> list[RequestedColumn]:
        return [each for each in self.wanted if each.column.role == role]

    def rules_on(self, column: Column) -> list[Rule]:
        return [x for x in self.tests if x.column == column.name and column.role == "score"]

    @property
    def unbounded_columns(self) -> list[Column]:
        """The columns whose distinct values may grow in number with the rows, even in an engine."""
        roles = {"cluster", "case", "id", "cost", "slice"}
        if not self.calls_only:
            roles |= {"label_confidence"} if self.resolution else {"label_confidence", "score"}
        return [column for column in self.columns if column.role in roles]


def request_of(
    options: Options,
    wanted: Sequence[RequestedColumn] = (),
    names: Callable[[], Collection[str]] = list,
) -> Request:
    """Build the request that the options describe. `names` returns the source's column names."""
    classes = distinct_labels(as_labels("labels", options.labels))
    wanted = _with_groupings(list(wanted or _with_truth(options, names)), names)
    has_ratings = options.score is not None or any(each.column.levels for each in wanted)
    order = [] if has_ratings else _class_order(options)
    if classes and order and list(map(normalized, classes)) != list(map(normalized, order)):
        raise InputError(f"{option('order')} and {option('labels')} differ. Give only the first.")
    naming = LabelOptions(
        as_labels("positive", options.positive),
        as_labels("negative", options.negative),
        as_labels("inconclusive", options.inconclusive),
        classes or order or list(options.class_score or ()),
        merged_names({} if options.merge is None else options.merge),
        options.one_vs_rest,
        bool(order),
        as_labels("background", options.background),
        options.other_labels,
        options.missing,
    )
    conditions = conditions_of(options.where, names)
    used = [each.column.name for each in wanted] + [each.column.name for each in conditions]
    used += [each.column.name for each in _listing_columns(options, "slice", names)]
    coded = partial(_with_codes, options=options, names=used)
    conditions = [each._replace(column=coded(each.column)) for each in conditions]
    wanted = [_with_display_names(x._replace(column=coded(x.column)), options.name) for x in wanted]
    codes = {normalized(x) for each in wanted if each.column.is_label for x in each.column.na}
    if both := [label for label in naming.named if normalized(label) in codes]:
        raise InputError(f"{quoted(both[0])} is named as a label and in {option('na')}. Drop one.")
    reading = options.sheet, options.encoding, options.resolution
    costs = {"cost_fn": options.cost_fn, "cost_fp": options.cost_fp}
    request = Request(wanted, naming, *reading, conditions, costs, words=options.name or {})
    request = replace(request, are_classes=bool(options.class_score), softmax=options.softmax)
    return replace(request, accepted=options.accepted)


def _with_codes(column: Column, options: Options, names: Collection[str]) -> Column:
    """Return a column with what `na` and `recode` say of it. `names` are all the columns used."""
    column = with_na_codes(column, as_labels("na", options.na), names)
    changes = recodings_of(options.recode, names).get(normalized_text(column.name), {})
    return with_recoding(column, changes)


def _with_display_names(each: RequestedColumn, names: Mapping[str, str] | None) -> RequestedColumn:
    """Return a wanted column with the display names that the `name` option gives."""
    label = each.column.of_label
    column = each.column._replace(of_label=named(label, str(label), names))
    return each._replace(name=named(each.name, column.name, names), column=column)


def with_case_columns(request: Request, *, is_joined: bool) -> Request:
    """Read the IDs as naming cases, unless they only join sources that have each case once.

    Where each reader or run repeats the cases, rows are joined by the two together.
    """
    ids, repeaters = request.with_role("id"), request.with_role("reader") + request.with_role("run")
    if is_joined and not repeaters:
        return request
    wanted = [
        x._replace(column=x.column._replace(role="case")) if x.column.role == "id" else x
        for x in request.wanted
    ]
    keys = (x.column.name for x in (*ids, *repeaters) if is_joined)
    return replace(request, wanted=[*wanted, *(RequestedColumn(x, Column(x, "id")) for x in keys)])


def for_listing(
    request: Request, options: Options, names: Callable[[], Collection[str]]
) -> Request:
    """Add the columns that a list of errors searches, and those it shows as written (no `na`)."""
    options.keep_apart("class_score", "threshold", "errors are listed for the highest score")
    more = _listing_columns(options, "slice", names) + _listing_columns(options, "column", names)
    used = [column.name for column in request.columns] + [each.column.name for each in more]
    more = [x._replace(column=_with_codes(x.column, options, used)) for x in more]
    wanted = [*request.wanted, *(_with_display_names(each, options.name) for each in more)]
    return replace(request, wanted=wanted, position=Column("row", "row"), calls_only=True)


def _listing_columns(
    options: Options, role: Role, names: Callable[[], Collection[str]]
) -> list[RequestedColumn]:
    given = _given_columns(options, role, getattr(options, role))
    wanted = [RequestedColumn(x, Column(source, role, free=True), y) for x, source, y in given]
    return _with_groupings(wanted, names)


def _with_groupings(
    wanted: list[RequestedColumn], names: Callable[[], Collection[str]]
) -> list[RequestedColumn]:
    """Parse `when:month` and `age:40,65` into periods and bands, unless a column has that name."""
    found = []
    for each in wanted:
        name, _, how = (typed := each.column.name).rpartition(":")
        if (role := each.column.role) in ("by", "slice") and name and each.given is None:
            known = set(map(normalized_text, names()))
            rule = {} if normalized_text(typed) in known else _grouping(how.strip().lower())
            if not rule and normalized_text(name) in known and normalized_text(typed) not in known:
                raise InputError(
                    f"{option(role, typed)} names no way to group. After the colon, give "
                    f"{listed(UNITS, last='or')}; or rising cuts for bands, such as 40,65."
                )
            if rule:
                alone = sum(x.column.name.startswith(f"{name}:") for x in wanted) == 1
                alone &= not any(x.name == name and x.column.role == role for x in wanted)
                column = each.column._replace(name=name, **rule)
                each = each._replace(name=name if alone and each.name == typed else each.name)
                each = each._replace(column=column)
        found.append(each)
    return found


def _grouping(how: str) -> dict[str, Any]:
    if how in UNITS:
        return {"period": how}
    try:
        cuts = tuple(map(parse_number, how.split(",")))
    except ValueError:
        return {}
    is_rising = all(a < b for a, b in pairwise([-math.inf, *cuts, math.inf]))
    return {"cuts": cuts, "cuts_as_typed": how} if is_rising else {}


def baseline_request(options: Options, new: Request) -> Request:
    """Return the request for the same truth, output and weights in the baseline's rows."""
    old = options.baseline_threshold
    levels = next((each.column.levels for each in new.with_role("score")), ())
    threshold = None if old is None else _threshold(levels, old)
    exact = (threshold,) if isinstance(threshold, int | float) else ()
    roles = {"prediction", "id", *(["truth", "weight"] if options.truth_data is None else [])}
    if options.prediction is None or not options.class_score:
        roles |= {"score", "label_confidence"}
    wanted = [
        RequestedColumn(
            name if options.class_score and column.role == "score" else BASELINE,
            column._replace(of_baseline=True, thresholds=column.thresholds + exact),
            threshold=own if threshold is None else threshold,
        )
        for name, column, _, own in new.wanted
        if column.role in roles
    ]
    return replace(new, wanted=wanted)


def thresholds_of(options: Options, columns: Sequence[str]) -> list[Threshold | None]:
    """Return the threshold for each of these columns of scores."""
    given = zip(_one_per_score("threshold", options.threshold, len(columns)), columns, strict=True)
    return [None if x is None else _threshold(levels_of(options, name), x) for x, name in given]


def levels_of(options: Options, column: str | None = None) -> list[Label]:
    """Return the levels of the ratings in a column, the lowest first; none if it holds numbers."""
    given = options.order
    if isinstance(given, Mapping):
        own = (
            x
            for name, x in given.items()
            if normalized_text(str(name)) == normalized_text(column or "")
        )
        given = next(own, None)
    levels = as_labels("order", given)
    check_distinct(str(normalized(level)) for level in levels)
    return levels


def check_scales_are_used(options: Options, columns: Iterable[str]) -> None:
    known = set(map(normalized_text, columns))
    for name in options.order if isinstance(options.order, Mapping) else ():
        if normalized_text(str(name)) not in known:
            raise InputError(
                f"{option('order')} names the column {quoted(name)}, which is not judged as a "
                "rating. Name a score; or for ordered classes, give the levels alone."
            )


def _class_order(options: Options) -> list[Label]:
    check_scales_are_used(options, [])
    return levels_of(options)


def _threshold(levels: Sequence[Label], given: Any) -> Threshold:
    if not levels or given == NOBODY:
        return checked_threshold("threshold", given)
    for rank, level in enumerate(levels):
        if normalized(level) == normalized(scalar(given)):
            return RatingLevel(rank, str(level))
    known = listed(map(quoted, levels), most=12, last="or")
    raise InputError(
        f"{option('threshold', given)} is no level of {option('order')}. Give {known}."
    )


def paths_in(data: object) -> list[FilePath]:
    """Return the paths that `data` names; none if it is a frame."""
    items: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    return items if all(isinstance(item, str | os.PathLike) for item in items) else []


def _with_truth(options: Options, names: Callable[[], Collection[str]]) -> list[RequestedColumn]:
    if not options.has_truth:
        raise InputError(
            f"The true results are not given. Give {option('truth')} with {option('prediction')} "
            f"or {option('score')}; or {option('counts')}; or {option('matrix')}."
        )
    return columns_wanted(options, names)


def columns_wanted(
    options: Options, names: Callable[[], Collection[str]] = list, *, may_lack_truth: bool = False
) -> list[RequestedColumn]:
    """Return the columns that the options name, the truth first."""
    scores = _given_columns(options, "score", options.class_score or options.score)
    confident = _named_confidence(options)
    for name in ("direction", "resolution", "threshold"):
        is_idle = not confident and not scores
        if name in options.given and is_idle:
            raise InputError(f"{option(name)} applies only to {option('score')}. Drop it.")
    for name in ("where", "test", "model", *["reader"] * options.has_reader_columns):
        if name in options.given and options.data is None:
            raise InputError(f"{option(name)} names columns, so it needs {option('data')}.")
    roles = {name: cast(Role, name) for name in _OPTIONS_NAMED_AS_ROLES}
    traits: dict[Role, dict[str, Any]] = {
        "prediction": {"free": options.other_labels != "error"},
        "truth": {"partial": may_lack_truth or options.verified is not None},
    }
    if options.label_separator is not None:
        traits = {role: each | {"of_sets": True, "free": True} for role, each in traits.items()}
    wanted = [
        RequestedColumn(name, Column(source, role, **traits.get(role, {})), given)
        for keyword, role in roles.items()
        for name, source, given in _given_columns(options, keyword, getattr(options, keyword))
    ]
    wanted = _with_rules(wanted, options, names)
    for name in options.cost_columns:
        if options.data is None and isinstance(getattr(options, name), str):
            raise InputError(f"{option(name)} names a column, so it needs {option('data')}.")
        ((_, source, given),) = _given_columns(options, name, getattr(options, name))
        wanted.append(
            RequestedColumn(name, Column(name if options.data is None else source, "cost"), given)
        )
    limits = thresholds_of(options, [source for _, source, _ in scores or confident])
    if options.class_score and options.threshold is not None:
        _check_abstention(options, limits)
    exact = tuple(limit for limit in limits if isinstance(limit, int | float))
    direction = "higher" if options.direction is None else options.direction
    directions = _one_per_score("direction", direction, len(scores))
    ruled = [each.column.name for each in wanted if each.column.rule]
    check_scales_are_used(options, [*ruled, *(source for _, source, _ in scores)])
    for (name, source, given), way, limit in zip(scores, directions, limits, strict=False):
        lower = checked_choice("direction", way, get_args(Direction)) == "lower"
        levels = () if options.score is None else tuple(levels_of(options, source))
        column = Column(source, "score", lower, exact, levels=levels)
        wanted.append(RequestedColumn(name, column, given, limit))
    for (name, source, given), limit in zip(confident, limits, strict=False):
        wanted.append(
            RequestedColumn(name, Column(source, "label_confidence", False, exact), given, limit)
        )
    if not any(each.column.traits.is_model_output for each in wanted):
        raise InputError(
            f"Name what to evaluate, with {option('prediction')} or {option('score')}."
        )
    return list(map(_of_its_label, wanted)) if isinstance(options.truth, LabelColumns) else wanted


def _check_abstention(options: Options, thresholds: Sequence[Threshold | None]) -> None:
    if (
        len(set(thresholds)) > 1
        or {"resolution", "direction"} & {*options.given}
        or (options.baseline is not None and options.prediction is not None)
    ):
        raise InputError(
            f"With {option('class_score')}, {option('threshold')} is the highest score under which "
            f"the model abstains. Give one for all classes, with no {option('resolution')} or "
            f"{option('direction')}, and against a baseline no {option('prediction')}."
        )


def _with_rules(
    wanted: list[RequestedColumn], options: Options, names: Callable[[], Collection[str]]
) -> list[RequestedColumn]:
    """Parse a truth that is a rule or a count of events, and add each test as a prediction."""
    found = [
        RequestedColumn(name, Column(source, "truth", rule=Rule(source)), given)
        for name, source, given in _given_columns(options, "events", options.events)
    ]
    for each in wanted:
        text = each.column.name
        may_be_rule = each.column.role == "truth" and each.given is None and is_rule(text)
        if may_be_rule and normalized_text(text) not in map(normalized_text, names()):
            column, *others = _columns_of_rule(each.column, "truth", options, names)
            if others or column.of_sets:
                raise InputError(
                    f"{option('truth', text)} must say of each case whether it is positive. Give "
                    "it one cut-off, written like 1200.5, on a column that has one value to a cell."
                )
            each = each._replace(column=column)
        found.append(each)
    free = options.other_labels != "error"
    for name, text, _ in _given_columns(options, "test", options.test):
        for column in _columns_of_rule(
            Column(text, "prediction", free=free), "test", options, names
        ):
            own = cast(Rule, column.rule).positive if name == text else name
            found.append(RequestedColumn(own, column))
    check_distinct(str(x.name) for x in found if x.column.role == "prediction")
    return found


def _columns_of_rule(
    typed: Column, keyword: str, options: Options, names: Callable[[], Collection[str]]
) -> list[Column]:
    """Return a column for each cut-off of the rule that `typed` has in place of a name."""
    rule = parse_rule(keyword, typed.name, partial(levels_of, options), names)
    if rule.at_best:
        raise InputError(
            f"{option(keyword, rule.text)} asks for the best cut-off, which only a test in table "
            "can have. Give a number; the threshold command chooses one."
        )
    levels = tuple(levels_of(options, rule.column)) if rule.is_rated else ()
    return [typed._replace(name=x.column, rule=x, levels=levels) for x in rule.at_each_cut()]


def _of_its_label(each: RequestedColumn) -> RequestedColumn:
    """Mark a column with its label, and name it after its model."""
    if each.column.role != "truth" and not each.column.traits.is_model_output:
        return each
    model, label = each.name if isinstance(each.name, ModelOutput) else ("model", each.name)
    return each._replace(name=model, column=each.column._replace(of_label=label))


def _named_confidence(options: Options) -> list[tuple[Any, str, object]]:
    """Return `_given_columns` of the label confidences, each under the name of its prediction."""
    if not (given := _given_columns(options, "label_confidence", options.label_confidence)):
        return []
    names = [name for name, _, _ in _given_columns(options, "prediction", options.prediction)]
    if len(given) != len(names):
        raise InputError(f"Give one {option('label_confidence')} for each {option('prediction')}.")
    return [(name, source, array) for name, (_, source, array) in zip(names, given, strict=True)]


def _given_columns(options: Options, role: str, given: Any) -> list[tuple[Any, str, object]]:
    """Return (name in the result, name in the source, array or None) for each column given."""
    if given is None:
        return []
    several = role in ("prediction", "score", "label_confidence", "test", "by", "slice", "column")
    several |= role == "id" and options.data is not None
    unnamed = "group" if role == "by" else role
    if isinstance(given, LabelColumns) or (several and isinstance(given, Mapping)):
        pairs = list(given.items())
    elif options.data is not None:
        names = given if several and isinstance(given, list | tuple) else [given]
        pairs = [(name, name) for name in names]
        if role == "score" and options.threshold is not None:  # a score may come at two
            limits = zip(names, thresholds_of(options, list(map(str, names))), strict=True)
            pairs = [(f"{n} at {t}" if names.count(n) > 1 else n, n) for n, t in limits]
    elif several and _is_list_of_arrays(given, options.truth):
        pairs = [(_name_of(array, f"{unnamed} {n}"), array) for n, array in enumerate(given, 1)]
    else:
        pairs = [(_name_of(given, unnamed), given)]
    if options.data is None:
        check_distinct(str(name) for name, _ in pairs)
        return [(name, str(name), array) for name, array in pairs]
    if not all(isinstance(source, str) for _, source in pairs):
        raise InputError(f"With {option('data')}, {option(role)} is a column's name, as text.")
    check_distinct(str(name) for name, _ in pairs)
    return [(name, source, None) for name, source in pairs]


def _one_per_score(name: str, given: Any, scores: int) -> list[Any]:
    """Return an option's value for each score, repeating a single value."""
    if isinstance(given, Mapping):
        raise InputError(f"{option(name)} takes one value, or a list in the order of the scores.")
    given = scalar(given)
    several = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(given) if several else [given]
    if len(values) not in (1, scores):
        fault = f"{option(name)} has {len(values)} values for {counted(scores, 'score')}."
        raise InputError(f"{fault} Give one for all, or one each.")
    return values * scores if len(values) == 1 else values


def _name_of(array: object, fallback: str) -> str:
    name = getattr(array, "name", None)
    return name if isinstance(name, str) and name else fallback


def _is_list_of_arrays(given: object, truth: Any) -> bool:
    """Return whether this lists columns, and is not one column or the rows of a 2-D array."""
    if not isinstance(given, list | tuple) or not given or not hasattr(truth, "__len__"):
        return False
    first = given[0]
    is_array = hasattr(scalar(first), "__len__") and not isinstance(first, str | bytes)
    return is_array and len(first) == len(truth) != len(given)
