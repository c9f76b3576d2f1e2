"""The part of a report that sets each group against the reference group."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sensspec.errors import listed, quoted
from sensspec.inference.reference import Contrast
from sensspec.jobs.report.result import Report, estimate_of
from sensspec.measures.measure import Measure
from sensspec.output.text import figure
from sensspec.prose.wording import group_in_prose, group_name
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import p_value

_METHOD = (
    "Each group was compared with the reference group, {}, with Holm's adjustment over groups and "
    "measures. Where an expected count was under 5, the larger of the score test's p-value and "
    "Fisher's was adjusted. The intervals of these comparisons were not adjusted."
)
_ADJUSTED = (
    "The adjusted p allows for the number of groups and measures. The intervals do not, so among "
    "many, some will show a difference by chance."
)
_UNTESTED = "A difference is not tested where either group has too few cases for the measure."


def _contrasts(report: Report, measure: Measure) -> dict[int, Contrast]:
    found = enumerate(group.against_reference for group in report.groups)
    return {index: each[measure.name] for index, each in found if each}


def _adjusted(contrast: Contrast) -> float:
    p = contrast.difference.p_adjusted
    return math.nan if p is None else p


def differing(report: Report, measure: Measure) -> list[int]:
    """The groups that are shown to differ from the reference, the farthest first."""
    risk, found = 1 - report._terms.settings.level, _contrasts(report, measure)
    shown = [index for index, each in found.items() if _adjusted(each) < risk]
    return sorted(shown, key=lambda index: -abs(found[index].difference.value))


def write_contrasts(writer: Writer, report: Report, measure: Measure, shown: Sequence[int]) -> None:
    found, risk = _contrasts(report, measure), 1 - writer.terms.settings.level
    as_ratio = replace(measure, is_share=False)
    rows = [
        (
            group_name(report.groups[index].by),
            writer.cell(measure, found[index].difference, "differences in {} between groups", ""),
            writer.cell(as_ratio, found[index].ratio, "ratios of {} between groups"),
            "not tested" if math.isnan(p := _adjusted(found[index])) else p_value(p, risk),
        )
        for index in shown
        if index in found
    ]
    if rows:
        name = group_name(report.reference_group)
        difference = "Difference in points" if measure.is_share else "Difference"
        writer.grid((f"Against {name}", difference, "Ratio", "Adjusted p"), rows, "lllr")
        writer.methods.append(_METHOD.format(name))


def against_the_reference(writer: Writer, report: Report) -> Mapping[Measure | None, str]:
    """A sentence for each measure in which groups differ from it; if there is none, one for all."""
    groups, name = report.groups, group_in_prose(report.reference_group)
    reference = next(group for group in groups if group.by is report.reference_group)
    sentences: dict[Measure | None, str] = {}
    for measure in report._standings:
        base, sides = estimate_of(measure, reference).value, dict[str, list[str]]()
        for group in (groups[index] for index in differing(report, measure)):
            value = estimate_of(measure, group).value
            where = f"{quoted(group_name(group.by))} ({figure(measure, value)})"
            sides.setdefault("lower" if value < base else "higher", []).append(where)
        if sides:
            found = ", and ".join(f"{side} in {listed(x, most=3)}" for side, x in sides.items())
            sentences[measure] = (
                f"Against {name} ({figure(measure, base)}), {measure.in_prose} is {found}, "
                "beyond chance."
            )
    ps = [(m, _adjusted(x)) for m in report._standings for x in _contrasts(report, m).values()]
    tested = [measure.in_prose for measure, p in ps if not math.isnan(p)]
    writer.say(_ADJUSTED if len(tested) > 1 else None, _UNTESTED if len(tested) < len(ps) else None)
    if not tested:
        return {None: f"No group can be tested against {name}: there are too few cases or groups."}
    measures = listed(dict.fromkeys(tested), last="or")
    return sentences or {None: f"No group is shown to differ from {name} in {measures}."}
