"""For a prevalence: the cases that show how good the test is, and the cases of interest."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from sensspec.counts.models import direction_of, threshold_of
from sensspec.counts.scarce_truth import PartlyVerified, table_of_calls
from sensspec.counts.table import NOT_COUNTED, Table
from sensspec.data.cases import TwoClassCases
from sensspec.data.clean import clean
from sensspec.data.columns import Column, conditions_of
from sensspec.data.evidence import Evidence, Input
from sensspec.data.gather import decoded, eligible_rows
from sensspec.data.groups import GroupKey
from sensspec.data.label import label
from sensspec.data.load import _counted, _evidence, is_counted, known_rates, load
from sensspec.data.readers.column_names import normalized_name
from sensspec.data.readers.copies import rereadable
from sensspec.data.readers.memory.containers import is_frame
from sensspec.data.readers.read import preview
from sensspec.data.readers.typed_counts import are_literal_counts
from sensspec.data.request import Wanted, columns_wanted, paths_in, request_of
from sensspec.data.rows import Coded, locating
from sensspec.data.unverified import about_verification, check_options
from sensspec.design.sample import Sample
from sensspec.errors import InputError, Notice, counted, listed, option, quoted
from sensspec.options import DESIGN_OPTIONS, Options, Verified
from sensspec.values.checks import Direction, Threshold
from sensspec.values.labels import normalized

_NO_TRUTH = Column("truth", "truth", partial=True)


def load_without_truth(options: Options, checked: Input, stack: ExitStack) -> Evidence:
    """Rows with no truth, whose labels mean what they do in the rows that were `checked`."""
    if options.judged is None and options.data is not None:
        names = listed(map(quoted, column_names(options)), most=20)
        raise InputError(
            f"Name the test's column with {option('prediction')}, or with {option('score')} and "
            f"{option('threshold')}. The columns are {names}."
        )
    request = request_of(
        options,
        columns_wanted(options),
        lambda: [] if options.data is None else column_names(options),
    )
    naming = replace(
        request.naming,
        positive=request.naming.positive or checked.positive,
        negative=[*request.naming.negative, *checked.negative],
    )
    rows = eligible_rows(options.data, replace(request, calls_only=True), stack)
    nothing = Coded(np.zeros(len(rows.counts), np.uint8), [None])
    rows = replace(rows, coded={_NO_TRUTH: nothing, **rows.coded})
    request = replace(request, wanted=[Wanted("truth", _NO_TRUTH), *request.wanted], naming=naming)
    with locating(rows):
        rows = decoded(rows, naming)
        cleaned = clean(rows, options.missing)
        found = _evidence(rows, cleaned, label(cleaned, rows, request, "two"), request)
    known = set(map(normalized, naming.negative))
    new = [x for x in found.input.negative if normalized(x) not in known]
    if new and checked.negative and not naming.one_vs_rest:
        raise InputError(
            f"The population holds {listed(map(quoted, new))}, which the rows with a truth do not. "
            f"Name it with {option('negative')} or {option('positive')}, or mend the data."
        )
    return _counted(found, "as_wrong")


def column_names(options: Options) -> list[str]:
    judged = options.judged
    anchor = judged[0] if isinstance(judged, list | tuple) and judged else judged
    return list(preview(options.data, anchor, options.sheet, options.encoding))


class Part(NamedTuple):
    """Of the cases of one group: the calls on those of interest, and those `verified`, if any."""

    judged: Table
    verified: PartlyVerified | None = None


@dataclass(frozen=True)
class Population:
    """The `test`'s table, the calls on the `judged` cases, and how the first were `verified`.

    If that was at random, the table holds the unverified cases too.
    """

    test: Table
    judged: Table
    verified: Verified
    input: Input
    warnings: tuple[Notice, ...] = ()
    groups: tuple[tuple[GroupKey, Part], ...] = ()
    threshold: Threshold | None = None
    direction: Direction | None = None


def load_population(options: Options) -> Population:
    options.keep_apart("prediction", "score")
    check_options(options, "A prevalence")
    has_rates = options.sensitivity is not None or options.specificity is not None
    has_rows = options.truth is not None and not is_counted(options)
    if has_rates + (options.truth is not None) + (options.counts is not None) > 1:
        raise InputError(f"The test is described twice. {_ways_to_give_rates()} Give one.")
    named = [name for name in ("population", "flagged") if name in options.given]
    if not (has_rates or options.truth is not None or options.counts is not None):
        if options.data is not None and not named and not options.judged:
            load(options)  # which lists the columns
        raise InputError(f"Nothing says how good the test is. {_ways_to_give_rates()}")
    if has_rows and not named:
        return _in_one_source(options)
    if options.verified == "at-random":
        raise InputError(
            f"{option('verified', 'at-random')} is for one set of rows, some with a truth. "
            "Drop it, if the test was checked on other cases. If the truth of some of these cases "
            f"is in a second file, give that as {option('truth_data')} with {option('id')}."
        )
    with ExitStack() as stack:
        if has_rows:
            return _beside_rows(options, stack)
        if has_rates:
            return _beside_rates(options, known_rates(options), stack)
        of_counts = options.cluster if _counts_have_clusters(options) else None
        test = _counted_test(options, of_counts)
        return _beside_rates(replace(options, cluster=None) if of_counts else options, test, stack)


def _ways_to_give_rates() -> str:
    return (
        f"Its rates come from rows with a {option('truth')}, from {option('counts')}, or as "
        f"a known {option('sensitivity')} and {option('specificity')}."
    )


def _in_one_source(options: Options) -> Population:
    evidence = load(replace(options, verified="at-random"))
    name, model = evidence.only("A prevalence")
    cases, account = cast(TwoClassCases, evidence.cases), evidence.input
    if not account.unverified and options.verified != "at-random":
        raise InputError(
            f"All {account.cases:,} cases have a truth, so they show how good the test is. Name "
            f"the cases of interest too, with {option('population')} or {option('flagged')}. If a "
            f"code stands for no truth, name it with {option('na')}."
        )
    if options.verified is None:
        raise _how_were_they_chosen(account)
    at_random = options.verified == "at-random"
    whole = cases.partly_verified(name)
    parts = ((key, part.partly_verified(name)) for key, part in cases.by_group())
    return Population(
        whole if at_random else whole.verified,
        whole.all_calls if at_random else whole.unverified_calls,
        options.verified,
        account,
        (*evidence.warnings, *(about_verification(cases) if at_random else ())),
        tuple((key, Part(x.all_calls if at_random else x.unverified_calls, x)) for key, x in parts),
        threshold_of(model),
        direction_of(model),
    )


def _how_were_they_chosen(account: Input) -> InputError:
    verified = account.cases - account.unverified
    return InputError(
        f"{verified:,} of the {account.cases:,} cases have a truth. How those were chosen changes "
        f"the answer, and the data cannot show it. Give {option('verified', 'at-random')} if they "
        "were picked from these same cases by chance or by the test's result, such as a random "
        "200 answers, or all who tested positive and a tenth of the rest. Give "
        f"{option('verified', 'separately')} if they came from elsewhere or were picked by their "
        "truth, such as 100 answers known to be good and 100 known to be bad."
    )


def _counts_have_clusters(options: Options) -> bool:
    """Whether the clusters are the rows of a file of counts, and not in the cases of interest."""
    if (
        not isinstance(options.cluster, str)
        or options.counts is None
        or are_literal_counts(options.counts)
    ):
        return False
    return normalized_name(options.cluster) in map(
        normalized_name, preview(options.counts, "tp", None, None)
    )


def _counted_test(options: Options, cluster: str | None) -> Table:
    own = Options(
        truth=options.truth, counts=options.counts, cluster=cluster, accept=options.accept
    )
    _, table = load(own, "two").only("A prevalence")
    if not isinstance(table, Table) or table.weighted:
        raise InputError("A prevalence needs the plain counts of two classes. Give a TwoByTwo.")
    if table.uncounted:
        raise InputError(
            f"A prevalence needs all four counts, and {NOT_COUNTED[table.uncounted]}. Give them."
        )
    return table


def _beside_rates(options: Options, test: Table, stack: ExitStack) -> Population:
    account = Input(test.cases, test.cases, test.cases, accepted=options.accepted, is_counts=True)
    account = replace(account, clusters=test.sample.clusters_present)
    checked = Evidence({}, None, account)
    if options.flagged is not None:
        rates = ("truth", "counts")
        options.allow_only(rates, f"a count of flagged cases, as in {option('flagged')}")
        return _from_count(options, test, checked)
    if options.population is not None and options.data is not None:
        raise InputError(f"The cases are given twice. Drop {option('population')}.")
    source = options.data if options.population is None else options.population
    if source is None and options.judged is None:
        raise InputError(
            f"Nothing says how many cases the test flagged. Give {option('flagged', '50/3330')}, "
            f"or its results as {option('population')} with {option('prediction')}."
        )
    if options.judged is None and _is_array(options.population):
        options, source = replace(options, prediction=source), None
    if options.truth_data is not None:
        raise InputError(f"{option('truth_data')} needs {option('truth')}. Give both or neither.")
    own = replace(options, data=rereadable(source, stack, pipes=True), truth=None, counts=None)
    return _from_rows(test, checked, load_without_truth(own, checked.input, stack))


def _is_array(source: Any) -> bool:
    if isinstance(source, list | tuple) and source:  # of labels, records, frames or paths
        first = source[0]
        return not (isinstance(first, Mapping) or is_frame(first) or os.path.exists(str(first)))
    return getattr(source, "ndim", None) == 1 or hasattr(source, "dtype")


def _beside_rows(options: Options, stack: ExitStack) -> Population:
    """A condition, a group or a column of the design applies to each source that has its column."""
    data, source = (rereadable(x, stack, pipes=True) for x in (options.data, options.population))
    first = replace(options, data=data, population=None, flagged=None, name=None)
    second = replace(first, truth=None, truth_data=None, id=None, name=options.name)
    unused: list[Notice] = []
    if source is not None and _is_array(source) != (data is None):
        raise InputError(
            f"Give {option('population')} as an array if {option('truth')} is one, and as a file "
            f"or frame if {option('data')} is given."
        )
    if source is not None and data is None:
        judged: dict[str, Any] = {"score" if options.prediction is None else "prediction": source}
        of_population: dict[str, Any] = dict.fromkeys(["by", *DESIGN_OPTIONS])
        first = replace(first, **of_population)
        second = replace(second, frequency=None, **judged)
    elif source is not None:
        first, second = _shared_out(first, replace(second, data=source), unused)
    checked = load(
        replace(first, verified=None if options.missing == "drop" else "at-random"), "two"
    )
    name, _ = checked.only("A prevalence")
    if lacking := checked.input.unverified:
        other = option("flagged" if source is None else "population")
        raise InputError(
            f"{counted(lacking, 'case')} have no truth, and {other} gives other cases of interest. "
            f"Drop it to ask about these, or leave them out with {option('missing', 'drop')}."
        )
    test = cast(TwoClassCases, checked.cases).partly_verified(name)
    if source is None:
        found = _from_count(options, test.verified, checked)
        return replace(found, threshold=test.threshold, direction=test.direction)
    found = _from_rows(test.verified, checked, load_without_truth(second, checked.input, stack))
    return replace(found, warnings=(*found.warnings, *unused))


def _shared_out(first: Options, second: Options, unused: list[Notice]) -> tuple[Options, Options]:
    """What neither source has is left to the second, whose reader names its columns."""
    second = replace(second, **_reading(second, first.data))
    first = replace(first, **_reading(first, second.data))
    in_first, in_second = _has_column(first), _has_column(second)
    rules = conditions_of(first.where, list)
    own = [x.text for x in rules if in_first(x.column.name)]
    shared = [x.text for x in rules if in_second(x.column.name) or x.text not in own]
    for rule in (x for x in own if x not in shared):
        message = (
            f"{option('where', rule)} has no effect on the population, which lacks its column."
        )
        unused.append(Notice("option_unused", message, message))
    by = [first.by] if isinstance(first.by, str) else first.by or ()
    has_groups = all(in_first(x) or in_first(str(x).rpartition(":")[0]) for x in by)
    design = {name: getattr(first, name) for name in ("frequency", *DESIGN_OPTIONS)}
    of_first: dict[str, Any] = {n: x if x and in_first(x) else None for n, x in design.items()}
    of_second: dict[str, Any] = {
        n: x if not of_first[n] or in_second(x) else None for n, x in design.items()
    }
    for name in DESIGN_OPTIONS:
        if design[name] is not None and of_second[name] is None:
            message = f"{option(name)} has no effect on the population, which lacks its column."
            unused.append(Notice("option_unused", message, message))
    return (
        replace(first, where=own or None, by=first.by if has_groups else None, **of_first),
        replace(second, where=shared or None, **of_second),
    )


def _reading(options: Options, other: Any) -> dict[str, Any]:
    """A sheet or an encoding is for those of the two sources that are files."""
    is_idle = not paths_in(options.data) and paths_in(other)
    return {"sheet": None, "encoding": None} if is_idle else {}


def _has_column(options: Options) -> Callable[[Any], bool]:
    names = set(map(normalized_name, column_names(options)))
    return lambda name: normalized_name(str(name)) in names


def _from_count(options: Options, test: Table, checked: Evidence) -> Population:
    flagged, cases = cast(tuple[int, int], options.flagged)
    account = _together(checked.input, Input(cases, cases, cases, unverified=cases, is_counts=True))
    calls = table_of_calls(np.array([True, False]), Sample(np.array([flagged, cases - flagged])))
    return Population(test, calls, "separately", account, checked.warnings)


def _from_rows(test: Table, checked: Evidence, judged: Evidence) -> Population:
    name, model = judged.only("A prevalence")
    assert isinstance(model, PartlyVerified) and isinstance(judged.cases, TwoClassCases)
    verified = {}
    if isinstance(cases := checked.cases, TwoClassCases):
        verified = {_key(k): part.partly_verified(cases.names[0]) for k, part in cases.by_group()}
    groups = tuple(
        (key, Part(part.partly_verified(name).all_calls, verified.get(_key(key))))
        for key, part in judged.cases.by_group()
    )
    own = (each.about("In the population") for each in judged.warnings)
    warnings = (*checked.warnings, *(own if checked.cases else judged.warnings))
    account = _together(checked.input, judged.input)
    at = model.threshold, model.direction
    return Population(test, model.all_calls, "separately", account, warnings, groups, *at)


def _key(group: GroupKey) -> tuple[str, ...]:
    return tuple(map(str, group.values()))


def _together(checked: Input, judged: Input) -> Input:
    names = "rows", "used", "cases", "dropped", "zero_weight", "excluded", "unmatched", "unverified"
    sums: dict[str, Any] = {name: getattr(checked, name) + getattr(judged, name) for name in names}
    labelled = checked if checked.positive else judged
    sums["dropped_by"] = checked.dropped_by + judged.dropped_by
    sums |= {"is_counts": checked.is_counts or judged.is_counts, "truths": checked.truths}
    sums |= {"judged": judged.judged or checked.judged, "names": judged.names, "by": judged.by}
    sums["conditions"] = tuple(dict.fromkeys(checked.conditions + judged.conditions))
    sums |= {"weighted": checked.weighted or judged.weighted}
    sums |= {"clusters": judged.clusters or checked.clusters}
    sizes = (each.smallest_group for each in (checked, judged) if each.smallest_group is not None)
    sums["smallest_group"] = min(sizes, default=None)
    sums |= {"accepted": checked.accepted, "rare_labels": labelled.rare_labels}
    return Input(**sums, positive=labelled.positive, negative=labelled.negative)
