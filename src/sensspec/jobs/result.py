"""What every result can do."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from sensspec.documents import terminal
from sensspec.documents.model import Chart, Document
from sensspec.errors import InputError, Notice, listed, option, quoted
from sensspec.jobs.aims import Terms
from sensspec.jobs.plain import plain
from sensspec.jobs.rows import Row, as_csv, as_frame
from sensspec.jobs.saving import IMAGES, checked_format, write_all
from sensspec.sources.inputs import FilePath, Inputs, paths_in
from sensspec.sources.loading import Input

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    format: ClassVar[int] = 1
    command: ClassVar[str]

    input: Input
    warnings: tuple[Notice, ...]
    _terms: Terms
    _paths: tuple[Path, ...] = ()

    def _document(self) -> Document:
        raise NotImplementedError

    def _rows(self) -> Iterable[Row]:
        raise NotImplementedError

    @property
    def _exit_status(self) -> int:
        return 0

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON's values: None for undefined, "Infinity" for infinity."""
        return {"format": self.format, "command": self.command, **plain(self)}

    def to_frame(self, backend: str = "pandas") -> Any:
        """A row for each estimate, as a `"pandas"`, `"polars"` or `"pyarrow"` frame."""
        return as_frame(self._rows(), backend)

    def save(self, path: FilePath, *, plot: str | None = None) -> None:
        """Write .json, .csv, .md or .html; or the figure of kind `plot` as .png, .svg or .pdf."""
        self._save([path], plot)

    def plot(self, kind: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the main figure or the one of this `kind`, and return its Matplotlib axes."""
        from sensspec.documents.figures import draw

        return draw(self._chart(kind), ax)

    def _save(self, paths: Iterable[FilePath], plot: str | None) -> None:
        kinds = {path: checked_format(path, self._paths) for path in paths}
        if plot is not None and not set(kinds.values()) & set(IMAGES):
            raise InputError(f"{option('plot')} needs a file that ends in .png, .svg or .pdf.")
        write_all({path: self._bytes(kind, plot) for path, kind in kinds.items()})

    def _bytes(self, kind: Any, plot: str | None = None) -> bytes:
        if kind in IMAGES:
            from sensspec.documents.figures import image

            return image(self._chart(plot), kind)
        if kind == "json":
            text = json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n"
        elif kind == "csv":
            text = as_csv(self._rows())
        elif kind == "md":
            from sensspec.documents.markdown import render

            text = render(self._document())
        else:
            from sensspec.documents.html import page

            text = page(self._document())
        return text.encode(errors="backslashreplace")

    def _chart(self, kind: str | None) -> Chart:
        charts = self._document().charts
        if kind is not None and kind not in charts:
            kinds = listed(map(quoted, charts), most=len(charts), last="or")
            raise InputError(f"This result has no figure {quoted(kind)}. Ask for {kinds}.")
        return charts[kind or next(iter(charts))]

    def __str__(self) -> str:
        return terminal.render(self._document())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from sensspec.documents.html import fragment

        return fragment(self._document())


def paths_read(inputs: Inputs) -> tuple[Path, ...]:
    sources = inputs.data, inputs.matrix, inputs.baseline
    paths = ("/dev/stdin" if p == "-" else p for source in sources for p in paths_in(source))
    return tuple(Path(path).absolute() for path in paths)
