"""Write made-up data in which only some rows have a truth, and print the values that they hide."""

import numpy as np
from make_payments import write

ANSWERS, REVIEWED, PATIENTS = 3_000, 200, 2_000


def judged(rng: np.random.Generator) -> None:
    model = rng.choice(["large", "small"], ANSWERS)
    refusal = rng.random(ANSWERS) < np.where(model == "large", 0.08, 0.2)
    flagged = rng.random(ANSWERS) < np.where(refusal, 0.93, 0.1)
    labels, reviewed = np.array(["answer", "refusal"]), rng.permutation(ANSWERS) < REVIEWED
    review = np.where(reviewed, labels[refusal.astype(int)], "")
    write("judged.csv", model=model, judge=labels[flagged.astype(int)], reviewed=review)
    print(f"Refusals: {refusal.mean():.1%}")


def clinic(rng: np.random.Generator) -> None:
    cancer = rng.random(PATIENTS) < 0.2
    marker = rng.lognormal(np.where(cancer, 1.7, 0.9), 0.6).round(1)
    flagged = marker >= 4
    verified = rng.random(PATIENTS) < np.where(flagged, 0.8, 0.1)
    biopsy = np.where(verified, np.where(cancer, "cancer", "benign"), "")
    write("clinic.csv", marker=marker, biopsy=biopsy)
    print(f"Sensitivity {flagged[cancer].mean():.1%}, specificity {(~flagged)[~cancer].mean():.1%}")


if __name__ == "__main__":
    judged(np.random.default_rng(0))
    clinic(np.random.default_rng(1))
