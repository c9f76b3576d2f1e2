"""Write breast_cancer.csv: out-of-fold scores of two models. Needs scikit-learn.

Each case is scored by models that were fitted without it, so the scores show how the models do on
new cases. README.md in this folder credits the data.
"""

import csv
from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SEED = 0


def main():
    data = load_breast_cancer()
    diagnosis = data.target_names[data.target]
    folds = StratifiedKFold(10, shuffle=True, random_state=SEED)
    models = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "forest": RandomForestClassifier(500, random_state=SEED),
    }
    malignant = diagnosis == "malignant"
    scores = [
        cross_val_predict(model, data.data, malignant, cv=folds, method="predict_proba")[:, 1]
        for model in models.values()
    ]
    with Path(__file__).with_name("breast_cancer.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["case", "diagnosis", *models])
        for case, (label, *row) in enumerate(zip(diagnosis, *scores, strict=True), 1):
            writer.writerow([case, label, *(f"{score:.6g}" for score in row)])


if __name__ == "__main__":
    main()
