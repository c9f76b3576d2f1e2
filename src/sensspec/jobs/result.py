"""What every result can do, and its form as strict JSON."""

import inspect
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy, deepcopy
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache, cached_property, partial
from importlib import import_module
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sensspec.counts.matrix import Matrix
from sensspec.counts.table import CELL_NAMES
from sensspec.data.evidence import Input
from sensspec.data.readers.typed_counts import are_literal_counts
from sensspec.errors import InputError, Notice, listed, option, quoted
from sensspec.inference.analysis import names_in
from sensspec.options import Options
from sensspec.output import markdown, terminal
from sensspec.output.disclosure import redacted_threshold, redacted_warnings, safe_to_send
from sensspec.output.frame import Row, as_csv, as_frame
from sensspec.output.model import Chart, Document, Medium
from sensspec.output.saving import IMAGES, LAZY_FRAME, checked_format, write_all
from sensspec.output.text import names_kept_whole
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import thresholds_printed_as
from sensspec.tables.confusion_matrix import ConfusionMatrix, unwrap_matrix
from sensspec.tables.two_by_two import TwoByTwo
from sensspec.values.checks import FilePath, RatingLevel
from sensspec.values.labels import name_and_unit, unnamed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ESTIMATE_KEYS = ("value", "lower", "upper", "level", "sides", "method", "note")
_MOST_DENSE_CLASSES = 1_000
_MEDIA: dict[str, Medium] = {"html": "page", "md": "comment", "docx": "paper", "xlsx": "paper"}
ALL_FIGURES = "all"


def keys_of(value: Any) -> list[str]:
    kind: Any = type(value)
    return keys_of_class(kind)


@cache
def keys_of_class(kind: Any) -> list[str]:
    """Return a class's JSON keys: its public cached properties, and the fields that it prints."""
    shown = {each.name for each in fields(kind) if each.repr}
    names = (
        name
        for base in reversed(kind.__mro__)
        for name in (*inspect.get_annotations(base), *vars(base))
        if name[0] != "_" and (name in shown or isinstance(vars(base).get(name), cached_property))
    )
    return list(dict.fromkeys(names))


def plain(value: Any) -> Any:
    """Convert a result, or any part of one, to values of strict JSON."""
    if isinstance(value, RatingLevel):
        return value.text
    if value is None or isinstance(value, str | int):
        return unnamed(value)
    if isinstance(value, float):
        if math.isinf(value):
            return "Infinity" if value > 0 else "-Infinity"
        return None if math.isnan(value) else float(value)
    if isinstance(value, Estimate):
        given = {name: each for name, each in vars(value).items() if each is not None}
        return {name: plain(each) for name, each in (dict.fromkeys(_ESTIMATE_KEYS) | given).items()}
    if isinstance(value, TwoByTwo):
        return {name: getattr(value, name) for name in CELL_NAMES}
    if isinstance(value, ConfusionMatrix):
        return _matrix(unwrap_matrix(value))
    if is_dataclass(value):
        return {name: plain(getattr(value, name)) for name in keys_of(value)}
    if isinstance(value, Mapping):
        return {
            unnamed(k) if isinstance(k, str) else json.dumps(k): plain(v) for k, v in value.items()
        }
    return [plain(each) for each in value]


def _matrix(matrix: Matrix) -> dict[str, Any]:
    described = {"rows": "prediction", "labels": plain(matrix.labels), "counts": None}
    if len(matrix.labels) <= _MOST_DENSE_CLASSES:
        return described | {"counts": matrix.grid().tolist()}
    cells = matrix.unclustered
    return described | {"cells": np.c_[cells.prediction, cells.truth, cells.sample.count].tolist()}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """The base of all results. `input` accounts for the rows that were read."""

    format: ClassVar[int] = 1
    command: ClassVar[str]

    input: Input
    warnings: tuple[Notice, ...]
    _describe: Callable[[Any, Medium], Document]
    _paths: tuple[Path, ...] = ()
    _title: str | None = None
    _saved: dict[str, Any] | None = None  # the JSON, if the result was loaded from it

    def _restore(self) -> None:
        """Work out from a loaded result's attributes what else its frame needs."""

    def _document(self, medium: Medium = "notebook") -> Document:
        document = self._describe(self, medium)
        if files := [
            x.name
            for x in self._paths
            if x.name not in ("stdin", LAZY_FRAME) and not are_literal_counts(x.name)
        ]:
            data = listed(dict.fromkeys(files), most=3)
            document = replace(document, subject={"Data": data, **document.subject})
        return replace(document, title=self._title, is_titled=True) if self._title else document

    def _rows(self) -> Iterable[Row]:
        raise NotImplementedError

    def _as_csv(self) -> str:
        return as_csv(self._rows())

    @property
    def _exit_status(self) -> int:
        return 0

    def _as_dict(self) -> dict[str, Any]:
        return {"format": self.format, "command": self.command, **plain(self)}

    def to_dict(self) -> dict[str, Any]:
        """Return the result in strict JSON values: None if undefined, "Infinity" if infinite."""
        return deepcopy(self._saved) if self._saved else self._as_dict()

    def to_frame(self, backend: str = "pandas") -> Any:
        """Return a data frame with a row for each estimate, and a column for each grouping.

        The `backend` is "pandas", "polars" or "pyarrow". Raises `InputError` if it is not
        installed.
        """
        return as_frame(self._rows(), backend)

    def to_markdown(self, *, safe: bool = False) -> str:
        """Return the finding, warnings and tables as GitHub-flavoured Markdown.

        With `safe=True` it shows nothing of any single case. Raises `InputError` if that cannot
        be done, or if the result was loaded from JSON.
        """
        return rendered(self, "md", safe=safe)

    def to_html(self, *, safe: bool = False) -> str:
        """Return a whole HTML page, with its figures, that loads nothing from the network.

        With `safe=True` it shows nothing of any single case. Raises `InputError` if that cannot
        be done, or if the result was loaded from JSON.
        """
        return rendered(self, "html", safe=safe)

    def save(
        self, path: FilePath, *, plot: str | Sequence[str] | None = None, safe: bool = False
    ) -> None:
        """Write a `path` in .json, .csv, .md, .html, .docx or .xlsx; or a `plot`, as an image.

        Several plots, or "all", go to files whose names end in their kinds. A document that is
        `safe` to send shows nothing of any single case.
        """
        save_all(self, [path], plot, safe=safe)

    def plot(
        self, kind: str | None = None, *, ax: "Axes | None" = None, label: str | None = None
    ) -> "Axes":
        """Draw the main figure or the one of this `kind`, and return its Matplotlib axes.

        On an `ax` that has lines already, the new ones get other colours and join the legend,
        where `label` names them. Raises `InputError` if the result has no such figure, or was
        loaded from JSON.
        """
        from sensspec.output.figures import draw

        with self._names_kept_whole():
            return draw(self._chart(kind), ax, self._title, label)

    def _names_kept_whole(self) -> AbstractContextManager[None]:
        account = self.input
        names = *account.names, *account.truths, *account.by, *account.positive, *account.negative
        words = (x for own in account.words.values() for x in (own, name_and_unit(own)[0]))
        return names_kept_whole([*names, *words, self._title])

    def _chart(self, kind: str | None) -> Chart:
        charts = self._document().charts
        if kind is not None and kind not in charts:
            kinds = listed(map(quoted, charts), most=len(charts), last="or")
            raise InputError(f"This result has no figure {quoted(kind)}. Ask for {kinds}.")
        return charts[kind or next(iter(charts))]

    def __str__(self) -> str:
        if self._saved:
            return f"<{type(self).__name__} loaded from JSON>"
        return terminal.render(self._document("terminal"))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str | None:
        from sensspec.output.html import fragment

        with self._names_kept_whole():
            return None if self._saved else fragment(self._document())


def save_all(
    result: Result,
    paths: Iterable[FilePath],
    plot: str | Sequence[str] | None,
    *,
    safe: bool = False,
) -> None:
    check = partial(checked_format, inputs=list(files_in(result._paths)))
    kinds = {path: check(path) for path in paths}
    if safe and not (kinds and set(kinds.values()) <= _MEDIA.keys()):
        raise InputError(
            f"{option('safe', True)} is for documents. Save only files that end in .html, .docx, "
            ".xlsx or .md."
        )
    figures = _figures_by_path(result, [x for x, kind in kinds.items() if kind in IMAGES], plot)
    kinds = {x: kind for x, kind in kinds.items() if kind not in IMAGES}
    kinds |= {path: check(path) for path in figures}
    write_all({x: as_bytes(result, kind, figures.get(x), safe=safe) for x, kind in kinds.items()})


def _figures_by_path(
    result: Result, images: Sequence[FilePath], plot: str | Sequence[str] | None
) -> dict[FilePath, str | None]:
    """Pair files and kinds of figure in order; or else put each kind in the name of each file."""
    if plot is None:
        return dict.fromkeys(images)
    if not images:
        raise InputError(f"{option('plot')} needs a file that ends in .png, .svg, .pdf or .tiff.")
    kinds = [each.strip().lower() for each in names_in(plot)]
    if kinds == [ALL_FIGURES]:
        kinds = figure_kinds(result)
    elif len(kinds) in (1, len(images)):
        return dict(zip(images, cycle(kinds)))
    for kind in kinds:
        result._chart(kind)  # refuses one that is no figure, before it becomes part of a path
    return {x.with_stem(f"{x.stem}-{kind}"): kind for x in map(Path, images) for kind in kinds}


def figure_kinds(result: Result) -> list[str]:
    return list(result._document().charts)


def as_bytes(result: Result, kind: Any, plot: str | None = None, *, safe: bool = False) -> bytes:
    """Return the content of a file of this `kind`, which is its ending."""
    if kind in IMAGES:
        from sensspec.output.figures import image

        with result._names_kept_whole():
            return image(result._chart(plot), kind, title=result._title)
    if _MEDIA.get(kind) == "paper":
        module = import_module(f"sensspec.output.{'word' if kind == 'docx' else 'workbook'}")
        with _document_of(result, "paper", safe=safe) as document:
            return bytes(module.render(document))
    return rendered(result, kind, safe=safe).encode(errors="backslashreplace")


@contextmanager
def _document_of(result: Result, medium: Medium, *, safe: bool) -> Iterator[Document]:
    """Yield the result's document. A `safe` one is written afresh from a redacted copy."""
    with result._names_kept_whole():
        if not safe or result._saved:
            yield result._document(medium)
            return
        account, redacted = result.input, copy(result)
        warnings = redacted_warnings(result.warnings)
        vars(redacted).update(warnings=warnings, input=account.made_safe())
        with thresholds_printed_as(partial(redacted_threshold, account.curves, account.thresholds)):
            yield safe_to_send(redacted._document(medium))


def rendered(result: Result, kind: str, *, safe: bool = False, encoding: str = "utf-8") -> str:
    """Render as `json`, `csv`, `md` or `html`; else for a terminal, `styled` or plain."""
    if kind == "json":
        return json.dumps(result.to_dict(), indent=2, allow_nan=False) + "\n"
    if kind == "csv":
        return result._as_csv()
    if kind not in _MEDIA:
        document = result._document("terminal")
        return terminal.render(document, styled=kind == "styled", encoding=encoding)
    with _document_of(result, _MEDIA[kind], safe=safe) as document:
        if kind == "md":
            return markdown.render(document)
        from sensspec.output.html import page

        return page(document, safe=safe)


def exit_status(result: Result) -> int:
    return result._exit_status


def paths_read(options: Options) -> tuple[Path, ...]:
    sources = [options.data, options.matrix, options.baseline, options.truth_data, options.counts]
    sources += options.population, options.costs
    return tuple(Path(path).absolute() for source in sources for path in _paths_of(source))


def _paths_of(source: Any) -> Iterator[FilePath]:
    """Yield the paths of a source, also where it is an open file or has a file for each model."""
    if isinstance(source, str | os.PathLike):
        yield "/dev/stdin" if source == "-" else source
        if isinstance(source, str) and (after_name := source.partition(":")[2]):
            yield after_name
    elif hasattr(source, "read"):
        name = getattr(source, "name", None)
        name = os.path.realpath(f"/dev/fd/{name}") if isinstance(name, int) else name
        name = "/dev/stdin" if name == "<stdin>" else name
        yield from [os.fsdecode(name)] if isinstance(name, str | bytes | os.PathLike) else ()
    elif hasattr(type(source), "explain") or hasattr(type(source), "scanner"):
        yield LAZY_FRAME
    elif isinstance(source, Mapping):  # its lists are columns
        yield from (
            x
            for each in source.values()
            if not isinstance(each, list | tuple)
            for x in _paths_of(each)
        )
    elif isinstance(source, list | tuple) and source and any(_paths_of(source[0])):
        yield from (x for each in source for x in _paths_of(each))


def files_in(paths: Iterable[FilePath]) -> Iterator[FilePath]:
    """Yield each path, and for a folder the files in it that are read."""
    for path in paths:
        if os.path.isdir(path):
            from sensspec.data.readers.files.opening import list_files

            with suppress(InputError):  # it may have changed since it was read
                yield from list_files([path]).files
        yield path
