"""Every two options that a command takes give a whole result, or are refused in words."""

import inspect
import json
import re
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from benchmarks.coverage.sampling import few_draws
from sensspec import InputError
from sensspec.commands.declarations import COMMANDS
from sensspec.options import CLASHES, OPTIONS, Options

CASES = 60


def study(readers):
    rng, case = np.random.default_rng(0), np.tile(np.arange(CASES), readers)
    rows = pd.DataFrame({"case": case, "reader": np.arange(len(case)) // CASES, "y": case % 2})
    for name in "ab":
        rows[name] = (1 / (1 + np.exp(rng.normal(1 - 2 * rows.y)))).round(2).clip(0.01, 0.99)
        rows[f"{name}_call"] = (rows[name] >= 0.5) * 1
        rows[f"{name}_rating"] = np.where(rows[name] >= 0.5, "high", "low")
    rows = rows.assign(n=1 + case % 3, w=1 + case % 5, clinic=case // 5, site=case // 30)
    rows = rows.assign(p_0=1 - rows.a, p_1=rows.a, sure=np.maximum(rows.a, 1 - rows.a))
    rows = rows.assign(day=np.take(["2026-01-31", "2026-02-28", "2026-03-31"], case // 20))
    return rows.assign(checked=rows.y.where(case % 7 > 1))


ROWS, READINGS = study(1), study(3)
AT_HALF = {"truth": "y", "score": "a", "threshold": 0.5, "data": ROWS}
PLAIN = {
    "report": AT_HALF,
    "threshold": {"truth": "y", "score": "a", "data": ROWS},
    "compare": AT_HALF | {"score": ["a", "b"]},
    "check": AT_HALF | {"min_sensitivity": 0.5},
    "monitor": AT_HALF | {"by": "day:month", "margin": 0.1},
    "errors": AT_HALF,
    "calibration": AT_HALF,
    "prevalence": AT_HALF | {"truth": "checked", "verified": "at-random"},
    "table": {"truth": "y", "test": "a>=0.5", "data": ROWS},
    "pool": {"data": ROWS[4:10].assign(tp=10 * ROWS.n, fn=ROWS.w, fp=ROWS.case, tn=40)},
    "sample-size": {"sensitivity": 0.9, "half_width": 0.05},
}
NO_SCORE = {"score": None, "threshold": None}
NO_ROWS = NO_SCORE | {"truth": None, "data": None, "verified": None, "test": None}
CALLS = NO_SCORE | {"prediction": "a_call"}
BASELINE = {"baseline": ROWS.assign(a=ROWS.b), "id": "case", "margin": 0.1}
COSTS = {"cost_fn": 5, "cost_fp": 1}
# For each option, the keywords with which it is used. None takes a keyword of `PLAIN` away.
USES = {
    "prediction": CALLS,
    "direction": {"direction": "lower"},
    "class_score": NO_SCORE | {"class_score": "p_*"},
    "softmax": NO_SCORE | {"class_score": "p_*", "softmax": True},
    "label_confidence": CALLS | {"label_confidence": "sure"},
    "truth_data": {"truth_data": ROWS[["case", "y", "checked"]], "id": "case"},
    "where": {"where": "case>=4"},
    "counts": NO_ROWS | {"counts": "tp=20,fn=5,fp=5,tn=30"},
    "positive": {"positive": 1},
    "negative": {"positive": 1, "negative": 0},
    "one_vs_rest": {"positive": 1, "one_vs_rest": True},
    "inconclusive": CALLS
    | {"prediction": "n", "positive": 1, "negative": [0, 2], "inconclusive": 3},
    "labels": CALLS | {"labels": [0, 1, 2]},
    "order": {"score": "a_rating", "order": ["low", "high"], "threshold": "high"},
    "background": CALLS | {"background": 0},
    "other_labels": CALLS | {"other_labels": "missing"},
    "merge": {"merge": {"ill": [1]}, "positive": "ill"},
    "label_separator": CALLS | {"label_separator": ";"},
    "missing": {"truth": "checked", "missing": "drop"},
    "recode": {"recode": "y:0=0"},
    "test": NO_SCORE | {"test": "a>=0.5"},
    "events": {"truth": None, "events": "y", "frequency": "n"},
    "model": {"data": READINGS, "model": "reader", "id": "case"},
    "resolution": {"resolution": 0.01},
    "frequency": {"frequency": "n"},
    "weight": {"weight": "w"},
    "cluster": {"cluster": "clinic"},
    "strata": {"weight": "w", "strata": "site"},
    "by": {"by": "site"},
    "prevalence": {"prevalence": 0.1},
    "sensitivity": NO_ROWS | {"sensitivity": 0.9, "specificity": 0.8},
    "verified": {"truth": "checked", "verified": "at-random"},
    "population": {"truth": "y", "verified": None, "population": ROWS},
    "flagged": {"truth": "y", "verified": None, "flagged": "40/100"},
    "agreement": {"agreement": True},
    "reader": {"data": READINGS, "reader": "reader", "id": "case"},
    "run": {"data": READINGS, "run": "reader", "id": "case"},
    "fold": {"fold": "n"},
    "costs": NO_SCORE
    | {"class_score": "p_*", "costs": [[0, 1], [5, 0]], "labels": [0, 1], "rows": "truth"},
    "top_k": NO_SCORE | {"class_score": "p_*", "top_k": 1},
    "show": {"show": "fpr,auc"},
    "reference_group": {"by": "site", "reference_group": 0},
    "min_sensitivity": {"min_sensitivity": 0.6},
    "min_specificity": {"min_specificity": 0.6},
    "min_ppv": {"min_ppv": 0.2},
    "min_npv": {"min_npv": 0.5},
    "min_auc": {"min_auc": 0.6},
    "max_flagged_share": {"max_flagged_share": 0.7},
    "max_flagged": {"max_flagged": 40},
    "require": {"require": "f1>=0.3"},
    "max_gap": {"by": "site", "max_gap": {"fpr": 0.3}},
    "cost_fn": COSTS,
    "cost_fp": COSTS | {"cost_fp": "w"},
    "rule_out": {"rule_out": 0.8},
    "rule_in": {"rule_in": 0.8},
    "optimize": {"optimize": "f1"},
    "priority": {"priority": "sensitivity"},
    "combine": {"combine": True},
    "on_estimate": {"on_estimate": True},
    "method": {"method": "buderer"},
    "power": {"half_width": None, "min_sensitivity": 0.8, "power": 0.9},
    "auc": {"auc": 0.8},
    "against": {"half_width": None, "against": 0.7},
    "disagree": {"half_width": None, "against": 0.7, "disagree": 0.3},
    "dropout": {"dropout": 0.1},
    "column": {"column": "site"},
    "top": {"top": 2},
    "slice": {"slice": "site"},
    "baseline": BASELINE,
    "baseline_threshold": BASELINE | {"baseline_threshold": 0.4},
    "wait": {"wait": 20},
    "horizon": {"horizon": 2},
    "interval": {"interval": "jeffreys"},
    "auc_interval": {"auc_interval": "delong"},
    "conventional": {"conventional": True},
    "partial_specificity": {"partial_specificity": (0.7, 1)},
    "partial_sensitivity": {"partial_sensitivity": (0.7, 1)},
    "all": {"all": True},
}
IN_OTHER_USES = "data truth score threshold id specificity half_width margin"
# These say how a file is read or a result is worded, or are a number that every method takes.
LEFT_OUT = "matrix rows na sheet encoding accept name title level seed config json out safe plot"
COSTS_IN_A_CHECK = {"require": "expected_cost<=2"}


def keywords_of(command):
    return inspect.signature(COMMANDS[command].job).parameters


def run(command, *names):
    given = dict(PLAIN[command])
    for name in names:
        given |= USES[name]
    if command == "check" and given.keys() & {"cost_fn", "costs"}:
        given |= COSTS_IN_A_CHECK
    if command == "check" and "top_k" in given:
        given |= {"require": "top_k_accuracy>=0.5"}
    if command == "monitor" and given["by"] != "day:month":
        given["by"] = ["day:month", given["by"]]
    if command == "compare":  # it needs two models
        second = {"a_call": "b_call", "a_rating": "b_rating"}
        for name in ("prediction", "score"):
            if isinstance(column := given.get(name), str) and column in second:
                given[name] = [column, second[column]]
    taken = {name: x for name, x in given.items() if x is not None and name in keywords_of(command)}
    result = COMMANDS[command].job(**taken)
    json.dumps(result.to_dict(), allow_nan=False)
    return str(result)


def test_every_option_is_tried_or_left_out_by_name():
    assert sorted([*USES, *IN_OTHER_USES.split(), *LEFT_OUT.split()]) == sorted(OPTIONS)


@pytest.mark.parametrize("clash", CLASHES, ids=lambda each: each.reason)
def test_a_clash_is_refused_with_its_reason(clash):
    for pair in product(clash.these.split(), clash.those.split()):
        own = {"matrix": {"matrix": "a.csv"}, "specificity": USES["sensitivity"], "score": {}}
        own |= {"truth": {"truth": "y"}, "test": {"test": "a>1"}}
        first, second = ((USES | own)[name] for name in pair)
        given = first | second | ({"score": "a"} if "score" in pair else {})
        with pytest.raises(InputError, match="do not go together") as refusal:
            Options(**{name: x for name, x in given.items() if x is not None})
        assert any(each.reason in str(refusal.value) for each in CLASHES)


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("part", range(4))
def test_two_options_give_a_result_or_a_refusal(command, part):
    pairs = list(combinations((name for name in USES if name in keywords_of(command)), 2))
    faults, results = {}, 0
    with few_draws():
        for pair in pairs[part::4]:
            try:
                text, results = run(command, *pair), results + 1
            except InputError as error:
                text = str(error)
            except Exception as error:
                faults[pair] = repr(error)
                continue
            if found := re.search(r".*(\bnan\b|[:(a-z] ?None\b|None[.,)]).*", text):
                faults[pair] = found[0]
    assert not faults
    assert results or command == "sample-size"


def test_predictions_that_share_their_class_scores_are_compared_by_their_calls():
    assert "b_call minus a_call" in run("compare", "prediction", "class_score")
