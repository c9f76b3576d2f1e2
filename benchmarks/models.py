"""Sweeps, runs, folds and abstention, by simulation. Needs scikit-learn.

    python -m benchmarks.models [sweeps] [runs] [folds] [abstention] [--effort E]

The figures are in percent. No method was tuned on these populations.
"""

from functools import partial
from itertools import product

import numpy as np
from scipy.special import expit, softmax
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import sensspec
from benchmarks.simulation import run_studies

FEATURES = 6
LEARNERS = {
    "logistic": lambda seed: LogisticRegression(solver="liblinear"),
    "tree": lambda seed: DecisionTreeClassifier(random_state=seed),
    "5 neighbours": lambda seed: KNeighborsClassifier(algorithm="kd_tree"),
    "forest": lambda seed: RandomForestClassifier(8, random_state=seed),
    "extra trees": lambda seed: ExtraTreesClassifier(3, max_depth=4, random_state=seed),
}
# The log odds of a positive. The two halves of the features play the same part.
SIGNALS = {
    "none": lambda x: 0 * x[:, 0],
    "linear": lambda x: 1.2 * (x[:, 0] + x[:, 3]) + 0.5 * (x[:, 1] + x[:, 4]) - 1,
    "curved": lambda x: 2 * (x[:, 0] * x[:, 1] + x[:, 3] * x[:, 4]) + x[:, 2] + x[:, 5],
}
HALVES = slice(0, 3), slice(3, 6)


def draw(signal, cases, rng):
    x = rng.normal(size=(cases, FEATURES))
    return x, (rng.random(cases) < expit(SIGNALS[signal](x))).astype(int)


def fitted(learner, x, y, rng):
    model = LEARNERS[learner](int(rng.integers(2**31))).fit(x, y)
    return lambda new: model.predict_proba(new)[:, 1]


def percent(outcomes):
    return f"{100 * np.mean(outcomes):.1f}"


def sweep(setting, samples):
    """Models that share part of their noise. They are all equal, or the first has a lead."""
    (models, cases, priority), rng = setting, np.random.default_rng(1)

    def ranking(lead):
        y = np.arange(cases) % 3 == 0
        noise = 0.7 * rng.normal(size=cases) + 0.7 * rng.normal(size=(models, cases))
        scores = noise + np.outer(1.5 + lead * (np.arange(models) == 0), y - 0.5)
        data = {"y": y} | {f"m{at}": each for at, each in enumerate(scores)}
        cut = {} if priority == "auc" else {"threshold": 0}
        found = sensspec.compare("y", score="m*", data=data, priority=priority, **cut)
        return {rank.model: rank.tied for rank in found.ranking}

    equal = [not all(ranking(0).values()) for _ in range(samples)]
    slight = [ranking(0.05)["m0"] for _ in range(samples // 2)]
    clear = [sum(ranking(0.6).values()) == 1 for _ in range(samples // 4)]
    return *setting, *map(percent, (equal, slight, clear))


def runs(setting, samples):
    """One training set and one test set. The weaker recipe lacks one useful feature."""
    (learner, seeds, cases), rng = setting, np.random.default_rng(2)
    found = []
    for _ in range(samples):
        (x, y), (new, truth) = draw("linear", 300, rng), draw("linear", cases, rng)
        recipes = {"a": slice(0, 6), "b": slice(0, 6), "weak": slice(1, 6)}
        scores = {
            name: np.concatenate(
                [fitted(learner, x[:, own], y, rng)(new[:, own]) for _ in range(seeds)]
            )
            for name, own in recipes.items()
        }
        design = {"run": np.arange(seeds).repeat(cases), "id": np.tile(np.arange(cases), seeds)}

        def is_told_apart(other, scores=scores, truth=truth, **more):
            rows = cases * (seeds if more else 1)
            pair = {name: scores[name][:rows] for name in ("a", other)}
            return sensspec.compare(np.resize(truth, rows), score=pair, **more).conclusive

        ways = {}, design, {"run": design["run"]}
        found.append([is_told_apart(other, **way) for other in ("b", "weak") for way in ways])
    return *setting, *map(percent, np.transpose(found))


def true_values(truth, scores):
    is_right = (scores >= 0.5) == truth
    return roc_auc_score(truth, scores), is_right.mean(), is_right[truth == 1].mean()


def folds(setting, samples):
    """The true value is that of the folds' models on new cases: in this sample, or over all."""
    (learner, signal, cases, size, repeats), rng = setting, np.random.default_rng(3)
    found, true, verdicts = [], [], []
    for _ in range(samples):
        (x, y), (new, truth) = draw(signal, cases, rng), draw(signal, 3_000, rng)
        fold, scores = np.zeros((repeats, cases), int), np.zeros((3, repeats, cases))
        later = []
        for repeat in range(repeats):
            splits = StratifiedKFold(size, shuffle=True, random_state=repeat).split(x, y)
            for number, (train, test) in enumerate(splits):
                fold[repeat, test] = number
                for own, features in zip(scores, (*HALVES, slice(None)), strict=True):
                    model = fitted(learner, x[train, features], y[train], rng)
                    own[repeat, test] = model(x[test, features])
                later.append(true_values(truth, model(new)))
        true.append(np.mean(later, axis=0))
        design = {
            "fold": fold.ravel(),
            "run": np.arange(repeats).repeat(cases) if repeats > 1 else None,
        }
        labels, (a, b, whole) = np.tile(y, repeats), scores.reshape(3, -1)
        report = partial(sensspec.report, labels, score=whole, threshold=0.5)
        reports = report(**design), report(**design, conventional=True), report()
        found.append(
            [[(e.lower, e.upper) for e in map(r.measures.get, FOLD_MEASURES)] for r in reports]
        )
        verdicts.append(
            [
                sensspec.compare(
                    labels, score={"a": a, "b": other}, conventional=way, **design
                ).conclusive
                for other in (b, whole)
                for way in (False, True)
            ]
        )
    lower, upper = np.moveaxis(found, (3, 1), (0, 1))
    own, usual = (
        100 * ((lower <= x) & (x <= upper)).mean(axis=1) for x in (true, np.mean(true, 0))
    )
    worst = (f"{x:.1f}" for x in (*own.min(axis=1), *usual[0], usual[1].min()))
    return *setting, *worst, *map(percent, np.transpose(verdicts))


def abstention(setting, samples):
    """Logits favour the true class, and some labels are noise, however sure the model is."""
    (cases, floor, noise, digits), rng = setting, np.random.default_rng(4)

    def answers(size):
        y = rng.integers(0, 4, size)
        chances = softmax(2 * (rng.normal(size=(size, 4)) + 2.2 * np.eye(4)[y]), axis=1)
        return np.where(rng.random(size) < noise, rng.integers(0, 4, size), y), chances.round(
            digits
        )

    truth, chances = answers(2_000_000)
    order = np.argsort(chances.max(axis=1))
    confidence = chances.max(axis=1)[order]
    right = np.cumsum((chances.argmax(axis=1) == truth)[order][::-1])[::-1]
    accuracy = right / np.arange(len(right), 0, -1)
    found = []
    for _ in range(samples):
        y, scores = answers(cases)
        choice = sensspec.choose_threshold(y, class_score=scores, require=f"accuracy>={floor}")
        cuts = [
            x and min(confidence.searchsorted(x.threshold), len(right) - 1)
            for x in (choice.guaranteed, choice.in_sample)
        ]
        broken = [cut is not None and accuracy[cut] < floor for cut in cuts]
        found.append([*broken, 0 if cuts[0] is None else 1 - cuts[0] / len(right)])
    return *setting, *map(percent, np.transpose(found)), percent(accuracy >= floor)


FOLD_MEASURES = "auc", "accuracy", "sensitivity"
CROSS_VALIDATIONS = [
    *product(list(LEARNERS)[:3], SIGNALS, [100], [5], [1]),
    *product(list(LEARNERS)[:3], ["curved"], [400], [10], [1]),
    ("tree", "linear", 200, 5, 3),
    ("tree", "linear", 200, 2, 1),
    ("forest", "linear", 200, 5, 1),
]
# The function, its settings, its samples, and the heads of its columns.
STUDIES = {
    "sweeps": (
        sweep,
        [(3, 90, "auc"), (20, 90, "auc"), (20, 900, "auc"), (8, 300, "accuracy"), (8, 300, "f1")],
        600,
        "Models; Cases; Measure; Equal, told apart; True best kept; Clear best alone",
    ),
    "runs": (
        runs,
        [("extra trees", 3, 1_000), ("extra trees", 5, 300), ("tree", 3, 1_000), ("tree", 10, 300)],
        400,
        "Learner; Seeds; Cases; Equal, told apart: one seed; with IDs; without; "
        "Power: one seed; with IDs; without",
    ),
    "folds": (
        folds,
        CROSS_VALIDATIONS,
        300,
        "Learner; Signal; Cases; Folds; Repeats; Worst coverage of these fits; conventional; "
        "no folds; Coverage over all training sets: AUC; accuracy; sensitivity; "
        "conventional, worst; "
        "Equal, told apart; conventional; Power; conventional",
    ),
    "abstention": (
        abstention,
        [(300, 0.95, 0, 6), (3_000, 0.99, 0, 6), (3_000, 0.95, 0.05, 6), (1_000, 0.97, 0.02, 2)],
        1_000,
        "Cases; Floor; Noise; Digits; Guarantee broken; Best in sample broken; Answered; At most",
    ),
}


if __name__ == "__main__":
    run_studies(__doc__, STUDIES)
