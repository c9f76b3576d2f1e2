"""Word files, figures for print, the flow of participants, and the words to print in them."""

import ast
import re
import zipfile
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import docx
import pytest
from PIL import Image

import sensspec
from sensspec.commands.declarations import COMMANDS
from sensspec.prose.references import references_in

ROOT = Path(__file__).parents[2]
STUDY = "examples/study.csv --truth appendicitis --missing drop"
MODELS = "examples/breast_cancer.csv --truth diagnosis --positive malignant --score logistic"
TABLE = f"table {STUDY} --test crp>=20,50 --test wbc>11 --test scan=yes --where age>=18"
RUNS = {
    "table": f"{TABLE} --name crp=Marker",
    "report": f"report {MODELS} --threshold 0.5 --name logistic=Marker",
    "threshold": f"threshold {MODELS} --min-sensitivity 95% --name logistic=Marker",
    "compare": f"compare {MODELS} --score forest --name logistic=Marker",
    "check": f"check {MODELS} --min-auc 0.9 --name logistic=Marker",
    "errors": f"errors {MODELS} --threshold 0.5 --name logistic=Marker",
    "calibration": f"calibration {MODELS} --name logistic=Marker",
    "prevalence": "prevalence --sensitivity 90% --specificity 95% --flagged 100/1000",
    "monitor": "monitor examples/log.csv --truth fraud --prediction flagged --frequency payments "
    "--by day:week --margin 0.03 --wait 28",
    "pool": "pool examples/review.csv --by setting --prevalence 10%",
    "sample-size": "sample-size --sensitivity 90% --half-width 5%",
}


def plain(text):
    return text.replace("\N{NO-BREAK SPACE}", " ")


def paragraphs(path):
    return [each.text for each in docx.Document(path).paragraphs]


def tables(path):
    found = docx.Document(path).tables
    return [[[plain(cell.text) for cell in row.cells] for row in each.rows] for each in found]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.slow
def test_every_command_writes_its_screen_to_word(run, command):
    ran = run(f"{RUNS[command]} --title 'Our study' --out x.docx")
    title, *rest = paragraphs("x.docx")
    shown = " ".join(ran.out.split())
    assert title == "Our study" and "Methods" in rest
    cells = [cell for each in tables("x.docx") for row in each for cell in row]
    # These add a last table that is too long for a screen.
    of_screen = tables("x.docx")[: -1 if command in ("monitor", "pool") else None]
    figures = (cell for each in of_screen for row in each for cell in row if "%" in cell)
    shares = [x for cell in figures for x in re.findall(r"\d+\.\d+", cell)]
    assert [share for share in shares if share not in shown] == []
    paper = [*rest[: rest.index("Notes to the authors")], *cells]
    assert [x for x in paper if re.search(r"--\w|JSON|logistic(?! regression)|>=", x)] == []


def test_a_study_has_its_table_figures_methods_and_references(run):
    run(f"{TABLE} --out x.docx")
    header, first, *_ = tables("x.docx")[0]
    assert header[:7] == ["Test", "n", "TP", "FP", "FN", "TN", "Sensitivity"]
    assert first[:7] == ["crp ≥ 20", "277", "60", "54", "18", "145", "76.9% (66.4 to 84.9)"]
    text = "\n".join(paragraphs("x.docx"))
    for part in (
        "Table 1. Accuracy",
        "Figure 1. Flow of participants",
        "Figure 2. ROC",
        "Wilson EB.",
    ):
        assert part in text
    assert len(docx.Document("x.docx").inline_shapes) == text.count("\nFigure ") == 3


def test_the_same_result_gives_the_same_bytes(run):
    run("report --counts tp=9,fp=1,fn=1,tn=9 --out a.docx --out b.docx")
    assert Path("a.docx").read_bytes() == Path("b.docx").read_bytes()
    assert {each.date_time[0] for each in zipfile.ZipFile("a.docx").infolist()} == {1980}


def test_text_from_the_data_stays_text(tmp_path):
    names = [
        "</w:t><w:fldSimple/>",
        "a\x00b\x0b\x1b",
        "\ufffe&amp;",
        "$x^{$",
        "\u202eabc",
        "x" * 300,
    ]
    result = sensspec.report([1, 0] * 6, [1, 0] * 6, by=names * 2, title="\x07" + "t" * 300)
    result.save(tmp_path / "x.docx")
    with zipfile.ZipFile(tmp_path / "x.docx") as file:
        parts = [
            ElementTree.fromstring(file.read(x)) for x in file.namelist() if x.endswith(".xml")
        ]
    assert not [x for part in parts for x in part.iter() if x.tag.endswith("fldSimple")]
    found = {row[0].removesuffix("†") for each in tables(tmp_path / "x.docx") for row in each}
    assert found >= {names[0], r"a\x00b\x0b\x1b", r"\ufffe&amp;", "$x^{$", r"\u202eabc", "x" * 300}


@pytest.mark.usefixtures("no_figures")
def test_a_table_wider_than_the_page_is_continued_and_loses_nothing(tmp_path):
    labels = [f"card_payment_fee_{n:02}" for n in range(10)]
    sensspec.report(labels * 2, labels * 2).save(tmp_path / "x.docx")
    heads = [cell for each in tables(tmp_path / "x.docx") for cell in each[0]]
    assert [label for label in labels if not any(label in cell for cell in heads)] == []
    assert "Table 1. Continued" in paragraphs(tmp_path / "x.docx")
    for each in docx.Document(tmp_path / "x.docx").tables:
        assert sum(column.width.mm for column in each.columns) <= 297 - 2 * 20 + 0.5


@pytest.mark.parametrize(("kind", "inches"), [("roc", 3.5), ("flow", 7.2)])
@pytest.mark.slow
def test_a_tiff_has_the_width_of_a_column_or_of_two(run, kind, inches):
    run(f"{TABLE} --plot {kind} --out x.tiff")
    with Image.open("x.tiff") as image:
        dots = image.info["dpi"][0]
        assert (image.format, image.mode) == ("TIFF", "RGB") and dots >= 300
        assert image.width / dots == pytest.approx(inches, abs=0.01)


@pytest.mark.usefixtures("no_figures")
@pytest.mark.slow
def test_every_work_that_the_methods_can_cite_has_its_reference():
    name = r"[A-Z][a-z]+[A-Za-z]*|FDA"
    citation = re.compile(rf"(?:{name})(?:(?:, | and )(?:{name}))*(?: et al\.)? (?:19|20)\d\d\b")
    trees = (ast.parse(path.read_text("utf-8")) for path in (ROOT / "src").rglob("*.py"))
    nodes = [node for tree in trees for node in ast.walk(tree)]
    docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    texts = (x.value for x in nodes if isinstance(x, ast.Constant) and id(x) not in docstrings)
    cited = {each for x in texts for each in citation.findall(re.sub(r"\((?=\d{4})", "", str(x)))}
    assert len(cited) > 20
    assert [each for each in cited if not references_in(each)] == []


@pytest.mark.parametrize("command", [x for x, words in RUNS.items() if "--name" in words])
@pytest.mark.usefixtures("no_figures")
@pytest.mark.slow
def test_names_are_printed_and_change_no_data(run, command):
    named, bare = RUNS[command], RUNS[command].partition(" --name")[0]
    run(f"{named} --out x.html")
    assert "Marker" in Path("x.html").read_text("utf-8")
    one, other = (run(f"{each} --json").json for each in (f"{named} --title Ours", bare))
    assert one | {"warnings": []} == other | {"warnings": []}


def test_a_name_for_a_column_that_is_not_used_is_said(run):
    ran = run(f"{TABLE} --name crpp=Marker")
    assert "crpp" in ran.out + ran.err


def test_a_title_stands_over_a_figure(run):
    run(f"{TABLE} --title 'Our $tudy$' --out x.svg")
    assert "Our $tudy$" in Path("x.svg").read_text("utf-8")


def total(box):
    return sum(count for _, count in box if count is not None)


def flow_of(result):
    return result._document().charts["flow"]


def test_the_boxes_of_one_test_add_up():
    data = {
        "age": [5, 30, 30, 30, 30, 30, 30, 30, 30, 30],
        "ill": [1, None, None, 1, 1, 1, 1, 0, 0, 0],
        "scan": ["+", "+", None, None, "+", "-", "?", "+", "-", "-"],
    }
    options = {"positive": [1, "+"], "inconclusive": "?", "missing": "drop", "where": "age>=18"}
    flow = flow_of(sensspec.report("ill", "scan", data=data, **options))
    assert [(total(step.lost), total(step.box)) for step in flow.trunk] == [(0, 10), (1, 9), (3, 6)]
    assert {name for name, _ in flow.trunk[2].lost} == {"No reference standard", "No index test"}
    ends = [
        [count for step in branch for _, count in step.box if count is not None]
        for branch in flow.branches
    ]
    assert ends == [[2, 1, 1], [3, 1, 2], [1, 1, 0]]


def test_the_boxes_of_several_tests_add_up():
    options = {"data": ROOT / "examples" / "study.csv", "missing": "drop", "where": "age>=18"}
    flow = flow_of(sensspec.accuracy_table("appendicitis", test=["crp>20", "scan=yes"], **options))
    assert total(flow.trunk[0].box) == 320 and len(flow.branches) == 2
    for branch in flow.branches:
        steps = [*flow.trunk, *branch]
        for above, step in pairwise(steps):
            assert total(above.box) == total(step.lost) + total(step.box)


def test_counted_rows_flow_as_cases_and_an_unknown_age_is_no_child():
    data = {
        "age": [5, None, 30, 30, 30, 30],
        "ill": [1, 1, 1, 0, 1, None],
        "test": [1, 1, 1, 0, None, 1],
        "n": [1, 1, 100, 200, 75, 25],
    }
    options = {"frequency": "n", "missing": "drop", "where": "age>=18"}
    assert [
        (*x.lost, *x.box)
        for x in flow_of(sensspec.report("ill", "test", data=data, **options)).trunk
    ] == [
        (("Potentially eligible records", 6),),
        (
            ("Excluded", None),
            ("Did not meet: age ≥ 18", 1),
            ("age not recorded", 1),
            ("Eligible records", 4),
        ),
        (("Participants in those records", 400),),
        (
            ("No index test", 75),
            ("No reference standard", 25),
            ("Index test and reference standard", 300),
        ),
    ]
