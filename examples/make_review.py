"""Write review.csv: made-up studies of one test. Two report only their rates. Needs pandas."""

from pathlib import Path

import numpy as np
import pandas as pd

SEED = 3
NAMES = [
    "Alder",
    "Beech",
    "Cedar",
    "Elm",
    "Fir",
    "Hazel",
    "Larch",
    "Maple",
    "Oak",
    "Pine",
    "Rowan",
    "Yew",
]


def main():
    rng, rows = np.random.default_rng(SEED), []
    for number, name in enumerate(NAMES):
        setting = "hospital" if number % 2 else "primary care"
        positives, negatives = int(rng.integers(20, 120)), int(rng.integers(60, 500))
        means = [2.0, 1.1] if setting == "hospital" else [1.6, 2.0]
        logits = rng.multivariate_normal(means, [[0.3, -0.12], [-0.12, 0.2]], method="cholesky")
        tp, tn = rng.binomial([positives, negatives], 1 / (1 + np.exp(-logits)))
        row = {"TP": tp, "FP": negatives - tn, "FN": positives - tp, "TN": tn}
        if number in (4, 9):
            rates = {"sensitivity": f"{tp / positives:.1%}", "specificity": f"{tn / negatives:.1%}"}
            row = rates | {"positives": positives, "negatives": negatives}
        rows.append({"study": name, "year": 2010 + number, "setting": setting} | row)
    pd.DataFrame(rows, dtype=object).to_csv(Path(__file__).with_name("review.csv"), index=False)


if __name__ == "__main__":
    main()
