"""A chart as the images of a page, with narrower ones for a phone."""

import base64
from dataclasses import replace
from typing import NamedTuple

from sensspec.output.captions import caption
from sensspec.output.figures import image, size
from sensspec.output.model import Chart, FlowChart, ForestChart, TimeChart

_WIDE, _WIDEST = 6, 8  # inches
_PIXELS_PER_INCH = 96


class Image(NamedTuple):
    source: str
    width: int
    height: int


class Figure(NamedTuple):
    title: str
    reading: str
    images: list[Image]
    on_a_phone: list[Image]

    @property
    def breadth(self) -> str:
        """Its classes: a wide one takes a row to itself, and the widest does so even at the top."""
        inches = self.images[0].width / _PIXELS_PER_INCH
        return "wide widest" if inches > _WIDEST else "wide" if inches > _WIDE else "half"


def figure_of(chart: Chart) -> Figure:
    """Each row of a forest's panels is an image, so that none is taller than a sheet of paper."""
    parts = chart.bands() if isinstance(chart, ForestChart) else [chart]
    return Figure(*caption(chart), list(map(_image, parts)), list(map(_image, _narrow(chart))))


def _narrow(chart: Chart) -> list[Chart]:
    if isinstance(chart, ForestChart):
        return [*replace(chart, across=1).bands()]
    if isinstance(chart, TimeChart):
        return [replace(chart, is_narrow=True)]
    if isinstance(chart, FlowChart):
        pairs = (chart.branches[at : at + 2] for at in range(0, len(chart.branches), 2))
        parted = pairs if len(chart.branches) > 3 else [chart.branches]
        return [FlowChart(chart.trunk, each, is_narrow=True) for each in parted]
    return []


def _image(chart: Chart) -> Image:
    # As an image, an SVG file keeps its styles and identifiers apart from those of the page.
    source = "data:image/svg+xml;base64," + base64.b64encode(image(chart, "svg")).decode()
    width, height = (round(inches * _PIXELS_PER_INCH) for inches in size(chart))
    return Image(source, width, height)
