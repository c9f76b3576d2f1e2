import html
import re

import pytest
from markdown_it import MarkdownIt

from sensspec.errors import Notice
from sensspec.output.markdown import render
from sensspec.output.model import Document, Grid, Heading, Sentence
from sensspec.stats.estimate import Estimate

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
LABELS = [
    *["a|b", r"a\|b", "<b>", "*x*", "_x_", "__init__", "a_b_c", "`x`", "~~x~~", "$x$", "&amp;"],
    *["[a](b)", "![a](b)", "# one", "one #", "- item", "+ item", "1. item", "2) item", "---"],
    *["> quote", "@name", "#12", ":smile:", "https://example.org", "</details>", "end\\", "陽性"],
]


def test_a_whole_document():
    grid = Grid(["", "Value", ""], [["Sensitivity", "81.3%", Estimate(0.813)]], "lrl")
    document = Document(
        "Report",
        "It works.",
        [Heading("Measures"), grid],
        warnings=[Notice("few_cases", "Few cases.")],
        flow=[("Rows read", 1234)],
        methods="Wilson.",
    )
    assert render(document).split("\n\n") == [
        "## Report",
        "It works.",
        "> **Warning:** Few cases.",
        "### Measures",
        "|  | Value |\n| :-- | --: |\n| Sensitivity | 81.3% |",
        "<details>\n<summary>Data and methods</summary>",
        "- Rows read: 1,234",
        "Wilson.",
        "</details>\n",
    ]


@pytest.mark.parametrize("label", LABELS)
def test_labels_stay_text(label):
    blocks = [Heading(label), Sentence(label), Grid([label, "n"], [[label, "1"]], "lr")]
    page = PARSER.render(render(Document(label, label, blocks))).replace("<span></span>", "")
    texts = re.findall(r"<(?:h2|h3|p|th|td)\b[^>]*>([^<]*)</", page)
    assert list(map(html.unescape, texts)) == [label] * 5 + ["n", label, "1"]


@pytest.mark.parametrize("label", ["@name", "#12", ":smile:", "https://example.org", "www.a.org"])
def test_nothing_is_left_for_the_host_to_link(label):
    assert label not in PARSER.render(render(Document("Report", f"Class {label} is weak.", [])))
