"""The compare job."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sensspec.counts.curve import Curve
from sensspec.counts.models import (
    ManyClasses,
    WithCurve,
    WithTable,
    class_sizes,
    lacks_true_negatives,
)
from sensspec.counts.table import NOT_COUNTED, TN
from sensspec.data.cases import TwoClassCases
from sensspec.data.evidence import Evidence
from sensspec.data.load import load
from sensspec.errors import InputError, Notice, option, quoted
from sensspec.inference.differences import all_differences
from sensspec.inference.pooling import (
    class_masses,
    depends_on_the_mix,
    mixes_differ,
    over_the_same_classes,
    pooled_mix,
    pooled_prevalence,
)
from sensspec.inference.preference import Preference, break_even
from sensspec.inference.terms import Terms, goal_named
from sensspec.jobs.compare.result import Comparison, Contender
from sensspec.jobs.compare.text import describe
from sensspec.jobs.point import Point
from sensspec.jobs.result import paths_read
from sensspec.measures.catalogue import AUC, OF_ORDER, OF_TABLE, RATES
from sensspec.measures.measure import Measure, OrderedMeasure, TableMeasure
from sensspec.measures.settings import AucInterval, Interval
from sensspec.options import Conditions, Labels, Missing, Options, OtherLabels
from sensspec.prose.cautions import about_auc_difference, cautions, unused
from sensspec.values.checks import Direction, Threshold
from sensspec.values.labels import Label


def compare(
    truth: Any = None,
    prediction: Any = None,
    *,
    score: Any = None,
    class_score: Mapping[Any, Any] | str | None = None,
    label_confidence: Any = None,
    data: Any = None,
    truth_data: Any = None,
    id: str | None = None,
    where: Conditions = None,
    counts: Any = None,
    threshold: Threshold | str | Sequence[Threshold | str] | None = None,
    direction: Direction | Sequence[Direction] | None = None,
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
    inconclusive: Labels = None,
    labels: Labels = None,
    order: Labels = None,
    background: Label | None = None,
    other_labels: OtherLabels = "error",
    merge: Mapping[Any, Iterable[Label]] | None = None,
    missing: Missing = "error",
    na: Labels = None,
    sheet: str | None = None,
    encoding: str | None = None,
    resolution: float | None = None,
    frequency: Any = None,
    weight: Any = None,
    cluster: Any = None,
    prevalence: float | None = None,
    priority: str | None = None,
    min_sensitivity: float | None = None,
    min_specificity: float | None = None,
    min_ppv: float | None = None,
    min_npv: float | None = None,
    max_flagged: int | None = None,
    max_flagged_share: float | None = None,
    cost_fn: Any = None,
    cost_fp: Any = None,
    combine: bool = False,
    level: float = 0.95,
    interval: Interval = "wilson",
    auc_interval: AucInterval = "auto",
    seed: int = 0,
) -> Comparison:
    """Compare two or more models, recommend one, and say whether the data support that.

    Give a mapping of names to tables, which compare as unpaired; or `truth` with several
    `prediction` or `score` columns (a mapping of names to arrays, or with `data` a list of
    names), which are paired. Requirements rule models out, and `priority` or the costs choose
    among the rest. `combine` adds the results of using two tests together.

    Args:
        truth: The column of true labels.
        prediction: A column of predicted labels.
        score: A column of scores.
        class_score: Each class's scores; or a pattern such as 'p_*', where * is the label.
        label_confidence: The confidence in each predicted label, from 0 to 1.
        data: Paths, an open file, a frame, records or a mapping; else columns are arrays.
        truth_data: Another source that holds the truth, joined by ID.
        id: The column that pairs the rows of two sources.
        where: Keep the rows with 'age>=18' or 'site=N,S'; also != < <= >.
        counts: NAME:tp=1,fp=2,fn=3,tn=4, the name optional; or a file with those columns.
        threshold: Positive from this score on, or 'nobody'.
        direction: Whether higher (default) or lower means positive.
        positive: The positive label; 0/1, -1/1 and false/true need none.
        negative: A label that counts as negative.
        one_vs_rest: Count every other label as negative.
        inconclusive: A result that is neither positive nor negative.
        labels: All the classes, in order.
        order: The levels of a rating, or ordered classes, lowest first.
        background: A detector's label for nothing; true negatives are then undefined.
        other_labels: A prediction that no one named is an error, missing or inconclusive.
        merge: Join labels under one name.
        missing: A missing value is an error, or drop its row, or call its result inconclusive.
        na: A code for a missing value, such as ? or -99.
        sheet: The sheet of a workbook.
        encoding: The encoding of text that is not UTF-8, such as cp1252.
        resolution: Group scores to this step, to bound memory.
        frequency: How many cases each row stands for.
        weight: Sampling weights.
        cluster: The patient, site or other unit that rows share.
        prevalence: The share of positives where it will be used.
        priority: The measure that decides, such as sensitivity.
        min_sensitivity: A floor on the share of positives found.
        min_specificity: A floor on the share of negatives cleared.
        min_ppv: A floor on the share of positive calls that are right.
        min_npv: A floor on the share of negative calls that are right.
        max_flagged: The most cases that may be flagged.
        max_flagged_share: The largest share that may be flagged.
        cost_fn: The cost of a miss, or a column of such costs.
        cost_fp: The cost of a false alarm, or a column of such costs.
        combine: Also judge two tests used together.
        level: The confidence level.
        interval: For proportions: wilson, clopper-pearson, jeffreys or korn-graubard.
        auc_interval: For the AUC: auto, delong or bootstrap.
        seed: The seed of all that is drawn at random.

    >>> from sensspec import TwoByTwo
    >>> lr, rf = TwoByTwo(tp=139, fp=20, fn=32, tn=112), TwoByTwo(tp=142, fp=22, fn=29, tn=110)
    >>> result = compare({"lr": lr, "rf": rf}, cost_fn=5, cost_fp=1)
    >>> result.preferred, result.conclusive, round(result.break_even_cost_ratio, 3)
    ('rf', False, 0.667)
    """
    options = Options(**locals())
    terms = Terms.of(options)
    if priority is not None and terms.cost:
        raise InputError(f"{option('priority')} and the costs are two aims. Give one of them.")
    known: dict[str, Measure] = {**OF_TABLE, **OF_ORDER, **{m.name: m for m in terms.of_curves}}
    goal = terms.cost or (None if priority is None else goal_named("priority", priority, known))
    evidence = load(options, compared=True)
    _check_comparable(evidence, terms, goal, needs_tables=combine)
    terms.check_flags_are_known(options.has_inconclusive)
    evidence = replace(evidence, models=over_the_same_classes(evidence.models))
    models = evidence.models
    tables = [model.table for model in models.values() if isinstance(model, WithTable)]
    if goal is None and any(isinstance(model, Curve) for model in models.values()):
        goal = AUC

    used, warnings = terms.prevalence, [*cautions(evidence), *_cautions(evidence, terms)]
    masses = class_masses(models.values())
    matters = depends_on_the_mix(terms, goal, classes=not tables)
    mixed = used is None and matters and mixes_differ(masses)
    if used is None and tables and len(masses):
        used = float(masses[:, 0].sum() / masses.sum())
        if mixed:
            terms = replace(terms, prevalence=used)
            warnings.append(pooled_prevalence(used))
    preference = Preference(models, all_differences(evidence, terms, goal, used), terms, goal)
    if mixed and not tables:
        pooled = replace(evidence, models=over_the_same_classes(models, masses))
        again = Preference(pooled.models, all_differences(pooled, terms, goal, None), terms, goal)
        warnings.append(pooled_mix(preference.name, again.name))
        holds = again.name == preference.name and again.conclusive
        preference = replace(preference, confounded=not holds)
    ratio = break_even(tables[0], tables[1], used) if len(tables) == 2 and used else None
    return Comparison(
        models={name: Contender(model, terms) for name, model in models.items()},
        paired=evidence.cases is not None,
        preferred=preference.name,
        conclusive=preference.conclusive,
        ruled_out=tuple(preference.ruled_out),
        break_even_cost_ratio=ratio,
        differences=tuple(preference.differences),
        combined=_combined(evidence, terms) if combine else None,
        input=evidence.input,
        warnings=tuple(warnings),
        _describe=describe,
        _paths=paths_read(options),
        _preference=preference,
        _prevalence=used,
    )


def _check_comparable(
    evidence: Evidence, terms: Terms, goal: Measure | None, *, needs_tables: bool
) -> None:
    models = list(evidence.models.values())
    if len(models) < 2:
        raise InputError(
            f"A comparison needs two or more models. Give several to {option('prediction')}, "
            f"{option('score')} or {option('counts')}, or a file for each with "
            f"{option('truth_data')}; for one, use report."
        )
    for name, model in evidence.models.items():
        empty = [side for side, size in class_sizes(model).items() if not size]
        if empty and not isinstance(model, ManyClasses):
            raise InputError(f"{quoted(name)} has no {empty[0]} cases. Give both classes.")
    if len(classes := {model.labels for model in models if isinstance(model, ManyClasses)}) > 1:
        raise InputError(
            f"The matrices differ in their classes. Give all the same {option('labels')}."
        )
    tableless = [isinstance(model, Curve) for model in models]
    needs_tables = needs_tables or bool(terms.limits) or isinstance(goal, TableMeasure)
    if any(tableless) and (needs_tables or not all(tableless)):
        raise InputError(
            "Scores have a sensitivity and a specificity only at a threshold. Give "
            f"{option('threshold')}: one for all, or one each."
        )
    if goal and not all(map(goal.suits, models)):
        needed = "order" if isinstance(goal, OrderedMeasure) else "score"
        what = "ordered classes" if needed == "order" else "scores"
        raise InputError(f"{option('priority', goal.name)} needs {what}. Give {option(needed)}.")
    aims = [*([goal] if goal else RATES), *(limit.measure for limit in terms.limits)]
    forms = (aim.at(terms.prevalence) for aim in aims if isinstance(aim, TableMeasure))
    if any(map(lacks_true_negatives, models)) and any(form.needs((TN,)) for form in forms):
        raise InputError(
            f"These aims cannot be judged, as {NOT_COUNTED[TN,]}. Choose by a measure that needs "
            f"none, such as {option('priority', 'f1')}."
        )
    terms.check_capacity(option("weight"), evidence.input.weighted)
    if classes:
        terms.check_suits_classes()


def _combined(evidence: Evidence, terms: Terms) -> dict[str, Point]:
    cases = evidence.cases
    if not isinstance(cases, TwoClassCases) or len(evidence.models) != 2:
        raise InputError(
            f"{option('combine')} needs exactly two tests with two classes, as columns of the "
            "same rows: counts alone do not say how their errors overlap."
        )
    a, b = (cases.flagged(name) for name in evidence.models)
    ways = {"both": a & b, "either": a | b}
    return {name: Point(cases.table_of(flagged), terms) for name, flagged in ways.items()}


def _cautions(evidence: Evidence, terms: Terms) -> Iterator[Notice]:
    models = list(evidence.models.values())
    if terms.prevalence and not isinstance(models[0], WithTable):
        yield unused("prevalence", "the AUC does not depend on it")
    if evidence.cases is None and len({tuple(class_sizes(m).items()) for m in models}) == 1:
        yield Notice(
            "unpaired_counts",
            "The class totals match, so these may be the same cases. Counts do not say how cases "
            "pair up, so they are treated as unpaired; row-level data would give a sharper test.",
        )
    yield from about_auc_difference(model.curve for model in models if isinstance(model, WithCurve))
