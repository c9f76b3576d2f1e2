"""Fit a figure to its text, also where the reader's fonts will draw letters that ours lack."""

import io
import warnings
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.figure import Figure

from sensspec.output.figures.style import with_stand_ins

_POINTS_PER_INCH, _MOST_ATTEMPTS = 72, 5
_MARGIN = 0.04  # inches


class _SvgRenderer(RendererSVG):
    """Measures a letter that no installed font has as an ordinary one, and not as a wide box."""

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        measure: Any = super().get_text_width_height_descent
        return measure(with_stand_ins(s), prop, ismath)


class _SvgCanvas(FigureCanvasSVG):
    def get_renderer(self, text: io.StringIO | None = None, metadata: Any = None) -> Any:
        width, height = self.figure.get_size_inches() * _POINTS_PER_INCH
        kind: Any = _SvgRenderer
        return kind(width, height, text or io.StringIO(), metadata=metadata)

    def print_svg(self, filename: Any, *, metadata: Any = None, **unused: Any) -> None:
        self.figure.dpi = _POINTS_PER_INCH
        renderer = self.get_renderer(text := io.StringIO(), metadata)
        self.figure.draw(renderer)
        renderer.finalize()
        filename.write(text.getvalue().encode())


def fit_to_text(figure: Figure, *, is_svg: bool) -> None:
    """Lay a figure out for good, after enlarging it until no text crosses its edge."""
    if is_svg:
        figure.dpi = _POINTS_PER_INCH
    (_SvgCanvas if is_svg else FigureCanvasAgg)(figure)
    engine = figure.get_layout_engine()
    assert engine is not None
    for _ in range(_MOST_ATTEMPTS):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "constrained_layout not applied")  # it will grow
            engine.execute(figure)
        used, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
        across = max(_MARGIN - used.x0, used.x1 + _MARGIN - width, 0)
        down = max(_MARGIN - used.y0, used.y1 + _MARGIN - height, 0)
        if not (across or down):
            break
        # Text that is centred gains only half of the new room on each side.
        figure.set_size_inches(width + 2.2 * across, height + 2.2 * down)
    figure.set_layout_engine(None)
