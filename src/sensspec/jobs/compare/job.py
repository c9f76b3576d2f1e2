"""The compare job and its result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sensspec.documents.model import Document
from sensspec.errors import InputError, Notice, option, quoted
from sensspec.jobs.aims import Terms, goal_named
from sensspec.jobs.cautions import about_auc_difference, cautions, class_sizes, unused
from sensspec.jobs.compare.describe import describe
from sensspec.jobs.compare.differences import Differ, Difference
from sensspec.jobs.compare.pooling import (
    at_pooled_mix,
    class_masses,
    depends_on_the_mix,
    mixes_differ,
    pooled_mix,
    pooled_prevalence,
)
from sensspec.jobs.compare.preference import Preference, break_even
from sensspec.jobs.point import Point, point_fields
from sensspec.jobs.result import Result, paths_read
from sensspec.jobs.rows import Row, estimate_rows, point_rows
from sensspec.jobs.summary import Summariser, Summary
from sensspec.sources.builders import Missing
from sensspec.sources.inputs import Inputs, Labels, Merge
from sensspec.sources.models import Evidence, Model, gather
from sensspec.tables.roc import Direction, Threshold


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
    evidence = replace(evidence, models=_over_the_same_classes(evidence.models))
    models, tables = evidence.models, [m.table for m in evidence.models.values() if m.table]
    if by_auc and not all(model.curve for model in models.values()):
        raise InputError(f"{option('priority', priority)} needs scores. Give {option('score')}.")
    terms.check_capacity(option("weight"), evidence.input.weighted)
    terms.check_flags_are_known(inconclusive is not None)

    used, warnings = terms.prevalence, [*cautions(evidence), *_cautions(evidence, terms)]
    masses = class_masses(models.values())
    if used is None and tables:
        used = float(masses[:, 0].sum() / masses.sum())
    mixed = terms.prevalence is None and mixes_differ(masses)
    mixed = mixed and depends_on_the_mix(terms, goal, classes=not tables)
    if mixed and tables:
        terms = replace(terms, prevalence=used)
        warnings.append(pooled_prevalence(used or 0))
    summariser = Summariser(terms, operating_points=False)
    summaries = {n: Summary(**summariser.fields(n, m, evidence.cases)) for n, m in models.items()}
    differences = Differ(evidence, terms, goal, used).all_pairs()
    deciding = aim.name if (aim := terms.cost or goal) else None
    if by_auc or any(model.curve and not model.table for model in models.values()):
        deciding = "auc"
    preference = Preference(models, differences, terms, deciding, terms.prevalence)
    if mixed and not tables:
        pooled = replace(evidence, models=_over_the_same_classes(at_pooled_mix(models, masses)))
        again = Preference(
            pooled.models, Differ(pooled, terms, goal, None).all_pairs(), terms, deciding, None
        )
        preference = replace(
            preference, confounded=again.name != preference.name or not again.conclusive
        )
        warnings.append(pooled_mix(preference.name, again.name))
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


def _over_the_same_classes(models: Mapping[str, Model]) -> dict[str, Model]:
    """Else a model's average specificity would gain from each stray label that only it predicts."""
    matrices = [model.matrix for model in models.values() if model.matrix is not None]
    return {
        name: model
        if model.matrix is None
        else replace(model, matrix=model.matrix._beside(matrices))
        for name, model in models.items()
    }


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
