"""Stratified samples, against the textbook variance worked out stratum by stratum."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import sensspec
from sensspec import InputError
from tests.answers.screens import screen


def sample():
    """Three strata whose cases differ in difficulty, in 60 clusters of 10."""
    rng, rows = np.random.default_rng(0), pd.DataFrame({"site": np.arange(600) // 10})
    rows["region"], rows["y"] = rows.site // 20, (rng.random(600) < 0.4) * 1
    rows["w"], rows["sex"] = 1.0 + 2 * rows.region, rng.choice(["f", "m"], 600)
    for name, skill in ("a", 1.0), ("b", 0.7):
        rows[name] = rng.normal(size=600) + skill * (2 * rows.y - 1) * (2 - 0.9 * rows.region)
    return rows.assign(call=(rows.a >= 0) * 1, grade=np.digitize(rows.a, [-1, 1]))


ROWS = sample()
DESIGN = {"data": ROWS, "weight": "w", "strata": "region", "conventional": True}


def variance(effects, rows, cluster):
    totals = effects.groupby([rows.region, rows[cluster] if cluster else rows.index]).sum()
    return sum(
        len(own) * own.var() if len(own) > 1 else own.iloc[0] ** 2
        for _, own in totals.groupby(level=0)
    )


def of_share(hit, within, rows=ROWS, cluster=None):
    mass = rows.w * within
    value = (mass * hit).sum() / mass.sum()
    return variance(mass * (hit - value) / mass.sum(), rows, cluster)


def implied(estimate):
    return estimate.value * (1 - estimate.value) / estimate.effective_size


@pytest.mark.parametrize("cluster", [None, "site"])
@pytest.mark.parametrize("judged", [{"prediction": "call"}, {"score": "a", "threshold": 0}])
def test_a_rate_has_the_stratified_variance_overall_and_in_a_group(cluster, judged):
    found = sensspec.report("y", cluster=cluster, by="sex", **judged, **DESIGN)
    expected = of_share(ROWS.call, ROWS.y, cluster=cluster)
    assert implied(found.measures.sensitivity) == pytest.approx(expected)
    expected = of_share(ROWS.call, ROWS.y * (ROWS.sex == "f"), cluster=cluster)
    assert implied(found.groups[0].measures.sensitivity) == pytest.approx(expected)
    assert found.input.strata == 3 and "from 3 strata" in screen(found)


def test_each_of_several_classes_has_the_stratified_variance():
    rows = ROWS.assign(truth=np.digitize(ROWS.b, [-1, 1]))
    found = sensspec.report("truth", "grade", **DESIGN | {"data": rows})
    expected = of_share(rows.grade == 2, rows.truth == 2)
    assert implied(found.classes[2].measures.sensitivity) == pytest.approx(expected)
    expected = of_share(rows.grade == rows.truth, 1)
    assert implied(found.measures.accuracy) == pytest.approx(expected)


def influence_on_auc(score):
    ill, well = (ROWS[ROWS.y == side] for side in (1, 0))
    wins = ill[score].to_numpy()[:, None] > well[score].to_numpy()
    p, n = (side.w / side.w.sum() for side in (ill, well))
    auc = p.to_numpy() @ wins @ n.to_numpy()
    return pd.concat([p * (wins @ n.to_numpy() - auc), n * (p.to_numpy() @ wins - auc)])


@pytest.mark.parametrize("cluster", [None, "site"])
def test_a_difference_in_auc_has_the_stratified_variance(cluster):
    given = {"score": ["a", "b"], "auc_interval": "delong", "cluster": cluster}
    found = sensspec.compare("y", **given, **DESIGN).differences[0].measures.auc
    expected = variance(influence_on_auc("a") - influence_on_auc("b"), ROWS, cluster)
    assert found.upper - found.value == pytest.approx(1.959964 * expected**0.5)


def test_a_stratum_of_one_cluster_varies_about_the_mean_of_all():
    rows = ROWS.assign(region=ROWS.region.where(ROWS.site > 0, 9))
    found = sensspec.report("y", "call", cluster="site", **DESIGN | {"data": rows})
    expected = of_share(rows.call, rows.y, rows, "site")
    assert implied(found.measures.sensitivity) == pytest.approx(expected)


def test_an_engine_and_frequencies_give_the_same():
    columns = ["y", "call", "w", "region"]
    counted = ROWS.groupby(columns).size().reset_index(name="n")
    expected = sensspec.report("y", "call", **DESIGN).measures.sensitivity
    lazy = pl.DataFrame(ROWS[columns].to_dict("list")).lazy()
    for source in {"data": lazy}, {"data": counted, "frequency": "n"}:
        found = sensspec.report("y", "call", **DESIGN | source).measures.sensitivity
        assert (found.lower, found.upper) == pytest.approx((expected.lower, expected.upper))


def test_strata_need_weights_and_hold_whole_clusters():
    with pytest.raises(InputError, match="needs weight"):
        sensspec.report("y", "call", data=ROWS, strata="region")
    with pytest.raises(InputError, match="would lie in several strata"):
        sensspec.report("y", "call", cluster="site", **DESIGN | {"strata": "sex"})


def test_strata_of_one_case_each_cost_no_degrees_of_freedom():
    rows = ROWS.assign(region=ROWS.index)
    found = sensspec.report("y", "call", **DESIGN | {"data": rows}).measures.sensitivity
    plain = sensspec.report("y", "call", **DESIGN | {"strata": None}).measures.sensitivity
    assert found.lower == pytest.approx(plain.lower, abs=1e-3)


def test_a_prevalence_records_its_strata():
    given = {"prediction": "call", "sensitivity": 0.9, "specificity": 0.9, "weight": "w"}
    assert sensspec.estimate_prevalence(data=ROWS, strata="region", **given).input.strata == 3
