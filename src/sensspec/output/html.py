"""A document as a page that stands alone, or as a fragment for a notebook."""

import base64
import hashlib
import math
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING, Any

from sensspec.measures.catalogue import OF_TABLE
from sensspec.output.captions import caption
from sensspec.output.explorer import SHOWN, explorer_data
from sensspec.output.figures import image, size
from sensspec.output.model import Chart, Document, Grid, Heading
from sensspec.output.text import harmless
from sensspec.stats.estimate import Estimate
from sensspec.version import __version__

if TYPE_CHECKING:
    from jinja2 import Environment

_HALF_PAGE = 6  # inches: a figure that is wider takes a row to itself
_PIXELS_PER_INCH = 96


def page(document: Document) -> str:
    """One file that holds its own styles, figures and script, and may load nothing else."""
    explorer = document.explorer and explorer_data(document.explorer)
    script = _asset("explorer.js")
    return _render(
        "page.html",
        document=document,
        figures=[_figure(chart) for chart in document.charts.values()],
        explorer=explorer,
        measures=[OF_TABLE[name] for name in SHOWN],
        styles=_asset("result.css") + _asset("page.css") + _asset("explorer.css"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        version=__version__,
    )


def fragment(document: Document) -> str:
    """The finding, warnings and tables, in the colours of whatever surrounds them."""
    return _render("fragment.html", document=document, styles=_asset("result.css"))


def _figure(chart: Chart) -> dict[str, Any]:
    # As an image, an SVG file keeps its styles and identifiers apart from those of the page.
    title, reading = caption(chart)
    width, height = size(chart)
    return {
        "title": title,
        "reading": reading,
        "source": "data:image/svg+xml;base64," + _base64(image(chart, "svg")),
        "width": round(width * _PIXELS_PER_INCH),
        "height": round(height * _PIXELS_PER_INCH),
        "wide": width > _HALF_PAGE,
    }


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _asset(name: str) -> str:
    return (resources.files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"harmless": harmless, "along": _along, "grouped": "{:,}".format}
    environment.tests |= {
        "grid": lambda block: isinstance(block, Grid),
        "heading": lambda block: isinstance(block, Heading),
        "estimate": lambda cell: isinstance(cell, Estimate),
        "known": lambda figure: not math.isnan(figure),
    }
    return environment


def _along(share: float) -> str:
    """A place on a scale from 0 to 1, as an SVG length."""
    return f"{min(max(share, 0), 1):.1%}"
