"""A check in words, grids and charts. It counts changed cases, and never names them."""

import math
from typing import TYPE_CHECKING

from sensspec.documents.model import Document, ForestChart, MatrixChart
from sensspec.errors import listed
from sensspec.jobs.aims import FLAGGED, Limit, in_prose, title_of
from sensspec.jobs.check.judging import Requirement
from sensspec.jobs.rows import group_name
from sensspec.jobs.wording import counted, figure, figures, rule, worst
from sensspec.jobs.writer import Writer
from sensspec.sources.grouping import GroupKey
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent
from sensspec.tables.labels import Label

if TYPE_CHECKING:
    from sensspec.jobs.check.job import Check

_ORDER = ("fail", "inconclusive", "pass")
_COUNTED = {
    "sensitivity": "positive",
    "specificity": "negative",
    "ppv": "positive call",
    "npv": "negative call",
}
_MOST_EXPLAINED = 5


def describe(check: "Check") -> Document:
    writer, overall = Writer(check._terms, check.input), check._overall
    table, requirements = overall.counts, check.requirements
    writer.data(table.tp + table.fn if table and not table._uncounted else None, overall.direction)
    if overall.threshold is not None:
        writer.say(f"Threshold: {rule(overall.threshold, overall.direction)}.")
        writer.methods.append("The threshold was given, not chosen on this data by the software.")
    if check._has_inconclusive:
        writer.say("Inconclusive test results are counted as wrong.")
    if (prevalence := writer.terms.prevalence) is not None:
        writer.say(f"Requirements are held at a prevalence of {given_percent(prevalence)}.")

    shown, left_out = worst(requirements, [_rank(each) for each in requirements])
    _write_grids(writer, shown)
    writer.left_out(
        left_out, "requirements", "the worst verdicts, farthest from their limits first"
    )
    _write_rule(writer, check)
    explained = [
        text
        for each in sorted(requirements, key=_rank)
        if (text := _explanation(each, prevalence, check.input.resolution))
    ]
    for text in explained[:_MOST_EXPLAINED]:
        writer.say(text)
    if more := explained[_MOST_EXPLAINED:]:
        writer.say(f"The JSON output has the same for {len(more):,} more.")
    if check.baseline is not None:
        missed, flagged = len(check.baseline.newly_missed), len(check.baseline.newly_flagged)
        writer.say(
            f"Against the baseline: {counted(missed, 'case')} newly missed and {flagged:,} newly "
            "flagged in error. The JSON and CSV outputs list their IDs."
        )
    if table is not None:
        writer.heading("All cases")
        writer.counts(table)
        writer.say(f"With two-sided {writer.level} intervals, {writer.rates(overall)}.")
        writer.effective_sizes(overall)

    writer.charts["forest"] = _forest(shown, left_out)
    if table is not None:
        writer.charts["matrix"] = MatrixChart(table)
    limits = "{} bounds, one-sided where they decide a requirement"
    return writer.document("Release check", _finding(check), check.warnings, limits=limits)


def _rank(each: Requirement) -> tuple[int, float]:
    """The worst verdict first, and then the value that falls farthest short."""
    short = Limit(each.measure, each.limit).shortfall(each.estimate.value)
    short /= max(each.limit, 1)  # a number of flagged cases is not on the scale of a share
    return _ORDER.index(each.verdict), math.inf if math.isnan(short) else -short


def _finding(check: "Check") -> str:
    total, verdict = len(check.requirements), check.verdict.upper()
    decisive = sorted((r for r in check.requirements if r.verdict == check.verdict), key=_rank)
    names = listed(map(_name, decisive), most=3)
    if check.verdict == "inconclusive":
        return f"{verdict}: the data do not settle the requirement of {names}."
    which = "the requirement is" if total == 1 else f"the {total:,} requirements are"
    said = (
        f"{which} met"
        if check.verdict == "pass"
        else f"the model misses the requirement of {names}"
    )
    if not check.on_estimate:
        return f"{verdict}: {said}."
    finding = (
        f"{verdict} on the estimates alone: {said} in this sample, with no allowance for chance."
    )
    if unsure := sum(not _bounds_agree(each) for each in decisive):
        part = "that" if unsure == len(decisive) else f"{unsure:,} of them"
        finding += f" With it, the data would not settle {part}."
    return finding


def _bounds_agree(each: Requirement) -> bool:
    """Whether both bounds lie on the same side of the limit."""
    limit, found = Limit(each.measure, each.limit), each.estimate
    if math.isnan(found.lower):
        return math.isnan(found.value)
    return bool(limit.met_by(found.lower, 0) == limit.met_by(found.upper, 0))


def place_name(by: GroupKey | None, label: Label | None) -> str:
    parts = group_name(by), None if label is None else f"class {label}"
    return ", ".join(part for part in parts if part is not None)


def _place(each: Requirement) -> str:
    return place_name(each.by, each.label)


def _name(each: Requirement) -> str:
    if each.against == "baseline":
        aim = f"{in_prose(each.measure)} down by at most {-100 * each.limit + 0:.10g} points"
    else:
        aim = str(Limit(each.measure, each.limit))
    return f"{aim} ({_place(each)})" if _place(each) else aim


def _write_grids(writer: Writer, requirements: list[Requirement]) -> None:
    limits: list[tuple[str, ...]] = []
    changes: list[tuple[str, ...]] = []
    for each in requirements:
        name, found, verdict = each.measure, each.estimate, each.verdict.upper()
        value, lower, upper = figures(name, found, each.limit)
        if each.old is None or each.new is None:
            bounds = writer.interval(name, found, limit=each.limit)
            value = f"{found.value:,.0f}" if name == FLAGGED else value
            limits.append((_name(each), value, bounds, verdict))
            continue
        bounds = writer.interval(name, found, "the change in {}")
        if not math.isnan(found.lower):
            bounds = f"{_signed(found.lower, lower)} to {_signed(found.upper, upper)}"
        both = figure(name, each.old), figure(name, each.new)
        changes.append((_name(each), *both, _signed(found.value, value), bounds, verdict))
    if limits:
        writer.grid(("Requirement", "Value", f"{writer.level} bounds", "Verdict"), limits, "lrl")
    if changes:
        header = "Requirement", "Old", "New", "Change", f"{writer.level} bounds", "Verdict"
        writer.grid(header, changes, "lrrrl")
        writer.say("A change is the new value minus the baseline's, in percentage points.")


def _signed(change: float, text: str) -> str:
    return ("+" if change > 0 else "") + text.removesuffix("%")


def _write_rule(writer: Writer, check: "Check") -> None:
    if check.on_estimate:
        text = "Each requirement is judged by its value alone, with no allowance for chance."
    else:
        text = (
            f"Each bound is one-sided. A requirement passes when its {writer.level} bound clears "
            "the limit, and fails when the other bound is on the wrong side."
        )
        if (places := len({_place(each) for each in check.requirements})) > 1:
            text += f" That other bound is widened for {places:,} groups or classes (Bonferroni)."
    writer.say(text)
    writer.methods.append(text)


def _explanation(
    each: Requirement, prevalence: float | None, resolution: float | None
) -> str | None:
    lead = f"For {_name(each)}"
    if math.isnan(each.estimate.value) and each.verdict == "inconclusive":
        return f"{lead}: not measured, as {each.estimate.note} there."
    if math.isnan(each.estimate.lower) and each.verdict != "pass":
        return f"{lead}: {each.estimate.note}."
    if each.verdict != "inconclusive":
        return None
    if each.measure == FLAGGED:
        return f"{lead}: another sample of this size could fall on either side of the limit."
    if each.measure == "auc" and resolution:
        return f"{lead}: the bounds allow for the resolution, so try a finer one, or more cases."
    if each.cases_needed is None:
        return f"{lead}: the value lies at the limit, so more cases like these would not settle it."
    pooled = prevalence is not None and each.measure in ("ppv", "npv")
    cases = counted(each.cases_needed, "case" if pooled else _COUNTED.get(each.measure, "case"))
    text = f"{lead}: at these rates, about {cases} in all would settle it."
    if each.against == "baseline":
        text += " On few cases, even an unchanged model is inconclusive."
    return text


def _forest(requirements: list[Requirement], left_out: int) -> ForestChart:
    limits: dict[str, float] = {}
    rows: dict[str, dict[str, Estimate]] = {}
    for each in requirements:
        panel = title_of(each.measure) + " minus baseline" * (each.against == "baseline")
        limits[panel] = each.limit
        rows.setdefault(_place(each) or "All cases", {})[panel] = each.estimate
    lines = [(name, [found.get(panel) for panel in limits]) for name, found in rows.items()]
    return ForestChart(list(limits), lines, limits, left_out)
