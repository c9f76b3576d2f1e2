"""The charts of a study's design: the flow of participants, and the sample size."""

from collections.abc import Sequence

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from sensspec.output.figures import style
from sensspec.output.figures.style import plot_text
from sensspec.output.model import Box, FlowChart, PlanChart, Step
from sensspec.output.terminal import wrap
from sensspec.stats.rounding import given_percent

# The participant flow diagram. Its x axis is in inches, and its y axis in lines of text.

_FONT = style.SMALL_FONT - 0.5
_LINE, _LETTER = 0.165, 0.068  # inches
_WIDTH, _NARROW, _GUTTER, _TRUNK, _MARGINS = 6.6, 4.4, 0.12, 2.3, 0.25  # inches
_BOX_PADDING, _ARROW_LENGTH, _MOST_LINES = 0.8, 1.3, 3  # lines of text


def flow_size(chart: FlowChart) -> tuple[float, float]:
    return _width(chart), _LINE * _lay_out(chart, None) + _MARGINS


def _width(chart: FlowChart) -> float:
    return _NARROW if chart.is_narrow else _WIDTH


def paint_flow(chart: FlowChart, ax: Axes) -> None:
    ax.set_axis_off()
    ax.set(xlim=(-0.03, _width(chart) + 0.03), ylim=(_lay_out(chart, ax) + 0.1, -0.1))


def _lay_out(chart: FlowChart, ax: Axes | None) -> float:
    """Draw the diagram and return its height. With `ax` None, only measure it."""
    whole = _width(chart)
    middle, top = whole / 2, 0.0
    for number, step in enumerate(chart.trunk):
        if number:
            left = middle + 0.3
            drop = max(
                _box(ax, step.lost, left, top + 0.5, whole - left, lost=True) + 1.3, _ARROW_LENGTH
            )
            if step.lost:
                _arrow(ax, (middle, top + drop / 2 - 0.15), (left, top + drop / 2 - 0.15))
            _arrow(ax, (middle, top), (middle, top + drop))
            top += drop
        top += _box(ax, step.box, middle - _TRUNK / 2, top, _TRUNK)
    if not chart.branches:
        return top
    count = len(chart.branches)
    width = min((whole + _GUTTER) / count - _GUTTER, _TRUNK + 0.5)
    centres = [middle + (number - (count - 1) / 2) * (width + _GUTTER) for number in range(count)]
    fork = top + 0.7
    if ax is not None:
        ax.plot([middle, middle], [top, fork], color=rcParams["text.color"], linewidth=0.8)
        ax.plot(centres, [fork] * count, color=rcParams["text.color"], linewidth=0.8)
    return max(
        _branch(ax, steps, x, fork, width) for steps, x in zip(chart.branches, centres, strict=True)
    )


def _branch(ax: Axes | None, steps: Sequence[Step], x: float, top: float, width: float) -> float:
    """Draw one branch and return the y of its bottom.

    There is no room beside a branch, so its arrow moves left to pass those who leave it.
    """
    left = x - width / 2
    for step in steps:
        along, drop = x, _ARROW_LENGTH
        if step.lost:
            along, inset = left + 0.07, 0.22
            drop = _box(ax, step.lost, left + inset, top + 0.5, width - inset, lost=True) + 1.3
            _arrow(ax, (along, top + drop / 2 - 0.15), (left + inset, top + drop / 2 - 0.15))
        _arrow(ax, (along, top), (along, top + drop))
        top += drop + _box(ax, step.box, left, top + drop, width)
    return top


def _box(
    ax: Axes | None, box: Box, left: float, top: float, width: float, *, lost: bool = False
) -> float:
    """Draw a box, with each label's count at the right, and return its height."""
    letters, line = int((width - 0.2) / _LETTER), top + _BOX_PADDING / 2
    for label, count in box:
        count_text = "" if count is None else f"{count:,}"
        room = max(letters - len(count_text) - 1, 6)
        parts = wrap(plot_text(label, room * _MOST_LINES), room) or [""]
        if ax is not None:
            weight = "bold" if count is None else "normal"
            for row, part in enumerate(parts):
                ax.text(
                    left + 0.07, line + row + 0.55, part, size=_FONT, va="center", weight=weight
                )
            ax.text(
                left + width - 0.07, line + 0.55, count_text, size=_FONT, va="center", ha="right"
            )
        line += len(parts)
    height = line - top + _BOX_PADDING / 2 if box else 0.0
    if ax is not None and box:
        edge = rcParams["text.color"]
        ax.add_patch(
            Rectangle(
                (left, top),
                width,
                height,
                fill=False,
                edgecolor=edge,
                linewidth=0.8,
                linestyle="--" if lost else "-",
            )
        )
    return height


def _arrow(ax: Axes | None, start: tuple[float, float], end: tuple[float, float]) -> None:
    if ax is not None:
        look = {
            "arrowstyle": "-|>",
            "shrinkA": 0,
            "shrinkB": 0,
            "linewidth": 0.8,
            "mutation_scale": 8,
        }
        ax.annotate("", end, start, arrowprops=look | {"color": rcParams["text.color"]})


# The half-width or the power against sample size.


def paint_plan(chart: PlanChart, ax: Axes) -> None:
    style.label_axes(ax, "Cases in the study", plot_text(chart.y_label))
    entries: list[style.LegendEntry] = [
        (
            ax.plot(chart.totals, shares, **style.line_style(number))[0],
            plot_text(name, 48, escape=False),
        )
        for number, (name, shares) in enumerate(chart.lines.items())
    ]
    ax.axhline(chart.target, **style.guide_style(1))
    ax.axvline(chart.total, **style.guide_style(1))
    (needed,) = ax.plot(chart.total, chart.target, **style.point_style(0, "white"))
    entries.append((needed, f"{chart.total:,} cases reach {given_percent(chart.target)}"))
    ax.set_ylim(0, min(ax.get_ylim()[1], 1.02))
    style.in_percent(ax.yaxis)
    style.in_counts(ax.xaxis, 5)
    style.legend(ax, entries)
