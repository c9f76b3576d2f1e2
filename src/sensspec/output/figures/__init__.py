"""Charts drawn with Matplotlib, which is imported when the first one is asked for."""

import io
import os
import sys
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, TypeAlias

from sensspec.output.model import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ImageFormat: TypeAlias = Literal["png", "svg", "pdf"]

_DOTS_PER_INCH = 200
# Fixed identifiers and no dates give the same bytes each time. Text stays text, to be searched.
_FILE_SETTINGS = {
    "svg.hashsalt": "sensspec",
    "pdf.fonttype": 42,
    "figure.constrained_layout.h_pad": 0.1,
    "figure.constrained_layout.w_pad": 0.1,
}
_METADATA: dict[ImageFormat, dict[str, None]] = {
    "png": {"Software": None},
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": dict.fromkeys(["Creator", "CreationDate", "Producer"]),
}


def draw(chart: Chart, ax: "Axes | None" = None) -> "Axes":
    """Draw on `ax`, or on a new figure that pyplot knows, in the user's own Matplotlib style."""
    _import_matplotlib()
    from sensspec.output.figures.kinds import paint

    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size(chart), layout="constrained").add_subplot()
    paint(chart, ax)
    return ax


def image(chart: Chart, format: ImageFormat) -> bytes:
    """The chart as a file's bytes, whatever the user's style, and with no need of a display."""
    _import_matplotlib()
    from matplotlib import style
    from matplotlib.figure import Figure

    settings = _FILE_SETTINGS | {"svg.fonttype": "none" if format == "svg" else "path"}
    file = io.BytesIO()
    with style.context(["default", settings]), warnings.catch_warnings():
        if format == "svg":  # The reader's fonts draw it, so ours need not hold every letter.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        figure = Figure(figsize=size(chart), layout="constrained")
        draw(chart, figure.add_subplot())
        figure.savefig(file, format=format, dpi=_DOTS_PER_INCH, metadata=_METADATA[format])
    return file.getvalue()


def size(chart: Chart) -> tuple[float, float]:
    """The width and height, in inches, that suit the chart."""
    _import_matplotlib()
    from sensspec.output.figures.kinds import inches

    return inches(chart)


def _import_matplotlib() -> None:
    """Jupyter hands its backend to child processes, whose Matplotlib may not have it."""
    if "matplotlib" not in sys.modules and (backend := os.environ.pop("MPLBACKEND", None)):
        try:
            import matplotlib
        finally:
            os.environ["MPLBACKEND"] = backend
        with suppress(ValueError):
            matplotlib.rcParams["backend"] = backend
