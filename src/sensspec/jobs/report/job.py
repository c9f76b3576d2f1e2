"""The report job and its result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sensspec.documents.model import Document
from sensspec.errors import InputError, option
from sensspec.jobs.aims import Terms
from sensspec.jobs.cautions import about_curve, cautions, class_sizes, few_cases, unused
from sensspec.jobs.report.describe import describe
from sensspec.jobs.report.groups import Group, GroupDifference, group_differences
from sensspec.jobs.result import Result, paths_read
from sensspec.jobs.rows import Row, group_name
from sensspec.jobs.summary import Summariser, Summary
from sensspec.sources.builders import Missing
from sensspec.sources.inputs import FilePath, Inputs, Labels, Merge
from sensspec.sources.models import gather, model_of
from sensspec.stats.distributions import Limits
from sensspec.tables.curve_measures import checked_range
from sensspec.tables.roc import Direction, Threshold
from sensspec.tables.typed_matrix import Rows


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Report(Summary, Result):
    """How good a classifier or test is. The attributes are the keys of its JSON."""

    command = "report"

    groups: tuple[Group, ...] = ()
    group_differences: Mapping[str, GroupDifference] | None = None
    _partial: Mapping[str, Limits]
    _all: bool

    __repr__ = Result.__repr__

    def _document(self) -> Document:
        return describe(self)

    def _rows(self) -> Iterator[Row]:
        yield from self._summary_rows()
        for group in self.groups:
            yield from group._summary_rows(group=group_name(group.by))


def report(
    truth: Any = None,
    prediction: Any = None,
    *,
    score: Any = None,
    class_score: Mapping[Any, Any] | None = None,
    data: Any = None,
    counts: Any = None,
    matrix: FilePath | None = None,
    rows: Rows | None = None,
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
    by: Any = None,
    prevalence: float | None = None,
    cost_fn: float | None = None,
    cost_fp: float | None = None,
    partial_specificity: tuple[float, float] | None = None,
    partial_sensitivity: tuple[float, float] | None = None,
    level: float = 0.95,
    interval: str = "wilson",
    auc_interval: str = "auto",
    seed: int = 0,
    all: bool = False,
) -> Report:
    """Measure a classifier or test, with an interval for every figure.

    Give `truth` with a `prediction` or a `score`: arrays, or with `data` (a path, a frame or a
    mapping) the names of columns. A table may stand in place of `truth`. Three or more labels
    with no `positive` make a multi-class report. `all` prints every measure; the result holds
    them all either way.

    >>> result = report(["ill", "ill", "well"], score=[9, 4, 5], positive="ill", threshold=5)
    >>> result.counts, result.measures["auc"].value
    (TwoByTwo(tp=1, fp=1, fn=1, tn=0), 0.5)
    """
    inputs, terms = Inputs.among(locals()), Terms.among(locals())
    ranges = {"specificity": partial_specificity, "sensitivity": partial_sensitivity}
    partial = {k: checked_range(f"partial_{k}", v) for k, v in ranges.items() if v is not None}
    if len(partial) > 1:
        both = f"{option('partial_specificity')} or {option('partial_sensitivity')}"
        raise InputError(f"A report has one partial AUC. Give {both}, not both.")
    evidence = gather(inputs, policy="excluded")
    name, model = evidence.only("A report")
    if partial and model.curve is None and class_score is None:
        raise InputError(f"A partial AUC needs scores. Give {option('score')}, or drop the range.")

    summariser = Summariser(terms, partial)
    fields = summariser.fields(name, model, evidence.cases)
    warnings = list(cautions(evidence))
    for label, curve in fields["_curves"].items() if class_score else ():
        warnings += [w.about(label) for w in about_curve(curve)]

    if auc_interval != "auto" and model.curve is None and class_score is None:
        warnings.append(unused("auc_interval", "there are no scores"))

    groups: list[Group] = []
    sizes: dict[str, int] = {}
    for key, cases in evidence.cases.by_group() if evidence.cases else ():
        part = model_of(cases, name, "excluded")
        groups.append(Group(**summariser.fields(name, part, cases), by=key))
        sizes |= {f"{side} in group {group_name(key)}": n for side, n in class_sizes(part).items()}
    return Report(
        **fields,
        groups=tuple(groups),
        group_differences=group_differences(groups, terms.settings) if groups else None,
        input=evidence.input,
        warnings=(*warnings, *few_cases(sizes)),
        _terms=terms,
        _paths=paths_read(inputs),
        _partial=partial,
        _all=all,
    )
