import random
import subprocess
import sys
import unicodedata

import pytest

from sensspec.errors import Notice
from sensspec.output.model import Document, Grid, Heading, Sentence
from sensspec.output.terminal import render
from sensspec.output.text import escape_controls
from sensspec.stats.estimate import Estimate


def columns(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


def shown(*blocks):
    return render(Document("Title", "", blocks)).splitlines()


def test_finding_leads_and_warnings_close():
    grid = Grid(["", "Value", ""], [["Sensitivity", "81.3%", "139 of 171"], ["F1", "1", ""]], "lrl")
    document = Document(
        "Title",
        "It works.",
        [Heading("Measures"), Sentence("303 cases."), grid],
        warnings=[Notice("few_cases", "Few cases.")],
        flow=[("Rows read", 303)],
        methods="Wilson.",
    )
    assert render(document).splitlines() == [
        "It works.",
        "",
        "Measures",
        "--------",
        "",
        "303 cases.",
        "",
        "              Value",
        "Sensitivity   81.3%   139 of 171",
        "F1                1",
        "",
        "Warning: Few cases.",
    ]


def test_an_estimate_is_drawn_on_a_scale():
    assert shown(Grid(["", ""], [["a", Estimate(0.5, 0.4, 0.75)]], "ll")) == [
        "    0                   1",
        "a   ........--o-----.....",
    ]


def test_wide_characters_align():
    lines = shown(Grid(["Class", "Cases"], [["陽性です", "12"], ["other", "3"]], "lr"))
    assert len({columns(line) for line in lines}) == 1


def test_a_wide_grid_splits_and_keeps_each_interval_beside_its_value():
    header = ["Class"] + [name for n in range(5) for name in (f"Measure{n}", "95% interval")]
    lines = shown(Grid(header, [["cat", *["81.3%", "74.8 to 86.4%"] * 5]], "l" + "rl" * 5))
    rows = [line for line in lines if line.startswith("cat")]
    assert len(rows) > 1
    assert all(row.count("81.3%") == row.count("74.8 to 86.4%") for row in rows)


@pytest.mark.parametrize("seed", range(40))
def test_any_grid_fits_and_keeps_its_numbers_whole(seed):
    rng = random.Random(seed)

    def label():
        word = rng.choice(["cat", "陽性", "a long label ", "x" * 50])
        return word * rng.randint(1, 6)

    width = rng.randint(1, 12)
    figures = [[f"{rng.randrange(10 ** rng.randint(1, 19)):,}" for _ in range(width)] for _ in "ab"]
    rows = [[label(), *row, label()] for row in figures]
    grid = Grid([label() for _ in rows[0]], rows, "l" + "r" * width + "l")
    lines = shown(Heading(label()), Sentence(label() * 5), grid)
    assert max(map(columns, lines)) <= 80
    assert {figure for row in figures for figure in row} <= set(" ".join(lines).split())


def test_control_characters_are_spelled_out_everywhere():
    label = "\x1b[31m\r\n\x9b\u202e"
    blocks = [Heading(label), Sentence(label), Grid([label], [[label]], "l")]
    text = render(Document("Title", label, blocks, [Notice("code", label)]))
    assert text.count(r"\x1b[31m\r\n\x9b\u202e") == 6
    assert text.isascii()


def test_ordinary_text_is_left_alone():
    text = "[bold]é 陽性 می\u200cشود C:\\data"
    assert escape_controls(text) == text


def test_style_adds_only_escapes():
    document = Document("Title", "It works.", [Heading("Measures")], [Notice("code", "Few.")])
    text = render(document, styled=True)
    assert "\x1b" in text
    for code in ("\x1b[1m", "\x1b[1;33m", "\x1b[0m"):
        text = text.replace(code, "")
    assert text == render(document)


def test_text_needs_no_heavy_library():
    script = (
        "import sys, sensspec.output.terminal;"
        "assert not {'matplotlib', 'jinja2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
