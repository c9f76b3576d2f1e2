"""Embed a chart in a page as images, with narrower ones for a phone."""

import base64
from dataclasses import replace
from typing import NamedTuple

from sensspec.output.captions import caption
from sensspec.output.figures import image, size
from sensspec.output.model import Chart, FlowChart, ForestChart, TimeChart

_WIDE_FIGURE, _WIDEST_FIGURE = 6, 8  # inches
_PIXELS_PER_INCH = 96


class Image(NamedTuple):
    source: str
    width: int
    height: int


class Figure(NamedTuple):
    title: str
    caption: str
    images: list[Image]
    phone_images: list[Image]

    @property
    def css_class(self) -> str:
        """The CSS classes. A wide figure takes a whole row; the widest does so even at the top."""
        inches = self.images[0].width / _PIXELS_PER_INCH
        if inches > _WIDEST_FIGURE:
            return "wide widest"
        return "wide" if inches > _WIDE_FIGURE else "half"


def page_figure(chart: Chart) -> Figure:
    """Draw a chart. Each row of forest panels is an image, so that each fits a sheet of paper."""
    parts = chart.panel_rows() if isinstance(chart, ForestChart) else [chart]
    images = [_embedded_image(part) for part in parts]
    return Figure(*caption(chart), images, [_embedded_image(x) for x in _phone_layouts(chart)])


def _phone_layouts(chart: Chart) -> list[Chart]:
    """Lay a chart out again for a phone, in one or more parts; or in none if it fits as it is."""
    if isinstance(chart, ForestChart):
        return [*replace(chart, across=1).panel_rows()]
    if isinstance(chart, TimeChart):
        return [replace(chart, is_narrow=True)]
    if isinstance(chart, FlowChart):
        pairs = (chart.branches[at : at + 2] for at in range(0, len(chart.branches), 2))
        parted = pairs if len(chart.branches) > 3 else [chart.branches]
        return [FlowChart(chart.trunk, each, is_narrow=True) for each in parted]
    return []


def _embedded_image(chart: Chart) -> Image:
    # As an image, an SVG file keeps its styles and identifiers apart from those of the page.
    source = "data:image/svg+xml;base64," + base64.b64encode(image(chart, "svg")).decode()
    width, height = (round(inches * _PIXELS_PER_INCH) for inches in size(chart))
    return Image(source, width, height)
