"""The manual's examples run, and print what it says they print."""

import doctest
import re
import runpy
from pathlib import Path

import pytest

from sensspec.errors import flag_of
from sensspec.options import OPTIONS
from sensspec.prose.references import _WORKS
from sensspec.warning_codes import BIASES, CAUTIONS, STOPS

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.md")]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language, mark):
    found = sorted(page for page in PAGES if any(mark in b for b in blocks(page, language)))
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pages_with("python", ">>>")
def test_python_examples(page, run):
    text = "\n".join(block for block in blocks(page, "python") if ">>>" in block)
    test = doctest.DocTestParser().get_doctest(text, {"__name__": "page"}, page.name, page.name, 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(test).failed == 0


@pages_with("console", "$ sensspec")
def test_commands(page, run):
    """`$ cat NAME` shows a file that later commands read."""
    session = "".join(blocks(page, "console")).replace("\\\n", " ")
    for step in re.split(r"^\$ ", session, flags=re.M)[1:]:
        command, _, expected = step.partition("\n")
        program, _, arguments = command.partition(" ")
        if program == "cat":
            Path(arguments).write_text(expected, encoding="utf-8")
            continue
        assert program == "sensspec"
        ran = run(arguments)
        assert (ran.status == 2) == expected.startswith("Error:"), ran.err
        printed = ran.out + ran.err
        assert doctest.OutputChecker().check_output(expected or "...", printed, FLAGS), printed


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("name", ["measures", "options"])
def test_a_generated_page_follows_the_declarations(name):
    page = runpy.run_path(str(ROOT / "docs" / f"make_{name}.py"))["page"]()
    assert (ROOT / "docs" / f"{name}.md").read_text("utf-8") == page


def test_the_docstrings_follow_the_declared_options():
    rewritten = runpy.run_path(str(ROOT / "docs" / "make_docstrings.py"))["rewritten"]()
    assert rewritten
    assert [path for path, text in rewritten.items() if path.read_text("utf-8") != text] == []


def test_the_reference_lists_every_flag():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    flags = [flag_of(name) for name in OPTIONS if name != "data"]
    assert [flag for flag in flags if not re.search(f"`{flag}[` ]", reference)] == []


def test_every_code_has_its_kind_and_its_row_in_the_manual():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    sections = (ROOT / "docs" / "stops.md").read_text("utf-8").split("\n## ")[1:]
    kinds = {"Stop": STOPS, "Bias": BIASES, "Notice": CAUTIONS}
    for (kind, codes), section in zip(kinds.items(), sections, strict=True):
        assert set(re.findall(r"^\| `(\w+)`", section, re.M)) == set(codes)
        made = set(re.findall(rf'\b{kind}\(\s*"(\w+)"', source))
        assert made - (STOPS.keys() if kind == "Notice" else set()) == set(codes)


def test_the_manual_lists_every_work_that_a_paper_may_cite():
    page = (ROOT / "docs" / "methods" / "sources.md").read_text("utf-8")
    assert [work for work in _WORKS.values() if work not in page] == []
