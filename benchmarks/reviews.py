"""Coverage of `pool`, and the power of the plans of `sample-size`, by simulation.

    python -m benchmarks.reviews [STUDY ...] [--effort E]

The figures are in percent, and coverage is the mean / worst of the populations. A plan is judged
by the job that would analyse its study.
"""

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

import sensspec
from benchmarks.simulation import run_studies

RATES = "sensitivity", "specificity"
POPULATIONS = 6


def drawn_population(rng):
    """Return mean logits, their covariance, and the usual number of positives in a study."""
    spreads, correlation = rng.uniform(0.1, 1.3, 2), rng.uniform(-0.8, 0.1)
    between = np.outer(spreads, spreads) * np.array([[1, correlation], [correlation, 1]])
    return logit(rng.uniform(0.6, 0.96, 2)), between, 10 ** rng.uniform(1.2, 2.2)


def review(population, studies, rng):
    means, between, size = population
    rates = expit(rng.multivariate_normal(means, between, studies))
    cases = np.ceil(size * rng.lognormal(0, 0.7, (studies, 2)) * [1, 3]).astype(int)
    hits = rng.binomial(cases, rates)
    return dict(zip(("tp", "tn", "fn", "fp"), (*hits.T, *(cases - hits).T), strict=True))


def coverage_in(population, studies, samples, rng):
    """Return the coverage of each summary rate and each new study's, and the share with no fit."""
    (means, between, _), found = population, []
    for _ in range(samples):
        try:
            result = sensspec.pool(review(population, studies, rng))
        except sensspec.InputError:
            continue
        summary = [result.measures[x] for x in RATES]
        ends = logit(np.array([[x.lower, x.upper] for x in result.new_study.values()]))
        held = np.diff(ndtr((ends - means[:, None]) / np.sqrt(np.diag(between))[:, None]))
        covered = (x.lower <= y <= x.upper for x, y in zip(summary, expit(means), strict=True))
        found.append([*covered, *held.ravel()])
    return *np.mean(found, axis=0), 1 - len(found) / samples


def coverage(studies, samples):
    rng = np.random.default_rng(studies)
    populations = (drawn_population(np.random.default_rng([2027, x])) for x in range(POPULATIONS))
    found = 100 * np.array([coverage_in(each, studies, samples, rng) for each in populations])
    both = (f"{x.mean():.1f} / {x.min():.1f}" for x in (found[:, :2], found[:, 2:4]))
    return studies, *both, f"{found[:, 4].max():.1f}"


def equal_subgroups(studies, samples):
    rng, found = np.random.default_rng(studies), []
    for _ in range(samples):
        sheet = review(drawn_population(rng), studies, rng) | {"arm": np.arange(studies) % 2}
        try:
            ps = sensspec.pool(sheet, by="arm").group_differences.values()
        except sensspec.InputError:
            continue
        found.append(any(p < 0.05 for p in ps))
    return studies, f"{100 * np.mean(found):.1f}"


def shows_floor_of_auc(aim, plan, rng):
    truth = np.repeat([1, 0], [plan.positives, plan.negatives])
    scores = rng.normal(truth * 2**0.5 * ndtri(aim["auc"]))
    return sensspec.check(truth, score=scores, min_auc=aim["min_auc"]).verdict == "pass"


def shows_difference(aim, plan, rng):
    new, old, cases = aim["sensitivity"], aim["against"], plan.positives
    more = {"margin": {"sensitivity": aim["margin"]}} if "margin" in aim else {}
    if "disagree" in aim:
        gains, losses = ((aim["disagree"] + sign * (new - old)) / 2 for sign in (1, -1))
        kinds = rng.choice(4, cases, p=[new - gains, gains, losses, 1 - new - losses])
        calls = {"old": kinds % 2 == 0, "new": kinds < 2}
        calls = {name: np.r_[own, [False] * 50] for name, own in calls.items()}
        given = {"truth": np.arange(cases + 50) < cases, "prediction": calls}
    else:
        hits = zip(("old", "new"), rng.binomial(cases, [old, new]), strict=True)
        given = {"counts": [f"{x}:tp={y},fn={cases - y},fp=5,tn=45" for x, y in hits]}
    result = sensspec.compare(**given, **more or {"priority": "sensitivity"})
    if more:
        return result.non_inferiority[0].verdict == "non-inferior"
    return result.preferred == "new" and result.conclusive


def power(aim, samples):
    plan, rng = sensspec.sample_size(**aim), np.random.default_rng(3)
    shows = shows_floor_of_auc if "auc" in aim else shows_difference
    reached = np.mean([shows(aim, plan, rng) for _ in range(samples)])
    return ", ".join(f"{x} {y}" for x, y in aim.items()), plan.positives, f"{100 * reached:.1f}"


PLANS = [
    {"auc": 0.9, "min_auc": 0.8},
    {"auc": 0.75, "min_auc": 0.65, "prevalence": 0.1},
    {"auc": 0.97, "min_auc": 0.93, "prevalence": 0.3},
    {"sensitivity": 0.9, "against": 0.8, "disagree": 0.15},
    {"sensitivity": 0.7, "against": 0.55, "disagree": 0.35},
    {"sensitivity": 0.9, "against": 0.9, "disagree": 0.08, "margin": 0.05},
    {"sensitivity": 0.82, "against": 0.8, "disagree": 0.2, "margin": 0.1},
    {"sensitivity": 0.9, "against": 0.8},
    {"sensitivity": 0.95, "against": 0.95, "margin": 0.05},
]
STUDIES = {
    "power": (power, PLANS, 1_000, "Plan for 80% power; Positives; Power"),
    "coverage": (
        coverage,
        [3, 5, 10, 30],
        300,
        "Studies; Summary; New study; No fit",
    ),
    "subgroups": (equal_subgroups, [8, 20], 400, "Studies; Equal subgroups told apart"),
}


if __name__ == "__main__":
    run_studies(__doc__, STUDIES)
