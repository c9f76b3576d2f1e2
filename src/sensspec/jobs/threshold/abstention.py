"""The threshold job for class scores: the confidence under which to abstain, and its text."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from sensspec.counts.curve import Score
from sensspec.data.cases import ManyClassCases
from sensspec.data.load import load
from sensspec.errors import InputError, option
from sensspec.inference.abstention import lowest_confidences
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.search import Search
from sensspec.jobs.result import paths_read
from sensspec.jobs.summary import Answered, Point
from sensspec.jobs.threshold.result import Choice, GroupChoice, ThresholdChoice
from sensspec.measures.catalogue import ACCURACY, OF_TABLE, SENSITIVITY
from sensspec.measures.of_cases import ANSWERED_ACCURACY, ANSWERED_SHARE
from sensspec.options import Options
from sensspec.output.model import Document, Medium, Panel, Subject, Total, Verdict
from sensspec.prose.cautions import about_design
from sensspec.prose.wording import forest, group_name
from sensspec.prose.writer import Writer
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent, threshold_text
from sensspec.values.checks import NOBODY, Threshold

_MEASURES = ANSWERED_SHARE, ANSWERED_ACCURACY
_OTHER_AIMS = "optimize", "rule_out", "rule_in", "prevalence", "cost_fn", "resolution", "direction"


@dataclass(frozen=True, eq=False, repr=False)
class Abstention(Point):
    """A model of several classes that answers only where its highest score reaches a threshold."""

    def _measures(self) -> dict[str, Estimate | Callable[[], Estimate]]:
        settings = self._analysis.settings
        return {each.name: partial(each.estimate, self._model, settings) for each in _MEASURES}

    @cached_property
    def answered(self) -> Answered:
        """The `share` of the cases that are answered, and the `accuracy` on those."""
        return Answered.of(self.measures)


def choose_abstention(options: Options, analysis: AnalysisSettings) -> ThresholdChoice:
    limits = analysis.limits
    is_on_accuracy = all(
        x.measure in (ACCURACY, ANSWERED_ACCURACY) and x.is_floor and not (x.label or x.average)
        for x in limits
    )
    if len(limits) != 1 or not is_on_accuracy or {*_OTHER_AIMS} & {*options.given}:
        raise InputError(
            f"With {option('class_score')}, the threshold is the confidence under which to "
            "abstain. Give one aim, the accuracy that the answers need, as in "
            f"{option('require', 'accuracy>=99%')}."
        )
    evidence = load(options, "many")
    (name, _), cases = evidence.only("A threshold"), evidence.cases
    assert isinstance(cases, ManyClassCases)
    choose = partial(_choice, name=name, analysis=analysis)
    return ThresholdChoice(
        **vars(choose(cases)),
        groups=tuple(GroupChoice(**vars(choose(own)), by=key) for key, own in cases.by_group()),
        input=evidence.input,
        warnings=(*evidence.warnings, *about_design(cases.truth, cases.sample)),
        _describe=describe,
        _paths=paths_read(options),
        _title=options.title,
        _name=name,
    )


def _choice(cases: ManyClassCases, name: str, analysis: AnalysisSettings) -> Choice:
    confidence = reduce(np.maximum, (score.values for score in cases.scores.values()))
    right, floor, level = cases.right(name), analysis.limits[0].limit, analysis.settings.level
    best, sure = lowest_confidences(confidence, right, cases.sample, floor, level)

    def point(threshold: Threshold | None) -> Abstention | None:
        if threshold is None:
            return None
        return Abstention(
            replace(cases.abstaining({name: threshold}), scores={}).model(name), analysis
        )

    return Choice(
        objective=ANSWERED_SHARE.name,
        in_sample=point(best),
        guaranteed=point(sure.threshold),
        guaranteed_note=sure.why_not,
        cases_needed=sure.cases_needed,
        _curve=Score(confidence).curve(right, cases.sample),
        _search=Search(analysis, SENSITIVITY, 0),
        _is_resampled=False,
    )


def describe(choice: ThresholdChoice, medium: Medium) -> Document:
    analysis = choice._search.analysis
    writer, floor = Writer(analysis, choice.input, medium), analysis.limits[0].limit
    aim = f"an accuracy of at least {given_percent(floor)}"
    writer.data()
    writer.say("The confidence in a case is its highest class score.")
    writer.methods.append(
        "The model abstained where its highest class score was under a threshold, which was chosen "
        f"on this data to answer the most cases with {aim}."
    )
    named = {"Guaranteed": choice.guaranteed, "Best in sample": choice.in_sample}
    points: dict[str, Any] = {name: point for name, point in named.items() if point}
    for group in choice.groups:
        basis = (
            "guaranteed" if group.guaranteed else "in sample" if group.in_sample else "falls short"
        )
        points[f"{group_name(group.by)}, {basis}"] = group._advised
    shown, left_out = writer.rows(list(points.items()), range(len(points)))
    everyone = OF_TABLE["prevalence"].estimate(choice._curve.at(NOBODY), analysis.settings)
    rows = [
        (
            name,
            threshold_text(x.threshold),
            *(writer.cell(m, x.measures[m.name]) for m in _MEASURES),
        )
        if x
        else (name, "none", "", "")
        for name, x in shown
    ]
    rows.append((Total("Never abstaining"), "", "100%", writer.cell(ACCURACY, everyone)))
    header = Subject("In this sample"), "Threshold", *(each.title for each in _MEASURES)
    writer.grid(header, rows, "l", title="Share answered and accuracy at the chosen thresholds")
    writer.left_out(left_out, "rows", "the first names")
    writer.footnote(
        f"The {writer.level} intervals do not allow for choosing the threshold on this data."
    )
    if choice.groups:
        writer.say("Each group has a threshold of its own, chosen on its own cases.")
    lines = [(name, [x.measures[m.name] for m in _MEASURES]) for name, x in shown if x]
    panels = [Panel.of(ANSWERED_SHARE), Panel.of(ANSWERED_ACCURACY, limit=floor)]
    if lines:
        writer.charts["forest"] = forest(panels, lines, left_out, title="Answers at each threshold")
    finding, writer.first_screen["verdict"] = _finding(writer, choice, aim)
    return writer.document("When to abstain", finding, choice.warnings)


def _finding(writer: Writer, choice: ThresholdChoice, aim: str) -> tuple[str, Verdict]:
    if (point := choice._advised) is None:
        return f"No threshold gives {aim}, even in this sample.", Verdict(
            "bad", "No threshold qualifies"
        )
    threshold = threshold_text(point.threshold)
    share = writer.cell(ANSWERED_SHARE, point.measures[ANSWERED_SHARE.name])
    rule = f"Abstain where the confidence is under {threshold}. That answers {share} of the cases"
    writer.say(
        writer.advice(f"To apply it, give report or check {option('threshold', point.threshold)}.")
    )
    if not choice.guaranteed:
        return (
            f"{rule}, with {aim} in this sample. On new cases the accuracy is likely to be lower, "
            f"and there is no guarantee: {choice.guaranteed_note}."
        ), Verdict("unsure", "Best in this sample, with no guarantee")
    writer.methods.append(
        "The guaranteed threshold came from fixed-sequence binomial tests, as in Learn then Test "
        "(Angelopoulos et al. 2021), in an order that is sensspec's own."
    )
    sure = f"With {writer.level} confidence, the answers have {aim} on new cases like these."
    return f"{rule}. {sure}", Verdict("good", "Guaranteed on new cases like these")
