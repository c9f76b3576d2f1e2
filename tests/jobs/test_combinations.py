"""Options that go together, each held to what the same question gives when it is asked alone."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import sensspec
from sensspec import InputError
from sensspec.options import Options
from tests.answers.screens import screen


def cases(size=600):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": range(size), "y": (rng.random(size) < 0.4).astype(int)})
    rows["a"], rows["b"] = (rng.normal(size=size) + shift * rows.y for shift in (2, 1))
    rows["n"], rows["w"] = rng.integers(0, 4, size), rng.choice([1.0, 2.5], size)
    return rows.assign(site=np.where(rows.id % 2, "N", "S"), amount=rng.integers(5, 15, size))


ROWS = cases()
AT_ONE = {"score": "a", "threshold": 1, "data": ROWS}
MISSED, ALARMED = (ROWS.y == 1) & (ROWS.a < 1), (ROWS.y == 0) & (ROWS.a >= 1)


def test_options_cannot_be_changed():
    with pytest.raises(AttributeError):
        Options(truth="y").truth = "x"


@pytest.mark.parametrize("lazy", [(), (0,), (1,), (0, 1)], ids=str)
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("weight", [None, "w"])
def test_frequencies_in_a_join_give_what_one_source_gives(lazy, side, weight):
    columns = [["id", "a"], ["id", "y"]]
    columns[side] += ["n", "w"]
    frames = [pl.DataFrame(ROWS[names].to_dict("list")) for names in columns]
    data, truths = (x.lazy() if index in lazy else x for index, x in enumerate(frames))
    given = {"score": "a", "threshold": 1, "frequency": "n", "weight": weight}
    found = sensspec.report("y", data=data, truth_data=truths, id="id", **given)
    whole = sensspec.report("y", data=ROWS, **given)
    assert found.counts.tp == ROWS.n[(ROWS.y == 1) & (ROWS.a >= 1)].sum()
    for name in ("sensitivity", "auc"):
        own, other = found.measures[name], whole.measures[name]
        assert (own.value, own.lower) == pytest.approx((other.value, other.lower))


def test_rows_of_counts_as_clusters_give_what_their_cases_give():
    rows = ROWS.assign(study=ROWS.id % 12, call=ROWS.a >= 1)
    cells = {"tp": (1, True), "fp": (0, True), "fn": (1, False), "tn": (0, False)}
    sizes = rows.groupby(["y", "call", "study"]).size()
    counts = pd.DataFrame({name: sizes[key] for name, key in cells.items()}).reset_index()
    found = sensspec.report(counts=counts, cluster="study").measures.sensitivity
    assert found == sensspec.report("y", "call", data=rows, cluster="study").measures.sensitivity


def test_a_comparison_shows_and_tests_the_measures_asked_for():
    result = sensspec.compare("y", score=["a", "b"], threshold=1, data=ROWS, show="f1")
    a, b = (f1_score(ROWS.y, ROWS[x] >= 1) for x in "ab")
    assert result.differences[0].measures.f1.value == pytest.approx(a - b)
    assert "F1" in screen(result) and "MCC" not in screen(result)
    assert "MCC" in screen(
        sensspec.compare("y", score=["a", "b"], threshold=1, data=ROWS, all=True)
    )
    with pytest.raises(InputError, match="F1 needs calls"):
        sensspec.compare("y", score=["a", "b"], data=ROWS, show="f1")


def test_a_range_makes_the_partial_auc_decide():
    truth = np.repeat([1, 0], 10)
    early, late = [9] * 5 + [0] * 5 + [5] * 10, [6] * 10 + [7] * 2 + [1] * 8
    scores = {"early": early, "late": late}
    result = sensspec.compare(truth, score=scores, partial_specificity=(0.8, 1))
    a, b = (roc_auc_score(truth, x, max_fpr=0.2) for x in scores.values())
    assert result.differences[0].measures.partial_auc_standardized.value == pytest.approx(a - b)
    assert (result.preferred, sensspec.compare(truth, score=scores).preferred) == ("early", "late")


@pytest.mark.parametrize("miss", [10, "amount"])
def test_a_check_holds_the_expected_cost(miss):
    cost = ((ROWS.amount if miss == "amount" else miss) * MISSED + ALARMED).mean()

    def held(times):
        rule = f"expected_cost<={cost * times}"
        return sensspec.check("y", cost_fn=miss, cost_fp=1, require=rule, **AT_ONE).requirements[0]

    assert [held(x).verdict for x in (0.5, 1.01, 2)] == ["fail", "inconclusive", "pass"]
    assert held(2).estimate.value == pytest.approx(cost)


def test_costs_and_their_requirement_need_each_other():
    with pytest.raises(InputError, match="none is checked"):
        sensspec.check("y", cost_fn=5, cost_fp=1, min_sensitivity=0.5, **AT_ONE)
    with pytest.raises(InputError, match="needs costs"):
        sensspec.check("y", require="expected_cost<=1", **AT_ONE)
    with pytest.raises(InputError, match="give it to check"):
        sensspec.choose_threshold(
            "y", "a", data=ROWS, cost_fn=5, cost_fp=1, require="expected_cost<=1"
        )


@pytest.mark.parametrize(
    ("aim", "floor"), [("rule_out", "min_sensitivity"), ("rule_in", "min_specificity")]
)
def test_one_side_of_a_grey_zone_is_a_floor_on_its_rate(aim, floor):
    found, same = (
        sensspec.choose_threshold("y", "a", data=ROWS, **{name: 0.9}) for name in (aim, floor)
    )
    assert found.guaranteed == same.guaranteed and found.zones is None


def test_each_group_has_the_grey_zone_of_its_own_cases():
    given = {"data": ROWS, "rule_out": 0.9, "rule_in": 0.9}
    north = sensspec.choose_threshold("y", "a", by="site", **given).groups[0]
    alone = sensspec.choose_threshold("y", "a", where="site=N", **given)
    assert (north.zones, north.guaranteed_zones) == (alone.zones, alone.guaranteed_zones)


def test_no_guarantee_is_claimed_for_groups_that_have_none():
    given = {"data": ROWS, "rule_out": 0.9, "rule_in": 0.9, "by": "site"}
    assert "Each guarantee" in screen(sensspec.choose_threshold("y", "a", **given))
    assert "Each guarantee" not in screen(sensspec.choose_threshold("y", "a", weight="w", **given))
