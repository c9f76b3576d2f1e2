"""The page on a phone, on paper, in the dark and without scripts, in real browsers."""

import io
import unicodedata
from importlib import resources

import numpy as np
import pytest
from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTChar, LTContainer
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from PIL import Image

import sensspec
from sensspec.commands.declarations import COMMANDS
from sensspec.errors import Notice
from sensspec.output import html
from sensspec.output.model import Document, ForestChart, Grid, Heading, Panel, Sentence
from sensspec.stats.estimate import Estimate
from tests.output.pages import LABEL, RESULTS, each, page, text_page_of, visible

every_page = pytest.mark.parametrize("name", RESULTS)
ESTIMATE = Estimate(0.9, 0.8, 0.95)
HOSTILE = Document(
    LABEL,
    LABEL,
    [
        Heading(LABEL),
        Sentence("unbroken" * 30),
        Grid([LABEL, "", *"abc"], [[LABEL, ESTIMATE, *["1,234,567"] * 3]], "llrrr"),
    ],
    warnings=[Notice("code", LABEL)],
    flow=[(LABEL, 1234)],
    methods=LABEL,
    charts={"forest": ForestChart([Panel(LABEL, "share")], [(LABEL, [ESTIMATE])])},
    subject={"Data": LABEL},
)


def test_every_command_has_a_page_here():
    assert set(COMMANDS) <= set(RESULTS)


def test_labels_stay_text_and_figures_load(visit):
    tab = visit(html.page(HOSTILE), width=390)
    assert tab.run("return document.title") == LABEL
    assert each(tab, "main")[0].count(LABEL) == 11
    assert each(tab, "img", "each.naturalWidth > 0") == [True] * 2
    assert each(tab, "html", "each.scrollWidth <= each.clientWidth") == [True]


@every_page
def test_the_first_screen_has_the_finding_and_a_figure(visit, name):
    tab = visit(page(name))
    (finding,), (figure,) = (
        each(tab, part, "each.getBoundingClientRect().top")
        for part in (".finding", "#part-1 .grid" if name == "table" else "header figure")
    )
    assert finding < 300 and figure < 450


@every_page
def test_nothing_is_out_of_sight_on_a_phone(visit, name):
    tab = visit(page(name), width=390)
    tab.run("for (const each of document.querySelectorAll('.unfold input')) each.checked = true")
    (room,) = each(tab, "html", "each.clientWidth")
    assert 370 <= room <= 390 and each(tab, "html", "each.scrollWidth") == [room]
    cells = "table:not(.part) tbody :is(th, td):not(.picture, :empty)"
    assert visible(tab, cells) == each(tab, cells)
    assert max(each(tab, f"{cells}, img", "each.getBoundingClientRect().right")) <= room
    scales = each(
        tab, "img", "each.checkVisibility() ? each.width / each.getAttribute('width') : 1"
    )
    assert min(scales) > (0.4 if "classes" in name else 0.6)  # a large matrix is only an overview


def sheets_of(pdf):
    """With the letters in the order drawn. A guess at the layout would part a wrapped cell."""
    fonts = PDFResourceManager()
    reader = PDFPageAggregator(fonts, laparams=None)
    for sheet in PDFPage.get_pages(io.BytesIO(pdf)):
        PDFPageInterpreter(fonts, reader).process_page(sheet)
        yield reader.get_result()


def squeezed(text):
    """Without spaces or ligatures."""
    return "".join(unicodedata.normalize("NFKC", text).split())


def letters_in(item):
    if isinstance(item, LTChar):
        yield item
    elif isinstance(item, LTContainer):
        for part in item:
            yield from letters_in(part)


@pytest.mark.parametrize("name", ["ten classes", "forty classes", "check", "table", "report"])
def test_nothing_is_lost_or_shrunk_on_paper(visit, name):
    tab = visit(page(name))
    sheets = list(sheets_of(tab.pdf()))
    letters = [letter for sheet in sheets for letter in letters_in(sheet)]
    assert max(letter.x1 for letter in letters) < sheets[0].width - 25
    level = [x.size for x in letters if abs(x.matrix[1]) < 1e-6 and x.get_text().isalnum()]
    assert np.median(level) > 8 and min(level) > 6
    printed = squeezed("".join(letter.get_text() for letter in letters))
    cells = each(tab, "section[id^=part] table:not(.part) tbody td")
    assert [cell for cell in cells if squeezed(cell) not in printed] == []
    assert "Theanalysisusedsensspec" in printed and "Showall" not in printed


def test_a_table_that_runs_over_a_sheet_has_its_heads_again(visit):
    rows = [(f"row {number}", "1") for number in range(80)]
    tab = visit(html.page(Document("Report", "It works.", [Grid(["Name", "Heading"], rows, "lr")])))
    sheets = sheets_of(tab.pdf())
    texts = ["".join(letter.get_text() for letter in letters_in(sheet)) for sheet in sheets]
    assert ["Heading" in text for text in texts[:2]] == [True, True]


@pytest.mark.parametrize("dark", [False, True], ids=["light", "dark"])
def test_the_page_and_its_figure_follow_the_theme(visit, dark):
    tab = visit(page("report"), dark=dark)
    box = each(tab, "header img", "each.getBoundingClientRect().toJSON()")[0]
    shot = Image.open(io.BytesIO(tab.picture())).convert("L")
    figure = np.array(shot.crop([int(box[side]) for side in ("left", "top", "right", "bottom")]))
    assert (np.median(shot) < 60, np.median(figure) < 60) == (dark, dark)
    assert np.ptp(figure) > 180


@pytest.mark.parametrize(
    ("name", "width", "dark"),
    [(name, 1200, False) for name in RESULTS]
    + [(name, 390, True) for name in ("threshold", "compare", "check", "forty classes")],
)
def test_axe_finds_no_serious_fault(visit, name, width, dark):
    axe = resources.files("axe_playwright_python").joinpath("axe.min.js").read_text("utf-8")
    own = page(name).replace('http-equiv="Content-Security-Policy"', 'name="policy"')
    keep = "(x) => (document.body.dataset.found = JSON.stringify(x.violations))"
    start = f"axe.run({{preload: false}}).then({keep})"
    tab = visit(
        own.replace("</body>", f"<script>{axe}; {start}</script></body>"), width=width, dark=dark
    )
    faults = tab.run(
        "return new Promise(function wait(done) { const { found } = document.body.dataset;"
        "found ? done(JSON.parse(found)) : setTimeout(() => wait(done), 50) })"
    )
    serious = [x for x in faults if x["impact"] in ("serious", "critical")]
    assert [(x["id"], x["nodes"][0]["html"][:200]) for x in serious] == []


def test_the_page_reads_whole_without_scripts(visit):
    tab = visit(page("threshold"), scripts=False)
    assert not visible(tab, "#explorer, [href='#explorer']")
    for part in (".verdict", ".finding", "nav a", "#part-1 td", "img", "#flow", "footer"):
        assert visible(tab, part)
    tab.click("#methods summary")
    assert visible(tab, "#methods p")
    tab = visit(page("forty classes"), scripts=False)
    tab.click(".unfold")
    assert len(visible(tab, "#part-3 .grid:first-of-type tbody tr")) == 43


def test_a_band_of_ages_keeps_its_order_beside_arabic_and_hebrew(visit):
    found = visit(page("groups")).run(
        """
        const lefts = [], walk = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        for (let node; (node = walk.nextNode()); ) {
          for (const { index } of node.data.matchAll(/18-39|40-64/g)) {
            lefts.push([0, 3].map((step) => {
              const range = document.createRange();
              range.setStart(node, index + step);
              range.setEnd(node, index + step + 1);
              return range.getBoundingClientRect().toJSON();
            }));
          }
        }
        const onOneLine = lefts.filter(([a, b]) => a.width && a.top === b.top);
        return onOneLine.map(([a, b]) => a.left < b.left);
        """
    )
    assert len(found) >= 18 and all(found)


@pytest.mark.parametrize("ink", ["rgb(0, 0, 0)", "rgb(238, 238, 238)"])
def test_a_fragment_takes_the_theme_and_leaves_the_notebook_alone(visit, ink):
    styles = "[...getComputedStyle(each)].map((x) => getComputedStyle(each).getPropertyValue(x))"
    notebook = f'<!doctype html><body style="color: {ink}"><table><td id="other">1</table>'
    before = each(visit(notebook), "#other", styles)
    tab = visit(notebook + html.fragment(HOSTILE))
    assert each(tab, "#other", styles) == before
    assert set(each(tab, ".sensspec :is(p, h4, th, td)", "getComputedStyle(each).color")) == {ink}


def test_free_text_has_the_width_of_a_phone(visit):
    rows = {"y": [1, 0] * 4, "p": [0, 1] * 4, "note": ["a few words of free text " * 6] * 8}
    tab = visit(text_page_of(sensspec.list_errors("y", "p", data=rows, column="note")), width=390)
    assert min(each(tab, "td[data-label=note]", "each.offsetWidth")) > 260
