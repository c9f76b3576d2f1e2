"""Render a document as a self-contained HTML page, or as a fragment for a notebook."""

import base64
import hashlib
import html
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup
from rich.cells import cell_len

from sensspec.measures.catalogue import OF_TABLE
from sensspec.output.captions import caption
from sensspec.output.controls import EXPLORER_MEASURES, cost_explorer_data, explorer_data
from sensspec.output.disclosure import disclosure_statement
from sensspec.output.figures import picture
from sensspec.output.model import (
    Block,
    Chart,
    Document,
    FlowChart,
    ForestChart,
    Grid,
    Heading,
    RowName,
    Subject,
    TimeChart,
    Total,
)
from sensspec.output.text import escape_controls, split_at_rtl
from sensspec.stats.estimate import Estimate
from sensspec.version import __version__

if TYPE_CHECKING:
    from jinja2 import Environment

_END_OF_SENTENCE = re.compile(r'(?<=\.) (?=[A-Z"])(?=[^"]*(?:"[^"]*"[^"]*)*$)')


class Section(NamedTuple):
    title: str
    blocks: list[Block]


def page(document: Document, *, safe: bool = False) -> str:
    """Render one file that holds its own styles, figures and script, and may load nothing else.

    Its footer says whether the document was made `safe` to send.
    """
    explorer = document.explorer and explorer_data(document.explorer)
    weighing = document.cost_explorer and cost_explorer_data(document.cost_explorer)
    controls = {"explorer.js": explorer, "weighing.js": weighing}
    names = "page.js", "copy.js", "numbers.js", *(name for name, data in controls.items() if data)
    script = '"use strict";\n' + "\n".join(map(_asset, names))
    kinds = sorted(document.charts, key=lambda kind: kind != document.lead)
    sections = _sections(document)
    grids = (block for each in sections for block in each.blocks if isinstance(block, Grid))
    return _render(
        "page.html",
        document=document,
        finding=_split_finding(document),
        leading=int(document.lead != "table" and bool(kinds)),
        sections=sections,
        widths=sorted(
            {min_table_width(x) for grid in grids for x in (grid, *split_for_print(grid))}
        ),
        figures=[page_figure(document.charts[kind]) for kind in kinds],
        explorer=explorer,
        weighing=weighing,
        measures=[OF_TABLE[name] for name in EXPLORER_MEASURES],
        disclosure=disclosure_statement(document, safe=safe),
        styles=_asset("result.css") + _asset("page.css") + _asset("controls.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


def fragment(document: Document) -> str:
    """Render the finding, warnings and tables, in the colours of the surrounding notebook."""
    blocks = list(map(_without_scope, document.blocks))
    return _render(
        "fragment.html", document=replace(document, blocks=blocks), styles=_asset("result.css")
    )


def _without_scope(block: Block) -> Block:
    """Drop a grid's note of its threshold and prevalence, which only controls make necessary."""
    return replace(block, scope="") if isinstance(block, Grid) else block


def _split_finding(document: Document) -> list[str]:
    """Split the finding after its first sentence, dropping a verdict that is shown above it."""
    text = document.finding
    if document.verdict and text.startswith(lead := f"{document.verdict.text}: "):
        text = text[len(lead)].upper() + text[len(lead) + 1 :]
    return _END_OF_SENTENCE.split(text, maxsplit=1)


def _sections(document: Document) -> list[Section]:
    """Group the blocks into a section for each heading."""
    found, has_controls = [Section("Results", [])], document.explorer or document.cost_explorer
    for block in document.blocks if has_controls else map(_without_scope, document.blocks):
        if isinstance(block, Heading):
            found.append(Section(block.text, []))
        else:
            found[-1].blocks.append(block)
    return found if found[0].blocks else found[1:]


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
    environment.filters |= {
        "escape_controls": escape_controls,
        "text": prose_html,
        "cell": cell_html,
        "svg_percent": _svg_percent,
        "with_commas": "{:,}".format,
        "min_table_width": min_table_width,
        "split_for_print": lambda grid: list(split_for_print(grid)),
        "folded_rows": folded_rows,
        "own_order": own_order,
        "short_title": lambda title: re.sub(r", with [\d.]+% intervals$", "", title),
    }
    environment.tests |= {
        "grid": lambda block: isinstance(block, Grid),
        "heading": lambda block: isinstance(block, Heading),
        "estimate": lambda cell: isinstance(cell, Estimate),
        "subject": lambda name: isinstance(name, Subject),
        "total": lambda name: isinstance(name, Total),
        "marked": lambda name: isinstance(name, RowName),
        "long": lambda cell: cell_len(cell) > _LONGEST_IN_CARD,
        "sortable": is_sortable,
        "known": lambda value: not math.isnan(value),
    }
    return environment


def _svg_percent(share: float) -> str:
    """Format a position on a scale from 0 to 1 as an SVG length."""
    return f"{min(max(share, 0), 1):.1%}"


# Escape text for HTML, so that it keeps its direction and breaks in the right places.

_UNBREAKABLE_IN_PROSE = re.compile(r"\([-\d.,]{1,9} to [-\d.,]{1,9}\)|[≥≤] [-\d.e]{1,24}(?![\d.])")
# What a cell never breaks: an interval, or a number. Any other word breaks at its joints.
_INTERVAL = r"\([^\s()]{1,14} to [^\s()]{1,14}\)$|^\S{1,14} to \S{1,14}$"
_NUMBER = r"(?<!\S)[-+\d.,e%]{1,24}(?!\S)"
_PIECE = re.compile(rf"{_INTERVAL}|{_NUMBER}|[^\s_/]{{0,14}}[_/]|[^\s_/]{{1,14}}")


def prose_html(text: str, *, is_name: bool = False) -> Markup:
    """Escape prose, isolating right-to-left names so that they do not reorder nearby numbers."""
    parts = [html.escape(x, False) for x in split_at_rtl(_typeset(text), is_name=is_name)]
    parts[::2] = (
        _UNBREAKABLE_IN_PROSE.sub(r'<span class="whole">\g<0></span>', x) for x in parts[::2]
    )
    parts[1::2] = (f"<bdi>{each}</bdi>" for each in parts[1::2])
    return Markup("".join(parts))


def unbreakable_pieces(cell: str) -> list[str]:
    """Split a cell into the parts that must each stay on one line."""
    return _PIECE.findall(_typeset(cell))


def cell_html(cell: str) -> Markup:
    """Escape a table cell, and mark where it may and may not break.

    The pieces of a long word are inline blocks, as LibreOffice drops the rest of a row at a <wbr>.
    """
    text, end, parts = _typeset(cell), 0, []
    if len(split_at_rtl(text)) > 1:  # such letters join up, so only spaces part them
        return prose_html(cell, is_name=True)
    for found in _PIECE.finditer(text):
        piece, gap = html.escape(found[0], False), text[end : found.start()]
        if end and not gap:
            piece = f'<span class="piece">{piece}</span>'
        elif " " in piece or re.match(r"-?\d\S*-", piece):
            piece = f'<span class="{"range" if piece[0] == "(" else "whole"}">{piece}</span>'
        parts += [gap, piece]
        end = found.end()
    return Markup("".join(parts))


def _typeset(text: str) -> str:
    """Escape control characters, and write the sign of a threshold's rule as ≥ or ≤."""
    return escape_controls(text).replace("score >= ", "score ≥ ").replace("score <= ", "score ≤ ")


# Fit a grid to a page: split for print, as cards on a phone, and folded when it is long.

# Widths in ems.
_LETTER, _THIN_LETTER, _PADDING, _SORT_ARROW, _LEAST_FOR_WORDS, _PAPER = 0.61, 0.34, 1.0, 1.0, 8, 53
_BOLD = 1.12  # how much wider the text of a header is
_FEWEST_TO_SORT, _MOST_UNFOLDED, _SHOWN_FOLDED = 4, 15, 10
_LONGEST_IN_CARD = 28  # letters of a cell, before it takes the whole width of its card


def _column_width(grid: Grid, column: int) -> float:
    """Estimate a column's width in ems, with its cells wrapped as far as stays readable.

    A column of interval pictures has no width, as it can be hidden.
    """
    cells = [
        x for x in (grid.header[column], *(row[column] for row in grid.rows)) if isinstance(x, str)
    ]
    longest = max(
        (_text_width(piece) for cell in cells for piece in unbreakable_pieces(cell)), default=0
    )
    words = min(max(map(_text_width, cells[1:]), default=0) / 3, _LEAST_FOR_WORDS)
    return longest and max(longest, words) + _PADDING


def _text_width(text: str) -> float:
    """Estimate the width of text in ems."""
    thin = sum(map(text.count, " .,:()-fijlrt"))
    return _LETTER * (cell_len(text) - thin) + _THIN_LETTER * thin


def min_table_width(grid: Grid) -> int:
    """Return the width, in ems, below which a grid's rows are shown as cards."""
    arrow = _SORT_ARROW if is_sortable(grid) else 0
    heads = (
        _BOLD * max(map(_text_width, unbreakable_pieces(head)), default=0) for head in grid.header
    )
    widths = (
        max(_column_width(grid, column), head and head + arrow + _PADDING)
        for column, head in enumerate(heads)
    )
    return math.ceil(sum(widths))


def split_for_print(grid: Grid) -> Iterator[Grid]:
    """Split a grid that is too wide for paper into several, each with the rows' names."""
    first, *widths = (_column_width(grid, column) for column in range(len(grid.header)))
    share = sum(widths) / max(math.ceil(sum(widths) / max(_PAPER - first, 1)), 1)
    columns, used = [0], 0.0
    for column, width in enumerate(widths, 1):
        if used and width and (used >= share or first + used + width > _PAPER):
            yield _with_columns(grid, columns)
            grid, columns, used = replace(grid, scope="Continued"), [0], 0.0
        columns.append(column)
        used += width
    yield _with_columns(grid, columns)


def _with_columns(grid: Grid, columns: list[int]) -> Grid:
    rows = [[row[column] for column in columns] for row in grid.rows]
    align = "".join(grid.align[column] for column in columns)
    return replace(grid, header=[grid.header[x] for x in columns], rows=rows, align=align)


def is_sortable(grid: Grid) -> bool:
    """Return whether a grid has enough rows to sort, of one kind that its first header names."""
    rows = sum(not isinstance(row[0], Total) for row in grid.rows)
    return (
        bool(grid.header[0]) and rows >= _FEWEST_TO_SORT and not isinstance(grid.header[0], Subject)
    )


def folded_rows(grid: Grid) -> set[int]:
    """Return the rows that are hidden at first.

    The first rows stay in view, or of periods the latest; so do totals, and the first of those that
    are highlighted.
    """
    names = {at: row[0] for at, row in enumerate(grid.rows) if not isinstance(row[0], Total)}
    latest = sorted(names, key=lambda at: -(getattr(names[at], "period", None) or 0))
    marked = [at for at in latest if getattr(names[at], "status", None)]
    hidden = {*latest[_SHOWN_FOLDED:]} - {*marked[:_SHOWN_FOLDED]}
    return hidden if len(hidden) > _MOST_UNFOLDED - _SHOWN_FOLDED and is_sortable(grid) else set()


def own_order(grid: Grid) -> dict[int, int]:
    """Return the place of each row whose name has an order of its own, such as a band's."""
    ranks = {at: getattr(row[0], "rank", None) for at, row in enumerate(grid.rows)}
    ranked = sorted((rank, at) for at, rank in ranks.items() if rank is not None)
    return {at: place for place, (_, at) in enumerate(ranked)}


# Embed a chart in a page as images, with narrower ones for a phone.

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
    return Figure(*caption(chart)[:2], images, [_embedded_image(x) for x in _phone_layouts(chart)])


def _phone_layouts(chart: Chart) -> list[Chart]:
    """Lay a chart out again for a phone, in one or more parts; or in none if it fits as it is."""
    if isinstance(chart, ForestChart):
        return [*replace(chart, across=1, beside=()).panel_rows()]
    if isinstance(chart, TimeChart):
        return [replace(chart, is_narrow=True)]
    if isinstance(chart, FlowChart):
        pairs = (chart.branches[at : at + 2] for at in range(0, len(chart.branches), 2))
        parted = pairs if len(chart.branches) > 3 else [chart.branches]
        return [FlowChart(chart.trunk, each, is_narrow=True) for each in parted]
    return []


def _embedded_image(chart: Chart) -> Image:
    # As an image, an SVG file keeps its styles and identifiers apart from those of the page.
    content, *inches = picture(chart, "svg")
    source = "data:image/svg+xml;base64," + base64.b64encode(content).decode()
    return Image(source, *(round(each * _PIXELS_PER_INCH) for each in inches))
