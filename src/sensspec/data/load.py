"""Turn the user's data into `Evidence`: read, select, join, clean, label, count."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sensspec.counts.bins import AUTO
from sensspec.counts.scarce_truth import KnownRates
from sensspec.data.cases import Cases, ManyClassCases, ManyLabelCases, TwoClassCases
from sensspec.data.clean import Cleaned, clean, collapsed
from sensspec.data.columns import Column
from sensspec.data.count_rows import read_counts
from sensspec.data.evidence import DroppedRowsOfColumn, Evidence, Input, evidence_of_tables
from sensspec.data.gather import gather
from sensspec.data.label import ClassCount, Labelled, label, label_each, labels_together
from sensspec.data.readers.censoring import names_of_ties
from sensspec.data.readers.normalizing import about_recodings
from sensspec.data.readers.read import locating_cell_errors, no_location
from sensspec.data.readers.typed_counts import are_literal_counts, tables_of_counts
from sensspec.data.request import BASELINE, LabelColumns, Request, request_of
from sensspec.data.rows import Rows, locating
from sensspec.data.several_labels import labels_of, with_label_columns
from sensspec.data.unverified import check_options
from sensspec.data.vocabulary import BinaryLabels
from sensspec.errors import (
    InputError,
    Notice,
    listed,
    option,
    quoted,
    stop_unless_accepted,
    warnings_by_subject,
)
from sensspec.options import OPTIONS, Options
from sensspec.tables.confusion_matrix import ConfusionMatrix, unwrap_matrix
from sensspec.tables.matrix_input import checked_rows
from sensspec.tables.roc import Roc
from sensspec.tables.two_by_two import TwoByTwo
from sensspec.values.labels import (
    SMALLEST_SAFE_GROUP,
    Label,
    are_conventional,
    named,
    normalized,
    normalized_text,
    unnamed,
)

_NEEDING_TRUTH = {"truth_data", "verified", "agreement", "prevalence", "cost_fn", "costs", "top_k"}
_NEEDING_TRUTH |= {"reader", "run", "fold"}


def load(
    options: Options,
    classes: ClassCount = "either",
    policy: str = "as_wrong",
    *,
    compared: bool = False,
    several_labels: bool = False,
    side_by_side: bool = False,
    risks_at: tuple[float, ...] | None = None,
) -> Evidence:
    """Read the data that the options name, and count each model's results.

    `policy` says how 2x2 tables treat inconclusive results. Where models are `compared`, each of
    several files, or rows of counts, may be one. Scores and predictions go together only where they
    stand `side_by_side`, as models of their own. Where scores are judged as probabilities,
    `risks_at` has the thresholds at which they will be.
    """
    if not side_by_side:
        options.check_one_kind_of_output()
    if options.sensitivity is not None or options.specificity is not None:
        return _load_known_rates(options)
    if options.verified is not None:
        return _load_partly_verified(options, compared=compared)
    if options.counts is not None and not are_literal_counts(options.counts):
        return _load_counts(options, policy, compared=compared)
    if (tables := _counted_tables(options)) is not None:
        return evidence_of_tables(tables, options)
    if options.reader is not None:
        _check_readers(options)
    several_labels &= not {"reader", "run", "fold"} & {*options.given}
    options = with_label_columns(options, allowed=several_labels, compared=compared)
    if options.score is not None:
        classes = "two"
    if isinstance(options.matrix, list | tuple | Mapping):
        return _load_matrices(options, classes, policy)
    if options.matrix is not None or isinstance(options.truth, ConfusionMatrix):
        return _with_models(_load_matrix(options, classes), policy)
    if options.baseline is not None:
        _check_baseline(options)
    found = _load_rows(
        options, classes, compared=compared, several_labels=several_labels, risks_at=risks_at
    )
    return _with_models(found, policy)


def load_log(options: Options, classes: ClassCount) -> Evidence:
    """Read the cases of one model, of which some or all may lack a truth. It has no models yet."""
    options.check_one_kind_of_output()
    for name in options.given:
        if name in _NEEDING_TRUTH and not options.has_truth:
            raise InputError(f"{option(name)} needs the true results. Give {option('truth')}.")
    options = with_label_columns(options, allowed=False)
    classes = "two" if options.score is not None or options.verified else classes
    found = _load_rows(options, classes, compared=False, may_lack_truth=True)
    assert found.cases is not None
    if len(names := found.cases.names) > 1:
        raise InputError(f"This job judges one model, and {len(names)} are given. Give one.")
    if options.has_truth:
        return found
    return replace(found, input=replace(found.input, unverified=0, truths=()))


def _load_known_rates(options: Options) -> Evidence:
    if others := [name for name in options.given if OPTIONS[name].of_data or name == "verified"]:
        given = "A file or frame" if others[0] == "data" else option(others[0])
        raise InputError(
            f"{given} does not go with {option('sensitivity')} and {option('specificity')}, which "
            "are published rates that stand in place of data. Drop one or the other. To aim for a "
            f"rate, give threshold or check a minimum such as {option('min_sensitivity')}."
        )
    return Evidence({"test": known_rates(options)}, None, Input(0, 0, 0))


def known_rates(options: Options) -> KnownRates:
    if options.sensitivity is None or options.specificity is None:
        raise InputError(
            f"Give both {option('sensitivity')} and {option('specificity')}. One alone does not "
            "say what a result means."
        )
    return KnownRates(options.sensitivity, options.specificity, options.prevalence)


def _load_partly_verified(options: Options, *, compared: bool) -> Evidence:
    if is_counted(options):
        raise InputError(
            f"{option('verified')} needs the cases with no truth too, and a table has none. Give a "
            f"row for each pair of truth and prediction, with its {option('frequency')} and with "
            "the truth left empty where it is not known."
        )
    check_options(options, option("verified"))
    options = with_label_columns(options, allowed=True)
    if isinstance(options.truth, LabelColumns):
        raise InputError(f"{option('verified')} takes one {option('truth')}. Judge one at a time.")
    evidence = _with_models(_load_rows(options, "two", compared=compared), "as_wrong")
    lost = any(each.code == "eligibility_unknown" for each in evidence.warnings)
    if lost and not evidence.input.unverified:
        raise InputError(
            f"{option('where')} leaves out every case with no truth, as those lack the value that "
            "it asks about. The correction needs them. Drop that condition; to count an unclear "
            f"truth as none, name it with {option('na')}."
        )
    if evidence.input.unverified == evidence.input.cases:
        raise InputError(
            f"None of the {evidence.input.cases:,} cases has a truth, so nothing shows how often "
            "the predictions are right. Find out the truth of some."
        )
    return evidence


def is_counted(options: Options) -> bool:
    """Return whether the cases come as counts or tables, and not as rows."""
    if options.counts is not None or isinstance(options.truth, ConfusionMatrix):
        return True
    return _counted_tables(options) is not None


def _load_rows(
    options: Options,
    classes: ClassCount,
    *,
    compared: bool,
    several_labels: bool = False,
    risks_at: tuple[float, ...] | None = None,
    may_lack_truth: bool = False,
) -> Evidence:
    """Return evidence with no models yet, so that the rows are freed before the counting."""
    with ExitStack() as sources:  # they stay open, to locate a fault that a later step finds
        adapt = partial(replace, are_risks=risks_at is not None, cuts=risks_at or ())
        rows, request = gather(
            options,
            sources,
            compared=compared,
            several_labels=several_labels,
            may_lack_truth=may_lack_truth,
            adapt=adapt,
        )
        with locating(rows):
            if labels_of(request):
                rows = collapsed(rows)
                each = label_each(rows, request, options.missing)
                return _evidence_of(rows, *labels_together(rows, request, each), request)
            cleaned = clean(rows, options.missing)
            return _evidence_of(rows, cleaned, label(cleaned, rows, request, classes), request)


def _load_counts(options: Options, policy: str, *, compared: bool) -> Evidence:
    allowed = [
        "counts",
        "recode",
        "by",
        "where",
        "sheet",
        "encoding",
        "na",
        *([] if compared else ["cluster"]),
    ]
    options.allow_only(allowed, "a file of counts" + " with a row for each model" * compared)
    found = read_counts(options, named=compared)
    if compared:
        rest = replace(options, where=None, sheet=None, encoding=None, na=None, recode=None)
        evidence = evidence_of_tables(found.tables(), rest)
        summary = replace(evidence.input, excluded=found.rows.excluded)
        return replace(evidence, input=summary, warnings=found.rows.warnings)
    rows, request = found.as_cases()
    cleaned = clean(rows, "error")
    cases, sides = label(cleaned, rows, request, "two")
    assert isinstance(cases, TwoClassCases)
    labelled = Labelled(
        replace(cases, uncounted=found.uncounted), BinaryLabels((), (), sides.warnings)
    )
    cleaned = replace(cleaned, rows=len(found.rows.counts), zero_weight=0)
    evidence = _evidence_of(rows, cleaned, labelled, request)
    has_total = len(found.counts) == 1 or "rows_added" in request.accepted
    has_total |= options.cluster is not None
    summary = replace(evidence.input, judged=(), truths=(), has_total=has_total)
    return _with_models(replace(evidence, input=summary), policy)


def _counted_tables(options: Options) -> Mapping[str, object] | None:
    """Return the tables that were given, by name; or None if there are none or they need labels."""
    given = options.truth
    if options.counts is not None:
        options.allow_only(["counts"], option("counts"))
        return tables_of_counts(options.counts)
    if isinstance(given, ConfusionMatrix):
        relabelled = any(OPTIONS[name].panel == "Labels" for name in options.given)
        return None if relabelled or set(given.labels) <= {0, 1} else {"prediction": given}
    if isinstance(given, TwoByTwo | Roc):
        return {"model": given}
    first = given[0] if isinstance(given, list | tuple) and given else None
    if isinstance(first, TwoByTwo | ConfusionMatrix | Roc):
        return {f"model {number}": table for number, table in enumerate(given, 1)}
    return {str(name): x for name, x in given.items()} if isinstance(given, Mapping) else None


def _load_matrices(options: Options, classes: ClassCount, policy: str) -> Evidence:
    """Load a confusion matrix for each model. Nothing says that they share their cases."""
    from sensspec.data.readers.files.matrix import named_matrices

    def load_each(classes: ClassCount, labels: Any) -> dict[str, Evidence]:
        own = {x: replace(options, matrix=given, labels=labels) for x, given in sources.items()}
        return {x: _with_models(_load_matrix(each, classes), policy) for x, each in own.items()}

    sources = named_matrices(options.matrix)
    found = load_each(classes, options.labels)
    orders = [x.cases.classes.labels for x in found.values() if isinstance(x.cases, ManyClassCases)]
    if len(set(orders)) > 1 and len({frozenset(map(normalized, x)) for x in orders}) == 1:
        found = load_each("many", orders[0])
    models = {named(x, x, options.name): each.only("A matrix")[1] for x, each in found.items()}
    first, total = next(iter(found.values())).input, sum(x.input.cases for x in found.values())
    summary = replace(first, rows=total, used=total, cases=total, judged=tuple(models))
    warnings = warnings_by_subject((x, y) for x, each in found.items() for y in each.warnings)
    return Evidence(models, None, replace(summary, names=(*models, *first.names)), tuple(warnings))


def _load_matrix(options: Options, classes: ClassCount) -> Evidence:
    """Load a confusion matrix whose labels are not yet resolved, as a row for each cell."""
    from sensspec.data.readers.files.matrix import CELLS, read_matrix, rows_of_matrix

    request = request_of(options, CELLS)
    if options.matrix is not None:
        options.allow_only(("matrix", "rows", "sheet", "encoding", "Labels"), "a matrix")
        rows, locate = read_matrix(options.matrix, checked_rows(options.rows), request)
        listing = set(map(normalized, request.naming.labels))
        if classes == "either" and len(listing) == 2 and are_conventional(listing):
            classes = "two"
    else:
        options.allow_only(("truth", "Labels"), "a table")
        rows, locate = rows_of_matrix(unwrap_matrix(options.truth)), no_location
        is_binary = options.positive is not None or set(options.truth.labels) <= {0, 1}
        if classes == "either" and not is_binary:
            classes = "many"
    stop_unless_accepted(rows.warnings, request.accepted)
    with locating_cell_errors(rows, locate):
        cleaned = clean(rows, "error", keep_empty=True)
        if not (cases := int(cleaned.sample.count.sum())):
            raise InputError("The matrix holds no cases. Give at least one.")
        labelled = label(cleaned, rows, request, classes, as_found=True)
        evidence = _evidence_of(rows, replace(cleaned, rows=cases), labelled, request)
    return replace(evidence, input=replace(evidence.input, is_counts=True, judged=(), truths=()))


def _check_readers(options: Options) -> None:
    if options.has_inconclusive:
        raise InputError(
            f"{option('reader')} needs every reading to be positive or negative. Name the unclear "
            f"ones with {option('positive')} or {option('negative')}, as you act on them."
        )


def _check_baseline(options: Options) -> None:
    if options.data is None:
        raise InputError(f"{option('baseline')} needs the new rows as a file or frame of columns.")
    if not options.has_output:
        raise InputError(f"{option('baseline')} needs {option('prediction')} or {option('score')}.")


def _evidence_of(rows: Rows, cleaned: Cleaned, labelled: Labelled, request: Request) -> Evidence:
    """Return the cases with their input summary and warnings, but with no models yet."""
    cases, sides = labelled
    sample = cases.sample
    verified = cases.verified
    once, repeats = cases.each_case_once, cases.readings or cases.training
    tests = [x.column.rule for x in request.with_role("prediction") if x.column.rule]
    of_tests = {label for rule in tests for label in (rule.positive, rule.negative)}
    summary = Input(
        rows=cleaned.rows + rows.excluded,
        used=cleaned.rows - cleaned.dropped - cleaned.zero_weight,
        cases=sample.cases if once is None else sample.take(once).cases,
        positive=tuple(label for label in sides.positive if label not in of_tests),
        negative=tuple(label for label in sides.negative if label not in of_tests),
        tests=tuple(dict.fromkeys(rule.positive for rule in tests)),
        dropped=cleaned.dropped,
        zero_weight=cleaned.zero_weight,
        resolution=(request.resolution or AUTO) if any(rows.steps.values()) else None,
        excluded=rows.excluded,
        unmatched=rows.unmatched,
        unverified=0 if verified is None else int(sample.count[~verified].sum()),
        dropped_by=tuple(_losses(cleaned, sides, request)),
        accepted=request.accepted,
        excluded_by=_exclusions(rows, request),
        conditions=tuple(dict.fromkeys(each.text for each in request.conditions)),
        words=request.words,
        judged=_display_names(request, lambda column: column.traits.is_model_output),
        truths=_display_names(request, lambda column: column.role == "truth"),
        censored={
            c.name: names_of_ties(c, x) for c, x in rows.censored.items() if c.role == "score"
        },
    )
    classes = cases.classes.labels if isinstance(cases, ManyClassCases) else summary.truths
    rare = _rare_classes(cases, sides, request)
    summary = replace(
        summary.with_design_of(sample),
        names=(*summary.judged, *classes),
        rare_labels=sides.rare,
        rare_classes=rare,
    )
    if groups := cases.groups:
        sizes = np.bincount(groups.codes, None if sample.single else sample.count)
        unit = repeats.case if repeats and sample.cluster is None else sample.cluster
        if unit is not None:  # the rows of one patient hide nobody
            units = int(unit.max()) + 1
            sizes = np.bincount(np.unique(groups.codes.astype(np.int64) * units + unit) // units)
        elif once is not None:
            sizes = np.bincount(groups.codes[once], sample.count[once], len(groups.keys)).clip(1)
        names = (*summary.names, *(x for key in groups.keys for x in key.values()))
        by, fewest = tuple(groups.keys[0]), int(sizes.min())
        summary = replace(summary, names=names, by=by, smallest_group=fewest)
    notes = *_about_unused_names(request), *about_recodings(request.columns)
    warnings = *cleaned.warnings, *sides.warnings, *notes
    stop_unless_accepted(warnings, request.accepted)
    return Evidence({}, cases, summary, warnings)


def _rare_classes(cases: Cases, sides: BinaryLabels, request: Request) -> tuple[Label, ...]:
    if not isinstance(cases, ManyLabelCases):
        return sides.rare if isinstance(cases, ManyClassCases) else ()
    parts = ((x, cases.parts[x]) for x in request.found_labels)
    return tuple(x for x, own in parts if own.sample.count[own.truth].sum() < SMALLEST_SAFE_GROUP)


def _display_names(request: Request, is_wanted: Callable[[Column], bool]) -> tuple[str, ...]:
    """Return the printed names of the wanted columns, leaving out unnamed arrays."""
    own = (x for x in request.wanted if is_wanted(x.column) and not x.column.of_baseline)
    names = (
        named(x.column.printed_name, x.column.name, request.words) if x.given is None else x.name
        for x in own
        if x.given is None or x.name != x.column.role
    )
    return tuple(dict.fromkeys(map(str, names)))


def _losses(
    cleaned: Cleaned, sides: BinaryLabels, request: Request
) -> Iterator[DroppedRowsOfColumn]:
    merged = {normalized(old): normalized(new) for old, new in request.naming.merge.items()}
    positive = set(map(normalized, sides.positive))
    for column, (truths, cases) in cleaned.dropped_by.items():
        rows, unknown = sum(truths.values()), truths.get(None, 0)
        known = (
            (merged.get(normalized(x), normalized(x)), n)
            for x, n in truths.items()
            if x is not None
        )
        positives = sum(n for truth, n in known if truth in positive)
        classes: tuple[int, int] | tuple[None, None] = None, None
        if positive:
            classes = positives, rows - unknown - positives
        kind = "result" if column.traits.is_model_output else column.role
        yield DroppedRowsOfColumn(column.name, rows, classes[0], classes[1], unknown, kind, cases)


def _exclusions(rows: Rows, request: Request) -> tuple[tuple[str, int], ...]:
    """Count the excluded rows by condition, or as one total if the counts do not add up.

    That happens in a join, where two sources can exclude one ID.
    """
    if sum(count for _, count in rows.excluded_by) == rows.excluded:
        return rows.excluded_by
    return (("", rows.excluded),)


def _about_unused_names(request: Request) -> Iterator[Notice]:
    used = {
        normalized_text(str(unnamed(x)))
        for each in request.wanted
        for x in (each.name, each.column.name)
    }
    used |= {normalized_text(each.column.name) for each in request.conditions}
    if idle := [quoted(column) for column in request.words if normalized_text(column) not in used]:
        message = f"{option('name')} has no effect for {listed(idle)}: no such column is used."
        yield Notice("option_unused", message)


def _with_models(evidence: Evidence, policy: str) -> Evidence:
    cases = evidence.cases
    assert cases is not None
    models = {name: cases.model(name, policy) for name in cases.names if name != BASELINE}
    return replace(evidence, models=models, input=evidence.input.with_scores_of(models.values()))
