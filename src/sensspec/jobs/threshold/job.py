"""The threshold job and its result."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sensspec.documents.model import Document
from sensspec.errors import InputError, Notice, option
from sensspec.jobs.aims import Terms
from sensspec.jobs.cautions import about_constant_calls, cautions, unused
from sensspec.jobs.plain import plain
from sensspec.jobs.point import Estimates, Point, point_fields
from sensspec.jobs.result import Result, paths_read
from sensspec.jobs.rows import Row, estimate_rows, point_rows
from sensspec.jobs.threshold import resampling
from sensspec.jobs.threshold.describe import describe
from sensspec.jobs.threshold.guarantee import guarantee
from sensspec.jobs.threshold.search import Search, objective_of
from sensspec.sources.builders import Missing
from sensspec.sources.inputs import Inputs, Labels, Merge
from sensspec.sources.models import gather
from sensspec.tables.operating import corner_threshold, slack
from sensspec.tables.roc import Direction, Roc, Threshold

_MOST_TIES = 1_000


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ThresholdChoice(Result):
    """Where the threshold should go. The attributes are the keys of its JSON.

    `in_sample` is the best threshold for these cases by the `objective`, and `ties` are as good.
    If none qualifies, `nearest` comes closest. `guaranteed` meets the floors on sensitivity and
    specificity on new data too; if there is none, or none of use, `guaranteed_note` says why.
    """

    command = "threshold"

    objective: str
    in_sample: Point | None
    ties: tuple[Point, ...]
    nearest: Point | None
    guaranteed: Point | None
    guaranteed_note: str | None
    cases_needed: Mapping[str, int] | None
    _name: str
    _curve: Roc
    _search: Search

    @property
    def out_of_sample(self) -> Estimates | None:
        """How this way of choosing does on new data, and not the threshold `in_sample` itself.

        Each resample chooses its own threshold. It is worked out on first use.
        """
        return None if self._resampled is None else Estimates(self._resampled.estimates)

    @cached_property
    def _resampled(self) -> resampling.Resampled | None:
        if self.in_sample is None or self._curve._clustered:
            return None
        assert self.in_sample.threshold is not None
        return resampling.out_of_sample(self._curve, self._search, self.in_sample.threshold)

    @property
    def _exit_status(self) -> int:
        return int(self.in_sample is None)

    def to_dict(self) -> dict[str, Any]:
        found = plain(self.out_of_sample)
        if self._resampled is not None:
            exact = plain(self._resampled.thresholds)
            found["threshold"].update(zip(("value", "lower", "upper"), exact, strict=True))
        return super().to_dict() | {"out_of_sample": found}

    def _document(self) -> Document:
        return describe(self)

    def _rows(self) -> Iterator[Row]:
        named = [(name, getattr(self, name)) for name in ("in_sample", "guaranteed", "nearest")]
        for name, point in (*named, *(("tie", tie) for tie in self.ties)):
            yield from point_rows(point, model=name) if point else ()
        yield from estimate_rows(self.out_of_sample or {}, model="out_of_sample")


def choose_threshold(
    truth: Any = None,
    score: Any = None,
    *,
    data: Any = None,
    direction: Direction | None = None,
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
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
    min_sensitivity: float | None = None,
    min_specificity: float | None = None,
    min_ppv: float | None = None,
    min_npv: float | None = None,
    max_flagged: int | None = None,
    max_flagged_share: float | None = None,
    cost_fn: float | None = None,
    cost_fp: float | None = None,
    optimize: str | None = None,
    level: float = 0.95,
    interval: str = "wilson",
    seed: int = 0,
) -> ThresholdChoice:
    """Choose a threshold for a score, and say how it will hold on new data.

    The requirements (`min_...`, `max_...`) say which thresholds qualify. Of those it takes the
    cheapest if costs are given, else the best by the measure `optimize`. With neither, floors on
    sensitivity or NPV alone get the highest specificity, other requirements alone the highest
    sensitivity, and both kinds or none the highest Youden's index. The data are given as to
    `report`, or as a `Roc`.

    >>> choice = choose_threshold([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6], min_sensitivity=1)
    >>> choice.in_sample.threshold, choice.in_sample.counts
    (3, TwoByTwo(tp=3, fp=1, fn=0, tn=2))
    """
    inputs, terms = Inputs.among(locals()), Terms.among(locals())
    objective = objective_of(terms, optimize)
    if score is None and not isinstance(truth, Roc):
        raise InputError(f"A threshold needs scores. Give {option('truth')} and {option('score')}.")
    evidence = gather(inputs, "two")
    name, model = evidence.only("A threshold")
    if (curve := model.curve) is None or not curve._has_both_classes:
        raise InputError(
            "One class has no cases, so no threshold can tell them apart. Give both positives "
            "and negatives."
        )
    terms.check_capacity(option("weight"), curve.weighted)

    def point(threshold: Threshold) -> Point:
        return Point(**point_fields(curve.at(threshold), terms, threshold, curve.direction))

    search, cells = Search(terms, objective.name, slack(curve)), curve._corners.cells()
    best, warnings = search.best(cells)[::-1], cautions(evidence)
    chosen = [point(corner_threshold(curve, index)) for index in best[: _MOST_TIES + 1]]
    if len(best) > len(chosen):
        message = f"{len(best):,} thresholds tie; the {len(chosen):,} most sensitive are listed."
        warnings += (Notice("many_ties", message),)
    if terms.costs and optimize:
        warnings += (unused("optimize", "the costs decide"),)
    sure = guarantee(curve, search)
    if chosen and chosen[0].counts is not None:
        warnings += tuple(about_constant_calls(chosen[0].counts))
    if sure.threshold is not None and sure.why_not:
        warnings += (
            Notice(
                "guarantee_useless",
                "The guaranteed threshold hardly tells cases apart. Do not use it.",
            ),
        )
    return ThresholdChoice(
        objective=objective.name,
        in_sample=chosen[0] if chosen else None,
        ties=tuple(chosen[1:]),
        nearest=None if chosen else point(corner_threshold(curve, search.nearest(cells))),
        guaranteed=None if sure.threshold is None else point(sure.threshold),
        guaranteed_note=sure.why_not,
        cases_needed=sure.cases_needed,
        input=evidence.input,
        warnings=warnings,
        _terms=terms,
        _paths=paths_read(inputs),
        _name=name,
        _curve=curve,
        _search=search,
    )
