"""Sweeps, runs and folds, held to scikit-learn and to plain arithmetic."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

import sensspec
from sensspec import InputError
from tests.conftest import ROOT

SWEEP, SEEDS, TICKETS = (
    pd.read_csv(ROOT / "examples" / f"{x}.csv") for x in ("sweep", "seeds", "tickets")
)
BY_SEED = [own for _, own in SEEDS.groupby("seed")]
RUNS = {"data": SEEDS, "run": "seed", "id": "customer"}
FOLDED = BY_SEED[0].assign(fold=np.arange(300) % 5)


def test_a_sweep_is_in_the_order_of_scikit_learn_and_agrees_with_all_pairs():
    columns = [x for x in SWEEP if x != "churned"]
    swept, listed = (sensspec.compare("churned", score=x, data=SWEEP) for x in ("p_*", columns))
    areas = {x: roc_auc_score(SWEEP.churned, SWEEP[x]) for x in columns}
    assert [x.model for x in swept.ranking] == sorted(areas, key=areas.get, reverse=True)
    assert [x.behind.value for x in swept.ranking] == pytest.approx(
        [max(areas.values()) - areas[x.model] for x in swept.ranking]
    )
    assert (
        [x.tied for x in swept.ranking]
        == [x.tied for x in listed.ranking]
        == [True] * 3 + [False] * 3
    )
    assert all(x.tied == (x.behind.lower <= 0) for x in swept.ranking[1:])
    assert (len(swept.differences), len(listed.differences)) == (5, 15)
    lowest = min((x.measures.auc for x in swept.differences), key=lambda each: each.p)
    assert lowest.p_adjusted == pytest.approx(15 * lowest.p)


def test_a_model_that_misses_a_requirement_is_never_the_best():
    found = sensspec.compare(
        "churned",
        score="p_*",
        data=SWEEP,
        threshold=0.4,
        priority="specificity",
        min_sensitivity=0.5,
    )
    assert found.ruled_out and not any(x.tied for x in found.ranking if x.model in found.ruled_out)
    assert found.ranking[0].model == found.preferred and "misses a requirement" in str(found)


def test_a_pattern_passes_over_the_truth_and_says_when_it_matches_nothing():
    assert len(sensspec.compare("churned", score="*", data=SWEEP).models) == 6
    with pytest.raises(InputError, match="matches no column"):
        sensspec.compare("churned", score="q_*", data=SWEEP)


def test_runs_with_ids_are_readers_by_another_name():
    given = {"truth": "churned", "score": ["forest", "boosted"], "data": SEEDS, "id": "customer"}
    runs, readers = sensspec.compare(run="seed", **given), sensspec.compare(reader="seed", **given)
    assert runs.differences[0].measures.auc == readers.differences[0].measures.auc
    assert runs.input.cases == 300 and list(runs.models["forest"].runs) == [1, 2, 3, 4]
    assert "reader" not in str(runs).lower()


def test_any_other_measure_adds_the_margin_of_the_runs_to_that_of_one_run():
    found = sensspec.report("churned", score="forest", **RUNS).measures.average_precision
    values = [average_precision_score(x.churned, x.forest) for x in BY_SEED]
    alone = [sensspec.report(x.churned, score=x.forest).measures.average_precision for x in BY_SEED]
    of_runs = stats.t.ppf(0.975, 3) * stats.sem(values)
    of_cases = np.mean([(x.upper - x.value) ** 2 for x in alone])
    assert found.value == pytest.approx(np.mean(values))
    assert found.upper - found.value == pytest.approx(math.sqrt(of_cases + of_runs**2))


def test_folds_widen_the_margin_by_the_factor_of_nadeau_and_bengio():
    given = {"truth": "churned", "score": "forest", "data": FOLDED}
    pooled, found = (sensspec.report(**given, fold=x).measures.auc for x in (None, "fold"))
    values = [roc_auc_score(x.churned, x.forest) for _, x in FOLDED.groupby("fold")]
    assert found.value == pytest.approx(np.mean(values))
    assert found.value - found.lower == pytest.approx(1.5 * (pooled.value - pooled.lower))
    published = sensspec.report(**given, fold="fold", conventional=True).measures.auc
    margin = stats.t.ppf(0.975, 4) * math.sqrt((1 / 5 + 1 / 4) * np.var(values, ddof=1))
    assert published.value - published.lower == pytest.approx(margin)


def test_repeats_never_narrow_an_interval():
    thrice = pd.concat(FOLDED.assign(seed=x) for x in range(3))
    once = sensspec.report("churned", score="forest", data=FOLDED, fold="fold").measures.auc
    found = sensspec.report("churned", score="forest", fold="fold", **RUNS | {"data": thrice})
    assert (found.measures.auc.lower, found.measures.auc.upper) == pytest.approx(
        (once.lower, once.upper)
    )
    assert found.input.cases == 300 and len(found.to_frame().run.dropna().unique()) == 3


def test_a_fold_without_a_class_is_left_out_with_a_note():
    found = sensspec.report([1, 0, 1, 0, 0, 0], score=[2, 1, 1, 2, 1, 1], fold=[1, 1, 2, 2, 3, 3])
    assert found.measures.auc.value == 0.5 and "1 of 3 folds" in found.measures.auc.note


@pytest.mark.slow
def test_several_classes_are_averaged_over_folds_and_checked():
    given = {"truth": "urgency", "class_score": "p_*", "data": TICKETS, "fold": "fold"}
    called = TICKETS.filter(like="p_").idxmax(axis=1).str[2:]
    each = [
        f1_score(x.urgency, called[x.index], average="macro") for _, x in TICKETS.groupby("fold")
    ]
    checked = sensspec.check(**given, require="macro_f1>=0.865")
    assert checked.requirements[0].estimate.value == pytest.approx(np.mean(each))
    assert checked.verdict == "inconclusive"
    assert sensspec.check(**given | {"fold": None}, require="macro_f1>=0.865").verdict == "pass"


def test_a_baseline_is_paired_by_id_and_run():
    old = SEEDS.assign(boosted=SEEDS.forest).sample(frac=1, random_state=0)
    found = sensspec.check("churned", score="boosted", baseline=old, margin={"auc": 0.05}, **RUNS)
    gains = [
        roc_auc_score(x.churned, x.boosted) - roc_auc_score(x.churned, x.forest) for x in BY_SEED
    ]
    assert found.requirements[0].estimate.value == pytest.approx(np.mean(gains))


@pytest.mark.parametrize(
    "explained", [{"run": "seed"}, {"cluster": "customer"}, {"where": "seed=1"}]
)
def test_repeated_ids_stop_a_job_until_an_option_explains_them(explained):
    given = {"truth": "churned", "score": "forest", "data": SEEDS, "id": "customer"}
    with pytest.raises(InputError, match=r"again in 900 rows.*ids_repeated"):
        sensspec.report(**given)
    assert not sensspec.report(**given, **explained).warnings


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"fold": "seed", "id": "customer"}, "An ID comes again"),
        ({"run": "seed", "where": "seed=1"}, "names only one run"),
        ({"run": "seed", "id": "forest"}, "truth differs between runs"),
    ],
)
def test_a_design_that_does_not_fit_the_rows_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        sensspec.report("churned", score="boosted", data=SEEDS, **given)
