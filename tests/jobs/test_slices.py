"""The search for slices in which a model does worse."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import fisher_exact

from benchmarks.slices import Setting, share_named
from sensspec import InputError, list_errors, report
from tests.cli.test_cases import assert_matches

LANDS = "y,p,device,land,n\n" + "".join(
    f"1,1,{device},{land},{found}\n1,0,{device},{land},{100 - found}\n0,0,{device},{land},200\n"
    for device in ("app", "web")
    for land, found in (("de", 90), ("fr", 40), ("it", 90))
)
SEARCH = "errors FILE --truth y --prediction p --frequency n --slice device"


def said(text):
    return " ".join(str(text).split())


def test_the_slice_that_fails(run):
    ran = run(f"{SEARCH} --slice land --json --out slices.svg", LANDS)
    expected = {"column": "land", "value": "fr", "measure": "sensitivity"}
    rates = {"estimate": {"value": 0.4}, "rest": {"value": 0.9}}
    assert_matches(ran.json, "slices.0", expected | rates)
    assert (len(ran.json["slices"]), ran.json["slices_tried"]) == (1, {"device": 2, "land": 3})
    p = fisher_exact([[80, 120], [360, 40]], alternative="less").pvalue
    assert ran.json["slices"][0]["p_adjusted"] / p == pytest.approx(5 * 2)
    assert 'worse where land is "fr"' in said(run(f"{SEARCH} --slice land").out)


def test_finding_none_proves_nothing(run):
    assert (
        "None of 2 slices is significantly worse, though a real difference may have gone "
        "undetected." in said(run(SEARCH, LANDS).out)
    )


@pytest.mark.parametrize("form", ["frame", "lazy", "csv", "decimal commas"])
def test_numbers_are_cut_at_round_quantiles_and_missing_is_a_slice(form, tmp_path):
    age = np.concatenate([np.arange(0.25, 100, 0.25), np.full(60, np.nan)])
    frame = pd.DataFrame({"y": 1, "p": (age < 80).astype(int), "age": age})
    data = {"frame": frame, "lazy": pl.from_pandas(frame).lazy()}.get(form, tmp_path / "ages.csv")
    marks = {"sep": ";", "decimal": ","} if form == "decimal commas" else {}
    frame.to_csv(tmp_path / "ages.csv", index=False, na_rep="NA", **marks)
    found = list_errors("y", "p", data=data, slice="age")
    assert [(x.value, x.estimate.denominator) for x in found.slices] == [(">=80", 80), (None, 60)]
    assert found.slices_tried == {"age": 6}


def test_a_mass_of_zeros_is_a_band_and_codes_are_no_numbers():
    amount = np.concatenate([np.zeros(900), np.arange(100, 200)])
    found = list_errors(np.ones(1000), amount == 0, slice={"amount": amount})
    assert [x.estimate.denominator for x in found.slices] == [100]
    codes = np.array([f"{x % 40:03}" for x in range(1000)])
    assert [x.value for x in list_errors(np.ones(1000), codes != "007", slice=codes).slices] == [
        "007"
    ]


def test_many_classes_go_by_accuracy_and_the_strongest_is_first():
    site = np.repeat(list("abcdef"), 100_000)
    truth = np.arange(len(site)) % 3
    wrong = np.arange(len(site)) % 100 < np.select([site == "b", site == "e"], [60, 90], 1)
    found = list_errors(truth, (truth + wrong) % 3, slice={"site": site}, top=0).slices
    assert [(x.value, x.measure) for x in found] == [("e", "accuracy"), ("b", "accuracy")]
    assert (found[0].estimate.value, found[0].rest.value) == pytest.approx((0.1, 4.36 / 5))


def test_a_slice_and_its_rest_have_the_intervals_of_a_report_and_small_slices_are_in_the_rest():
    rng, size = np.random.default_rng(0), 2_000
    site = np.where(np.arange(size) < 500, "big", np.arange(size).astype(str).astype("U3"))
    site[500:1000] = np.arange(500) // 5
    frame = pd.DataFrame({"y": rng.integers(2, size=size), "site": site, "w": rng.random(size) + 1})
    frame["p"] = frame.y ^ (rng.random(size) < np.where((site == "big") & (frame.y == 0), 0.5, 0.1))
    design = {"weight": "w", "cluster": "c", "data": frame.assign(c=np.arange(size) % 97)}
    [found] = list_errors("y", "p", slice="site", **design).slices
    for estimate, where in ((found.estimate, "site=big"), (found.rest, "site!=big")):
        expected = report("y", "p", where=where, **design).measures.specificity
        assert (estimate.value, estimate.lower) == pytest.approx((expected.value, expected.lower))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([f"text {x}" for x in range(50)], 'column="x" instead'),
        ([f"2026-01-01 10:{x:02}" for x in range(50)], 'slice="x:month"'),
        (["?", *map(str, range(49))], r'na="\?"'),
    ],
)
def test_a_column_that_makes_no_slices(values, message):
    data = {"y": [0, 1] * 25, "p": [1] * 50, "x": values}
    with pytest.raises(InputError, match=message):
        list_errors("y", "p", data=data, slice="x")
    if values[0] == "?":
        assert list_errors("y", "p", data=data, slice="x", na="?").slices_tried == {"x": 6}


def test_a_search_that_could_show_nothing_says_so():
    data = {"y": [0, 1] * 25, "p": [1] * 50, "one": ["a"] * 50, "site": list("abcde") * 10}
    found = list_errors("y", "p", data=data, slice=["one", "site"], cluster="site")
    assert "No slice could be tested." in said(found)
    assert [each.code for each in found.warnings].count("option_unused") == 2
    with pytest.raises(InputError, match="own output"):
        list_errors("y", "p", data=data, slice="p")


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting",
    [
        Setting(3_000),
        Setting(3_000, weights="cleared"),
        Setting(3_000, clusters=60, throughout=True),
    ],
    ids=["plain", "weights", "clusters"],
)
def test_noise_seldom_names_a_slice(setting):
    assert share_named(setting, 60, planted=False) <= 0.05


@pytest.mark.parametrize(
    "setting", [Setting(3_000), Setting(8_000, weights="lognormal"), Setting(6_000, clusters=100)]
)
def test_a_planted_slice_is_found(setting):
    assert share_named(setting, 10, planted=True) >= 0.9
