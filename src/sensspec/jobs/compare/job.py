"""The compare job and its result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sensspec.documents.model import Document
from sensspec.errors import InputError, Notice, option, quoted
from sensspec.jobs.aims import Terms, goal_named
from sensspec.jobs.cautions import about_auc_difference, cautions, class_sizes, unused
from sensspec.jobs.compare.describe import describe
from sensspec.jobs.compare.differences import Differ, Difference
from sensspec.jobs.compare.preference import Preference, break_even
from sensspec.jobs.point import Point, point_fields
from sensspec.jobs.result import Result, paths_read
from sensspec.jobs.rows import Row, estimate_rows, point_rows
from sensspec.jobs.summary import Summariser, Summary
from sensspec.sources.builders import Missing
from sensspec.sources.inputs import Inputs, Labels, Merge
from sensspec.sources.models import Evidence, gather
from sensspec.stats.rounding import percent
from sensspec.tables.measure import FN, TP, Measure
from sensspec.tables.measures import MEASURES
from sensspec.tables.roc import Direction, Threshold
from sensspec.tables.two_by_two import TwoByTwo


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison(Result):
    """Which model to choose. The attributes are the keys of its JSON.

    `preferred` is the model that the aims favour in this sample, and `conclusive` says whether
    the data establish that. `ruled_out` lists the models that miss a requirement.
    """

    command = "compare"

    models: Mapping[str, Summary]
    paired: bool
    preferred: str | None
    conclusive: bool
    ruled_out: tuple[str, ...]
    break_even_cost_ratio: float | None
    differences: tuple[Difference, ...]
    combined: Mapping[str, Point] | None
    _preference: Preference
    _prevalence: float | None

    @property
    def _exit_status(self) -> int:
        return int(len(self.ruled_out) == len(self.models))

    def _document(self) -> Document:
        return describe(self)

    def _rows(self) -> Iterator[Row]:
        for name, summary in self.models.items():
            yield from summary._summary_rows(model=name)
        for each in self.differences:
            pair = f"{each.a} minus {each.b}"
            yield from estimate_rows(each.measures, "{}_difference", model=pair, label=each.label)
        for name, point in (self.combined or {}).items():
            yield from point_rows(point, model=f"combined: {name}")


def compare(
    truth: Any = None,
    prediction: Any = None,
    *,
    score: Any = None,
    data: Any = None,
    counts: Any = None,
    threshold: Threshold | Sequence[Threshold] | None = None,
    direction: Direction | Sequence[Direction] | None = None,
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
    inconclusive: Labels = None,
    labels: Labels = None,
    merge: Merge = None,
    missing: Missing = "error",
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
    cost_fn: float | None = None,
    cost_fp: float | None = None,
    combine: bool = False,
    level: float = 0.95,
    interval: str = "wilson",
    auc_interval: str = "auto",
    seed: int = 0,
) -> Comparison:
    """Compare two or more models, recommend one, and say whether the data support that.

    Give a mapping of names to tables, which compare as unpaired; or `truth` with several
    `prediction` or `score` columns (a mapping of names to arrays, or with `data` a list of
    names), which are paired. Requirements rule models out, and `priority` or the costs choose
    among the rest. `combine` adds the results of using two tests together.

    >>> from sensspec import TwoByTwo
    >>> lr, rf = TwoByTwo(tp=139, fp=20, fn=32, tn=112), TwoByTwo(tp=142, fp=22, fn=29, tn=110)
    >>> result = compare({"lr": lr, "rf": rf}, cost_fn=5, cost_fp=1)
    >>> result.preferred, result.conclusive, round(result.break_even_cost_ratio, 3)
    ('rf', False, 0.667)
    """
    inputs, terms = Inputs.among(locals()), Terms.among(locals())
    if priority is not None and terms.costs:
        raise InputError(f"{option('priority')} and the costs are two aims. Give one of them.")
    by_auc = str(priority).lower() == "auc"
    goal = None if priority is None or by_auc else goal_named("priority", priority)
    evidence = gather(inputs)
    _check_comparable(evidence, needs_tables=bool(goal or terms.costs or terms.limits or combine))
    models, tables = evidence.models, [m.table for m in evidence.models.values() if m.table]
    if by_auc and not all(model.curve for model in models.values()):
        raise InputError(f"{option('priority', priority)} needs scores. Give {option('score')}.")
    terms.check_capacity(option("weight"), evidence.input.weighted)
    terms.check_flags_are_known(inconclusive is not None)

    used, warnings = terms.prevalence, [*cautions(evidence), *_cautions(evidence, terms)]
    if used is None and tables:
        pooled = np.sum([table._cells for table in tables], axis=0)
        used = float((pooled[TP] + pooled[FN]) / pooled.sum())
        if _favours_a_sample(terms.cost or goal, tables, used):
            terms = replace(terms, prevalence=used)
            message = (
                "The samples differ in prevalence, so the models are weighed at the pooled one, "
                f"{percent(used)}. Give your own with {option('prevalence')}."
            )
            warnings.append(Notice("prevalence_pooled", message))
    summariser = Summariser(
        terms, grouped_scores=bool(evidence.input.resolution), operating_points=False
    )
    summaries = {n: Summary(**summariser.fields(n, m, evidence.cases)) for n, m in models.items()}
    differences = Differ(evidence, terms, goal, used).all_pairs()
    deciding = aim.name if (aim := terms.cost or goal) else None
    if by_auc or any(model.curve and not model.table for model in models.values()):
        deciding = "auc"
    preference = Preference(models, differences, terms, deciding, terms.prevalence)
    flip = break_even(tables[0], tables[1], used) if len(tables) == 2 and used else None
    return Comparison(
        models=summaries,
        paired=evidence.cases is not None,
        preferred=preference.name,
        conclusive=preference.conclusive,
        ruled_out=tuple(preference.ruled_out),
        break_even_cost_ratio=flip,
        differences=differences,
        combined=_combined(evidence, terms) if combine else None,
        input=evidence.input,
        warnings=tuple(warnings),
        _terms=terms,
        _paths=paths_read(inputs),
        _preference=preference,
        _prevalence=used,
    )


def _check_comparable(evidence: Evidence, *, needs_tables: bool) -> None:
    models = list(evidence.models.values())
    if len(models) < 2:
        raise InputError(
            f"A comparison needs two or more models. Give several to {option('prediction')}, "
            f"{option('score')} or {option('counts')}; for one, use report."
        )
    for name, model in evidence.models.items():
        if model.matrix is None and (empty := [k for k, n in class_sizes(model).items() if not n]):
            raise InputError(f"{quoted(name)} has no {empty[0]} cases. Give both classes.")
    if len({model.matrix.labels for model in models if model.matrix is not None}) > 1:
        raise InputError(
            f"The matrices differ in their classes. Give all the same {option('labels')}."
        )
    tableless = [model.curve is not None and model.table is None for model in models]
    if any(tableless) and (needs_tables or not all(tableless)):
        raise InputError(
            "Scores have a sensitivity and a specificity only at a threshold. Give "
            f"{option('threshold')}: one for all, or one each."
        )


def _favours_a_sample(aim: Measure | None, tables: Sequence[TwoByTwo], pooled: float) -> bool:
    """Whether the aim would reward a model for the mix of cases that it was given."""
    mixed = any(abs(table._value(MEASURES["prevalence"]) - pooled) > 1e-12 for table in tables)
    return mixed and aim is not None and aim.depends_on_prevalence


def _combined(evidence: Evidence, terms: Terms) -> dict[str, Point]:
    cases = evidence.cases
    if cases is None or cases.labels is not None or len(evidence.models) != 2:
        raise InputError(
            f"{option('combine')} needs exactly two tests with two classes, as columns of the "
            "same rows: counts alone do not say how their errors overlap."
        )
    a, b = (cases.flagged(name) for name in evidence.models)
    flags = {"both": a & b, "either": a | b}
    return {name: Point(**point_fields(cases.table_of(f), terms)) for name, f in flags.items()}


def _cautions(evidence: Evidence, terms: Terms) -> Iterator[Notice]:
    models = list(evidence.models.values())
    if terms.prevalence and not models[0].table:
        yield unused("prevalence", "the AUC does not depend on it")
    if evidence.cases is None and len({tuple(class_sizes(m).items()) for m in models}) == 1:
        yield Notice(
            "unpaired_counts",
            "The class totals match, so these may be the same cases. Counts do not say how cases "
            "pair up, so they are treated as unpaired; row-level data would give a sharper test.",
        )
    yield from about_auc_difference(model.curve for model in models if model.curve is not None)
