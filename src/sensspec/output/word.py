"""Render a document as a Word file, with tables in a journal's plain style."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor
from rich.cells import cell_len

from sensspec.output.captions import caption
from sensspec.output.figures import picture
from sensspec.output.model import (
    NOTES_HEADING,
    Chart,
    Document,
    FlowChart,
    Footnote,
    ForestChart,
    Grid,
)
from sensspec.output.text import escape_controls, isolate_rtl, text_columns
from sensspec.output.word_diagram import diagram

_Column = tuple[str, list[str]]  # its alignment, and its cells under their header

_FONT, _TABLE_FONT_SIZE = "Times New Roman", 8.5
# In points. A letter's width is about the mean for the numbers of a table.
_SHORT_SIDE, _LONG_SIDE, _MARGIN, _LETTER, _PADDING = 595.3, 841.9, 56.7, 3.9, 8.0
_PORTRAIT_WIDTH, _LANDSCAPE_WIDTH = _SHORT_SIDE - 2 * _MARGIN, _LONG_SIDE - 2 * _MARGIN
_LONGEST_LINE, _LONGEST_WORD = 48, 16  # letters of a cell, before it wraps
_TALLEST_FIGURE, _DOTS_PER_INCH = 600.0, 300
_FIGURE_SCALE = 0.85  # at which two figures fit on a page
_STYLES = {  # the size, whether it is bold, and the space before and after
    "Normal": (11, False, 0, 6),
    "Title": (16, True, 0, 10),
    "Heading 1": (12, True, 14, 6),
    "Caption": (10, True, 12, 4),
    "Table Text": (_TABLE_FONT_SIZE, False, 1.5, 1.5),
    "Diagram Text": (9, False, 0, 0),
    "Table Note": (_TABLE_FONT_SIZE, False, 3, 0),
}
# An interval, or a sign and its cut-off.
_UNBROKEN = re.compile(r"\(\S+ to \S+\)$|(?<= )[<>≤≥=] (?=\S)")
_OF_WORD = "http://schemas.microsoft.com/office/word"
_UNDATED = datetime.datetime(1980, 1, 1)  # the earliest that a zip file holds


def render(document: Document) -> bytes:
    """Write the results, figures, methods and references, and last the notes to the authors."""
    word = _WordFile(document.title, landscape=any(map(_is_wide, document.blocks)))
    word.add_paragraph(document.title, "Title")
    word.add_paragraph(document.finding)
    for block in document.blocks:
        if isinstance(block, Grid):
            word.add_table(block)
        else:
            word.add_paragraph(block.text, "Table Note" if isinstance(block, Footnote) else None)
    word.turn_to_portrait()
    for chart in document.charts.values():
        word.add_figure(chart)
    for heading, paragraphs in ("Methods", [document.methods]), ("References", document.references):
        if any(paragraphs):
            word.add_paragraph(heading, "Heading 1")
            for text in paragraphs:
                word.add_paragraph(text)
    word.add_paragraph(NOTES_HEADING, "Heading 1").paragraph_format.page_break_before = True
    word.add_paragraph("This page is not part of the paper. Delete it before you send the file.")
    for notice in document.warnings:
        word.add_paragraph(notice.message, lead="Warning. ")
    for note in document.notes:
        word.add_paragraph(note)
    for number, chart in enumerate(document.charts.values(), 1):
        word.add_paragraph(caption(chart).reading, lead=f"How to read Figure {number}. ")
    return word.to_bytes()


class _WordFile:
    """A Word file under construction, which numbers its tables and figures."""

    def __init__(self, title: str, *, landscape: bool) -> None:
        self._file: Any = docx.Document()
        self._tables = self._figures = 0
        self._is_after_table = False
        about = self._file.core_properties
        about.title, about.author, about.comments = escape_controls(title)[:255], "", ""
        about.created = about.modified = _UNDATED
        self._lay_out(self._file.sections[0], landscape=landscape)
        self._leave_compatibility_mode()
        for name, (points, bold, before, after) in _STYLES.items():
            styles = self._file.styles
            style = (
                styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
            )
            for inherited in style.element.xpath("w:rPr | w:pPr/w:pBdr"):  # the template's theme
                inherited.getparent().remove(inherited)
            style.font.name, style.font.size, style.font.bold = _FONT, Pt(points), bold
            style.font.color.rgb = RGBColor(0, 0, 0)
            spacing = style.paragraph_format
            spacing.space_before, spacing.space_after = Pt(before), Pt(after)
            spacing.line_spacing = 1

    def _leave_compatibility_mode(self) -> None:
        """Mark the file as one of Word 2013 or later. The library's template is older."""
        [compatibility] = self._file.settings.element.xpath("w:compat")
        compatibility.clear()
        mode = {"name": "compatibilityMode", "uri": _OF_WORD, "val": 15}
        compatibility.append(_element("w:compatSetting", **mode))

    def _lay_out(self, section: Any, *, landscape: bool) -> None:
        sides = (_LONG_SIDE, _SHORT_SIDE) if landscape else (_SHORT_SIDE, _LONG_SIDE)
        section.orientation = WD_ORIENT.LANDSCAPE if landscape else WD_ORIENT.PORTRAIT
        section.page_width, section.page_height = map(Pt, sides)
        for side in ("left", "right", "top", "bottom"):
            setattr(section, f"{side}_margin", Pt(_MARGIN))
        self._room = _LANDSCAPE_WIDTH if landscape else _PORTRAIT_WIDTH

    def turn_to_portrait(self) -> None:
        if self._room != _PORTRAIT_WIDTH:
            self._lay_out(self._file.add_section(), landscape=False)

    def add_paragraph(self, text: str, style: str | None = None, lead: str = "") -> Any:
        paragraph = self._file.add_paragraph(style=style)
        if lead:
            paragraph.add_run(lead).bold = True
        paragraph.add_run(isolate_rtl(escape_controls(text)))
        if self._is_after_table and style is None:
            paragraph.paragraph_format.space_before = Pt(8)
        self._is_after_table = style == "Table Note"
        return paragraph

    def add_table(self, grid: Grid) -> None:
        self._tables += 1
        for number, panel in enumerate(_split_to_fit(_columns(grid), self._room)):
            title = f"Table {self._tables}. {'Continued' if number else grid.title}"
            self.add_paragraph(title, "Caption").paragraph_format.keep_with_next = True
            self._add_table_part(panel)
            self._is_after_table = True

    def _add_table_part(self, columns: Sequence[_Column]) -> None:
        """Add a table with rules above and below the header and at the foot, and no others."""
        widths, rows = _widths(columns, self._room), len(columns[0][1])
        table = self._file.add_table(rows, len(columns))
        table.autofit, style = False, self._file.styles["Table Text"]
        sides = (
            _element(f"w:{side}", w=round(10 * _PADDING), type="dxa") for side in ("left", "right")
        )
        table._tbl.tblPr.find(qn("w:tblLook")).addprevious(_element("w:tblCellMar", *sides))
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Pt(width)
        for number, row in enumerate(table.rows):
            row._tr.get_or_add_trPr().extend(
                map(_element, ("w:cantSplit", "w:tblHeader")[: 1 if number else 2])
            )
            ruled = ["top", "bottom"] if not number else ["bottom"] if number == rows - 1 else []
            before = "l"
            for cell, (align, cells), width in zip(row.cells, columns, widths, strict=True):
                cell.width, paragraph = Pt(width), cell.paragraphs[0]
                paragraph.style = style
                paragraph.add_run(isolate_rtl(cells[number], is_name=True)).bold = (
                    not number or None
                )
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if align == "r" else None
                paragraph.paragraph_format.keep_with_next = number < min(rows - 1, 12) or None
                if (before, align) == ("r", "l"):  # else their contents nearly touch
                    paragraph.paragraph_format.left_indent = Pt(_PADDING / 2)
                before = align
                if ruled:
                    rules = (_element(f"w:{side}", val="single", sz=6) for side in ruled)
                    cell._tc.get_or_add_tcPr().append(_element("w:tcBorders", *rules))

    def add_figure(self, chart: Chart) -> None:
        self._figures += 1
        title, _, legend = caption(chart)
        for piece in chart.panel_rows() if isinstance(chart, ForestChart) else [chart]:
            holder = self.add_paragraph("")
            spacing, run = holder.paragraph_format, holder.add_run()
            spacing.keep_with_next, spacing.space_before = True, Pt(12)
            if isinstance(piece, FlowChart):
                style = self._file.styles["Diagram Text"].style_id
                run.element.append(diagram(piece, title, self._file.part.next_id, style))
                continue
            content, *inches = picture(piece, "png", dots=_DOTS_PER_INCH)
            width, height = (72 * each for each in inches)
            scale = min(_FIGURE_SCALE, self._room / width, _TALLEST_FIGURE / height)
            shape = run.add_picture(io.BytesIO(content), Pt(width * scale))
            shape._inline.docPr.set("descr", escape_controls(title))
        paragraph = self.add_paragraph(f"Figure {self._figures}. {title}. ", "Caption")
        paragraph.add_run(legend).bold = False

    def to_bytes(self) -> bytes:
        """Return the file, zipped again without timestamps so that its bytes are reproducible."""
        dated, undated = io.BytesIO(), io.BytesIO()
        self._file.save(dated)
        with zipfile.ZipFile(dated) as source, zipfile.ZipFile(undated, "w") as target:
            for name in source.namelist():
                target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
        return undated.getvalue()


def _element(tag: str, *children: Any, **attributes: object) -> Any:
    element = OxmlElement(tag, {qn(f"w:{name}"): str(value) for name, value in attributes.items()})
    element.extend(children)
    return element


def _columns(grid: Grid) -> list[_Column]:
    """Return a grid's columns, with no-break spaces inside intervals and cut-offs."""

    def unbroken(cell: str) -> str:
        return _UNBROKEN.sub(lambda found: found[0].replace(" ", "\N{NO-BREAK SPACE}"), cell)

    return [(align, [*map(unbroken, cells)]) for align, cells in text_columns(grid)]


def _width_range(column: _Column) -> tuple[float, float]:
    """Return a column's width in points with each cell on one line, and with cells wrapped."""
    header, *body = column[1]
    words = (word for cell in column[1] for word in cell.split(" "))
    word = min(max(map(cell_len, words), default=1) + 1.5, _LONGEST_WORD)
    line = max(min(max(map(cell_len, body), default=0), _LONGEST_LINE), word)
    unwrapped = max(line, min(cell_len(header), 20) * 1.2)
    wrapped = max(word, min(line * 0.75, _LONGEST_WORD))
    return _LETTER * unwrapped + _PADDING, _LETTER * wrapped + _PADDING


def _is_wide(block: object) -> bool:
    columns = _columns(block) if isinstance(block, Grid) else []
    return sum(_width_range(column)[0] for column in columns) > 1.15 * _PORTRAIT_WIDTH


def _widths(columns: Sequence[_Column], room: float) -> list[float]:
    """Share the `room` among the columns, wrapping each only as far as is needed."""
    wide, narrow = zip(*map(_width_range, columns), strict=True)
    if sum(wide) <= room:
        return [width * min(room / sum(wide), 1.25) for width in wide]
    share = (room - sum(narrow)) / (sum(wide) - sum(narrow))
    return [least + share * (most - least) for most, least in zip(wide, narrow, strict=True)]


def _split_to_fit(columns: Sequence[_Column], room: float) -> Iterator[list[_Column]]:
    """Split a table that is too wide for the page into several, each with the rows' names."""
    panel = list(columns[:2])
    for column in columns[2:]:
        if sum(_width_range(each)[1] for each in (*panel, column)) > room:
            yield panel
            panel = [columns[0]]
        panel.append(column)
    yield panel
