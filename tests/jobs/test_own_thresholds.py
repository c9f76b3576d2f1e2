"""`compare` on scores with aims and no threshold, and with limits on any measure."""

import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

import sensspec
from benchmarks.own_thresholds import Setting, rates
from sensspec import InputError, TwoByTwo
from tests.answers.screens import finding, screen


def scored(size=400, seed=0, shifts=(2.0, 1.5)):
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < 0.3
    return truth, {x: rng.normal(truth * shift) for x, shift in zip("abc", shifts, strict=False)}


TRUTH, SCORES = scored()


def difference(result, measure):
    return result.differences[0].measures[measure]


def test_models_under_one_budget(run):
    csv = "y,a,b\n1,9,90\n1,8,10\n0,7,80\n0,1,5\n"
    command = "compare FILE --truth y --score a --score b --max-flagged 2 --priority sensitivity"
    found = run(f"{command} --json", csv).json
    assert (found["preferred"], found["conclusive"]) == ("a", False)
    assert [found["models"][x]["threshold"] for x in "ab"] == [8, 90]
    ran = run(f"{command} --out r.html --out r.md --out r.csv --out r.svg", csv)
    said = " ".join(ran.out.split())
    assert "chosen on this data" in said and "optimistic" in said and "threshold command" in said


@pytest.mark.parametrize(
    ("aims", "allowed", "merit"),
    [
        ({"min_sensitivity": 0.9}, lambda tp, fp, p: tp >= 0.9 * p, lambda tp, fp, p: -fp),
        ({"require": "fnr<=10%"}, lambda tp, fp, p: tp >= 0.9 * p, lambda tp, fp, p: -fp),
        ({"min_ppv": 0.8}, lambda tp, fp, p: tp >= 0.8 * (tp + fp), lambda tp, fp, p: tp),
        ({"max_flagged": 60}, lambda tp, fp, p: tp + fp <= 60, lambda tp, fp, p: tp),
        ({"cost_fn": 4, "cost_fp": 1}, lambda *_: True, lambda tp, fp, p: 4 * tp - fp),
        ({"priority": "f1"}, lambda *_: True, lambda tp, fp, p: tp / (tp + fp + p)),
        (
            {"priority": "auc", "max_flagged": 60},
            lambda tp, fp, p: tp + fp <= 60,
            lambda tp, fp, p: tp,
        ),
    ],
)
def test_each_model_gets_the_best_of_all_its_thresholds(aims, allowed, merit):
    result = sensspec.compare(TRUTH, score=SCORES, **aims)
    for name, score in SCORES.items():
        counts = {t: ((score >= t) @ (1 * TRUTH), (score >= t) @ (1 - TRUTH)) for t in score}
        merits = {t: merit(*x, TRUTH.sum()) for t, x in counts.items() if allowed(*x, TRUTH.sum())}
        model = result.models[name]
        assert merits[model.threshold] == max(merits.values())
        assert (model.counts.tp, model.counts.fp) == counts[model.threshold]
    assert (result.preferred, result.break_even_cost_ratio) == ("a", None)


def test_a_model_with_no_qualifying_threshold_is_ruled_out_at_its_nearest():
    truth, scores = scored(2_000, shifts=(2.5, 1.0))
    result = sensspec.compare(truth, score=scores, min_sensitivity=0.8, min_specificity=0.8)
    assert (result.preferred, result.conclusive, result.ruled_out) == ("a", True, ("b",))
    fpr, tpr, _ = sk.roc_curve(truth, scores["b"], drop_intermediate=False)
    rates = result.models["b"].measures
    worst = min(rates.sensitivity.value, rates.specificity.value)
    assert worst == pytest.approx(np.minimum(tpr, 1 - fpr).max())
    assert '"b" has no threshold that qualifies' in finding(result)


def spread_of_specificity(positives, negatives, shift):
    """At a sensitivity of 90% between unit normals, by the delta method."""
    cut = shift + stats.norm.ppf(0.1)
    slope, cleared = stats.norm.pdf(cut) / stats.norm.pdf(cut - shift), stats.norm.cdf(cut)
    return np.sqrt(cleared * (1 - cleared) / negatives + slope**2 * 0.09 / positives)


def smooth(size, seed):
    """Two independent scores whose classes are normal quantiles, so that their curves are exact."""
    rng, quantiles = np.random.default_rng(seed), stats.norm.ppf((np.arange(size) + 0.5) / size)
    columns = (np.r_[rng.permutation(quantiles) + 1.5, rng.permutation(quantiles)] for _ in "ab")
    return np.arange(2 * size) < size, dict(zip("ab", columns, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("design", ["paired", "curves", "weights", "clusters", "copies"])
def test_the_interval_is_as_wide_as_the_noise_of_both_thresholds(design):
    (truth, scores), given = smooth(1_500, 1), {}
    if design == "weights":
        given = {"weight": np.where(truth, 0.2, 5.0)}
    if design == "clusters":
        given = {"cluster": np.arange(3_000)}
    if design == "copies":  # a case that is there three times tells no more
        given = {"cluster": np.arange(3_000), "frequency": np.full(3_000, 3)}
    if design == "curves":
        curves = {name: sensspec.roc(truth, score) for name, score in scores.items()}
        result = sensspec.compare(curves, min_sensitivity=0.9)
    else:
        result = sensspec.compare(truth, score=scores, min_sensitivity=0.9, **given)
    found = difference(result, "specificity")
    expected = 1.96 * 2**0.5 * spread_of_specificity(1_500, 1_500, 1.5)
    assert (found.upper - found.lower) / 2 == pytest.approx(expected, rel=0.12)
    assert (result.paired, found.method, found.p_exact) == (design != "curves", "rechosen", None)


@pytest.mark.parametrize("clustered", [False, True])
def test_the_draws_are_paired(clustered):
    truth, scores = smooth(1_500, 1)
    same = {"a": scores["a"], "b": -np.exp(scores["a"])}
    given = {"cluster": np.arange(3_000) % 1_200} if clustered else {}
    ways = ["higher", "lower"]
    result = sensspec.compare(truth, score=same, direction=ways, min_sensitivity=0.9, **given)
    found = difference(result, "specificity")
    assert (found.value, found.p, result.preferred) == (0, 1, None)
    assert found.upper - found.lower < spread_of_specificity(1_500, 1_500, 1.5)


@pytest.mark.parametrize("seed", range(4))
def test_p_agrees_with_an_interval_that_holds_the_fixed_one(seed):
    truth, scores = scored(seed=seed)
    result = sensspec.compare(truth, score=scores, max_flagged_share=0.25)
    thresholds = [model.threshold for model in result.models.values()]
    fixed = difference(sensspec.compare(truth, score=scores, threshold=thresholds), "sensitivity")
    found = difference(result, "sensitivity")
    assert found.value == fixed.value
    assert found.lower <= fixed.lower and found.upper >= fixed.upper and found.p >= fixed.p
    assert result.conclusive == (found.p < 0.05) == (found.lower > 0 or found.upper < 0)


def test_one_odd_positive_does_not_settle_a_floor_of_all():
    truth, scores = smooth(300, 2)
    scores["b"][0] = -9
    result = sensspec.compare(truth, score=scores, min_sensitivity=1)
    assert (result.preferred, result.conclusive) == ("a", False)


def test_equal_models_are_seldom_told_apart(monkeypatch):
    monkeypatch.setattr("sensspec.inference.own_thresholds.DRAWS", 200)
    conclusive, naive, _ = rates(Setting("sensitivity", 100, 0.5), 50)
    assert conclusive <= 0.06 and naive > 0.3
    assert rates(Setting("sensitivity", 200, 0.9, lead=0.6), 10)[0] >= 0.8


def test_order_and_frequency_change_nothing():
    rounded = {name: score.round(1) for name, score in SCORES.items()}
    twice = {name: np.r_[score, score][::-1] for name, score in rounded.items()}
    first = sensspec.compare(TRUTH, score=rounded, frequency=np.full(400, 2), min_ppv=0.8)
    second = sensspec.compare(np.r_[TRUTH, TRUTH][::-1], score=twice, min_ppv=0.8)
    assert difference(first, "sensitivity") == difference(second, "sensitivity")
    assert pickle.loads(pickle.dumps(first)).to_dict() == first.to_dict()


def test_curves_of_different_prevalence_choose_at_the_pooled_one():
    truth, scores = smooth(200, 0)
    often = np.where(truth, 1, 4)
    rare = sensspec.roc(truth, scores["a"], frequency=often)
    result = sensspec.compare({"a": sensspec.roc(truth, scores["a"]), "b": rare}, min_ppv=0.8)
    assert result.models["a"].threshold == result.models["b"].threshold
    assert result.models["a"].at_prevalence.prevalence == pytest.approx(400 / 1_400)


def test_two_tests_combine_at_their_own_thresholds():
    result = sensspec.compare(TRUTH, score=SCORES, min_sensitivity=0.9, combine=True)
    a, b = (SCORES[name] >= result.models[name].threshold for name in "ab")
    assert result.combined["both"].counts.tp == (a & b & TRUTH).sum()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"priority": "sensitivity"}, "such as min_specificity=0.9"),
        ({"priority": "ppv", "max_flagged": 50}, "such as min_sensitivity=0.9"),
        ({"combine": True}, "only at a threshold"),
        ({"threshold": [1, None], "min_ppv": 0.5}, "one for all, or one each"),
        ({"require": "macro_f1>=0.5"}, 'Give require="f1>=0.5"'),
        ({"require": "partial_auc>=0.1"}, "needs its range"),
        ({"require": "kappa_linear>=0.1"}, "needs ordered classes"),
    ],
)
def test_aims_with_no_meaning(given, message):
    with pytest.raises(InputError, match=message):
        sensspec.compare(TRUTH, score=SCORES, **given)


def test_a_limit_on_the_auc_needs_no_threshold():
    truth, scores = scored(2_000)
    limit = np.mean([sk.roc_auc_score(truth, score) for score in scores.values()])
    result = sensspec.compare(truth, score=scores, require=f"auc>={limit}")
    assert (result.ruled_out, result.conclusive, result.models["a"].threshold) == (
        ("b",),
        True,
        None,
    )
    given = sensspec.compare(truth, score=scores, threshold=[5, 0.7], require=f"auc>={limit}")
    assert given.preferred == "a" and '"b" does better' not in finding(given)


@pytest.mark.parametrize(
    ("rule", "preferred"),
    [
        ("fpr<=15%", "strict"),
        ("f1>=0.75", "loose"),  # 0.783 against 0.706
        ("lr_positive>=4", "strict"),  # 6 against 2.25
        ("flagged_share>=50%", "loose"),
        ("sensitivity<=70%", "strict"),
    ],
)
def test_floors_and_ceilings_on_any_measure(rule, preferred):
    tables = {
        "strict": TwoByTwo(tp=600, fn=400, fp=100, tn=900),
        "loose": TwoByTwo(tp=900, fn=100, fp=400, tn=600),
    }
    result = sensspec.compare(tables, require=rule)
    assert (result.preferred, result.conclusive, len(result.ruled_out)) == (preferred, True, 1)
    with pytest.raises(InputError, match='"auc" needs scores'):
        sensspec.compare(tables, require=[rule, "auc>=0.5"])


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("macro_f1", lambda *pair: sk.f1_score(*pair, average="macro")),
        ("weighted_ppv", lambda *pair: sk.precision_score(*pair, average="weighted")),
        ("micro_sensitivity", lambda *pair: sk.recall_score(*pair, average="micro")),
        (
            "macro_mcc",
            lambda y, x: np.mean([sk.matthews_corrcoef(y == k, x == k) for k in range(3)]),
        ),
        ("accuracy", sk.accuracy_score),
        ("kappa", sk.cohen_kappa_score),
        ("kappa_linear", lambda *pair: sk.cohen_kappa_score(*pair, weights="linear")),
        ("f1", lambda *pair: sk.f1_score(*pair, average=None).min()),
    ],
)
def test_limits_with_several_classes(name, peer):
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 600, p=[0.2, 0.3, 0.5])
    noisy = (np.where(rng.random(600) < x, rng.integers(3, size=600), truth) for x in (0.2, 0.6))
    called = dict(zip("ab", noisy, strict=True))
    value = peer(truth, called["a"])
    met = sensspec.compare(truth, called, order=[0, 1, 2], require=f"{name}>={value - 1e-9}")
    assert (met.preferred, met.conclusive, met.ruled_out) == ("a", True, ("b",))
    assert "does not meet the requirement" in screen(met)
    missed = sensspec.compare(truth, called, order=[0, 1, 2], require=f"{name}>={value + 1e-9}")
    assert missed.ruled_out == ("a", "b")
