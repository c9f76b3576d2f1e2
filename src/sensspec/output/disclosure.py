"""Say what a document reveals about single cases, and remove that for the `safe` option."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from sensspec.counts.curve import Curve
from sensspec.errors import InputError, Notice, counted, listed, option, quoted
from sensspec.output.model import (
    Block,
    CalibrationChart,
    Chart,
    Curves,
    DecisionChart,
    Document,
    Footnote,
    Grid,
    Sentence,
)
from sensspec.output.stops import cases_with_score, round_equivalent
from sensspec.values.checks import Level
from sensspec.values.labels import FEWEST_TO_HIDE_AMONG
from sensspec.warning_codes import SUMMARIES

_LEFT_OUT = Sentence("This table is left out, as one of its levels has only a few cases.")


def _shows_scores(chart: Chart) -> bool:
    """Return whether a chart reveals scores. Even an ROC curve shows their order by class."""
    return isinstance(chart, Curves | CalibrationChart | DecisionChart)


def _controls_with_curves(document: Document) -> tuple[bool, bool]:
    """Return whether the threshold explorer, and whether the cost explorer, holds a curve."""
    models = document.cost_explorer.models.values() if document.cost_explorer else ()
    return (
        document.explorer is not None and isinstance(document.explorer.table, Curve),
        any(isinstance(model, Curve) for model in models),
    )


def redacted_warnings(warnings: Iterable[Notice]) -> tuple[Notice, ...]:
    """Replace each warning's text, which may quote data, with the fixed sentence for its code."""
    found: dict[str, Notice] = {}
    for each in sorted(warnings, key=lambda warning: not warning.headline):
        text = SUMMARIES.get(each.code, "The full result has a warning that is left out here.")
        found.setdefault(each.code, replace(each, message=text, headline=each.headline and text))
    return tuple(found.values())


def redacted_threshold(curves: Sequence[Curve], given: Collection[object], threshold: Any) -> Any:
    """Round off a threshold that only a few cases have as their score, unless it was `given`."""
    if isinstance(threshold, str | Level) or threshold in given:
        return threshold
    found = []
    for curve in curves:
        held = cases_with_score(curve, threshold)
        if held and (held < FEWEST_TO_HIDE_AMONG or curve.step):
            found.append(round_equivalent(curve, threshold))
    return min(found, key=lambda each: abs(each - threshold), default=threshold)


def safe_to_send(document: Document) -> Document:
    """Leave out the figures, controls and tables that show scores, or refuse the document."""
    rows, by, smallest, unit = document.disclosure
    if rows:
        raise InputError(
            f"A list of errors is made of single rows, so it cannot be {option('safe', True)}. "
            "Send a report instead."
        )
    if smallest is not None and smallest < FEWEST_TO_HIDE_AMONG:
        few, safe = counted(smallest, unit), option("safe", True)
        if not by:
            raise InputError(
                f"The result is of only {few}, and {safe} needs {FEWEST_TO_HIDE_AMONG} for one to "
                "be hidden among them. Give it more."
            )
        raise InputError(
            f"A group of {listed(map(quoted, by))} has only {few}, and {safe} needs "
            f"{FEWEST_TO_HIDE_AMONG} in each. Give {option('by')} wider groups, or leave the small "
            f"ones out with {option('where')}."
        )
    explorer = document.explorer
    if explorer is not None and isinstance(curve := explorer.table, Curve):
        at = explorer.threshold if "Threshold" in document.subject else None  # a grey zone has two
        explorer = (
            None if at is None else replace(explorer, table=curve.at(at), stops={}, constraints=())
        )
    return replace(
        document,
        blocks=list(_without_revealing_grids(document.blocks)),
        charts={kind: x for kind, x in document.charts.items() if not _shows_scores(x)},
        explorer=explorer,
        cost_explorer=None if _controls_with_curves(document)[1] else document.cost_explorer,
    )


def _without_revealing_grids(blocks: Sequence[Block]) -> Iterator[Block]:
    """Replace each grid that reveals scores, and its footnotes, with a sentence that says so."""
    is_left_out = False
    for block in blocks:
        if not isinstance(block, Footnote):
            is_left_out = isinstance(block, Grid) and block.reveals_scores
        if not is_left_out:
            yield block
        elif isinstance(block, Grid):
            yield _LEFT_OUT


def disclosure_statement(document: Document, *, safe: bool) -> str:
    """Return the sentences for a page's footer on what it reveals about the data."""
    rows, by, smallest, unit = document.disclosure
    if rows:
        return "This page holds rows of the data. Treat it as you would the data."
    said = ["This page holds counts and figures, and no rows of the data."]
    if by:
        said.append(f"It names values of {listed(map(quoted, by))}.")
    if smallest is not None and smallest < FEWEST_TO_HIDE_AMONG:
        whose = "A group has" if by else "It is of"
        said.append(f"{whose} only {counted(smallest, unit)}, so it can show a person's result.")
    if safe:
        return " ".join([*said, "It has no curves of scores, and its warnings quote no data."])
    if any(_controls_with_curves(document)) or any(map(_shows_scores, document.charts.values())):
        said.append(
            "A threshold that it names may be one case's score, and its curves show the classes "
            "in the order of their scores."
        )
    if any(isinstance(block, Grid) and block.reveals_scores for block in document.blocks):
        said.append("A table has a level that only a few cases share.")
    if document.warnings:
        said.append("A warning may quote a value from the data.")
    return " ".join(said)
