"""A scikit-learn classifier whose threshold keeps its requirements on new data."""

import math
import warnings
from collections.abc import Callable
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, listed, option, quoted
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.guarantee import rests_on_sample_prevalence
from sensspec.inference.search import check_searchable, objective_of
from sensspec.jobs.threshold.job import choose_threshold
from sensspec.jobs.threshold.result import ThresholdChoice
from sensspec.jobs.threshold.text import costly_guarantee_note, unguaranteed_note
from sensspec.options import OPTIONS, Conditions, Options
from sensspec.tables.two_by_two import unwrap_table
from sensspec.values.checks import NOBODY, checked_choice, checked_share
from sensspec.values.labels import Label

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
    from sklearn.frozen import FrozenEstimator
    from sklearn.model_selection import train_test_split
    from sklearn.utils import assert_all_finite, column_or_1d, get_tags
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import type_of_target
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise ImportError(
        "sensspec.estimators needs scikit-learn 1.6 or later. Install it: "
        "pip install 'scikit-learn>=1.6'"
    ) from error

__all__ = ["ThresholdClassifier"]

ResponseMethod: TypeAlias = Literal["auto", "predict_proba", "decision_function"]


def _model_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class ThresholdClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier of two classes, with a threshold that `choose_threshold` picks for it.

    A clone of the `estimator` is fitted on some of the cases, and the threshold is chosen on the
    rest. The clone is not fitted again, so a guarantee is true of the very model that predicts. If
    there is no guarantee, `fit` warns and takes the best threshold in the sample. If no threshold
    meets the requirements, it raises `InputError`.

    Args:
        estimator: A classifier with `predict_proba` or `decision_function`. A `FrozenEstimator` is
            not fitted, and all the cases choose the threshold: they must be new to it.
        min_sensitivity: A floor on the share of positives found.
        min_specificity: A floor on the share of negatives cleared.
        min_ppv: A floor on the share of positive calls that are right.
        min_npv: A floor on the share of negative calls that are right.
        max_flagged_share: The largest share that may be flagged.
        require: A limit on any measure, such as 'f1>=0.8' or 'fpr<=5%'.
        cost_fn: The cost of a miss.
        cost_fp: The cost of a false alarm.
        optimize: The measure to make best, such as f1.
        prevalence: The share of positives where it will be used.
        level: The confidence of the guarantee.
        pos_label: The positive label; by default the one that sorts last.
        response_method: The method that gives the score; `auto` prefers `predict_proba`.
        validation_fraction: The share of the cases that is held out to choose the threshold.
        random_state: The seed of the split.

    Attributes:
        estimator_: The fitted classifier.
        threshold_: The lowest score of `pos_label` that is called positive; infinite if none is.
        choice_: The `ThresholdChoice` on the held-out cases.
        classes_: The two labels.

    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = make_classification(1000, random_state=0)
    >>> model = ThresholdClassifier(LogisticRegression(), min_sensitivity=0.9).fit(X, y)
    >>> model.threshold_ == model.choice_.guaranteed.threshold
    True
    """

    estimator_: Any
    threshold_: float
    choice_: ThresholdChoice
    classes_: NDArray[Any]

    def __init__(
        self,
        estimator: Any,
        *,
        min_sensitivity: float | None = None,
        min_specificity: float | None = None,
        min_ppv: float | None = None,
        min_npv: float | None = None,
        max_flagged_share: float | None = None,
        require: Conditions = None,
        cost_fn: float | None = None,
        cost_fp: float | None = None,
        optimize: str | None = None,
        prevalence: float | None = None,
        level: float = 0.95,
        pos_label: Label | None = None,
        response_method: ResponseMethod = "auto",
        validation_fraction: float = 0.3,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.min_sensitivity = min_sensitivity
        self.min_specificity = min_specificity
        self.min_ppv = min_ppv
        self.min_npv = min_npv
        self.max_flagged_share = max_flagged_share
        self.require = require
        self.cost_fn = cost_fn
        self.cost_fp = cost_fp
        self.optimize = optimize
        self.prevalence = prevalence
        self.level = level
        self.pos_label = pos_label
        self.response_method = response_method
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the estimator on some of the cases, and choose its threshold on the rest."""
        options = {name: x for name, x in self.get_params(deep=False).items() if name in OPTIONS}
        analysis, method = AnalysisSettings.of(Options(**options)), self._scoring_method()
        check_searchable(analysis)
        objective_of(analysis, self.optimize)  # a wrong name is refused before a long fit
        y = _checked_binary_target(y)
        classes = np.unique(y)
        positive = _positive_index(self.pos_label, classes)

        if isinstance(model := self.estimator, FrozenEstimator):
            check_is_fitted(model)
        else:
            X_train, X, y_train, y = self._split(X, y, analysis)
            model = clone(model).fit(X_train, y_train)
        if not np.array_equal(model.classes_, classes):
            known, given = (listed(map(quoted, x.tolist())) for x in (model.classes_, classes))
            raise InputError(f"The estimator's classes are {known}, and y has {given}.")

        scores = _scores(model, method, positive, X)
        choice = choose_threshold(y == classes[positive], scores, accept="maybe_missing", **options)
        self.threshold_ = _threshold_of(choice, analysis)
        self.estimator_, self.choice_, self.classes_ = model, choice, classes
        self._method, self._positive = method, positive
        self._rounding = _score_tolerance(np.asarray(scores), self.threshold_)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the positive label where the score is at least `threshold_`, else the other."""
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(np.intp)]

    @available_if(_model_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """Return the estimator's own probabilities, still calibrated. Cut them at `threshold_`."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return each score's distance from the threshold: above 0 for `classes_[1]`.

        Wrappers such as `OneVsRestClassifier` cut this at 0, and so keep the threshold.
        """
        check_is_fitted(self)
        scores = _scores(self.estimator_, self._method, self._positive, X)
        cut = self.threshold_ - self._rounding
        with np.errstate(invalid="ignore"):
            distance = np.nan_to_num(scores - cut, nan=0.0)
        distance[distance == 0] = np.finfo(np.float64).tiny  # a case at the threshold is positive
        return distance if self._positive else -distance

    @property
    def n_features_in_(self) -> Any:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def _scoring_method(self) -> str:
        auto, *methods = get_args(ResponseMethod)
        asked = checked_choice("response_method", self.response_method, (auto, *methods))
        wanted: list[str] = methods if asked == auto else [asked]
        if found := [name for name in wanted if hasattr(self.estimator, name)]:
            return found[0]
        raise InputError(
            f"{type(self.estimator).__name__} has no {listed(wanted, last='or')}, so there is no "
            f"score to put a threshold on. Give another estimator or {option('response_method')}."
        )

    def _split(self, X: Any, y: NDArray[Any], analysis: AnalysisSettings) -> Any:
        """Split into training and held-out cases, stratified where that is valid.

        Stratifying fixes the share of positives, which some guarantees take as random.
        """
        share = checked_share("validation_fraction", self.validation_fraction)
        strata = None if rests_on_sample_prevalence(analysis) else y
        parts = train_test_split(
            X, y, test_size=share, random_state=self.random_state, stratify=strata
        )
        if any(len(np.unique(labels)) < 2 for labels in parts[2:]):
            raise InputError(
                f"With {option('validation_fraction', share)}, one part of the {len(y):,} cases "
                "has only one class. Give more cases of the rarer class."
            )
        return parts


def _checked_binary_target(y: Any) -> NDArray[Any]:
    labels: NDArray[Any] = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    if (kind := type_of_target(labels, input_name="y", raise_unknown=True)) != "binary":
        # scikit-learn's checks ask for these words.
        raise InputError(
            f"Only binary classification is supported, and y is {kind}. Give y == label for one "
            "class against the rest."
        )
    if len(np.unique(labels)) < 2:
        raise InputError("y has one class or none. Give both positives and negatives.")
    return labels


def _positive_index(pos_label: Label | None, classes: NDArray[Any]) -> int:
    """Return the index of the positive class, with a warning if it has to be guessed."""
    labels = classes.tolist()
    if pos_label is None:
        if labels not in ([0, 1], [-1, 1]):
            message = f"{quoted(labels[1])} is taken as positive, as it sorts last."
            warnings.warn(f"{message} Say which is: {option('pos_label', labels[1])}", stacklevel=3)
        return 1
    if pos_label not in labels:
        known = listed(map(quoted, labels), last="or")
        raise InputError(f"{option('pos_label', pos_label)} is not in y. Give {known}.")
    return int(labels.index(pos_label))


def _scores(model: Any, method: str, positive: int, X: Any) -> NDArray[np.float64]:
    """Return the model's scores for the class at index `positive`."""
    found = np.asarray(getattr(model, method)(X), np.float64)
    if found.ndim == 2:
        return found[:, positive]
    return found if positive else -found


def _score_tolerance(scores: NDArray[Any], threshold: float) -> float:
    """Return how far below the threshold a score may fall and still count as positive.

    The threshold is one case's score, whose last digits can change with the batch it is in.
    """
    if not math.isfinite(threshold):
        return 0.0
    gap = threshold - float(scores[scores < threshold].astype(np.float64).max(initial=-math.inf))
    return min(1e-12 * abs(threshold), gap / 4)


def _threshold_of(choice: ThresholdChoice, analysis: AnalysisSettings) -> float:
    """Return the guaranteed threshold, or else warn and return the best one in the sample."""
    cases = f"the {choice.input.cases:,} held-out cases"
    if choice.in_sample is None:
        missed = listed(map(str, analysis.unmet(unwrap_table(choice.nearest.counts))))
        rates = choice.nearest.measures
        raise InputError(
            f"No threshold meets the requirements on {cases}. The nearest has a sensitivity of "
            f"{rates.sensitivity.value:.1%} and a specificity of {rates.specificity.value:.1%}, "
            f"and falls short of {missed}. Ask for less, or give a better estimator."
        )
    point, caveats = choice.guaranteed, [costly_guarantee_note(choice), unguaranteed_note(analysis)]
    if point is None or choice.guaranteed_note:
        point = choice.in_sample
    if choice.guaranteed_note:
        caveats = [
            f"The threshold is the best on {cases}, and may well fall short on new ones. There is "
            f"no useful guarantee: {choice.guaranteed_note}."
        ]
    if message := " ".join(filter(None, caveats)):
        warnings.warn(message, stacklevel=3)
    return math.inf if point.threshold == NOBODY else float(point.threshold)
