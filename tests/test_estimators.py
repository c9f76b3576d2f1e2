"""The scikit-learn classifier with a chosen threshold."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_classifiers_train, check_estimator

from sensspec import InputError, choose_threshold
from sensspec.estimators import ThresholdClassifier
from sensspec.options import OPTIONS

without_warnings = pytest.mark.filterwarnings("error::UserWarning")


def cases(size, seed=0, shift=2.0):
    rng = np.random.default_rng(seed)
    y = (rng.random(size) < 0.4).astype(int)
    return np.c_[rng.normal(shift * y), rng.normal(size=size)], y


X, Y = cases(1000)


def fitted(x=X, y=Y, **keywords):
    return ThresholdClassifier(LogisticRegression(), **keywords).fit(x, y)


class Memoriser(ClassifierMixin, BaseEstimator):
    """It is perfect on the cases that it has seen, and scores any other by its first column."""

    def fit(self, x, y):
        self.classes_, self.seen_ = np.unique(y), dict(zip(x[:, 0], 200 * y - 100, strict=True))
        return self

    def decision_function(self, x):
        return np.array([self.seen_.get(value, value) for value in x[:, 0]], float)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("aims", [{}, {"min_sensitivity": 0.8}], ids=str)
def test_scikit_learns_checks(aims):
    why = "It expects predict to cut the probabilities at 0.5."
    model = ThresholdClassifier(LogisticRegression(), **aims)
    check_estimator(model, expected_failed_checks={"check_classifiers_train": why})


@pytest.mark.filterwarnings("ignore")
def test_the_rest_of_the_check_that_expects_a_cut_at_one_half(monkeypatch):
    monkeypatch.delattr(ThresholdClassifier, "predict_proba")
    check_classifiers_train("ThresholdClassifier", ThresholdClassifier(LogisticRegression()))


def test_it_takes_every_aim_but_a_count_of_the_held_out_cases_or_a_grey_zone():
    aims = {
        x
        for x in inspect.signature(choose_threshold).parameters
        if OPTIONS[x].panel == "Requirements and aims"
    }
    lacking = aims - set(inspect.signature(ThresholdClassifier).parameters)
    assert lacking == {"max_flagged", "rule_out", "rule_in"}


def test_the_guarantee_is_true_of_a_model_that_overfits():
    samples, failures = 100, 0
    for seed in range(samples):
        model = ThresholdClassifier(Memoriser(), min_sensitivity=0.8).fit(*cases(500, seed))
        assert (len(model.estimator_.seen_), model.choice_.input.cases) == (350, 150)
        failures += stats.norm.sf(model.threshold_ - 2) < 0.8
    assert failures <= stats.binom.ppf(0.99, samples, 0.05)


@pytest.mark.parametrize(
    ("aims", "stratified"),
    [
        ({"min_sensitivity": 0.5}, True),
        ({"min_ppv": 0.2, "prevalence": 0.1}, True),
        ({"min_ppv": 0.6}, False),
        ({"require": "flagged_share<=0.3"}, False),
    ],
    ids=str,
)
def test_the_split_is_random_where_the_guarantee_needs_it(aims, stratified):
    tables = (fitted(random_state=seed, **aims).choice_.in_sample.counts for seed in range(4))
    assert (len({table.tp + table.fn for table in tables}) == 1) == stratified


@without_warnings
@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
@pytest.mark.parametrize("positive", ["ill", "well"])
def test_a_frozen_model_chooses_on_all_the_cases(method, positive):
    names = np.array(["well", "ill"])
    x, y = cases(300, 1)
    frozen = FrozenEstimator(LogisticRegression().fit(x, names[y]))
    given = {"min_sensitivity": 0.9, "pos_label": positive, "response_method": method}
    model = ThresholdClassifier(frozen, **given).fit(X, names[Y])
    truth, counts = names[Y] == positive, model.choice_.guaranteed.counts
    tn, fp, fn, tp = confusion_matrix(truth, model.predict(X) == positive).ravel()
    assert (counts.tp, counts.fp, counts.fn, counts.tn) == (tp, fp, fn, tn)
    assert tp == stats.binom.isf(0.05, truth.sum(), 0.9) + 1
    assert tn > fp
    assert np.array_equal(model.predict_proba(X), frozen.predict_proba(X))
    assert np.array_equal(model.predict(X), model.classes_[1 * (model.decision_function(X) > 0)])


@without_warnings
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_in_a_pipeline_with_frames_and_after_pickling(frame):
    x, y = frame({"a": X[:, 0], "b": X[:, 1]}), frame({"y": Y})["y"]
    inner = make_pipeline(StandardScaler(), LogisticRegression())
    pipeline = make_pipeline(ThresholdClassifier(inner, min_ppv=0.7, cost_fn=5, cost_fp=1))
    again = pickle.loads(pickle.dumps(pipeline.fit(x, y)))
    model = again[-1]
    assert np.array_equal(again.predict(x), pipeline.predict_proba(x)[:, 1] >= model.threshold_)
    assert model.threshold_ == model.choice_.guaranteed.threshold
    assert model.choice_.guaranteed == pipeline[-1].choice_.guaranteed
    if hasattr(inner.fit(x, y), "feature_names_in_"):  # scikit-learn 1.6 sees none in a new Polars
        assert list(model.feature_names_in_) == ["a", "b"]


def test_in_a_search():
    grid = {"estimator__C": [0.1, 1], "min_sensitivity": [0.5, 0.8]}
    search = GridSearchCV(ThresholdClassifier(LogisticRegression()), grid, scoring="recall", cv=2)
    assert search.fit(X, Y).best_params_["min_sensitivity"] == 0.8


@pytest.mark.parametrize(
    ("aims", "why"),
    [
        ({"min_sensitivity": 0.99}, "at least 299 positives are needed"),
        ({"require": "f1>=0.5"}, "not guaranteed: F1"),
    ],
)
def test_with_no_guarantee_it_warns_and_takes_the_best_in_the_sample(aims, why):
    with pytest.warns(UserWarning, match=why):
        model = fitted(**aims)
    assert model.threshold_ == model.choice_.in_sample.threshold


def test_it_says_which_label_it_took_as_positive():
    with pytest.warns(UserWarning, match='"well" is taken as positive'):
        fitted(y=np.array(["well", "ill"])[Y])


def test_the_cheapest_can_be_to_flag_nobody():
    model = fitted(y=Y[::-1], cost_fn=0, cost_fp=1, random_state=1)
    assert model.choice_.in_sample.threshold == "nobody"
    assert model.threshold_ == np.inf and not model.predict(X).any()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"min_sensitivity": 0.99, "min_specificity": 0.99}, "No threshold meets"),
        ({"min_sensitivity": 90}, "min_sensitivity=0.9"),
        ({"pos_label": "ill"}, "Give 0 or 1"),
        ({"validation_fraction": 0}, "validation_fraction"),
        ({"response_method": "predict"}, "predict_proba"),
        ({"estimator": LinearRegression()}, "no score"),
        ({"estimator": FrozenEstimator(LogisticRegression().fit(X, Y + 1))}, "classes are 1 and 2"),
        ({"y": np.arange(1000) % 3}, "Only binary"),
        ({"y": np.arange(1000) == 0, "min_ppv": 0.5}, "only one class"),
    ],
)
def test_refusals(keywords, message):
    given = {"estimator": LogisticRegression(), "y": Y, **keywords}
    y = given.pop("y")
    with pytest.raises(InputError, match=message):
        ThresholdClassifier(**given).fit(X, y)


def test_scikit_learn_is_optional():
    code = "import sys; sys.modules['sklearn'] = None; import sensspec; print('ok')"
    command = [sys.executable, "-c", f"{code}; import sensspec.estimators"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.stdout == "ok\n"
    assert "pip install 'scikit-learn>=1.6'" in ran.stderr
