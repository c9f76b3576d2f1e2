"""What reaches the clipboard from a page, in real browsers."""

import re

import pytest

from sensspec.output import html
from sensspec.output.model import Document, Grid
from sensspec.output.text import text_columns
from tests.output.pages import RESULTS, result, text_page

# The page's own listener comes first, so this one sees what it has put on the clipboard.
LISTEN = """
    addEventListener("copy", ({ clipboardData: data }) => {
      const copied = new DOMParser().parseFromString(data.getData("text/html"), "text/html");
      const texts = (row) => [...row.cells].map((cell) => cell.textContent);
      const tables = [...copied.querySelectorAll("table")].map((x) => [...x.rows].map(texts));
      const forms = ["text/html", "text/plain"].map((form) => data.getData(form));
      document.body.dataset.copied = JSON.stringify([tables, ...forms]);
    });
"""
COPIED = "return JSON.parse(document.body.dataset.copied)"


def expected_tables(name):
    """Each table's cells as the document has them, without any tag after a name."""
    grids = [x for x in result(name)._document("page").blocks if isinstance(x, Grid)]
    columns = ([cells for _, cells in text_columns(grid)] for grid in grids)
    return [[list(map(tidied, row)) for row in zip(*each, strict=True)] for each in columns]


def tidied(cell):
    cell = re.sub(r"( \((worse|few cases)\))+$", "", " ".join(cell.split()))
    return cell.replace("score >=", "score ≥")


@pytest.mark.parametrize("name", RESULTS)
def test_selecting_the_page_copies_every_heading_and_cell(visit, name):
    tab = visit(text_page(name), dark=True)
    tab.run(f"{LISTEN} getSelection().selectAllChildren(document.body)")
    tab.copy()
    tables, markup, _ = tab.run(COPIED)
    expected = expected_tables(name)
    assert [[list(map(tidied, row)) for row in x] for x in tables[: len(expected)]] == expected
    assert not re.search("<button|<wbr|color:|Show all", markup)


@pytest.mark.parametrize(("name", "width"), [("table", 1200), ("forty classes", 390)])
def test_a_button_copies_its_whole_table(visit, name, width):
    tab = visit(text_page(name), width=width)
    tab.run(LISTEN)
    tab.click(f".grid[data-number='{int(name != 'table')}'] button.copy")
    [table], _, text = tab.run(COPIED)
    assert [list(map(tidied, row)) for row in table] == expected_tables(name)[name != "table"]
    assert text.splitlines() == ["\t".join(row) for row in table]


def test_some_rows_are_copied_under_their_heading_and_a_formula_stays_text(visit):
    rows = [("a", "1"), ("=1+1", "-2.5"), ("c", "3"), ("d", "4")]
    tab = visit(html.page(Document("Report", "It works.", [Grid(["Name", "n"], rows, "lr")])))
    tab.run(
        f"{LISTEN} const [, from, to] = document.querySelectorAll('tbody tr');"
        "getSelection().setBaseAndExtent(from.cells[0], 0, to.cells[1], 1)"
    )
    tab.copy()
    _, markup, text = tab.run(COPIED)
    assert text == "Name\tn\n'=1+1\t-2.5\nc\t3"
    assert re.search(r'sdnum="[^"]*@">=1\+1<', markup)
