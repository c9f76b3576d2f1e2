"""Seeded data, in the types that a scikit-learn classifier gives: int64 labels, float64 scores."""

import numpy as np

MILLION = 1_000_000
SEPARATION = 1.5  # between the classes' means, in standard deviations: an AUC of 0.856


def scored(rows: int, prevalence: float = 0.1, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The truth, and distinct scores between 0 and 1."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(rows) < prevalence).astype(np.int64)
    return truth, 1 / (1 + np.exp(1 - rng.standard_normal(rows) - SEPARATION * truth))


def labelled(rows: int) -> tuple[np.ndarray, np.ndarray]:
    truth, score = scored(rows)
    return truth, (score >= 0.5).astype(np.int64)


def cells(table) -> list[int]:
    """In the order of scikit-learn's `confusion_matrix(...).ravel()`."""
    return [table.tn, table.fp, table.fn, table.tp]
