import csv
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import sensspec
from sensspec import InputError

TRUTH = np.arange(80) % 2
A, B = (TRUTH + np.sin(np.arange(80) * step) for step in (1, 2))
RESULTS = {
    "report": lambda: sensspec.report(
        TRUTH, score=A, threshold=0.5, prevalence=0.1, by=np.arange(80) // 40
    ),
    "classes": lambda: sensspec.report(np.arange(80) % 3, np.arange(80) % 4),
    "threshold": lambda: sensspec.choose_threshold(
        TRUTH, A, min_sensitivity=0.8, cost_fn=2, cost_fp=1
    ),
    "compare": lambda: sensspec.compare(TRUTH, score={"a": A, "b": B}, threshold=0.5, combine=True),
    "check": lambda: sensspec.check(
        TRUTH, score=A, threshold=0.5, min_sensitivity=0.5, min_auc=0.6
    ),
    "sample-size": lambda: sensspec.sample_size(sensitivity=0.9, half_width=0.05),
}
COLUMNS = "model group label threshold measure value lower upper numerator denominator".split()  # noqa: SIM905
each_result = pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)


@each_result
def test_json_is_strict_repeatable_and_mirrored_by_attributes(make):
    result = make()
    fields = result.to_dict()
    assert json.loads(json.dumps(fields, allow_nan=False)) == fields == make().to_dict()
    assert [key for key in fields if not hasattr(result, key)] == []
    assert {"rows", "used", "positive"} <= fields["input"].keys()
    assert pickle.loads(pickle.dumps(result)).to_dict() == fields


@each_result
@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_frame_has_a_distinct_row_for_each_estimate(make, backend):
    import narwhals as nw

    frame = nw.from_native(make().to_frame(backend))
    assert frame.columns == COLUMNS
    keys = [str(row[:5]) for row in frame.rows()]
    assert len(set(keys)) == len(keys) > 0


@each_result
@pytest.mark.slow
def test_saves_a_page_and_a_figure(make, tmp_path):
    result = make()
    result.save(tmp_path / "r.html")
    result.save(tmp_path / "r.PNG")
    assert f"sensspec {sensspec.__version__}" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (tmp_path / "r.PNG").read_bytes().startswith(b"\x89PNG")
    assert "<table" in result._repr_html_()
    with pytest.raises(InputError, match="no figure"):
        result.plot("pie")


def test_frame_holds_the_estimates():
    frame = sensspec.report(counts="tp=45,fn=5,fp=15,tn=135").to_frame().set_index("measure")
    assert frame.loc["ppv", ["value", "numerator", "denominator"]].tolist() == [0.75, 45, 60]


def test_no_label_becomes_a_formula(tmp_path):
    labels = ["=1+1", "+x", "-x", "@x", " =x", "plain"]
    sensspec.report(labels, labels, by=labels).save(tmp_path / "r.csv")
    with (tmp_path / "r.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    for column in ("label", "group"):
        assert {row[column] for row in rows} == {"", "plain", *(f"'{x}" for x in labels[:-1])}


def test_an_input_is_never_overwritten(run, tmp_path):
    text = "y,p\n1,1\n0,0\n"
    (tmp_path / "link.csv").symlink_to("data.csv")
    for name in ("data.csv", "./link.csv"):
        ran = run(f"report FILE --truth y --prediction p --out {name}", text)
        assert (ran.status, "is an input" in ran.err) == (2, True)
    with pytest.raises(InputError, match="is an input"):
        sensspec.report("y", "p", data="data.csv").save("data.csv")
    assert (tmp_path / "data.csv").read_text() == text


def test_a_failed_write_leaves_everything_as_it_was(run, tmp_path, monkeypatch):
    (tmp_path / "r.json").write_text("old")
    written = []

    def fill_the_disk(path, content):
        path.write_text("part")
        if written:
            raise OSError(28, "No space left on device")
        written.append(path)

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    ran = run("report --counts tp=1,fn=1 --out r.json --out r.md")
    assert (ran.status, "No space left" in ran.err) == (2, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["examples", "r.json"]
    assert (tmp_path / "r.json").read_text() == "old"
