"""Render a document as GitHub-flavoured Markdown, such as for a comment on a pull request."""

import re

from sensspec.output.model import Block, Document, Grid, Heading
from sensspec.output.text import escape_controls, isolate_rtl, text_columns

# An underscore inside a word is not markup, and is common in column names.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|#(?=#*\s*$)")
_STARTS_BLOCK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+#=]))")
# A host finds mentions, references, emoji and bare addresses after escapes are undone, so only
# an element in the middle of one keeps it as text.
_HOST_LINKS = re.compile(r"@(?=\w)|#(?=\d)|:(?=//|[\w+-]+:)|\bwww(?=\.)|\bGH-(?=\d)", re.IGNORECASE)


def render(document: Document) -> str:
    """Render the title, finding, warnings and blocks, then the row counts and methods, folded."""
    parts = [f"## {_inline(document.title)}", _paragraph(document.finding)]
    parts += [f"> **Warning:** {_inline(notice.message)}" for notice in document.warnings]
    parts += map(_block, document.blocks)
    flow = "\n".join(f"- {_paragraph(step)}: {count:,}" for step, count in document.flow)
    if flow or document.methods:
        summary = "<details>\n<summary>Data and methods</summary>"
        parts += [summary, flow, _paragraph(document.methods), "</details>"]
    return "\n\n".join(filter(None, parts)) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, Grid):
        return _table(block)
    return f"### {_inline(block.text)}" if isinstance(block, Heading) else _paragraph(block.text)


def _table(grid: Grid) -> str:
    columns = [
        [
            _inline(header),
            ":--" if align == "l" else "--:",
            *(_inline(x, is_name=True) for x in body),
        ]
        for align, (header, *body) in text_columns(grid)
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def _paragraph(text: str) -> str:
    """Escape a paragraph, whose start must not read as a list or a heading."""
    return _STARTS_BLOCK.sub(r"\1\\", _inline(text))


def _inline(text: str, *, is_name: bool = False) -> str:
    """Escape markup, and keep the host from making links of the text."""
    escaped = _MARKUP.sub(r"\\\g<0>", isolate_rtl(escape_controls(text).strip(), is_name=is_name))
    return _HOST_LINKS.sub(r"\g<0><span></span>", escaped)
