"""Advice follows the aims, and a finding says what it rests on."""

import numpy as np
import pytest

import sensspec


def finding(result):
    return " ".join(str(result).partition("\n\n")[0].split())


def test_a_best_threshold_that_is_sure_of_its_floor_is_the_guaranteed_one():
    truth = np.arange(2000) < 1000
    score = np.random.default_rng(0).normal(2.5 * truth)
    choice = sensspec.choose_threshold(truth, score, min_sensitivity=0.7, cost_fn=10, cost_fp=1)
    assert choice.in_sample.counts.tp > 950
    assert choice.guaranteed.threshold == choice.in_sample.threshold


@pytest.mark.parametrize("more", [{}, {"min_npv": 0.95}])
def test_a_guarantee_gives_up_no_case_of_separated_classes(more):
    truth, score = np.arange(200) < 100, np.r_[100:200, 0:100]
    choice = sensspec.choose_threshold(truth, score, min_sensitivity=0.8, **more)
    assert choice.guaranteed.counts == sensspec.TwoByTwo(tp=100, fn=0, fp=0, tn=100)


def test_another_threshold_is_offered_only_if_it_meets_the_requirements():
    a = np.repeat([0, 1, 0, 1], [50, 50, 90, 10])
    b = np.repeat([0, 1, 2, 0, 1, 2], [5, 90, 5, 95, 0, 5])
    given = {"score": {"a": a, "b": b}, "threshold": [1, 2], "min_sensitivity": 0.4}
    assert "another threshold" in finding(sensspec.compare(np.arange(200) < 100, **given))
    capped = sensspec.compare(np.arange(200) < 100, max_flagged=70, **given)
    assert "another threshold" not in finding(capped)  # it would flag 100


def test_a_group_that_loses_a_rare_class_is_named_though_its_accuracy_holds():
    truth = np.tile(np.repeat(["a", "b", "c"], [900, 900, 40]), 2)
    site = np.repeat(["north", "south"], 1840)
    called = np.where((truth == "c") & (site == "south"), "a", truth)
    called[:40] = "b"  # as many errors in the north, in a common class
    result = sensspec.report(truth, called, by={"site": site})
    assert not result.group_differences["accuracy"].worse
    assert [x.by for x in result.group_differences["balanced_accuracy"].worse] == [
        {"site": "south"}
    ]
    assert 'Balanced accuracy is significantly worse in site "south"' in finding(result)


def test_a_finding_of_no_difference_names_its_measures_and_the_untested_rows():
    truth, site = [1, 0] * 60, ["a"] * 40 + ["b"] * 40 + [None] * 40
    text = finding(sensspec.report(truth, truth, by={"site": site}))
    assert "worse than the rest in sensitivity or specificity" in text
    assert "no group value are not tested" in text


def test_a_group_that_loses_most_of_its_rows_is_warned_of():
    truth, site = [1, 0] * 200, ["a"] * 200 + ["b"] * 200
    called = truth[:240] + [None] * 160
    result = sensspec.report(truth, called, by={"site": site}, missing="drop")
    assert "uneven_loss" in [each.code for each in result.warnings]
    assert '"site" is "b"' in finding(result)


def test_a_check_says_where_a_measure_is_undefined():
    result = sensspec.check(sensspec.TwoByTwo(tp=0, fn=10, fp=0, tn=10), min_ppv=0.5)
    assert result.verdict == "fail" and "where it is undefined" in finding(result)


def test_a_budget_that_flags_few_is_not_called_useless():
    truth = np.arange(2000) % 2 == 0
    score = np.random.default_rng(0).normal(0.3 * truth)
    assert finding(sensspec.choose_threshold(truth, score, max_flagged=10)).startswith(
        "Call a case positive"
    )


def test_rows_dropped_from_a_baseline_are_counted():
    rows = {"id": range(40), "y": [1, 0] * 19 + [None] * 2, "p": [1, 0] * 20}
    result = sensspec.check("y", "p", data=rows, baseline=rows, id="id", margin=0.1, missing="drop")
    dropped = [each.message for each in result.warnings if each.code == "rows_dropped"]
    assert len(dropped) == 2 and any(
        text.startswith("In the baseline: 2 of 40") for text in dropped
    )


def test_a_folder_leaves_out_parquet_files_under_another_suffix(tmp_path):
    pd = pytest.importorskip("pandas")
    for name in ("a.parquet", "000000_0", "a.parquet.bak"):
        pd.DataFrame({"y": [1, 0], "p": [1, 0]}).to_parquet(tmp_path / name)
    result = sensspec.report("y", "p", data=tmp_path)
    assert result.input.rows == 4
    assert any(w.code == "files_skipped" and ".bak" in w.message for w in result.warnings)


def test_a_file_is_not_joined_to_itself_to_judge_its_truth(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,y\n1,1\n2,0\n")
    with pytest.raises(sensspec.InputError, match="against itself"):
        sensspec.report("y", "y", data=path, truth_data=path, id="id")


def test_groups_that_differ_only_in_spelling_are_warned_of():
    for sites, warns in (["North", "NORTH "], True), (["North", "South"], False):
        result = sensspec.report([1, 0, 1, 0], [1, 0, 1, 0], by={"site": sites * 2})
        assert ("groups_alike" in [each.code for each in result.warnings]) == warns


def test_columns_with_labels_of_their_own_each_get_a_positive(run):
    command = "prevalence FILE --truth y --prediction p --flagged 50/100"
    rows = "y,p\n" + "1,yes\n" * 30 + "1,no\n" * 10 + "0,no\n" * 40
    advice = run(command, rows).err.partition("such as ")[2].rstrip(".\n")
    assert advice == "--positive 1 --positive yes"
    assert run(f"{command} {advice} --json").json["measures"]["sensitivity"]["value"] == 30 / 40
