"""Cases whose true risks are known."""

import numpy as np
from scipy.special import expit


def drawn(cases, *, mean=-1.0, spread=1.5, shift=0.0, slope=1.0, seed=0):
    """The events and a model's risks. The true logit is `shift` plus `slope` times the model's."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(mean, spread, cases)
    return rng.random(cases) < expit(shift + slope * logits), expit(logits)
