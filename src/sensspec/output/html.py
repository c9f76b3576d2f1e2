"""Render a document as a self-contained HTML page, or as a fragment for a notebook."""

import base64
import hashlib
import math
import re
from dataclasses import replace
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING, Any, NamedTuple

from sensspec.measures.catalogue import OF_TABLE
from sensspec.output import html_tables
from sensspec.output.disclosure import disclosure_statement
from sensspec.output.explorer import EXPLORER_MEASURES, explorer_data
from sensspec.output.html_figures import page_figure
from sensspec.output.html_text import cell_html, prose_html
from sensspec.output.model import Block, Document, Flagged, Grid, Heading, Subject, Total
from sensspec.output.text import escape_controls
from sensspec.output.weighing import cost_explorer_data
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
    names = "page.js", "numbers.js", *(name for name, data in controls.items() if data)
    script = '"use strict";\n' + "\n".join(map(_asset, names))
    kinds = sorted(document.charts, key=lambda kind: kind != document.lead)
    sections = _sections(document)
    grids = (block for each in sections for block in each.blocks if isinstance(block, Grid))
    return _render(
        "page.html",
        document=document,
        finding=_split_finding(document),
        sections=sections,
        widths=sorted(
            {
                html_tables.min_table_width(x)
                for grid in grids
                for x in (grid, *html_tables.split_for_print(grid))
            }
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
        "min_table_width": html_tables.min_table_width,
        "split_for_print": lambda grid: list(html_tables.split_for_print(grid)),
        "starts_folded": html_tables.starts_folded,
        "short_title": lambda title: re.sub(r", with [\d.]+% intervals$", "", title),
    }
    environment.tests |= {
        "grid": lambda block: isinstance(block, Grid),
        "heading": lambda block: isinstance(block, Heading),
        "estimate": lambda cell: isinstance(cell, Estimate),
        "subject": lambda name: isinstance(name, Subject),
        "total": lambda name: isinstance(name, Total),
        "flagged": lambda name: isinstance(name, Flagged),
        "sortable": html_tables.is_sortable,
        "known": lambda value: not math.isnan(value),
    }
    return environment


def _svg_percent(share: float) -> str:
    """Format a position on a scale from 0 to 1 as an SVG length."""
    return f"{min(max(share, 0), 1):.1%}"
