"""One data set, saved in random forms and formats, always reads the same."""

import gzip
import json
import random
import unicodedata
from collections import Counter

import polars as pl
import pytest

import sensspec
from tests.conftest import slow_after
from tests.reading.files.saving import WORKBOOKS, workbook

LABELS = ["Malé", "None", "#1", "陽性", "a, b; c", 'six "x"', "a long label of many words"]
SITES = ["EU", "NA", "007"]
ROLES = {"truth": "outcome", "by": "site", "score": "s100 b"}


def data_set(rng, rows):
    labels = rng.sample(LABELS, 3)
    scores = [rng.random, lambda: round(rng.uniform(-20, 20), 3), lambda: rng.random() * 1e-7]
    cases = [(rng.choice(labels), rng.choice(SITES), rng.choice(scores)()) for _ in range(rows)]
    return [*cases, (labels[0], "EU", 0.5), (labels[0], "EU", None), (None, "EU", 0.25)]


def as_typed(rng, cases, *, as_text, comma):
    """The header and rows, in any order of columns and with some labels spelled otherwise."""
    untidy = rng.choice([0, 0.1])
    number = rng.choice([repr, "{:.17e}".format, lambda score: f"{score:.17g}"])
    notes = rng.choice([["x"], ["", "a,b;c|d"], ["", 'a 5" nail', "two\nlines"]])
    order = rng.sample(range(4), 4)
    case = rng.choice([str, str.upper, " {} ".format])
    rows = [[*map(case, ROLES.values()), "note"]]
    for index, (label, site, score) in enumerate(cases):
        if label and index > 30 and rng.random() < untidy:
            label = rng.choice([label.upper(), f"{label} ", unicodedata.normalize("NFD", label)])
        if score is not None and as_text:
            score = number(score).replace(".", "," if comma else ".")
        missing = rng.choice(["", "NA", "null"])
        rows.append(
            [label or missing, site, missing if score is None else score, rng.choice(notes)]
        )
    return [[row[index] for index in order] for row in rows]


def as_delimited(rng, cases):
    separator = rng.choice(",;\t|")
    rows = as_typed(rng, cases, as_text=True, comma=separator != "," and rng.random() < 0.5)
    always, pad = rng.random() < 0.3, rng.choice(["", "", " "])
    trailing, gaps = rng.choice(["", "", separator]), rng.choice([0, 0, 0.0001, 0.1])

    def written(cell):
        if always or separator in cell or "\n" in cell:
            cell = '"' + cell.replace('"', '""') + '"'
        return pad + cell + pad

    lines = rng.choice([[], [f"sep={separator}"], ["Ward study, March", "Rows;200", ""]])
    for row in rows:
        lines.append(separator.join(map(written, row)) + trailing)
        if rng.random() < gaps:
            lines.append(rng.choice(["", separator * 3]))
    end = rng.choice(["\n", "\r\n", "\r"])
    content = (end.join(lines) + rng.choice(["", end])).encode(rng.choice(["utf-8", "utf-8-sig"]))
    return gzip.compress(content, 1) if rng.random() < 0.2 else content


@pytest.fixture
def assert_holds(saved, read):
    """The file has these cases: each label with its score, and at its site."""

    def assert_holds(cases, content, file="a.csv"):
        paths = saved(content, file)
        found = read(paths, truth=ROLES["truth"], score=ROLES["score"], beside=("site", SITES))
        assert found == Counter((label, score) for label, _, score in cases)
        columns = dict(zip(ROLES.values(), zip(*cases, strict=True), strict=True))
        how = {"positive": cases[-2][0], "one_vs_rest": True, "missing": "drop", "threshold": 0.5}
        ours, expected = (sensspec.report(data=d, **ROLES, **how) for d in (paths, columns))
        assert ours.input == expected.input
        assert ours.to_dict()["groups"] == expected.to_dict()["groups"]

    return assert_holds


@pytest.mark.parametrize("seed", slow_after(4, range(30)))
def test_delimited(assert_holds, seed):
    rng = random.Random(seed)
    cases = data_set(rng, 80)
    assert_holds(cases, as_delimited(rng, cases))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 108))
def test_a_file_of_several_chunks(assert_holds, seed):
    rng = random.Random(seed)
    cases = data_set(rng, 25_000)
    assert_holds(cases, as_delimited(rng, cases))


@pytest.mark.slow
@pytest.mark.parametrize("row", ["1,0.25,a\n", '"1"," 0,25","a,""b"""\r\n', " 1 , 25e-2 ,\r\r\n"])
def test_many_regular_rows(read, row):
    assert read("y,s,note\n" + row * 100_000) == {(1, 0.25): 100_000}


@pytest.mark.parametrize(
    "row", ["0,low", "0,0,2", '0,"0.2', "y,s", '0,"1,234"', "Total,9", "\udce9,1"]
)
@pytest.mark.slow
def test_a_fault_far_down_is_named_by_its_line(refusal, row):
    content = "y,s\n" + "1,0.123456789\n0,0.5\n" * 40_000 + row + "\n"
    assert "line 80002" in refusal(content.encode(errors="surrogateescape"))


@pytest.mark.parametrize("kind", WORKBOOKS)
@pytest.mark.parametrize("seed", slow_after(1, range(4)))
def test_workbooks(assert_holds, kind, seed):
    rng = random.Random(seed)
    # openpyxl keeps only 16 digits.
    cases = [(y, site, s and float(f"{s:.15g}")) for y, site, s in data_set(rng, 80)]
    rows = as_typed(rng, cases, as_text=seed % 2, comma=seed > 1)
    assert_holds(cases, workbook(kind, [["Ward study"], [], *rows]), f"a.{kind}")


def test_typed_formats(assert_holds, tmp_path):
    cases = data_set(random.Random(0), 80)
    records = [dict(zip(ROLES.values(), case, strict=True)) for case in cases]
    assert_holds(cases, "\n".join(map(json.dumps, records)), "a.jsonl")
    pl.DataFrame(records).write_parquet(tmp_path / "a.parquet")
    assert_holds(cases, ["a.parquet"])
