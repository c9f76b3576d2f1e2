"""`compare` in each group."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

import sensspec
from sensspec import InputError
from tests.answers.screens import finding, screen
from tests.engines.samples import assert_same, leaves

RNG = np.random.default_rng(1)
SITE = np.repeat(["east", "north", "south", "west"], 500)
TRUTH = RNG.random(2_000) < 0.3
SCORES = {
    "a": RNG.normal(TRUTH * np.where(SITE == "south", 0.7, 2.6)),
    "b": RNG.normal(TRUTH * 1.6),
}
CALLED = {name: score > 0.8 for name, score in SCORES.items()}


def grid(result):
    return [
        line.split() for line in str(result).split("\nAll ")[1].split("\n\n")[0].splitlines()[1:]
    ]


def test_each_group_has_its_own_counts_and_holms_adjustment_over_all():
    result = sensspec.compare(TRUTH, CALLED, by={"site": SITE}, priority="specificity")
    whole = sensspec.compare(TRUTH, CALLED, priority="specificity").to_dict()
    assert result.to_dict() | {"groups": []} == whole
    ps = []
    for group in result.groups:
        a, b = (x[(group.by["site"] == SITE) & ~TRUTH] for x in CALLED.values())
        assert group.models["a"].counts.fp == a.sum()
        gains, losses = (b & ~a).sum(), (a & ~b).sum()
        ps.append(stats.chi2.sf((gains - losses) ** 2 / (gains + losses), 1))
    found = [group.differences[0].measures["specificity"] for group in result.groups]
    assert [each.p for each in found] == pytest.approx(ps)
    holm = np.minimum(np.maximum.accumulate(np.sort(ps) * [4, 3, 2, 1]), 1)
    assert sorted(each.p_adjusted for each in found) == pytest.approx(holm)
    shared = set(whole) - {"format", "command", "input", "warnings", "groups", "non_inferiority"}
    assert set(result.to_dict()["groups"][0]) == {"by", *shared}
    rows = result.to_frame().query("group == 'south' and measure == 'specificity_difference'")
    assert rows["value"].tolist() == [found[2].value]


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_real_reversal_is_named_and_comes_first(names):
    result = sensspec.compare(TRUTH, score={x: SCORES[x] for x in names}, by={"site": SITE})
    assert [group.preferred for group in result.groups if group.conclusive] == list("aaba")
    assert (
        'But "b" is better in site "south". This difference is statistically significant'
        in finding(result)
    )
    first = grid(result)[0]
    assert first[0] == "south" and first[-2:] == ["b,", "significant"]
    assert (float(first[1]) > 0) == (names == "ab")  # the second model minus the first


def test_a_beaten_winner_is_named_though_its_rivals_tie():
    scores = SCORES | {"c": SCORES["b"] + 1}
    result = sensspec.compare(TRUTH, score=scores, by={"site": SITE})
    assert not result.groups[2].conclusive
    assert '"a" has a worse AUC than another model in site "south"' in finding(result)


def test_chance_reversals_are_not_established_and_the_grid_is_cut():
    rng = np.random.default_rng(0)
    truth, site = rng.random(8_000) < 0.5, np.arange(8_000) % 80
    called = {name: truth ^ (rng.random(8_000) < 0.2) for name in "ab"}
    result = sensspec.compare(truth, called, by=site, priority="sensitivity")
    assert any(x.differences[0].measures["sensitivity"].p < 0.05 for x in result.groups)
    assert not any(group.conclusive for group in result.groups)
    assert "In no group is another model significantly better" in finding(result)
    assert len(grid(result)) == 30 and grid(result)[0][-3:] == ["b,", "not", "significant"]
    assert "50 more are in the JSON" in screen(result)


def test_own_thresholds_are_chosen_once_and_a_budget_is_for_all():
    result = sensspec.compare(TRUTH, score=SCORES, by={"site": SITE}, max_flagged_share=0.25)
    thresholds = [model.threshold for model in result.models.values()]
    fixed = sensspec.compare(TRUTH, score=SCORES, by={"site": SITE}, threshold=thresholds)
    for group, same in zip(result.groups, fixed.groups, strict=True):
        assert [model.threshold for model in group.models.values()] == thresholds
        own, given = (x.differences[0].measures["sensitivity"] for x in (group, same))
        assert own.lower < given.lower < own.value == given.value < given.upper < own.upper
        assert not group.ruled_out
    assert result.groups[0].models["a"].measures.flagged_share.value > 0.25
    assert (result.groups[2].preferred, result.groups[2].conclusive) == ("b", True)
    assert "chosen once, on all the cases" in screen(result)


def test_other_requirements_hold_in_each_group():
    result = sensspec.compare(TRUTH, CALLED, by={"site": SITE}, min_sensitivity=0.6)
    assert [group.ruled_out for group in result.groups] == [(), (), ("a",), ()]
    assert '"a" does not meet a requirement in 1 of 4 groups' in finding(result)
    assert "only b qualifies," in screen(result)


def test_the_rows_with_no_group_are_shown_and_not_tested():
    site = [None if each == "south" else each for each in SITE.tolist()]
    result = sensspec.compare(TRUTH, score=SCORES, by={"site": site})
    *named, empty = result.groups
    assert (empty.by, empty.preferred, empty.conclusive) == ({"site": None}, "b", False)
    assert math.isnan(empty.differences[0].measures["auc"].p)
    least = min((x.differences[0].measures["auc"] for x in named), key=lambda each: each.p)
    assert least.p_adjusted / least.p == pytest.approx(3)
    assert grid(result)[0][0] == "(empty)" and "are not tested" in finding(result)


@pytest.mark.parametrize("design", [None, "weight", "cluster"])
@pytest.mark.parametrize(
    "aims",
    [
        {},
        {"min_sensitivity": 0.8, "combine": True},
        {"cost_fn": 3, "cost_fp": 1},
        {"threshold": 1, "cost_fn": 3, "cost_fp": 1, "prevalence": 0.1},
        {"threshold": 1, "priority": "average_precision", "require": "f1>=0.1"},
    ],
)
@pytest.mark.slow
def test_tiny_groups_and_those_that_lack_a_class(aims, design):
    truth = np.r_[TRUTH[:100], 1, 1, 1, 0, 0, 0, 1, 0, 1] == 1
    site = ["large"] * 100 + ["ill"] * 3 + ["well"] * 3 + ["two"] * 2 + ["one"]
    given = {design: np.arange(109) // 3 + 1} if design else {}
    scores = {name: score[:109] for name, score in SCORES.items()}
    result = sensspec.compare(truth, score=scores, by={"site": site}, **aims, **given)
    groups = {group["by"]["site"]: group for group in result.to_dict()["groups"]}
    for name in ("ill", "well", "one"):
        assert (groups[name]["preferred"], groups[name]["ruled_out"]) == (None, [])
    assert not groups["two"]["conclusive"]
    assert "no negative cases" in screen(result) and "no positive cases" in screen(result)
    assert 'because one class has no cases: site "ill", "one" and "well"' in finding(result)


@pytest.mark.parametrize("aims", [{}, {"priority": "kappa"}, {"require": "weighted_f1>=0.5"}])
def test_several_classes(aims):
    rng = np.random.default_rng(0)
    truth, site = np.r_[rng.integers(3, size=598), 0, 0], ["x"] * 400 + ["y"] * 198 + ["z"] * 2
    wrong = rng.random(600) < 0.7
    in_y = np.array(site) == "y"
    called = {"a": (truth + wrong * in_y) % 3, "b": (truth + wrong * ~in_y) % 3}
    result = sensspec.compare(truth, called, by={"site": site}, **aims)
    assert [(x.preferred, x.conclusive) for x in result.groups[:2]] == [("a", True), ("b", True)]
    assert '"b" is better in site "y"' in finding(result)


def test_files_and_lazy_frames(run):
    frame = pl.DataFrame({"y": TRUTH, "site": SITE, **SCORES})
    given = {"score": ["a", "b"], "by": "site", "min_sensitivity": 0.8}
    expected = sensspec.compare("y", data=frame.lazy(), **given).to_dict()["groups"]
    command = "compare FILE --truth y --score a --score b --by site --min-sensitivity 0.8"
    found = run(f"{command} --json", frame.write_csv()).json["groups"]
    assert_same(dict(leaves(found)), dict(leaves(expected)))
    ran = run(f"{command} --out r.html --out r.md --out r.csv")
    assert ran.status == 0 and max(map(len, ran.out.splitlines())) <= 80


def test_counts_have_no_groups(run):
    csv = "model,site,tp,fp,fn,tn\na,x,5,1,2,9\nb,x,4,2,3,8\na,y,5,2,2,9\nb,y,4,1,3,8\n"
    ran = run("compare --counts FILE --by site", csv)
    assert ran.status == 2 and "keep one group with --where" in " ".join(ran.err.split())
    assert run("compare --counts FILE --where site=x").status == 0
    with pytest.raises(InputError, match="does not apply to a table"):
        sensspec.compare({x: sensspec.roc(TRUTH, SCORES[x]) for x in "ab"}, by=SITE)
