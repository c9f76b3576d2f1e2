"""Place the boxes and arrows of a flow diagram, for a figure and for Word's own shapes alike.

Lengths are in inches, from the top left corner.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sensspec.output.model import Box, FlowChart, Step
from sensspec.output.terminal import wrap

LINE, PADDING = 0.165, 0.07  # the height of a line of text, and the room around a box's text
_LETTER = 0.067
_WIDTH, _NARROW, _GUTTER, _TRUNK = 6.6, 4.4, 0.12, 3.2
_ARROW, _ABOVE_LOST, _BELOW_LOST, _BESIDE_TRUNK, _INSET = 0.22, 0.08, 0.14, 0.3, 0.22


class Paragraph(NamedTuple):
    """One entry of a box, as a whole and in the `lines` that it takes."""

    text: str
    lines: Sequence[str]
    is_heading: bool


class PlacedBox(NamedTuple):
    left: float
    top: float
    width: float
    height: float
    paragraphs: Sequence[Paragraph]
    is_lost: bool


class Stroke(NamedTuple):
    """A line that runs down or to the right."""

    start: tuple[float, float]
    end: tuple[float, float]
    is_arrow: bool = True


class FlowLayout:
    """The `boxes` and `strokes` of a diagram. `shown` turns a label into the text that is drawn."""

    def __init__(self, chart: FlowChart, shown: Callable[[str], str]) -> None:
        self.boxes: list[PlacedBox] = []
        self.strokes: list[Stroke] = []
        self.width, self._shown = _NARROW if chart.is_narrow else _WIDTH, shown
        self._add_branches(chart.branches, self._add_trunk(chart.trunk))
        self.height = max(box.top + box.height for box in self.boxes)

    def _add_trunk(self, steps: Sequence[Step]) -> float:
        middle, top = self.width / 2, 0.0
        for number, step in enumerate(steps):
            if number:
                top = self._add_arrow(step.lost, middle, top, middle + _BESIDE_TRUNK, self.width)
            top += self._add_box(step.box, middle - _TRUNK / 2, top, _TRUNK)
        return top

    def _add_branches(self, branches: Sequence[Sequence[Step]], top: float) -> None:
        if not (count := len(branches)):
            return
        middle, fork = self.width / 2, top + _ARROW / 2
        width = min((self.width + _GUTTER) / count - _GUTTER, _TRUNK)
        centres = [middle + (at - (count - 1) / 2) * (width + _GUTTER) for at in range(count)]
        self.strokes.append(Stroke((middle, top), (middle, fork), is_arrow=False))
        self.strokes.append(Stroke((centres[0], fork), (centres[-1], fork), is_arrow=False))
        for steps, centre in zip(branches, centres, strict=True):
            left, top = centre - width / 2, fork
            for step in steps:
                # There is no room beside a branch, so its arrow moves left to pass those who leave.
                along = left + PADDING if step.lost else centre
                top = self._add_arrow(step.lost, along, top, left + _INSET, left + width)
                top += self._add_box(step.box, left, top, width)

    def _add_arrow(self, lost: Box, x: float, top: float, left: float, right: float) -> float:
        """Add an arrow down, past a box of those who are `lost`, and return where it ends."""
        drop = _ARROW
        if lost:
            height = self._add_box(lost, left, top + _ABOVE_LOST, right - left, is_lost=True)
            middle, drop = top + _ABOVE_LOST + height / 2, _ABOVE_LOST + height + _BELOW_LOST
            self.strokes.append(Stroke((x, middle), (left, middle)))
        self.strokes.append(Stroke((x, top), (x, top + drop)))
        return top + drop

    def _add_box(
        self, box: Box, left: float, top: float, width: float, *, is_lost: bool = False
    ) -> float:
        """Add a box, and return its height."""
        paragraphs = []
        for label, count in box:
            size = "" if count is None else f" (n = {count:,})"
            text = self._shown(label) + size.replace("n = ", "n\N{NBSP}=\N{NBSP}")
            letters = (width - 2 * PADDING) / _LETTER / (1.15 if count is None else 1)
            paragraphs.append(Paragraph(text, wrap(text, int(letters)), count is None))
        height = LINE * sum(len(each.lines) for each in paragraphs) + 2 * PADDING
        self.boxes.append(PlacedBox(left, top, width, height, paragraphs, is_lost))
        return height
