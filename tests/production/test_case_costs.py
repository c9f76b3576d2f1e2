"""`--cost-fn COL` and `--cost-fp COL`."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import sensspec
from tests.jobs.formulas import limits_of

CSV = "y,s,amount\n1,0.9,100\n0,0.7,1\n1,0.6,3\n0,0.4,1\n0,0.2,1\n"
COMMAND = "threshold FILE --truth y --score s --cost-fn amount --cost-fp 5"


def payments(size=600):
    rng = np.random.default_rng(0)
    y = rng.random(size) < 0.3
    amounts = {"amount": rng.lognormal(2, 1, size), "fee": rng.uniform(0, 6, size)}
    scores = {"s": rng.normal(1.5 * y).round(1), "t": rng.normal(y)}
    return pd.DataFrame({"y": y, "w": rng.uniform(1, 3, size), **amounts, **scores})


def losses(frame, threshold, score="s"):
    flagged = frame[score] >= threshold
    return frame.amount * (frame.y & ~flagged) + frame.fee * (~frame.y & flagged)


COSTS = {"cost_fn": "amount", "cost_fp": "fee"}


@pytest.mark.parametrize(("amount", "threshold", "cost"), [(3, 0.9, 0.6), (30, 0.6, 1.0)])
def test_a_miss_costs_its_amount(run, amount, threshold, cost):
    found = run(f"{COMMAND} --json --out x.html", CSV.replace(",3", f",{amount}")).json["in_sample"]
    assert found["threshold"] == threshold
    assert found["measures"]["expected_cost"]["value"] == pytest.approx(cost)


@pytest.mark.parametrize("prevalence", [None, 0.05])
@pytest.mark.parametrize("weight", [None, "w"])
def test_the_threshold_is_the_cheapest_of_all(weight, prevalence):
    frame = payments()
    mass = frame.w if weight else frame.w * 0 + 1
    if prevalence:
        mass = mass / mass.groupby(frame.y).transform("sum") * np.where(frame.y, 0.05, 0.95)
    costs = {t: np.average(losses(frame, t), weights=mass) for t in set(frame.s)}
    given = {"weight": weight, "prevalence": prevalence, **COSTS}
    for data in (frame, pl.from_pandas(frame).lazy()):
        best = sensspec.choose_threshold("y", "s", data=data, **given).in_sample
        found = (best.at_prevalence or best.measures).expected_cost
        assert best.threshold == min(costs, key=costs.get)
        assert found.value == pytest.approx(min(costs.values()))


def test_the_upper_limit_allows_for_one_more_miss_of_the_largest_amount():
    frame = payments()
    result = sensspec.report("y", score="s", threshold=0.5, data=frame, **COSTS)
    mean, variance = losses(frame, 0.5).mean(), losses(frame, 0.5).sem() ** 2
    more = frame.amount[frame.y].max() / len(frame)
    expected = [
        stats.gamma.ppf(tail, m**2 / v, scale=v / m)
        for tail, m, v in [(0.025, mean, variance), (0.975, mean + more, variance + more**2)]
    ]
    found = pickle.loads(pickle.dumps(result)).measures.expected_cost
    assert limits_of(found) == pytest.approx(expected)


def test_each_group_has_its_own_costs():
    frame = payments().assign(site=np.arange(600) % 2)
    given = {"data": frame, "by": "site", **COSTS}
    found = sensspec.report("y", score="s", threshold=0.5, show="expected_cost", **given)
    expected = losses(frame, 0.5).groupby(frame.site).mean().tolist()
    assert [x.measures.expected_cost.value for x in found.groups] == pytest.approx(expected)
    assert found.group_differences["expected_cost"].p > 0.05
    for site, group in enumerate(sensspec.choose_threshold("y", "s", **given).groups):
        own = frame[frame.site == site]
        least = min(losses(own, t).mean() for t in set(own.s))
        assert group.in_sample.measures.expected_cost.value == pytest.approx(least)


def test_models_are_compared_by_the_amounts_that_each_loses():
    frame = payments()
    found = sensspec.compare("y", score=["s", "t"], threshold=0.5, data=frame, **COSTS)
    apart = losses(frame, 0.5) - losses(frame, 0.5, "t")
    difference = found.differences[0].measures.expected_cost
    lower, upper = stats.ttest_1samp(apart, 0).confidence_interval()
    assert (found.preferred, difference.value) == ("s", pytest.approx(apart.mean()))
    assert difference.lower < lower and difference.upper == pytest.approx(upper, abs=0.15)
    assert 'a false negative costs its "amount"' in " ".join(str(found).split())
    with pytest.raises(sensspec.InputError, match="threshold"):
        sensspec.compare("y", score=["s", "t"], data=frame, **COSTS)


@pytest.mark.parametrize(("largest", "warned"), [(30, False), (3000, True)])
def test_a_few_large_amounts_are_warned_of(largest, warned):
    truth, amount = np.arange(400) % 2, np.r_[np.full(399, 10), largest]
    found = sensspec.report(truth, truth, cost_fn=amount, cost_fp=1)
    assert ("few_large_costs" in {each.code for each in found.warnings}) == warned


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [(",3", ",", "no value for 1 positive"), (",3", ",-3", "amount>=0"), (",1\n", ",\n", None)],
)
def test_only_the_amounts_that_can_be_lost_must_be_there(run, old, new, words):
    ran = run(COMMAND, CSV.replace(old, new))
    assert ran.status == (2 if words else 0) and (words or "") in ran.err


def test_counts_have_no_column_of_costs(run):
    ran = run("report --counts tp=1,fp=2,fn=3,tn=4 --cost-fn amount --cost-fp 1")
    assert ran.status == 2 and "no columns" in ran.err
