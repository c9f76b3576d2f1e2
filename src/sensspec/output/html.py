"""A document as a page that stands alone, or as a fragment for a notebook."""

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
from sensspec.output.disclosure import what_it_holds
from sensspec.output.explorer import SHOWN, explorer_data
from sensspec.output.html_figures import figure_of
from sensspec.output.html_text import as_cell, as_text
from sensspec.output.model import Block, Document, Flagged, Grid, Heading, Subject, Total
from sensspec.output.text import harmless
from sensspec.output.weighing import weighing_data
from sensspec.stats.estimate import Estimate
from sensspec.version import __version__

if TYPE_CHECKING:
    from jinja2 import Environment

_END_OF_SENTENCE = re.compile(r'(?<=\.) (?=[A-Z"])(?=[^"]*(?:"[^"]*"[^"]*)*$)')


class Section(NamedTuple):
    title: str
    blocks: list[Block]


def page(document: Document, *, safe: bool = False) -> str:
    """One file that holds its own styles, figures and script, and may load nothing else.

    Its footer says whether the document was made `safe` to send.
    """
    explorer = document.explorer and explorer_data(document.explorer)
    weighing = document.weighing and weighing_data(document.weighing)
    controls = {"explorer.js": explorer, "weighing.js": weighing}
    names = "page.js", "numbers.js", *(name for name, data in controls.items() if data)
    script = '"use strict";\n' + "\n".join(map(_asset, names))
    kinds = sorted(document.charts, key=lambda kind: kind != document.lead)
    sections = _sections(document)
    grids = (block for each in sections for block in each.blocks if isinstance(block, Grid))
    return _render(
        "page.html",
        document=document,
        finding=_sentences(document),
        sections=sections,
        widths=sorted(
            {html_tables.narrowest(x) for grid in grids for x in (grid, *html_tables.parts(grid))}
        ),
        figures=[figure_of(document.charts[kind]) for kind in kinds],
        explorer=explorer,
        weighing=weighing,
        measures=[OF_TABLE[name] for name in SHOWN],
        holds=what_it_holds(document, safe=safe),
        styles=_asset("result.css") + _asset("page.css") + _asset("controls.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


def fragment(document: Document) -> str:
    """The finding, warnings and tables, in the colours of whatever surrounds them."""
    blocks = list(map(_unscoped, document.blocks))
    return _render(
        "fragment.html", document=replace(document, blocks=blocks), styles=_asset("result.css")
    )


def _unscoped(block: Block) -> Block:
    """With no controls there is only one threshold and one prevalence to be for."""
    return replace(block, scope="") if isinstance(block, Grid) else block


def _sentences(document: Document) -> list[str]:
    """The first sentence of the finding, less a verdict that stands above it, and the rest."""
    text = document.finding
    if document.verdict and text.startswith(lead := f"{document.verdict.text}: "):
        text = text[len(lead)].upper() + text[len(lead) + 1 :]
    return _END_OF_SENTENCE.split(text, maxsplit=1)


def _sections(document: Document) -> list[Section]:
    found, has_controls = [Section("Results", [])], document.explorer or document.weighing
    for block in document.blocks if has_controls else map(_unscoped, document.blocks):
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
        "harmless": harmless,
        "text": as_text,
        "cell": as_cell,
        "along": _along,
        "grouped": "{:,}".format,
        "narrowest": html_tables.narrowest,
        "parts": lambda grid: list(html_tables.parts(grid)),
        "folded": html_tables.folded,
        "briefly": lambda title: re.sub(r", with [\d.]+% intervals$", "", title),
    }
    environment.tests |= {
        "grid": lambda block: isinstance(block, Grid),
        "heading": lambda block: isinstance(block, Heading),
        "estimate": lambda cell: isinstance(cell, Estimate),
        "subject": lambda name: isinstance(name, Subject),
        "total": lambda name: isinstance(name, Total),
        "flagged": lambda name: isinstance(name, Flagged),
        "sortable": html_tables.is_sortable,
        "known": lambda figure: not math.isnan(figure),
    }
    return environment


def _along(share: float) -> str:
    """A place on a scale from 0 to 1, as an SVG length."""
    return f"{min(max(share, 0), 1):.1%}"
