"""How often the search for slices names one in pure noise, and how often it finds a planted one.

python -m benchmarks.slices [--studies N]
"""

import argparse
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import norm

import sensspec

SLICES = ["device", "land", "age"]
PLANTED = "land", 0
ERROR_RATE, PLANTED_RATE = 0.1, 0.4


class Setting(NamedTuple):
    """`weights` are `lognormal`, or those of a study that keeps few of the `cleared` cases.

    With `clusters`, `correlation` is that of two cases' latent difficulty in one cluster, and the
    columns are the same `throughout` a cluster or vary within it.
    """

    cases: int
    prevalence: float = 0.3
    classes: int = 2
    weights: str | None = None
    clusters: int = 0
    correlation: float = 0.3
    throughout: bool = False


SETTINGS = {
    "300 cases": Setting(300),
    "3,000 cases": Setting(3_000),
    "20,000 cases, 2% positive": Setting(20_000, 0.02),
    "3,000 cases, 5 classes": Setting(3_000, classes=5),
    "3,000 cases, lognormal weights": Setting(3_000, weights="lognormal"),
    "10,000 cases, a fifth of the cleared kept": Setting(10_000, weights="cleared"),
    "3,000 cases in 30 clusters, columns vary within": Setting(3_000, clusters=30),
    "3,000 cases in 30 clusters, columns of clusters": Setting(3_000, clusters=30, throughout=True),
    "3,000 cases in 300 clusters, columns of clusters": Setting(
        3_000, clusters=300, throughout=True
    ),
    "3,000 cases in 100 clusters, and weights": Setting(3_000, weights="lognormal", clusters=100),
}


def study(setting: Setting, rng: np.random.Generator, *, planted: bool) -> dict[str, Any]:
    """The keywords of one data set. The planted slice holds an eighth of the cases."""
    size = setting.cases
    cluster = rng.integers(setting.clusters or 1, size=size)
    units = setting.clusters if setting.throughout else size
    data = {
        "device": rng.choice(3, units, p=[0.7, 0.25, 0.05]),
        "land": rng.permutation(units) % 8,
        "age": rng.normal(50, 15, units).round(),
    }
    if setting.throughout:
        data = {name: values[cluster] for name, values in data.items()}
    if setting.classes == 2:
        truth = (rng.random(size) < setting.prevalence).astype(int)
    else:
        truth = rng.integers(setting.classes, size=size)
    difficulty = rng.normal(size=size)
    if setting.clusters:
        shared = rng.normal(size=setting.clusters)[cluster]
        difficulty = (
            setting.correlation**0.5 * shared + (1 - setting.correlation) ** 0.5 * difficulty
        )
    is_hard = planted & (data[PLANTED[0]] == PLANTED[1]) & ((truth == 1) | (setting.classes > 2))
    wrong = difficulty < np.where(is_hard, *norm.ppf([PLANTED_RATE, ERROR_RATE]))
    data |= {"y": truth, "p": (truth + wrong) % setting.classes, "cluster": cluster}
    if setting.weights == "lognormal":
        data["weight"] = rng.lognormal(0, 1, size)
    if setting.weights == "cleared":
        data["weight"] = np.where(data["p"] == 1, 1.0, 5.0)
        kept = rng.random(size) < 1 / data["weight"]
        data = {name: values[kept] for name, values in data.items()}
    design = {
        "weight": setting.weights and "weight",
        "cluster": "cluster" if setting.clusters else None,
    }
    return {"truth": "y", "prediction": "p", "data": data, **design}


def share_named(setting: Setting, studies: int, *, planted: bool) -> float:
    """The share of studies that name the planted slice; with none planted, that name any."""
    rng, named = np.random.default_rng(planted), 0
    for _ in range(studies):
        found = sensspec.list_errors(**study(setting, rng, planted=planted), slice=SLICES, top=0)
        slices = [(each.column, each.value) for each in found.slices]
        named += PLANTED in slices if planted else bool(slices)
    return named / studies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--studies", type=int, default=400, help="of noise, times 3 if plain; a fifth planted"
    )
    studies = parser.parse_args().studies
    print("| Data | Names a slice in noise | Finds the planted one |\n| --- | --: | --: |")
    for name, setting in SETTINGS.items():
        is_quick = not (setting.weights or setting.clusters)
        size = 3 * studies if is_quick else studies
        noise = share_named(setting, size, planted=False)
        found = share_named(setting, studies // 5, planted=True)
        print(f"| {name} | {noise:.1%} of {size:,} | {found:.0%} |", flush=True)


if __name__ == "__main__":
    main()
