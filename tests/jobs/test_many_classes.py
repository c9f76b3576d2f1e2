"""Top classes, costs, abstention and whole sets of labels, held to scikit-learn and arithmetic."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import sensspec
from sensspec import InputError
from tests.conftest import ROOT

TICKETS = pd.read_csv(ROOT / "examples" / "tickets.csv")
CLASSES = ["low", "mid", "high"]
TRUTH, CHANCES = TICKETS.urgency.map(CLASSES.index).to_numpy(), TICKETS.filter(like="p_").to_numpy()
COSTS = np.array([[0, 1, 2.5], [5, 0, 1], [20, 5, 0]])
FRAME = pd.DataFrame(COSTS, CLASSES, CLASSES)
SCORED = {"truth": "urgency", "class_score": "p_*", "data": TICKETS}
IS_RIGHT, CONFIDENCE = CHANCES.argmax(axis=1) == TRUTH, CHANCES.max(axis=1)


def test_an_array_a_frame_and_batches_give_one_result():
    expected = metrics.confusion_matrix(TRUTH, CHANCES.argmax(axis=1)).tolist()
    halves = [(TRUTH[x], CHANCES[x]) for x in (slice(0, 3), slice(3, None))]
    found = [
        sensspec.report(TRUTH, class_score=CHANCES).matrix,
        sensspec.report(TICKETS.urgency, class_score=CHANCES, labels=CLASSES).matrix,
        sensspec.report(TICKETS.urgency, class_score=pd.DataFrame(CHANCES, columns=CLASSES)).matrix,
        sensspec.report([y for y, _ in halves], class_score=[p for _, p in halves]).matrix,
        sum(sensspec.confusion_matrix(y, p) for y, p in halves),
    ]
    assert [each.to_numpy(rows="truth").tolist() for each in found] == [expected] * 5


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"class_score": CHANCES, "labels": [0, 1]}, "has 3 columns"),
        ({"class_score": CHANCES[:, 0]}, "a column for each class"),
        ({"class_score": CHANCES, "top_k": 3}, "from 1 to 2"),
        ({"class_score": CHANCES, "costs": COSTS}, "which way round"),
        ({"class_score": CHANCES, "costs": -COSTS, "rows": "truth"}, "no cost"),
        ({"class_score": CHANCES, "costs": FRAME, "rows": "truth"}, "no cost for the true class 0"),
        (
            {"class_score": CHANCES, "costs": COSTS, "rows": "truth", "threshold": 0.9},
            "for the prediction",
        ),
    ],
)
def test_what_does_not_fit_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        sensspec.report(TRUTH, **given)


def test_top_k_is_that_of_scikit_learn_and_a_tie_counts_against():
    untied = CHANCES + np.random.default_rng(0).random(CHANCES.shape) * 1e-9
    found = sensspec.report(TRUTH, class_score=untied, top_k=2).measures.top_k_accuracy
    assert found.value == metrics.top_k_accuracy_score(TRUTH, untied, k=2)
    level = sensspec.report([0, 1, 2], class_score=np.full((3, 3), 1 / 3), top_k=2)
    assert level.measures.top_k_accuracy.value == 0


def test_costs_are_read_by_their_labels_either_way_round(tmp_path):
    FRAME.T.iloc[::-1].to_csv(path := tmp_path / "costs.csv", sep=";", decimal=",")
    for costs, rows in (FRAME, "truth"), (path, "prediction"):
        found = sensspec.report(**SCORED, costs=costs, rows=rows).measures
        assert found.expected_cost.value == pytest.approx(
            COSTS[TRUTH, CHANCES.argmax(axis=1)].mean()
        )
        cheapest = (CHANCES @ COSTS).argmin(axis=1)
        assert found.cheapest_class_cost.value == pytest.approx(COSTS[TRUTH, cheapest].mean())


def test_costs_decide_a_comparison_against_accuracy():
    calls = {"likeliest": CHANCES.argmax(axis=1), "cheapest": (CHANCES @ COSTS).argmin(axis=1)}
    found = sensspec.compare(TRUTH, calls, costs=COSTS, rows="truth", labels=[0, 1, 2])
    overall = found.differences[-1].measures
    assert (found.preferred, found.conclusive) == ("cheapest", True) and overall.accuracy.value > 0
    gap = np.mean(COSTS[TRUTH, calls["likeliest"]] - COSTS[TRUTH, calls["cheapest"]])
    assert overall.expected_cost.value == pytest.approx(gap)


def test_the_threshold_for_abstaining_answers_the_most_and_can_be_typed_back(tmp_path):
    choice = sensspec.choose_threshold(**SCORED, require="accuracy>=97%")
    lowest = min(x for x in np.unique(CONFIDENCE) if IS_RIGHT[x <= CONFIDENCE].mean() >= 0.97)
    assert choice.in_sample.threshold == lowest < choice.guaranteed.threshold
    again = sensspec.report(**SCORED, threshold=choice.guaranteed.threshold).answered
    assert again == choice.guaranteed.answered
    assert again.accuracy.value == IS_RIGHT[choice.guaranteed.threshold <= CONFIDENCE].mean()
    choice.save(tmp_path / "choice.json")
    assert sensspec.load(tmp_path / "choice.json").guaranteed.answered == again


def test_few_cases_give_no_guarantee_and_the_finding_says_so():
    choice = sensspec.choose_threshold(
        TRUTH[:40], class_score=CHANCES[:40], require="accuracy>=99%"
    )
    assert choice.guaranteed is None and "no guarantee" in " ".join(str(choice).split())


def test_several_labels_for_abstaining_are_one():
    found = sensspec.report(
        list("abcca"), ["a", "?!", "a", "c", "skip"], inconclusive=["skip", "?!"]
    )
    assert (found.answered.share.value, found.answered.accuracy.value) == (3 / 5, 2 / 3)
    assert list(found.classes) == ["a", "b", "c"]


def test_exact_match_and_hamming_loss_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.random((200, 4)) < 0.3
    called = truth ^ (rng.random((200, 4)) < 0.1)
    found = sensspec.report(truth, called).measures
    assert found.exact_match.value == metrics.accuracy_score(truth, called)
    assert found.hamming_loss.value == pytest.approx(metrics.hamming_loss(truth, called))
