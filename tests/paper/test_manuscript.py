"""A Word file and a workbook as a journal would print them, and several figures in one run."""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import roc_curve

import sensspec
from sensspec.output.numbers import Numbers, with_one_precision
from sensspec.stats.methods import METHODS
from tests.paper.test_documents import ROOT, STUDY, paragraphs, plain, tables

pytestmark = pytest.mark.usefixtures("no_figures")
NAMES = (
    '--name "crp=CRP, mg/L" --name "wbc=White cells, 10⁹/L" --name scan=Ultrasound '
    '--name appendicitis=Histology --name "age=Age, years" --name sex=Gender'
)
ADULTS = f'{STUDY} --where "age>=18" {NAMES}'
WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def split_at_notes(path):
    """All the text of the paper, with that of its tables and its diagram; and that of the notes."""
    with zipfile.ZipFile(path) as file:
        root = ElementTree.fromstring(file.read("word/document.xml"))
    lines = ("".join(x.text or "" for x in each.iter(f"{WORD}t")) for each in root.iter(f"{WORD}p"))
    paper, heading, notes = plain("\n".join(lines)).partition("Notes to the authors")
    assert heading
    return paper, notes


@pytest.mark.parametrize(
    "job",
    [
        'table --test "crp>=10" --test scan=yes --by sex',
        "report --score crp --threshold 10 --by sex",
        'report --test "crp>=10"',
        "compare --score crp --score wbc --threshold 10",
        "check --score crp --threshold 10 --min-sensitivity 80%",
    ],
)
def test_a_paper_has_rules_in_words_and_no_flag_or_raw_name(run, job):
    command, _, flags = job.partition(" ")
    run(f"{command} {ADULTS} {flags} --out x.docx")
    paper, notes = split_at_notes("x.docx")
    assert "CRP ≥ 10 mg/L" in paper and "Age ≥ 18 years" in paper
    assert re.findall(r"--\w+|>=|\b(?:crp|wbc|scan|appendicitis|age|sex)\b|Warning", paper) == []
    assert "Warning." in notes and "--conventional" in notes


def test_comparisons_share_one_table_with_a_title(run):
    run(f"compare {ADULTS} --score crp --score wbc --score age --out x.docx")
    captions = [x for x in paragraphs("x.docx") if x.startswith("Table ")]
    assert captions == ["Table 1. Accuracy of each test", "Table 2. Differences between the tests"]
    assert [row[0] for row in tables("x.docx")[1][1:]] == [
        "White cells minus CRP",
        "Age minus CRP",
        "Age minus White cells",
    ]


def test_a_column_has_one_precision_and_is_rounded_once(run):
    run("table --counts A:tp=90,fp=2,fn=10,tn=198 --counts B:tp=60,fp=50,fn=40,tn=150 --out x.docx")
    header, *rows = tables("x.docx")[0]
    for column in zip(*rows, strict=True):
        assert len(set(map(len, re.findall(r"\.(\d+)", " ".join(column))))) <= 1
    assert [row[header.index("LR+")].split()[0] for row in rows] == ["90.00", "2.40"]
    column = [Numbers.of("12.3", 12.345), Numbers.of("0.644", 0.6444), "undefined"]
    assert with_one_precision(column) == ["12.345", "0.644", "undefined"]


def test_the_flow_diagram_is_text_in_the_words_of_stard(run):
    run(f"report {ADULTS} --score crp --threshold 10 --out x.docx")
    lines = split_at_notes("x.docx")[0].splitlines()
    rows = pd.read_csv(ROOT / "examples" / "study.csv")
    adults = rows[rows.age >= 18]
    tested = adults.dropna(subset=["crp", "appendicitis"])
    assert {
        f"Potentially eligible participants (n = {len(rows)})",
        f"Eligible participants (n = {len(adults)})",
        f"No index test (n = {adults.crp.isna().sum()})",
        f"Index test positive (n = {(tested.crp >= 10).sum()})",
        f"Target condition present (n = {tested.appendicitis[tested.crp < 10].sum():.0f})",
    } <= set(lines)


def test_teaching_and_unusual_measures_stay_out_unless_asked_for(run):
    command = f"report {ADULTS} --score crp --threshold 10 --out x.docx"
    run(command)
    paper, notes = split_at_notes("x.docx")
    assert "LR+" in paper and "perfect test" in notes
    assert re.findall("F1|[Aa]verage precision|Precision and recall|perfect test", paper) == []
    for flags in "--show f1", "--all":
        run(f"{command} {flags}")
        assert "F1" in split_at_notes("x.docx")[0]
    [heading] = [x for x in docx.Document("x.docx").paragraphs if x.text == "Notes to the authors"]
    assert heading.paragraph_format.page_break_before


def test_the_methods_explain_a_method_of_our_own(run):
    run(f"report {STUDY} --score crp --threshold 10 --weight age --out x.docx")
    paper, _ = split_at_notes("x.docx")
    assert "pseudo-observation" in paper and "unseen" not in paper and "Fay MP" in paper
    own = [x.description for x in METHODS.values() if x.is_ours and not x.allows_for_unseen]
    assert [each for each in own if "unpublished" not in each] == []


def test_word_does_not_open_in_compatibility_mode(run):
    run("report --counts tp=9,fp=1,fn=1,tn=9 --out x.docx")
    settings = docx.Document("x.docx").settings.element
    assert settings.xpath("//w:compatSetting[@w:name='compatibilityMode']/@w:val") == ["15"]


@pytest.mark.usefixtures("few_resamples")
@pytest.mark.parametrize(("column", "sign"), [("crp", ">="), ("falling", "<=")])
def test_a_table_takes_a_marker_at_its_best_cut_off_and_says_that_this_flatters_it(column, sign):
    rows = pd.read_csv(ROOT / "examples" / "study.csv").dropna(subset=["crp", "appendicitis"])
    given = {"truth": "appendicitis", "data": rows.assign(falling=-rows.crp)}
    table = sensspec.accuracy_table(test=f"{column}{sign}5,best", **given)
    fixed, best = table.tests[:: 1 if sign == ">=" else -1]  # the lowest cut-off is first
    fpr, tpr, _ = roc_curve(rows.appendicitis, rows.crp, drop_intermediate=False)
    assert best.measures.youden.value == pytest.approx(max(tpr - fpr))
    assert (fixed.is_best, best.is_best) == (False, True)
    assert sensspec.accuracy_table(test=column + best.rule, **given).tests[0].counts == best.counts
    said = " ".join(str(table).split())
    assert "overstates the accuracy on new cases" in said and "left out of such a choice" in said


def test_only_a_table_takes_the_best_cut_off(run):
    assert "threshold command" in run(f'report {STUDY} --test "crp>=best"').err
    rows = "y,s\n" + "1,1\n0,2\n" * 5
    assert "no best cut-off" in run('table FILE --truth y --test "s>=best"', rows).err


def test_a_workbook_has_each_table_with_text_as_text(tmp_path):
    names = ["=1+1", "007", "1-2", "@x", "http://example.org"]
    result = sensspec.report([1, 0] * 60, [1, 0, 0, 0] * 30, by=np.repeat(names, 24))
    for name in "ab":
        result.save(tmp_path / f"{name}.xlsx")
    assert (tmp_path / "a.xlsx").read_bytes() == (tmp_path / "b.xlsx").read_bytes()
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert [[x.value for x in row[1:]] for row in book["Table 1"][4:5]] == [[30, 0], [30, 60]]
    cells = [row[0] for row in book["Table 3"][5:9]]
    assert sorted(x.value for x in cells) == sorted(names)
    assert {(x.data_type, x.hyperlink) for x in cells} == {("s", None)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "files"),
    [
        ("--out a.svg --plot roc --out b.svg --plot flow", {"a.svg": "AUC", "b.svg": "Eligible"}),
        ("--out f.svg --plot roc,flow", {"f-roc.svg": "AUC", "f-flow.svg": "Eligible"}),
        ("--out f.svg --plot all", {"f-roc.svg": "AUC", "f-forest.svg": "Bars", "f-flow.svg": "n"}),
    ],
)
def test_several_figures_are_saved_in_one_run(run, flags, files):
    run(f'table {STUDY} --test "crp>=10" {flags}')
    assert {x.name for x in Path().glob("*.svg")} == set(files)
    assert all(text in Path(name).read_text("utf-8") for name, text in files.items())


def test_no_figure_is_saved_if_one_is_unknown(run):
    ran = run(f'table {STUDY} --test "crp>=10" --out f.svg --plot roc,../x')
    assert ran.status == 2 and not list(Path().glob("*.svg"))
