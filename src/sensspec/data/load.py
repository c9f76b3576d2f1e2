"""The one way from the user's data to evidence: read, select, join, clean, label, count."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from sensspec.counts.quantile_bins import AUTO
from sensspec.counts.scarce_truth import KnownRates
from sensspec.data.cases import Cases, ManyClassCases, ManyLabelCases, TwoClassCases
from sensspec.data.clean import Cleaned, clean, collapsed
from sensspec.data.columns import Column
from sensspec.data.count_rows import read_counts
from sensspec.data.evidence import Evidence, Input, Loss, evidence_of_tables
from sensspec.data.gather import gather
from sensspec.data.label import ClassCount, Labelled, label, label_each, labels_together
from sensspec.data.readers.read import locating_cell_errors, no_location
from sensspec.data.readers.typed_counts import are_literal_counts, tables_of_counts
from sensspec.data.request import BASELINE, LabelColumns, Request, request_of
from sensspec.data.rows import Rows, locating
from sensspec.data.several_labels import labels_of, with_label_columns
from sensspec.data.unverified import check_options
from sensspec.data.vocabulary import Sides
from sensspec.errors import InputError, Notice, listed, option, quoted, stop_unless_accepted
from sensspec.options import OPTIONS, Options
from sensspec.tables.confusion_matrix import ConfusionMatrix, matrix_inside
from sensspec.tables.matrix_input import checked_rows
from sensspec.tables.roc import Roc
from sensspec.tables.two_by_two import TwoByTwo
from sensspec.values.labels import FEWEST_TO_HIDE_AMONG, Label, fold, fold_text, named, unnamed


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
    """`policy` says how 2x2 tables treat inconclusive results.

    Where models are `compared`, each of several files, or rows of counts, may be one. Scores and
    predictions go together only where they stand `side_by_side`, as models of their own. Where
    scores are judged as probabilities, `risks_at` has the thresholds at which they will be.
    """
    if not side_by_side:
        options.keep_apart("prediction", "score")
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
        several_labels = False
    options = with_label_columns(options, allowed=several_labels, compared=compared)
    if options.score is not None:
        classes = "two"
    if options.matrix is not None or isinstance(options.truth, ConfusionMatrix):
        return _counted(_load_cells(options, classes), policy)
    if options.baseline is not None:
        _check_baseline(options)
    found = _load_rows(
        options, classes, compared=compared, several_labels=several_labels, risks_at=risks_at
    )
    return _counted(found, policy)


def _load_known_rates(options: Options) -> Evidence:
    if others := [name for name in options.given if OPTIONS[name].of_data or name == "verified"]:
        given = "A file or frame" if others[0] == "data" else option(others[0])
        raise InputError(
            f"{given} does not go with {option('sensitivity')} and {option('specificity')}, which "
            "are published rates that stand in place of data. Drop one or the other. To aim for a "
            f"rate, give threshold or check a floor such as {option('min_sensitivity')}."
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
    evidence = _counted(_load_rows(options, "two", compared=compared), "as_wrong")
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
    """Whether the cases come as counts or tables, and not as rows."""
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
) -> Evidence:
    """The cases alone, so that the rows and their source are let go before the counting."""
    with ExitStack() as sources:  # they stay open, to locate a fault that a later step finds
        adapt = partial(replace, are_risks=risks_at is not None, cuts=risks_at or ())
        rows, request = gather(
            options, sources, compared=compared, several_labels=several_labels, adapt=adapt
        )
        with locating(rows):
            if labels_of(request):
                rows = collapsed(rows)
                each = label_each(rows, request, options.missing)
                return _evidence(rows, *labels_together(rows, request, each), request)
            cleaned = clean(rows, options.missing)
            return _evidence(rows, cleaned, label(cleaned, rows, request, classes), request)


def _load_counts(options: Options, policy: str, *, compared: bool) -> Evidence:
    allowed = [
        "counts",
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
        rest = replace(options, where=None, sheet=None, encoding=None, na=None)
        evidence = evidence_of_tables(found.tables(), rest)
        account = replace(evidence.input, excluded=found.rows.excluded)
        return replace(evidence, input=account, warnings=found.rows.warnings)
    rows, request = found.as_cases()
    cleaned = clean(rows, "error")
    cases, sides = label(cleaned, rows, request, "two")
    assert isinstance(cases, TwoClassCases)
    labelled = Labelled(replace(cases, uncounted=found.uncounted), Sides((), (), sides.warnings))
    cleaned = replace(cleaned, rows=len(found.rows.counts), weightless=0)
    evidence = _evidence(rows, cleaned, labelled, request)
    has_total = len(found.counts) == 1 or "rows_added" in request.accepted
    has_total |= options.cluster is not None
    account = replace(evidence.input, judged=(), truths=(), has_total=has_total)
    return _counted(replace(evidence, input=account), policy)


def _counted_tables(options: Options) -> Mapping[str, object] | None:
    """The tables that were given, by name, if they need no labelling."""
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


def _load_cells(options: Options, classes: ClassCount) -> Evidence:
    """A matrix whose labels are still to be settled is read as a row for each cell."""
    from sensspec.data.readers.files.matrix import CELLS, read_matrix, rows_of_matrix

    request = request_of(options, CELLS)
    if options.matrix is not None:
        options.allow_only(("matrix", "rows", "sheet", "encoding", "Labels"), "a matrix")
        rows, locate = read_matrix(options.matrix, checked_rows(options.rows), request)
    else:
        options.allow_only(("truth", "Labels"), "a table")
        rows, locate = rows_of_matrix(matrix_inside(options.truth)), no_location
        is_binary = options.positive is not None or set(options.truth.labels) <= {0, 1}
        if classes == "either" and not is_binary:
            classes = "many"
    stop_unless_accepted(rows.warnings, request.accepted)
    with locating_cell_errors(rows, locate):
        cleaned = clean(rows, "error", keep_empty=True)
        if not (cases := int(cleaned.sample.count.sum())):
            raise InputError("The matrix holds no cases. Give at least one.")
        labelled = label(cleaned, rows, request, classes, as_found=True)
        evidence = _evidence(rows, replace(cleaned, rows=cases), labelled, request)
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
    if options.prediction is None and options.score is None and options.class_score is None:
        raise InputError(f"{option('baseline')} needs {option('prediction')} or {option('score')}.")


def _evidence(rows: Rows, cleaned: Cleaned, labelled: Labelled, request: Request) -> Evidence:
    cases, sides = labelled
    sample = cases.sample
    verified = cases.verified if isinstance(cases, TwoClassCases) else None
    readings = cases.readings
    account = Input(
        rows=cleaned.rows + rows.excluded,
        used=cleaned.rows - cleaned.dropped - cleaned.weightless,
        cases=sample.cases if readings is None else len(readings.first_of_each_case),
        positive=sides.positive,
        negative=sides.negative,
        dropped=cleaned.dropped,
        zero_weight=cleaned.weightless,
        weighted=sample.weight is not None,
        clusters=sample.clusters or None,
        resolution=(request.resolution or AUTO) if any(rows.steps.values()) else None,
        excluded=rows.excluded,
        unmatched=rows.unmatched,
        unverified=0 if verified is None else int(sample.count[~verified].sum()),
        dropped_by=tuple(_losses(cleaned, sides, request)),
        accepted=request.accepted,
        excluded_by=_exclusions(rows, request),
        conditions=tuple(dict.fromkeys(each.text for each in request.conditions)),
        judged=_names(request, lambda column: column.traits.is_judged),
        truths=_names(request, lambda column: column.role == "truth"),
    )
    classes = cases.classes.labels if isinstance(cases, ManyClassCases) else account.truths
    rare = _rare_classes(cases, sides, request)
    account = replace(
        account, names=(*account.judged, *classes), rare_labels=sides.rare, rare_classes=rare
    )
    if groups := cases.groups:
        sizes = np.bincount(groups.codes, None if sample.single else sample.count)
        unit = readings.case if readings and sample.cluster is None else sample.cluster
        if unit is not None:  # the rows of one patient hide nobody
            units = int(unit.max()) + 1
            sizes = np.bincount(np.unique(groups.codes.astype(np.int64) * units + unit) // units)
        names = (*account.names, *(x for key in groups.keys for x in key.values()))
        by, fewest = tuple(groups.keys[0]), int(sizes.min())
        account = replace(account, names=names, by=by, smallest_group=fewest)
    warnings = *cleaned.warnings, *sides.warnings, *_about_words(request)
    stop_unless_accepted(warnings, request.accepted)
    return Evidence({}, cases, account, warnings)


def _rare_classes(cases: Cases, sides: Sides, request: Request) -> tuple[Label, ...]:
    if not isinstance(cases, ManyLabelCases):
        return sides.rare if isinstance(cases, ManyClassCases) else ()
    parts = ((x, cases.parts[x]) for x in request.found_labels)
    return tuple(x for x, own in parts if own.sample.count[own.truth].sum() < FEWEST_TO_HIDE_AMONG)


def _names(request: Request, is_wanted: Callable[[Column], bool]) -> tuple[str, ...]:
    """An array that was given no name has none."""
    own = (x for x in request.wanted if is_wanted(x.column) and not x.column.of_baseline)
    names = (
        named(x.column.name, x.column.name, request.words) if x.given is None else x.name
        for x in own
        if x.given is None or x.name != x.column.role
    )
    return tuple(dict.fromkeys(map(str, names)))


def _losses(cleaned: Cleaned, sides: Sides, request: Request) -> Iterator[Loss]:
    merged = {fold(old): fold(new) for old, new in request.naming.merge.items()}
    positive = set(map(fold, sides.positive))
    for column, (truths, cases) in cleaned.lacking.items():
        rows, unknown = sum(truths.values()), truths.get(None, 0)
        known = ((merged.get(fold(x), fold(x)), n) for x, n in truths.items() if x is not None)
        positives = sum(n for truth, n in known if truth in positive)
        classes: tuple[int, int] | tuple[None, None] = None, None
        if positive:
            classes = positives, rows - unknown - positives
        kind = "result" if column.traits.is_judged else column.role
        yield Loss(column.name, rows, classes[0], classes[1], unknown, kind, cases)


def _exclusions(rows: Rows, request: Request) -> tuple[tuple[str, int], ...]:
    """In a join, two sources can exclude one ID, and the conditions are then counted together."""
    if sum(count for _, count in rows.excluded_by) == rows.excluded:
        return rows.excluded_by
    return ((f"Did not meet {' and '.join(x.text for x in request.conditions)}", rows.excluded),)


def _about_words(request: Request) -> Iterator[Notice]:
    used = {
        fold_text(str(unnamed(x))) for each in request.wanted for x in (each.name, each.column.name)
    }
    if idle := [quoted(column) for column in request.words if fold_text(column) not in used]:
        message = f"{option('name')} has no effect for {listed(idle)}: no such column is used."
        yield Notice("option_unused", message)


def _counted(evidence: Evidence, policy: str) -> Evidence:
    cases = evidence.cases
    assert cases is not None
    models = {name: cases.model(name, policy) for name in cases.names if name != BASELINE}
    return replace(evidence, models=models, input=evidence.input.with_scores_of(models.values()))
