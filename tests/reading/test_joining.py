"""Sources joined by ID, and the rows that conditions keep."""

import json
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import sensspec
from sensspec import InputError, TwoByTwo

RNG = np.random.default_rng(0)
STUDY = pd.DataFrame(
    {
        "id": RNG.permutation(300),
        "y": RNG.integers(0, 2, 300),
        "p": RNG.integers(0, 2, 300),
        "s": RNG.random(300).round(3),
        "site": RNG.choice(["N", "S", "W"], 300),
        "age": RNG.integers(5, 90, 300),
        "w": RNG.integers(1, 9, 300) / 2,
    }
)
KINDS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "pandas": lambda frame, _: frame,
    "lazy": lambda frame, _: pl.from_pandas(frame).lazy(),
    "duckdb": lambda frame, _: duckdb.from_df(frame),
}


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def source(frame, kind="csv", name="a"):
    held = KINDS[kind](frame, f"{name}.{kind}")
    return f"{name}.{kind}" if held is None else held


def table_of(frame):
    tn, fp, fn, tp = np.bincount(2 * frame.y + frame.p, minlength=4).tolist()
    return TwoByTwo(tp=tp, fp=fp, fn=fn, tn=tn)


def joined(truth, calls, **more):
    return sensspec.report("y", "p", data=calls, truth_data=truth, id="id", **more)


def codes(result):
    return [each.code for each in result.warnings]


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize(
    ("left", "right"), [*((k, "csv") for k in KINDS), *(("parquet", k) for k in KINDS)]
)
def test_a_join_gives_the_result_of_the_whole_table(left, right, text):
    study = STUDY.assign(id="é-" + STUDY.id.astype(str)) if text else STUDY
    truth = source(study[["id", "y", "site", "w"]].sample(frac=1, random_state=1), left, "y")
    calls = source(study[["id", "p", "age", "site"]], right, "p")
    found = joined(truth, calls, by="site", weight="w", where="age>=18")
    adults = STUDY[STUDY.age >= 18]
    assert (found.input.used, found.input.excluded) == (len(adults), 300 - len(adults))
    for group in found.groups:
        own = adults[(adults.site == group.by["site"]) & (adults.y == 1)]
        assert group.measures.sensitivity.value == pytest.approx(np.average(own.p, weights=own.w))
    assert len(found.groups) == 3


@pytest.mark.parametrize(
    ("here", "there"),
    [
        (["007", "07"], ["7", "8"]),
        (["1.10", "1.1"], ["1.100", "2.1"]),
        (["70", "80"], ["7", "8"]),
        ([2**62 + 1, 2**62 + 3], [2**62, 2**62 + 2]),
    ],
)
def test_ids_that_only_look_alike_do_not_match(here, there):
    truth = source(pd.DataFrame({"id": here, "y": [1, 0]}), name="y")
    calls = source(pd.DataFrame({"id": there, "p": [1, 0]}), "parquet")
    with pytest.raises(InputError, match=f"No ID matches.*{here[0]}.*{there[0]}"):
        joined(truth, calls, missing="drop")


def test_long_ids_match_exactly():
    for ids in [2**62 + n for n in range(4)], ["x" * 500 + str(n) for n in range(4)]:
        truth = source(pd.DataFrame({"id": ids, "y": [1, 1, 1, 0]}), name="y")
        calls = source(pd.DataFrame({"id": ids[::-1], "p": [0, 1, 1, 1]}), "parquet")
        assert joined(truth, calls).counts == TwoByTwo(tp=3, fn=0, fp=0, tn=1)


@pytest.mark.parametrize("kind", ["parquet", "pandas", "xlsx"])
def test_an_id_that_a_float_has_rounded_is_refused(kind):
    calls = source(pd.DataFrame({"id": [1.2345678901234567e18, 5.0], "p": [1, 0]}), kind)
    with pytest.raises(InputError, match="lost its last digits"):
        joined(source(STUDY, name="y"), calls)


def test_a_column_of_both_sources_must_agree():
    moved = STUDY.assign(site=STUDY.site.mask(STUDY.id == 7, "E"))
    with pytest.raises(InputError, match=r'"site" is in both sources.* 1 ID \("7"\)'):
        joined(source(STUDY, name="y"), source(moved), by="site")


def test_ids_on_one_side_are_counted_and_an_uneven_loss_is_said():
    flagged = STUDY[(STUDY.p == 1) | (STUDY.id % 10 == 0)]
    truth, calls = source(flagged[["id", "y"]], name="y"), source(STUDY[["id", "p"]])
    with pytest.raises(InputError, match=rf"{300 - len(flagged)} IDs .* not in y.csv"):
        joined(truth, calls)
    found = joined(truth, calls, missing="drop")
    assert found.counts == table_of(flagged)
    assert (found.input.rows, found.input.unmatched) == (300, 300 - len(flagged))
    assert "uneven_loss" in codes(found)


def test_rows_that_a_condition_excludes_need_no_partner_and_may_repeat():
    north = STUDY[STUDY.site == "N"]
    long = pd.concat([north.assign(model="a"), north.assign(model="b", p=0)])[["id", "p", "model"]]
    found = joined(
        source(STUDY.drop(columns="p"), name="y"), source(long), where=["site=N", "model=a"]
    )
    assert found.counts == table_of(north)


def test_each_file_or_frame_is_a_model():
    truth, perfect = source(STUDY, name="y"), STUDY.assign(p=STUDY.y)[::-1]
    files = [source(STUDY, name="old"), source(perfect, "parquet", "new")]
    for data in files, {"old": STUDY, "new": perfect}:
        found = sensspec.compare("y", "p", data=data, truth_data=truth, id="id")
        assert (found.paired, found.preferred, found.conclusive) == (True, "new", True)
        assert found.models["old"].counts == table_of(STUDY)


def test_the_baseline_gets_its_truth_from_the_same_file():
    given = {"truth_data": source(STUDY[["id", "y"]], name="y"), "id": "id", "margin": 0.1}
    old = source(STUDY.assign(p=STUDY.y)[["id", "p"]], name="old")
    found = sensspec.check("y", "p", data=source(STUDY[["id", "p"]]), baseline=old, **given)
    missed = STUDY.id[(STUDY.y == 1) & (STUDY.p == 0)].astype(str)
    assert (found.verdict, set(found.baseline.newly_missed)) == ("fail", set(missed))
    with pytest.raises(InputError, match="in the baseline only"):
        fewer = source(STUDY[["id", "p"]][5:])
        sensspec.check("y", "p", data=fewer, baseline=old, missing="drop", **given)


def test_predictions_on_standard_input_are_joined(run):
    Path("y.csv").write_text("id,y\n1,1\n2,0\n")
    ran = run(
        "report - --truth-file y.csv --id id --truth y --prediction p --json",
        stdin="id,p\n2,1\n1,1\n",
    )
    assert json.loads(ran.out)["counts"] == {"tp": 1, "fp": 1, "fn": 0, "tn": 0}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("age < 30", "age < 30"),
        (["age>20", "age<=60", "site!=N"], "20 < age <= 60 and site != 'N'"),
        ("site=N,W", "site != 'S'"),
        ("age=18,19,20.0", "18 <= age <= 20"),
        ("s>=50%", "s >= 0.5"),
    ],
)
def test_conditions(kind, where, query):
    found = sensspec.report("y", "p", data=source(STUDY, kind), where=where)
    kept = STUDY.query(query)
    assert (found.counts, found.input.excluded) == (table_of(kept), 300 - len(kept))
    assert f"{300 - len(kept)} of 300 rows" in " ".join(str(found).split())


@pytest.mark.parametrize("kind", ["csv", "parquet", "pandas"])
def test_a_day_includes_its_evening(kind):
    times = pd.to_datetime(["2026-01-30 09:00", "2026-01-31 23:00", "2026-02-01 00:00"])
    data = source(pd.DataFrame({"y": [1, 0, 1], "p": [1, 0, 0], "at": times}), kind)
    assert sensspec.report("y", "p", data=data, where="at<=2026-01-31").input.used == 2


def test_a_name_or_a_value_may_hold_an_operator():
    data = {"y": [1, 0, 1], "p": [1, 0, 0], "age>65": [1, 1, 0], "pay": ["<=50K", ">50K", ">50K"]}
    assert sensspec.report("y", "p", data=data, where="age>65=1").input.used == 2
    assert sensspec.report("y", "p", data=data, where="pay=<=50K").input.used == 1


def test_unknown_eligibility_and_a_mistyped_value_are_warned_of():
    data = {"y": [1, 0, 1], "p": [1, 0, 0], "site": ["N", "S", None]}
    found = sensspec.report("y", "p", data=data, where="site!=Sth", accept="label_absent")
    assert found.input.used == 2
    assert {"eligibility_unknown", "label_absent"} <= set(codes(found))


def test_a_fault_is_located_among_the_eligible_rows():
    Path("a.csv").write_text("y,p,age\n,1,5\n1,1,30\n\n,0,40\n")
    with pytest.raises(InputError, match=r"1 of 2 rows \(first at a.csv, line 5\)"):
        sensspec.report("y", "p", data="a.csv", where="age>18")


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("age", "no condition"),
        ("age>1 and site=N", "several conditions"),
        ("site>N", "a number or a date"),
        ("age>200", f"runs from {STUDY.age.min()} to {STUDY.age.max()}"),
        ("site=E", '"site" holds'),
        ("agee>1", 'Did you mean "age"'),
    ],
)
def test_a_bad_condition_is_explained(where, words):
    with pytest.raises(InputError, match=words):
        sensspec.report("y", "p", data=source(STUDY), where=where)


def test_a_value_that_is_spelled_exactly_names_no_other_spelling():
    Path("a.csv").write_text("y,p,site\n1,1,01\n0,0,01\n1,0,1\n0,1,1.0\n")
    found = sensspec.report("y", "p", data="a.csv", where="site=01")
    assert (found.input.used, "groups_alike" in codes(found)) == (2, True)


def test_a_day_or_a_short_float_is_named_as_it_prints():
    times = pd.to_datetime(["2026-01-30 09:00", "2026-01-31 23:00", "2026-02-01 00:00"])
    data = pd.DataFrame({"y": [1, 0, 1], "p": 1, "at": times, "f": np.float32([0.7, 0.7, 0.1])})
    for where in "at!=2026-01-31", "f=0.7":
        assert sensspec.report("y", "p", data=data, where=where).input.used == 2


def test_a_release_cannot_quietly_exclude_its_own_failures():
    new = STUDY.assign(status=np.where(STUDY.p == STUDY.y, "ok", "error"))
    given = {"data": new, "id": "id", "margin": 0.1, "where": "status=ok"}
    with pytest.raises(InputError, match="but not in the baseline"):
        sensspec.check("y", "p", baseline=STUDY.assign(status="ok"), **given)
    assert "excluded_by_release" in codes(sensspec.check("y", "p", baseline=STUDY, **given))
    with pytest.raises(InputError, match="but not in the truth"):
        joined(STUDY.assign(status="ok"), new, where="status=ok")
