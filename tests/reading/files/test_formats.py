"""The same small study, in each form that people save it."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import shlex
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import dataset

import sensspec
from sensspec import InputError, TwoByTwo

STUDY = pd.DataFrame({"y": [1, 1, 1, 0, 0, 0], "p": [1, 1, 0, 0, 0, 0], "site": list("NSNSNS")})
TABLE = TwoByTwo(tp=2, fn=1, fp=0, tn=3)
CSV = STUDY.to_csv(index=False).encode()


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def counted(data, prediction="p", **more):
    return sensspec.two_by_two("y", prediction, data=data, **more)


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


PACKERS = {
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
    "zip": lambda content: zipped({"d/a.csv": content, "README": "x", "__MACOSX/._a.csv": "x"}),
}


@pytest.mark.parametrize("kind", PACKERS)
def test_packed_files_whole_and_cut_short(kind):
    packed = PACKERS[kind](CSV)
    assert counted(saved(f"a.csv.{kind}", packed)) == TABLE
    assert counted(io.BytesIO(packed)) == TABLE
    with pytest.raises(InputError, match="truncated"):
        counted(saved(f"b.csv.{kind}", packed[:-9]))


def test_a_zip_holds_one_table_of_any_format():
    assert counted(saved("a.zip", zipped({"a.parquet": STUDY.to_parquet()}))) == TABLE
    with pytest.raises(InputError, match=r'"a.csv" and "b.csv"'):
        counted(saved("b.zip", zipped({"a.csv": CSV, "b.csv": CSV})))


@pytest.mark.parametrize("pack", [gzip.compress, *PACKERS.values()])
def test_what_unpacks_past_the_limit_is_refused(pack, monkeypatch):
    monkeypatch.setattr("sensspec.data.readers.files.opening.ALWAYS_ALLOWED_BYTES", 100_000)
    with pytest.raises(InputError, match="unpacks to over"):
        counted(saved("a", pack(b"y,p\n" + b"1,1\n" * 1_000_000)))


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("orient", ["columns", "records", "index", "split", "table"])
def test_json_as_pandas_writes_it(orient, indent):
    assert counted(saved("a.json", STUDY.to_json(orient=orient, indent=indent))) == TABLE


def test_nested_json_in_lines_documents_and_records():
    records = [{"y": y, "out": [{"label": p}]} for y, p in zip(STUDY.y, STUDY.p, strict=True)]
    lines = saved("a.jsonl", "\n".join(map(json.dumps, records)))
    for data in records, lines, saved("a.json", json.dumps({"run": 1, "rows": records}, indent=1)):
        assert counted(data, "out.0.label") == TABLE
        with pytest.raises(InputError, match=r'Did you mean "out.0.label"'):
            counted(data, "out.0.lable")


def test_a_document_with_two_such_tables_is_not_guessed_at():
    rows = STUDY.to_dict("records")
    with pytest.raises(InputError, match='"train" and "test"'):
        counted(saved("a.json", json.dumps({"train": rows, "test": rows})))


@pytest.mark.parametrize("depth", [101, 100_000])
def test_json_that_is_too_deep_is_refused(depth):
    record = '{"y": 1, "p": ' + "[" * depth + "]" * depth + "}"
    for data in saved("a.json", f"[{record}]"), saved("a.jsonl", f"{record}\n{record}\n"):
        with pytest.raises(InputError, match="100 levels"):
            counted(data)


def test_text_between_spaces():
    np.savetxt("a.txt", STUDY[["y", "p"]], header="y p")
    aligned = saved("b.txt", STUDY.to_string(index=False))
    assert counted("a.txt") == counted(aligned) == TABLE
    with pytest.raises(InputError, match=r"line 3.*must be written"):
        counted(saved("c.txt", "y site p\n1 N 1\n0 1\n1 S 0\n"))


def test_a_cell_of_two_lines_beside_quoted_cells_between_spaces():
    text = '"site" "y" "p" "note"\n"N" 1 1 "x"\n"S" "1" 0 "two\nlines"\n"S" 0 0 "y"\n'
    assert counted(saved("a.txt", text)) == TwoByTwo(tp=1, fn=1, fp=0, tn=1)


@pytest.mark.parametrize("mark", [" ", ",", "\t"])
def test_the_row_names_of_r(mark):
    rows = ['"y" "p" "note"', '"1" 1 1 ""', '"2" 1 0 "x"', '"3" 0 0 ""']
    text = "\n".join(rows).replace(" ", mark)
    assert counted(saved("a.txt", text)) == TwoByTwo(tp=1, fn=1, fp=0, tn=1)


def test_text_of_several_lines_is_not_taken_for_rows():
    text = 'y,note,p\n1,"first, second\nthird, fourth",1\n0,x,0\n'
    found = sensspec.report("y", "p", data=saved("a.csv", text))
    assert "rows_in_a_cell" not in [each.code for each in found.warnings]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.feather", pd.DataFrame.to_feather),
        ("a.dta", pyreadstat.write_dta),
        ("a.sav", pyreadstat.write_sav),
        ("a.xpt", pyreadstat.write_xport),
    ],
)
def test_typed_files(name, write, monkeypatch):
    write(STUDY, name)
    assert counted(name) == TABLE
    with pytest.raises(InputError, match="damaged"):
        counted(saved(f"cut-{name}", Path(name).read_bytes()[:150]))
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    monkeypatch.setitem(sys.modules, "pyarrow.feather", None)
    with pytest.raises(InputError, match=r"sensspec\[formats\]"):
        counted(name)


def test_value_labels_and_missing_codes():
    study = pd.DataFrame({"y": [1, 1, 2, 2, 9], "s": [3, 2, 1, 2, 3], "sex": [1, 2, 1, 2, 1]})
    words = {"y": {1: "Ill", 2: "Well", 9: "Refused"}, "s": {1: "low"}, "sex": {1: "F", 2: "M"}}
    pyreadstat.write_sav(study, "a.sav", variable_value_labels=words, missing_ranges={"y": [9]})
    for positive in "Ill", "1":
        given = {"data": "a.sav", "positive": positive, "by": "sex", "missing": "drop"}
        found = sensspec.report("y", score="s", **given)
        assert (found.measures.auc.value, found.input.dropped) == (0.875, 1)
        assert [group.by["sex"] for group in found.groups] == ["F", "M"]


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
@pytest.mark.parametrize("key", ["site", "y"])
def test_the_folders_of_spark(kind, key):
    for value, part in STUDY.groupby(key):
        (folder := Path("out", f"{key}={value}")).mkdir(parents=True)
        rest = part.drop(columns=key)
        content = {
            "csv": rest.to_csv(index=False),
            "json": rest.to_json(orient="records", lines=True),
        }
        saved(folder / f"part-0.{kind}", content.get(kind) or rest.to_parquet())
        if kind != "parquet":
            saved(folder / f"part-1.{kind}", "")
    saved("out/_SUCCESS", "")
    found = sensspec.report("y", "p", data="out", by="site")
    assert (found.counts, [group.counts.tp for group in found.groups]) == (TABLE, [1, 1])
    assert counted("out", where="site=N") == TwoByTwo(tp=1, fn=1, fp=0, tn=1)


def test_every_kind_of_source_in_python(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    saved("a.csv", CSV)
    with open("a.csv") as text, open("a.csv", "rb") as binary:
        in_memory = STUDY.to_dict("records"), STUDY.to_records(), dataset.dataset(pa.table(STUDY))
        for data in "~/a.csv", tmp_path.glob("*.csv"), text, binary, *in_memory:
            assert counted(data) == TABLE
    with pytest.raises(InputError, match="no file matches"):
        counted(tmp_path.glob("*.none"))


@pytest.mark.parametrize("content", [pickle.dumps(STUDY), np.random.default_rng(0).bytes(999)])
def test_a_binary_file_is_called_that(content):
    with pytest.raises(InputError, match="is a binary file"):
        counted(saved("a.csv", content))


@pytest.mark.parametrize("kind", ["csv", "xlsx", "json", "parquet", "feather"])
def test_a_file_alone_gives_a_command_that_runs_once_it_is_filled_in(run, kind):
    study = pd.DataFrame({"outcome": ["ill", "well", "well"], "risk": [0.9, 0.2, 0.4]})
    getattr(study, {"xlsx": "to_excel"}.get(kind, f"to_{kind}"))(f"my study.{kind}")
    ran = run(f"report 'my study.{kind}'")
    *_, command = ran.err.splitlines()
    assert ran.status == 2 and '"ill" and "well"' in ran.err and "--positive LABEL" in command
    assert run(shlex.join(shlex.split(command)[1:]).replace("LABEL", "ill")).status == 0


def test_a_value_label_can_name_a_missing_score():
    study = pd.DataFrame({"y": [1, 1, 0, 0], "s": [3, 2, 1, 9]})
    pyreadstat.write_sav(study, "a.sav", variable_value_labels={"s": {9: "not done"}})
    found = sensspec.report("y", score="s", data="a.sav", na="Not done", missing="drop")
    assert (found.measures.auc.value, found.input.dropped) == (1, 1)


def test_numbers_are_not_offered_as_the_names_of_columns():
    np.savetxt("a.txt", [[1, 0.9], [0, 0.2]])
    with pytest.raises(InputError, match="no header"):
        sensspec.report(data="a.txt")


def test_lists_beside_other_facts_and_bare_row_numbers():
    expected = TwoByTwo(tp=1, fn=1, fp=0, tn=1)
    assert counted(saved("a.json", '{"y": [1, 0, 1], "p": [1, 0, 0], "model": "x"}')) == expected
    assert counted(saved("a.txt", "y p\n1 1 1\n2 0 0\n3 1 0\n")) == expected


def test_a_matrix_with_a_header_and_no_index():
    path = saved("a.csv", "0,1\n10,2\n3,20\n")
    found = sensspec.report(matrix=path, rows="truth", labels=[0, 1], positive=1)
    assert found.counts == TwoByTwo(tp=20, fn=3, fp=2, tn=10)
