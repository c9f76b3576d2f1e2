"""Draw calibration.png from made-up risks that are too low and too extreme."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit

import sensspec

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    logits = rng.normal(-2, 1.6, 3_000)
    events = rng.random(len(logits)) < expit(0.7 * logits)
    result = sensspec.calibration(events, {"A made-up model": expit(logits)}, threshold=0.2)
    figure = Figure(figsize=(10.5, 5.6), layout="constrained")
    for kind, ax in zip(("calibration", "decision"), figure.subplots(1, 2), strict=True):
        result.plot(kind, ax=ax)
    figure.savefig(Path(__file__).with_name("calibration.png"), dpi=90, bbox_inches="tight")
