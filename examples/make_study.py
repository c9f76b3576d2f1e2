"""Write a made-up study of tests for appendicitis, and a made-up study of readers."""

import numpy as np
from make_payments import write

PATIENTS, CASES, READERS = 320, 80, 4


def with_gaps(values: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(len(values)) < share, "", values.astype(str))


def study(rng: np.random.Generator) -> None:
    ill = (rng.random(PATIENTS) < 0.35).astype(int)
    signs = rng.normal(size=(4, PATIENTS)) + ill * np.array([[1.3], [1.1], [2.4], [1.7]])
    write(
        "study.csv",
        age=rng.integers(12, 80, PATIENTS),
        sex=rng.choice(["female", "male"], PATIENTS),
        crp=with_gaps(np.exp(2.4 + signs[0]).round().astype(int), 0.03, rng),
        wbc=(9 + 2.5 * signs[1]).round(1),
        scan=with_gaps(np.where(signs[2] > 1.3, "yes", "no"), 0.1, rng),
        rating=1 + np.digitize(signs[3], [-0.3, 0.5, 1.2, 2]),
        appendicitis=with_gaps(ill, 0.02, rng),
    )


def readers(rng: np.random.Generator) -> None:
    reader, case = np.divmod(np.arange(READERS * CASES), CASES)
    ill, hard, skill = (
        (case % 2 == 0).astype(int),
        rng.normal(0, 0.7, CASES),
        rng.normal(0, 0.2, READERS),
    )
    signs = (
        hard[case] + ill * (gain + skill[reader]) + rng.normal(0, 0.7, len(case))
        for gain in (1.3, 1.7)
    )
    alone, aided = (1 + np.digitize(each, [-0.3, 0.5, 1.2, 2]) for each in signs)
    write("readers.csv", reader=reader + 1, case=case + 1, cancer=ill, alone=alone, aided=aided)


if __name__ == "__main__":
    study(np.random.default_rng(0))
    readers(np.random.default_rng(0))
