"""How often `compare` is conclusive when each model gets its own threshold.

    python -m benchmarks.own_thresholds [--studies 1000] [--draws 2000] [--only WORD]

Scores are normal in each class, and a fifth of the cases are positive. Between models that are
equally good at the requirement, a comparison should be conclusive in at most 6% of studies. `naive`
is the same comparison with the chosen thresholds taken as given. `covers` is how often the interval
holds the true difference.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special

import sensspec
from sensspec.inference import own_thresholds

PREVALENCE, SHIFT = 0.2, 1.8
# The aims, and the measure that then decides.
AIMS: dict[str, tuple[dict[str, Any], str]] = {
    "sensitivity": ({"min_sensitivity": 0.9}, "specificity"),
    "specificity": ({"min_specificity": 0.95}, "sensitivity"),
    "ppv": ({"min_ppv": 0.75}, "sensitivity"),
    "budget": ({"max_flagged_share": 0.15}, "sensitivity"),
    "costs": ({"cost_fn": 5, "cost_fp": 1}, "expected_cost"),
    "two floors": ({"min_sensitivity": 0.8, "min_specificity": 0.8}, "youden"),
}


class Setting(NamedTuple):
    """The positives of model b have this `spread`. Model a is better by a shift of `lead`.

    The cases come in so many `clusters`, if any. `weighted` keeps a third of the low scorers.
    """

    aim: str
    positives: int
    correlation: float
    spread: float = 1.0
    lead: float = 0.0
    clusters: int = 0
    weighted: bool = False

    @property
    def kind(self) -> str:
        traits = {
            "better": self.lead,
            "other shape": self.spread != 1,
            "clusters": self.clusters,
            "weights": self.weighted,
        }
        return next((name for name, has in traits.items() if has), "same shape")


def true_best(aim: str, shift: float, spread: float) -> float:
    """The deciding measure at the best threshold in the population."""
    cuts = np.linspace(-4, 6, 20_001)
    found, cleared = special.ndtr((shift - cuts) / spread), special.ndtr(cuts)
    flagged = PREVALENCE * found + (1 - PREVALENCE) * (1 - cleared)
    if aim == "costs":
        return float((5 * PREVALENCE * (1 - found) + (1 - PREVALENCE) * (1 - cleared)).min())
    value, allowed = {
        "sensitivity": (cleared, found >= 0.9),
        "specificity": (found, cleared >= 0.95),
        "ppv": (found, PREVALENCE * found >= 0.75 * flagged),
        "budget": (found, flagged <= 0.15),
        "two floors": (found + cleared - 1, (found >= 0.8) & (cleared >= 0.8)),
    }[aim]
    return float(value[allowed].max(initial=0))


def equal_shift(aim: str, spread: float) -> float:
    """The shift at which a model of this spread is as good as model a."""
    if spread == 1:
        return SHIFT
    target = true_best(aim, SHIFT, 1)
    return float(optimize.brentq(lambda x: true_best(aim, x, spread) - target, 1, 4))


def study(setting: Setting, shift: float, rng: np.random.Generator) -> dict[str, Any]:
    size, link = round(setting.positives / PREVALENCE), setting.correlation
    truth, design = rng.random(size) < PREVALENCE, {}
    noise = rng.normal(size=(2, size))
    if setting.clusters:
        design["cluster"] = rng.integers(setting.clusters, size=size)
        shared = rng.normal(size=(2, 2, setting.clusters))[:, 1 * truth, design["cluster"]]
        noise = 0.3**0.5 * shared + 0.7**0.5 * noise
    a = noise[0] + (SHIFT + setting.lead) * truth
    b = link * noise[0] + (1 - link**2) ** 0.5 * noise[1]
    b = np.where(truth, shift + setting.spread * b, b)
    if setting.weighted:
        weight = np.where(a + b < 1.5, 3.0, 1.0)
        kept = rng.random(size) < 1 / weight
        truth, a, b, design = truth[kept], a[kept], b[kept], {"weight": weight[kept]}
    return {"truth": truth, "score": {"a": a, "b": b}, **design}


def rates(setting: Setting, studies: int) -> list[float]:
    """The shares of studies that are conclusive, that the naive test calls so, and that cover."""
    (aims, goal), shift = AIMS[setting.aim], equal_shift(setting.aim, setting.spread)
    true = true_best(setting.aim, SHIFT + setting.lead, 1) - true_best(setting.aim, SHIFT, 1)
    rng, outcomes = np.random.default_rng(list(repr(setting).encode())), []
    for seed in range(studies):
        given = study(setting, shift, rng)
        own = sensspec.compare(**given, **aims, seed=seed)
        thresholds = [model.threshold for model in own.models.values()]
        goal_alone = aims if setting.aim == "costs" else {"priority": goal}
        naive = sensspec.compare(**given, **goal_alone, threshold=thresholds, seed=seed)
        found = own.differences[0].measures[goal]
        right = [x.conclusive and (x.preferred == "a" or not setting.lead) for x in (own, naive)]
        outcomes.append([*right, found.lower <= true <= found.upper])
    return list(np.mean(outcomes, axis=0))


def rates_in_groups(setting: Setting, groups: int, studies: int) -> list[float]:
    """The shares of studies in which some group is conclusive, with and without the allowance."""
    aims, outcomes = AIMS[setting.aim][0], []
    rng = np.random.default_rng([groups, *repr(setting).encode()])
    for seed in range(studies):
        given = study(setting, SHIFT, rng)
        given["by"] = np.arange(len(given["truth"])) % groups
        own = sensspec.compare(**given, **aims, seed=seed)
        thresholds = [model.threshold for model in own.models.values()]
        naive = sensspec.compare(**given, priority=AIMS[setting.aim][1], threshold=thresholds)
        outcomes.append([any(group.conclusive for group in x.groups) for x in (own, naive)])
    return list(np.mean(outcomes, axis=0))


def settings() -> Iterator[Setting]:
    for aim in list(AIMS)[:4]:
        for positives in (50, 300, 2_000):
            yield from (Setting(aim, positives, link) for link in (0.5, 0.9))
        yield Setting(aim, 50, 0.9, spread=1.6)
        yield Setting(aim, 300, 0.5, spread=1.6)
        yield Setting(aim, 300, 0.9, lead=0.25)
    yield from (Setting("costs", 50, 0.9, spread=1.6), Setting("costs", 300, 0.5))
    yield Setting("two floors", 300, 0.5)
    yield Setting("sensitivity", 300, 0.5, clusters=40)
    yield Setting("sensitivity", 300, 0.5, weighted=True)


def show(shares: Any, *setting: str) -> None:
    print("|", " | ".join([*setting, *(f"{share:.1%}" for share in shares)]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1_000)
    parser.add_argument("--only", default="", help="an aim, a kind of models, or groups")
    parser.add_argument("--draws", type=int, default=own_thresholds.DRAWS, help="fewer are faster")
    asked, pooled = parser.parse_args(), defaultdict(list)
    own_thresholds.DRAWS = asked.draws
    print("| Aim | Models | Positives | Correlation | Conclusive | Naive | Covers |")
    print("| --- " * 7 + "|")
    for each in settings():
        if asked.only in ("", each.aim, each.kind):
            found = rates(each, asked.studies)
            show(found, each.aim, each.kind, f"{each.positives:,}", str(each.correlation))
            pooled[each.aim, "better" if each.lead else "equal"].append(found)
    for (aim, kind), some in pooled.items():
        show(np.mean(some, axis=0), aim, kind, "all", "all")
    if asked.only in ("", "groups"):
        for aim, groups in product(("sensitivity", "ppv"), (2, 6)):
            found = rates_in_groups(Setting(aim, 300, 0.5), groups, asked.studies)
            show(found, aim, f"same shape, in any of {groups} groups", "300", "0.5")


if __name__ == "__main__":
    main()
