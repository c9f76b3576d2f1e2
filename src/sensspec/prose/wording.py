"""P-values, counts, thresholds and names as results print them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from sensspec.counts.models import (
    ManyClasses,
    Model,
    WithCurve,
    WithTable,
    class_sizes,
    direction_of,
    threshold_of,
)
from sensspec.counts.table import FN, FP, TN, TP, Table
from sensspec.data.groups import GroupKey
from sensspec.errors import listed, quoted
from sensspec.inference.groups import FEWEST_TO_JUDGE
from sensspec.measures.case_costs import CaseCost
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.output.model import ForestChart, Panel, RowName, Total
from sensspec.output.text import abbreviate
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import p_value, threshold_text
from sensspec.values.binning import Band, Period
from sensspec.values.checks import NOBODY, Direction, Threshold
from sensspec.values.labels import DisplayName, Label, label_order, rule_in_words, without_unit

T = TypeVar("T")

MOST_ROWS = 30  # of a table on a screen, and of a figure
MOST_SAVED_ROWS = 1_000
MOST_UNRANKED = 10  # groups or classes that keep their own order
_LONGEST_NAME = 44
_NO_DIFFERENCE = 1e-12
SPECIFIED = "specified by the authors, and not optimised in this analysis"
NOT_ACCURACY = "There is no truth, so this is not accuracy."
BEST_IN_SAMPLE = "best in sample"
AHEAD = "Ahead in sample"  # the head of a column that `ahead` fills


PRESENT, ABSENT = "Target condition present", "Target condition absent"
AGREEMENT_CELLS = "Both positive", "Test only", "Comparator only", "Both negative"


def count_rows(tables: Sequence[Table], *, agreement: bool = False) -> list[tuple[str, ...]]:
    """Return the four counts as rows of a grid that has a column for each table."""
    names = {
        "True positives": TP,
        "False negatives": FN,
        "False positives": FP,
        "True negatives": TN,
    }
    names = {name: cell for cell, name in enumerate(AGREEMENT_CELLS)} if agreement else names
    return [
        (name, *("not counted" if cell in t.uncounted else f"{t.counts[cell]:,}" for t in tables))
        for name, cell in names.items()
    ]


def p_clause(p: float, risk: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p, risk)}"


def ahead(better: str | None, difference: Estimate, model: str, reference: str) -> str:
    """Name the one with the better estimate, given the `model`'s minus the `reference`'s.

    `better` says whether "higher" or "lower" values are better, if either are.
    All text takes differences this way round. The reference is the baseline, the reference group,
    or of two models the one that was given first.
    """
    if better is None or math.isnan(difference.value):
        return ""
    if abs(difference.value) < _NO_DIFFERENCE:
        return "neither"
    return model if (difference.value > 0) == (better == "higher") else reference


def cost_clause(cost: TableMeasure) -> str:
    miss, alarm = (
        f"its {quoted(without_unit(each)) if each else 'own amount'}"
        if isinstance(each, str)
        else f"{each:g}"
        for each in (cost.sources if isinstance(cost, CaseCost) else cost.costs or ())
    )
    return f"a false negative costs {miss} and a false positive {alarm}"


def rule(threshold: Threshold, direction: Direction, name: str = "") -> str:
    """Format a decision rule, with all the threshold's digits so that it can be typed back in.

    It speaks of "score", unless the score's `name` is a display name.
    """
    if threshold == NOBODY:
        return "no case tests positive"
    return score_rule("<=" if direction == "lower" else ">=", threshold, name)


def score_rule(sign: str, threshold: Threshold, name: str) -> str:
    value = threshold_text(threshold)
    return (
        rule_in_words(name, sign, value)
        if isinstance(name, DisplayName)
        else f"score {sign} {value}"
    )


def rule_of(model: Model, name: str = "") -> str | None:
    """Return the rule by which a model's scores were called positive, if they were."""
    threshold, direction = threshold_of(model), direction_of(model)
    return None if threshold is None or direction is None else rule(threshold, direction, name)


def abstention_rule(model: Model) -> str | None:
    """Return the sentence on where a model of several classes abstains, if at a threshold."""
    if not isinstance(model, ManyClasses) or (threshold := threshold_of(model)) is None:
        return None
    return f"A case is answered where its highest score is at least {threshold_text(threshold)}."


def group_name(key: GroupKey | None) -> str:
    """Name a group. That of a band or a period keeps its order, for a page that sorts it."""
    values: list[Any] = [] if key is None else list(key.values())
    name = " / ".join("(empty)" if value in (None, "") else str(value) for value in values)
    if not any(isinstance(value, Band | Period) for value in values):
        return name
    rank = tuple(label_order(getattr(value, "ordinal", value)) for value in values)
    period = next((value.ordinal for value in values if isinstance(value, Period)), None)
    return RowName.of(name, rank=rank, period=period)


def marked_if_small(name: str, model: Model) -> str:
    """Mark the name of a group of two classes, if one of them has too few cases to judge."""
    is_small = isinstance(model, WithTable | WithCurve)
    is_small = is_small and min(class_sizes(model).values()) < FEWEST_TO_JUDGE
    return RowName.of(name, is_small=True) if is_small else name


def in_own_order(names: Iterable[str]) -> list[str]:
    """Mark the names of levels or ordered classes, so that a page sorts them as they stand."""
    return [RowName.of(name, rank=(at,)) for at, name in enumerate(names)]


def columns_in_prose(key: GroupKey) -> str:
    """Name the columns that make the groups, for a title."""
    return listed(map(without_unit, key))


def group_in_prose(key: GroupKey) -> str:
    """Name a group within a sentence: `site "North"`, or for a period `month "2026-02"`."""
    kinds = (value.unit if isinstance(value, Period) else name for name, value in key.items())
    return f"{' / '.join(kinds)} {quoted(group_name(key))}"


def place_name(by: GroupKey | None, label: Label | None) -> str:
    return ", ".join(filter(None, [group_name(by), "" if label is None else f"class {label}"]))


def rows_to_show(
    items: Sequence[T], *orders: Sequence[int], unranked: int = MOST_ROWS, most: int = MOST_ROWS
) -> tuple[list[T], int]:
    """Return up to `most` items, taken from each of `orders` in turn, and the number omitted.

    Up to `unranked` items are all returned, in their own order.
    """
    if len(items) <= unranked:
        return list(items), 0
    merged = dict.fromkeys(index for tier in zip(*orders, strict=True) for index in tier)
    return [items[index] for index in list(merged)[:most]], max(len(items) - most, 0)


def forest(
    panels: Sequence[Panel],
    rows: Sequence[tuple[str, Sequence[Estimate | None]]],
    left_out: int = 0,
    **traits: Any,
) -> ForestChart:
    """Return a forest plot of the first rows of a table, and of its totals."""
    others = [at for at, (name, _) in enumerate(rows) if not isinstance(name, Total)]
    cut = set(others[MOST_ROWS:])
    kept = [row for at, row in enumerate(rows) if at not in cut]
    return ForestChart(panels, kept, left_out + len(cut), **traits)


def shortened_names(names: Sequence[str]) -> list[str]:
    return [abbreviate(name, names, _LONGEST_NAME) for name in names]


def with_short_names(text: str, names: Sequence[object]) -> str:
    """Shorten each long name quoted in `text` to the words that tell it from the other `names`."""
    every = list(dict.fromkeys(name for name in names if isinstance(name, str)))
    for name in (each for each in every if len(each) > _LONGEST_NAME and quoted(each) in text):
        text = text.replace(quoted(name), quoted(abbreviate(name, every, _LONGEST_NAME)))
    return text


def total_row_name(names: Iterable[str], usual: str = "All") -> Total:
    """Return a name for the row of all cases that no group's name can be mistaken for."""
    taken = {part.casefold() for name in names for part in name.split(" / ")}
    return Total("(every group)" if taken & {"all", "all cases", "total"} else usual)


def measures_in_title(measures: Sequence[Measure]) -> str:
    return listed([measures[0].title, *(each.in_prose for each in measures[1:])], most=MOST_ROWS)
