"""From clean rows to cases: which task it is, and what each label, score and cost means."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Literal, NamedTuple, TypeAlias, cast

import numpy as np

from sensspec.counts.curve import Score, Step, flagged_at
from sensspec.counts.matrix import ClassList
from sensspec.counts.table import TN
from sensspec.data.cases import (
    INCONCLUSIVE,
    TEST_POSITIVE,
    Cases,
    ManyClassCases,
    ManyLabelCases,
    Readings,
    TwoClassCases,
    about_readings,
    check_readings,
)
from sensspec.data.clean import Cleaned, clean, kept_fields
from sensspec.data.columns import Column, Role, maybe_missing_number
from sensspec.data.groups import groups_of, in_order
from sensspec.data.request import BASELINE, NO_RESULT, Request, RequestedColumn
from sensspec.data.rows import CellError, Coded, Rows, some_ids
from sensspec.data.several_labels import labels_of, of_label
from sensspec.data.training import Training, about_repeated_ids
from sensspec.data.vocabulary import BinaryLabels, Vocabulary, may_be_background
from sensspec.errors import (
    InputError,
    Notice,
    Stop,
    counted,
    listed,
    option,
    quoted,
    stop_unless_accepted,
    warnings_by_subject,
)
from sensspec.kernels.counting import Codes, Mask, has_code
from sensspec.options import Missing
from sensspec.stats.distributions import Floats
from sensspec.values.labels import Label

_LEAST_TOTAL = 0.25  # the probabilities of one class against the rest need not add up to 1
_TOTAL_TOLERANCE = 0.02  # the relative error that rounding may give the total of a row
_LARGEST_COST = np.float64(1e60)
# A "batch" has many classes, and may be too small to show whether its labels are right.
ClassCount: TypeAlias = Literal["two", "many", "batch", "either"]
HIGHEST_SCORE = "highest score"  # the name of the model whose predictions are its class scores


def after_softmax(scores: Mapping[Label, Score]) -> dict[Label, Score]:
    """Turn the logits or log-likelihoods of each case into probabilities."""
    from scipy.special import softmax

    signs = (-1.0 if each.direction == "lower" else 1.0 for each in scores.values())
    logits = np.stack(
        [x.values.astype(np.float64) * sign for x, sign in zip(scores.values(), signs, strict=True)]
    )
    if logits.min() >= 0 and np.allclose(logits.sum(axis=0), 1, atol=_TOTAL_TOLERANCE):
        raise InputError(
            f"The class scores are probabilities already. Drop {option('softmax', True)}."
        )
    found = softmax(np.clip(logits, -1e300, 1e300), axis=0)
    pairs = zip(scores.items(), found, strict=True)
    return {label: replace(old, values=new, direction="higher") for (label, old), new in pairs}


def about_raw_scores(scores: Mapping[Label, Score]) -> list[Notice]:
    """Return a stop if the scores of a case may share an offset, which would spoil each ranking.

    Probabilities, their logarithms and shares of a fixed total have none.
    """
    columns = [each.values for each in scores.values()]
    least, greatest = min(x.min() for x in columns), max(x.max() for x in columns)
    if least >= 0 and greatest <= 1:
        is_grouped = any(each.step for each in scores.values())  # which lowers the totals
        if is_grouped or np.median(reduce(np.add, columns)) >= _LEAST_TOTAL:
            return []
        return [_not_probabilities("If they are likelihoods, divide each by the total of its row.")]
    parts = (
        np.exp(x, dtype=np.float64) if greatest <= 0 else x.astype(np.float64) for x in columns
    )
    with np.errstate(invalid="ignore"):
        totals = reduce(np.add, parts)
        is_fixed = totals.max() > 0 and np.ptp(totals) <= 2 * _TOTAL_TOLERANCE * totals.max()
    if is_fixed and (greatest <= 0 or least >= 0):
        return []
    fix = f"If they are logits or log-likelihoods, give {option('softmax', True)}."
    return [_not_probabilities(fix)]


def _not_probabilities(fix: str) -> Notice:
    return Stop(
        "not_probabilities",
        "The class scores are not probabilities, so the scores of two cases may not be "
        f"comparable. {fix}",
        "The class scores are ranked as they stand, though they are not probabilities.",
    )


def costs_of(cleaned: Cleaned, request: Request, truth: Mask) -> Floats | None:
    """Return the cost of an error in each entry. A cost column matters only for its own class."""
    columns = {each.name: each.column for each in request.with_role("cost")}
    if not columns:
        return None
    found = np.zeros(len(truth))
    for name, side in (("cost_fn", truth), ("cost_fp", ~truth)):
        if (column := columns.get(name)) is None:
            found[side] = request.costs[name]
            continue
        amounts = cleaned.scores[column][side]
        found[side] = amounts
        lacking = np.isnan(found) | (cleaned.blanks.get(column, np.False_) & side)
        if cases := int(cleaned.sample.count[lacking].sum()):
            kind = "positive" if name == "cost_fn" else "negative"
            fix = f"Fill them in, or leave them out with {option('where', column.name + '!=')}."
            raise InputError(f"{column.title} has no value for {counted(cases, kind)}. {fix}")
        if (bad := (amounts < 0) | (amounts > _LARGEST_COST)).any():
            value = amounts[bad.argmax()].item()
            fix = f"Leave out such rows with {option('where', column.name + '>=0')}."
            raise CellError(
                f"{column.title} holds {value}",
                column,
                value,
                f". A cost is 0 or more, and finite. {fix}",
            )
    return found


class Labelled(NamedTuple):
    """Cases with their positive and negative labels, of which a multi-class task has none."""

    cases: Cases
    sides: BinaryLabels


def label(
    cleaned: Cleaned, rows: Rows, request: Request, classes: ClassCount, *, as_found: bool = False
) -> Labelled:
    """Decide whether the task is binary or multi-class, and turn clean rows into its cases.

    `rows` says how labels are spelled and ordered. Classes are sorted, unless `as_found`.
    """
    vocabulary = Vocabulary(cleaned, request.naming, loose=rows.loose)
    stops = tuple(vocabulary.about_suspect_labels(is_batch=classes == "batch"))
    stop_unless_accepted(stops, request.accepted)  # before a code is offered as the positive label
    labeller = _Labeller(cleaned, request, vocabulary, _design(cleaned, rows, request), rows.steps)
    cases: Cases
    if _has_many_classes(request, vocabulary, classes):
        found = vocabulary.classes(in_found_order=as_found, is_batch=classes == "batch")
        cases, old_truths = labeller.many_classes(found)
        may_be_two = classes == "either" and not as_found
        sides = BinaryLabels((), (), tuple(vocabulary.about_third_code() if may_be_two else ()))
    else:
        sides = vocabulary.sides()
        cases, old_truths = labeller.two_classes(sides)
    if old_truths and cases.ids is not None and (changed := old_truths[0] != cases.truth).any():
        raise InputError(
            f"The truth differs between the files for "
            f"{some_ids(cases.ids[changed], cases.paired)}. Judge both releases against the "
            "same truth."
        )
    warnings = (*sides.warnings, *stops, *labeller.warnings)
    return Labelled(cases, replace(sides, warnings=warnings, rare=vocabulary.rare))


def label_each(
    rows: Rows, request: Request, missing: Missing
) -> dict[Label, tuple[Cleaned, Labelled]]:
    """Clean and label the rows for each of several true labels."""
    return {name: _label_one(rows, request, missing, name) for name in labels_of(request)}


def labels_together(
    rows: Rows, request: Request, found: Mapping[Label, tuple[Cleaned, Labelled]]
) -> tuple[Cleaned, Labelled]:
    """Combine the results of `label_each`. A row counts as used if any label can use it."""
    cleaned, labelled = zip(*found.values(), strict=True)
    everyone = np.ones(len(rows.counts), bool)
    kept = [everyone if each.kept is None else each.kept for each in cleaned]
    used = np.logical_or.reduce(kept)
    whole = replace(cleaned[0], **kept_fields(rows, used, lambda column: column.of_label is None))
    whole = replace(whole, dropped=whole.rows - whole.zero_weight - int(rows.counts[used].sum()))
    warnings = list(rows.warnings)
    lost = sorted(zip(found, cleaned, strict=True), key=lambda each: -each[1].dropped)
    if lacking := [f"{each.dropped:,} for {quoted(name)}" for name, each in lost if each.dropped]:
        message = (
            f"Of {whole.rows:,} rows, those that lack a value are left out for that label alone: "
            f"{listed(lacking)}."
        )
        warnings.append(Notice("rows_dropped", message))
    warnings += warnings_by_subject(
        (str(name), each)
        for name, (own, (_, sides)) in found.items()
        for each in own.warnings + sides.warnings
        if each.code != "rows_dropped"
    )
    cases = ManyLabelCases(
        truth=everyone[used],
        predictions={},
        parts={name: cast(TwoClassCases, each.cases) for name, (_, each) in found.items()},
        known={name: own[used] for name, own in zip(found, kept, strict=True)},
        **_design(whole, rows, request),
    )
    positive = tuple(dict.fromkeys(x for _, sides in labelled for x in sides.positive))
    negative = tuple(dict.fromkeys(x for _, sides in labelled for x in sides.negative))
    rare = tuple(x for _, sides in labelled for x in sides.rare)
    return replace(whole, warnings=()), Labelled(
        cases, BinaryLabels(positive, negative, tuple(warnings), rare)
    )


def _label_one(
    rows: Rows, request: Request, missing: Missing, name: Label
) -> tuple[Cleaned, Labelled]:
    own = replace(of_label(rows, name), warnings=())
    if any(c.of_label == name and np.all(own.missing(c)) for c in (*own.coded, *own.numbers)):
        raise InputError(f"No row has the values for the label {quoted(name)}. Leave it out.")
    cleaned = clean(own, missing, collapse=False)
    wanted = request.of_label(name).part(lambda column: column.role != "by")
    return cleaned, label(cleaned, own, wanted, "two")


@dataclass
class _Labeller:
    """Builds cases. `two_classes` and `many_classes` also return any baseline's truth."""

    cleaned: Cleaned
    request: Request
    vocabulary: Vocabulary
    design: dict[str, Any]
    steps: Mapping[Column, Step]
    warnings: list[Notice] = field(default_factory=list)

    def many_classes(self, classes: list[Label]) -> tuple[ManyClassCases, list[Codes]]:
        vocabulary, naming = self.vocabulary, self.request.naming
        if self.request.with_role("label_confidence"):
            raise _confidence_needs_two()
        _check_truth_is_conclusive(self.request.with_role("truth")[0].column, vocabulary)
        outside = vocabulary.background + vocabulary.inconclusive[:1]
        if len(outside) > 1 or any(c.traits.is_model_output for c in self.cleaned.blanks):
            raise InputError(
                "With several classes, only a prediction can be inconclusive, and not beside a "
                f"{option('background')}. Give {option('missing', 'drop')} instead."
            )
        classes = [each for each in classes if each not in (*outside, *vocabulary.inconclusive)]
        self.warnings += vocabulary.about_free_text()
        position = {each: index for index, each in enumerate([*classes, *outside])}
        position |= dict.fromkeys(vocabulary.inconclusive, len(classes))
        truth, *old_truths = self._recoded("truth", position)
        predictions = self._predictions(position)
        own: dict[Label, Score] = {}
        by_model = self._class_scores(classes)
        for model, scores in by_model.items():
            own = own if model else scores
            if not self.request.with_role("prediction") and self.request.resolution is None:
                predictions[model or HIGHEST_SCORE] = self._argmax_class(scores, model)
        for each in filter(may_be_background, classes):
            of_class = (truth == position[each]) & (self.cleaned.sample.count > 0)
            if not any((of_class & (called == truth)).any() for called in predictions.values()):
                self.warnings += vocabulary.about_background(each)
        task = ClassList(tuple(classes), tuple(outside), bool(naming.background), naming.ordered)
        cases = ManyClassCases(
            truth=truth,
            predictions=predictions,
            scores=own,
            classes=task,
            verified=self._verified(self.request.with_role("truth")[0].column),
            **self._replication(truth),
            **self.design,
        )
        by_model.pop("", None)
        cases = replace(cases, own_scores={BASELINE: {}, **by_model})
        every = ((name, x) for name in predictions for x in cases.scores_of(name).values())
        thresholds = {name: x.threshold for name, x in every if x.threshold is not None}
        return cases.abstaining(thresholds) if thresholds else cases, old_truths

    def two_classes(self, sides: BinaryLabels) -> tuple[TwoClassCases, list[Codes]]:
        vocabulary, naming = self.vocabulary, self.request.naming
        truths = [each.column for each in self.request.with_role("truth")]
        _check_truth_is_conclusive(truths[0], vocabulary)
        truth, *old_truths = (
            has_code(self.cleaned.coded[c].codes, [x in sides.positive for x in values])
            for c in truths
            for values in [vocabulary.values[c]]
        )
        calls = dict.fromkeys(sides.positive, TEST_POSITIVE)
        calls |= dict.fromkeys(vocabulary.inconclusive, INCONCLUSIVE)
        predictions, scores = self._predictions(calls), {}
        for each in self.request.with_role("score"):
            scores[str(each.name)] = score = self._score(each)
            if naming.absent == "inconclusive":
                predictions[str(each.name)] = self._at_threshold(each.column, score)
        for each in self.request.with_role("label_confidence"):
            if naming.has_inconclusive or naming.one_vs_rest:
                raise _confidence_needs_two()
            scores[str(each.name)] = self._from_confidence(each, predictions[str(each.name)])
        cases = TwoClassCases(
            truth=truth,
            predictions=predictions,
            scores=scores,
            has_inconclusive=naming.has_inconclusive,
            uncounted=(TN,) if naming.background else (),
            costs=costs_of(self.cleaned, self.request, truth),
            verified=self._verified(truths[0]),
            **self._replication(truth),
            **self.design,
        )
        return cases, old_truths

    def _replication(self, truth: Codes) -> dict[str, Any]:
        """Return the field of `Cases` for any readers, or runs and folds, and check the IDs."""
        roles: list[Role] = ["reader", "run", "fold", "case"]
        reader, run, fold, ids = map(self._coded, roles)
        sample, case = self.design["sample"], ids.codes if ids else None
        if reader and ids:
            readings = Readings(reader.codes, reader.values, ids.codes)
            check_readings(readings, truth, sample)
            self.warnings += about_readings(readings)
            return {"readings": readings}
        training = Training(run, fold, case) if run or fold else None
        if training:
            training.check(truth)
        if case is not None and not self.request.with_role("cluster"):
            rows = sample.count > 0 if self.request.with_role("frequency") else sample.count
            self.warnings += about_repeated_ids(case, rows, training)
        return {"training": training}

    def _coded(self, role: Role) -> Coded | None:
        own = (in_order(self.cleaned.coded[x.column]) for x in self.request.with_role(role))
        return next(own, None)

    def _verified(self, truth: Column) -> Mask | None:
        """Return which entries have a truth, or None if all do."""
        codes, values = self.cleaned.coded[truth]
        known = has_code(codes, [x is not None for x in values]) if truth.partial else None
        return None if known is None or known.all() else known

    def _recoded(self, role: Role, to: Mapping[Label, int]) -> Iterator[Codes]:
        for _, column, _, _ in self.request.with_role(role):
            codes = [0 if x is None else to.get(x, 0) for x in self.vocabulary.values[column]]
            lookup = np.array(codes, np.min_scalar_type(max(codes)))
            yield lookup.take(self.cleaned.coded[column].codes)

    def _predictions(self, to: Mapping[Label, int]) -> dict[str, Codes]:
        names = (str(each.name) for each in self.request.with_role("prediction"))
        return dict(zip(names, self._recoded("prediction", to), strict=True))

    def _score(self, wanted: RequestedColumn) -> Score:
        column, step = wanted.column, self.steps.get(wanted.column)
        levels, values = tuple(map(str, column.levels)), self.cleaned.scores[column]
        if not (levels or self.request.softmax):
            count, blank = self.cleaned.sample.count, self.cleaned.blanks.get(column)
            self.warnings += maybe_missing_number(column, values, count, blank)
        return Score(values, column.direction, wanted.threshold, step, levels)

    def _at_threshold(self, column: Column, score: Score) -> Codes:
        if score.threshold is None:
            raise InputError(
                f"A missing score is an inconclusive result only at a {option('threshold')}, in a "
                f"report, comparison or check. Give one, or {option('missing', 'drop')}."
            )
        flagged = flagged_at(score.values, score.threshold, score.direction)
        return np.where(self.cleaned.blanks.get(column, False), INCONCLUSIVE, flagged)

    def _from_confidence(self, wanted: RequestedColumn, predicted: Codes) -> Score:
        """Turn the confidence in each predicted label into the positive class's probability."""
        column = wanted.column
        confidence = self.cleaned.scores[column].astype(np.float64)
        if (outside := (confidence < 0) | (confidence > 1)).any():
            value = self.cleaned.scores[column][outside.argmax()].item()
            fix = ". A confidence runs from 0 to 1; write a percentage with its sign."
            raise CellError(f"{column.title} holds {value}", column, value, fix)
        if low := int(self.cleaned.sample.count[confidence < 0.5].sum()):
            message = (
                f"{column.title} is under 0.5 in {counted(low, 'case')}, where the other label "
                f"would be likelier. If it is the positive class's chance, give it as "
                f"{option('score')}, and drop {option('prediction')}."
            )
            headline = "The confidence may not be that in the predicted label."
            self.warnings.append(Stop("low_confidence", message, headline))
        return Score(positive_probability(confidence, predicted), threshold=wanted.threshold)

    def _class_scores(self, classes: Sequence[Label]) -> dict[str, dict[Label, Score]]:
        """Return each class's scores, by the model whose file holds them ("" for a lone model)."""
        models: dict[str, dict[Label, Score]] = {}
        for each in self.request.with_role("score"):
            model = BASELINE if each.column.of_baseline else each.column.model
            models.setdefault(model, {})[self.vocabulary.matched(each.name)] = self._score(each)
        truths = next(iter(self.vocabulary.found.values()))
        if models and truths and (absent := [quoted(x) for x in classes if x not in truths]):
            said = f"{option('class_score')} makes a class of {listed(absent)}, which no case has."
            advice = "If that column is no class's score, name the others one by one."
            if not self.request.with_role("prediction"):
                self.warnings.append(Notice("label_absent", f"{said} {advice}"))
        for given in models.values():
            if given.keys() != set(classes) or len(classes) < 2:
                raise InputError(
                    f"{option('class_score')} names {listed(map(quoted, given))}, and the classes "
                    f"are {listed(map(quoted, classes))}. Give one score for each of two or more "
                    "classes."
                )
        if self.request.softmax:
            models = {model: after_softmax(given) for model, given in models.items()}
        elif not self.request.position:  # a list of errors ranks no class's cases
            self.warnings += (x for given in models.values() for x in about_raw_scores(given))
        return {model: {x: given[x] for x in classes} for model, given in models.items()}

    def _argmax_class(self, scores: Mapping[Label, Score], model: str) -> Codes:
        """Predict the class with the highest score, taking the first of a tie with a warning."""
        first, *others = (score.oriented for score in scores.values())
        called, tied = np.zeros(len(first), np.int16), np.zeros(len(first), bool)
        for index, values in enumerate(others, 1):
            higher = values > first
            tied = (tied | (values == first)) & ~higher
            called[higher], first = index, np.maximum(first, values)
        if ties := int(self.cleaned.sample.count[tied].sum()):
            whose = f" of {model.strip(chr(0))}" if model else ""
            message = (
                f"In {counted(ties, 'case')}, several classes tie for the highest score{whose}. "
                "The first of them is taken as the prediction."
            )
            self.warnings.append(Notice("tied_scores", message))
        return called


def positive_probability(confidence: Floats, predicted: Codes) -> Floats:
    return np.where(predicted == TEST_POSITIVE, confidence, (1 - confidence).round(15))


def _confidence_needs_two() -> InputError:
    return InputError(
        f"{option('label_confidence')} gives a score only where every prediction is one of two "
        f"classes. Drop it, or give a score for each class with {option('class_score')}."
    )


def _design(cleaned: Cleaned, rows: Rows, request: Request) -> dict[str, Any]:
    """Return the fields of `Cases` for the sample, with clusters and strata, groups and IDs."""
    sample, coded = cleaned.sample, cleaned.coded
    for each in request.with_role("cluster"):
        codes, values = in_order(coded[each.column])
        sample = replace(sample, cluster=codes, clusters=len(values))
    for each in request.with_role("strata"):
        sample = sample.stratified(in_order(coded[each.column]).codes)
    by = {
        str(each.name): in_order(coded[each.column], rows.orders.get(each.column, ()))
        for each in request.with_role("by")
    }
    ids = None if rows.id_column is None else cleaned.scores[rows.id_column]
    groups = groups_of(by) if by else None
    return {"sample": sample, "groups": groups, "ids": ids, "paired": rows.paired}


def _has_many_classes(request: Request, vocabulary: Vocabulary, classes: ClassCount) -> bool:
    naming = request.naming
    if naming.inconclusive and not any(
        x.column.rule is None or x.column.rule.operator == "="
        for x in request.with_role("prediction")
    ):
        raise InputError(
            f"{option('inconclusive')} applies only to {option('prediction')}, or to a "
            f"{option('test')} that is given by its labels."
        )
    if rule := next((column.rule for column in vocabulary.found if column.rule), None):
        if classes in ("many", "batch") or request.are_classes:
            raise InputError(
                f"{quoted(rule.positive)} makes each case positive or negative, and this needs "
                "a column of classes."
            )
        return False
    if classes != "either":
        return classes != "two"
    if naming.positive:
        return False
    if naming.inconclusive:
        truths = {*next(iter(vocabulary.found.values())), *naming.labels}
        return request.are_classes or len(truths - {*vocabulary.inconclusive}) > 2
    own = (found for column, found in vocabulary.found.items() if not column.of_baseline)
    classes_found = set().union(*own) - {NO_RESULT}
    return bool(naming.labels) or len(classes_found) > 2


def _check_truth_is_conclusive(truth: Column, vocabulary: Vocabulary) -> None:
    if unclear := [label for label in vocabulary.inconclusive if label in vocabulary.found[truth]]:
        raise InputError(
            f"The truth column {quoted(truth.name)} holds {quoted(unclear[0])}, but only a test's "
            "result can be inconclusive. Blank the truth of those rows, and leave them out with "
            f"{option('missing', 'drop')}."
        )
