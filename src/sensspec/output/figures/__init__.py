"""Draw charts with Matplotlib, which is imported only when the first one is asked for."""

import io
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from sensspec.output.model import Chart, ForestChart

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ImageFormat: TypeAlias = Literal["png", "svg", "pdf", "tiff"]

# Matplotlib has one set of settings for the process. Two threads that each changed and restored it
# would leave it changed.
_SETTINGS_LOCK = threading.RLock()
_DOTS_PER_INCH, _JOURNAL_DOTS = 200, 600
_ONE_COLUMN, _TWO_COLUMNS, _NARROW = 3.5, 7.2, 5.5  # inches
_LEAST_SCALE = 0.79  # which prints type of 9 points at just over 7
# Fixed identifiers and no dates give the same bytes each time. Text stays text, to be searched.
_FILE_SETTINGS = {
    "svg.hashsalt": "sensspec",
    "pdf.fonttype": 42,
    "figure.constrained_layout.h_pad": 0.1,
    "figure.constrained_layout.w_pad": 0.1,
}
_METADATA: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": dict.fromkeys(["Creator", "CreationDate", "Producer"]),
}


def draw(
    chart: Chart, ax: "Axes | None" = None, title: str | None = None, label: str | None = None
) -> "Axes":
    """Draw on `ax`, or on a new figure that pyplot knows, in the user's own Matplotlib style.

    Only a figure of its own gets the `title`. The `label` tells it from other charts on the axes.
    """
    _import_matplotlib()
    from sensspec.output.figures.kinds import paint

    if ax is None:
        from matplotlib import pyplot

        return _draw_on_figure(
            pyplot.figure(figsize=size(chart), layout="constrained"), chart, title, label
        )
    with _SETTINGS_LOCK:
        paint(chart, ax, label)
    return ax


def _draw_on_figure(
    figure: "Figure", chart: Chart, title: str | None, label: str | None = None
) -> "Axes":
    """Draw a chart, and its title if any, on an empty figure, which grows by its legend."""
    from sensspec.output.figures.style import add_title, legend_height

    if title:
        add_title(figure, title)
    ax = draw(chart, figure.add_subplot(), label=label)
    figure.set_figheight(figure.get_figheight() + legend_height(ax))
    return ax


class Picture(NamedTuple):
    """The bytes of an image file, and its size in inches."""

    content: bytes
    width: float
    height: float


def image(chart: Chart, format: ImageFormat, *, title: str | None = None) -> bytes:
    """Render a chart as a file's bytes, whatever the user's style, and without a display."""
    if format == "tiff":
        return _journal_tiff(chart, title)
    return picture(chart, format, title=title).content


def picture(
    chart: Chart, format: str, *, title: str | None = None, dots: float = _DOTS_PER_INCH
) -> Picture:
    with _fitted_figure(chart, format, title) as figure:
        return Picture(_saved(figure, format, dots), *figure.get_size_inches().tolist())


@contextmanager
def _fitted_figure(
    chart: Chart, format: str, title: str | None, inches: tuple[float, float] | None = None
) -> Iterator["Figure"]:
    """Yield a figure of the chart that holds all its text, in the settings for a file."""
    _import_matplotlib()
    from matplotlib import style
    from matplotlib.figure import Figure

    from sensspec.output.figures.canvas import fit_to_text

    settings = _FILE_SETTINGS | {"svg.fonttype": "none" if format == "svg" else "path"}
    with _SETTINGS_LOCK, style.context(["default", settings]):
        figure = Figure(figsize=inches or size(chart), layout="constrained")
        _draw_on_figure(figure, chart, title)
        fit_to_text(figure, is_svg=format == "svg")
        yield figure


def _saved(figure: "Figure", format: str, dots: float) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=format, dpi=dots, metadata=_METADATA[format])
    return file.getvalue()


def _journal_tiff(chart: Chart, title: str | None) -> bytes:
    """Render a TIFF one or two journal columns wide, or wider if its type would be too small."""
    from PIL import Image

    width, height = size(chart)
    if width <= _NARROW and not isinstance(chart, ForestChart):
        width, height = _ONE_COLUMN / _LEAST_SCALE, height * 0.9
    with _fitted_figure(chart, "png", title, (width, height)) as figure:
        least = figure.get_figwidth() * _LEAST_SCALE
        is_narrow = least < _ONE_COLUMN + 0.01 and not isinstance(chart, ForestChart)
        printed = _ONE_COLUMN if is_narrow else max(_TWO_COLUMNS, least)
        content = _saved(figure, "png", _JOURNAL_DOTS * printed / figure.get_figwidth())
    file, dots = io.BytesIO(), (_JOURNAL_DOTS, _JOURNAL_DOTS)
    Image.open(io.BytesIO(content)).convert("RGB").save(
        file, "TIFF", dpi=dots, compression="tiff_lzw"
    )
    return file.getvalue()


def size(chart: Chart) -> tuple[float, float]:
    """Return the width and height, in inches, that suit a chart without its legend."""
    _import_matplotlib()
    from sensspec.output.figures.kinds import inches

    return inches(chart)


def _import_matplotlib() -> None:
    """Import Matplotlib even if `MPLBACKEND` names a backend that is not installed.

    Jupyter hands its backend to child processes, whose Matplotlib may not have it.
    """
    if "matplotlib" not in sys.modules and (backend := os.environ.pop("MPLBACKEND", None)):
        try:
            import matplotlib
        finally:
            os.environ["MPLBACKEND"] = backend
        with suppress(ValueError):
            matplotlib.rcParams["backend"] = backend
