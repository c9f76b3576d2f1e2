"""The JSON of each command on each task under each design, to show that a change moves no number.

    python -m benchmarks.grid before.json     # on the old code: saves the results
    python -m benchmarks.grid before.json     # on the new code: lists what differs, with status 1

A combination that is refused is saved with its message. One that is no longer refused is listed,
and is no difference.
"""

import json
import math
import sys
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import sensspec

Keywords = dict[str, Any]

_READERS, _CASES = 3, 240
_TOLERANCE = 1e-9

# For each task: the keywords of one model, and those of two.
TASKS: dict[str, tuple[Keywords, Keywords]] = {
    "predictions": ({"prediction": "a_call"}, {"prediction": ["a_call", "b_call"]}),
    "scores": ({"score": "a"}, {"score": ["a", "b"]}),
    "scores at a threshold": (
        {"score": "a", "threshold": 0.5},
        {"score": ["a", "b"], "threshold": 0.5},
    ),
    "classes": (
        {"truth": "grade", "prediction": "a_grade"},
        {"truth": "grade", "prediction": ["a_grade", "b_grade"]},
    ),
    "class scores": ({"truth": "grade", "class_score": "p_*"}, {}),
    "labels": ({"truth": ["ill", "other"], "score": ["a", "b"], "threshold": 0.5}, {}),
}
DESIGNS: dict[str, Keywords] = {
    "independent": {},
    "weights": {"weight": "weight"},
    "clusters": {"cluster": "clinic"},
    "weights and clusters": {"weight": "weight", "cluster": "clinic"},
    "strata": {"weight": "weight", "strata": "site"},
    "conventional": {"weight": "weight", "cluster": "clinic", "conventional": True},
    "groups": {"by": "site"},
    "groups in clusters": {"by": "site", "cluster": "clinic"},
    "a prevalence": {"prevalence": 0.05},
    "verified": {"truth": "verified", "verified": "at-random"},
    "readers": {"reader": "reader", "id": "case"},
}
JOBS: dict[str, tuple[Callable[..., Any], Keywords]] = {
    "report": (sensspec.report, {}),
    "threshold": (sensspec.choose_threshold, {"min_sensitivity": 0.8}),
    "compare": (sensspec.compare, {}),
    "check": (sensspec.check, {"min_sensitivity": 0.6, "require": "f1>=0.5"}),
    "check of the AUC": (sensspec.check, {"min_auc": 0.7}),
    "errors": (sensspec.list_errors, {"slice": "site", "top": 2}),
    "calibration": (sensspec.calibration, {}),
    "prevalence": (sensspec.estimate_prevalence, {}),
    "table": (sensspec.accuracy_table, {}),
}


def study() -> dict[str, Any]:
    """Return a seeded study in which each of some readers has read each case."""
    rng = np.random.default_rng(0)
    clinic = np.arange(_CASES) % 40
    hard = rng.normal(0, 0.5, 40)[clinic]
    ill, grade = rng.random(_CASES) < 0.4, rng.integers(3, size=_CASES)
    of_cases = {
        "case": np.arange(_CASES),
        "clinic": clinic,
        "site": np.arange(_CASES) // 80,
        "weight": rng.choice([1.0, 2.0, 6.0], _CASES),
        "ill": ill * 1,
        "other": (rng.random(_CASES) < 0.3) * 1,
        "grade": grade,
        "signal": (2 * ill - 1) * (1 + hard) + rng.normal(size=_CASES),
    }
    data: dict[str, Any] = {name: np.tile(values, _READERS) for name, values in of_cases.items()}
    data["reader"], size = np.arange(_READERS).repeat(_CASES), _READERS * _CASES
    for model, noise in ("a", 0.5), ("b", 1.0):
        data[model] = 1 / (1 + np.exp(-data["signal"] - rng.normal(0, noise, size)))
        data[f"{model}_call"] = (data[model] >= 0.5) * 1
        logits = 2 * np.eye(3)[data["grade"]] + rng.normal(0, 1 + noise, (size, 3))
        data[f"{model}_grade"] = logits.argmax(axis=1)
    data |= {f"p_{k}": np.exp(logits[:, k]) / np.exp(logits).sum(axis=1) for k in range(3)}
    is_verified = rng.random(size) < np.where(data["a_call"], 0.9, 0.4)
    return data | {"verified": np.where(is_verified, data["ill"], np.nan)}


def results() -> Iterator[tuple[str, Any]]:
    data = study()
    for name, task, design in product(JOBS, TASKS, DESIGNS):
        (job, aims), models = JOBS[name], TASKS[task][name == "compare"]
        keywords = {"truth": "ill", "data": data} | models | DESIGNS[design] | aims
        if not models or not keywords.keys() <= set(job.__code__.co_varnames):
            continue
        try:
            yield f"{name} / {task} / {design}", job(**keywords).to_dict()
        except sensspec.InputError as error:
            yield f"{name} / {task} / {design}", str(error)


def differences(old: Any, new: Any, path: str) -> Iterator[str]:
    """Yield each value that `new` lacks or has changed. New keys are no difference."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key), f"{path}.{key}")
    elif isinstance(old, float) and isinstance(new, float):
        yield from [] if math.isclose(old, new, rel_tol=_TOLERANCE, abs_tol=1e-12) else [path]
    elif old != new:
        yield path


def main(path: Path) -> int:
    new = json.loads(json.dumps(dict(results())))
    refused = [name for name, result in new.items() if isinstance(result, str)]
    print(f"{len(new)} combinations, of which {len(refused)} are refused.")
    if not path.exists():
        path.write_text(json.dumps(new), "utf-8")
        return 0
    changed = []
    for name, old in json.loads(path.read_text("utf-8")).items():
        if not isinstance(old, str):
            changed += differences(old, new.get(name), name)
        elif name not in refused:
            print(f"No longer refused: {name}")
    print(*changed, f"{len(changed)} values differ.", sep="\n")
    return int(bool(changed))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
