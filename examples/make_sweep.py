"""Write sweep.csv, seeds.csv and tickets.csv: made-up outputs of many models. Needs pandas."""

from pathlib import Path

import numpy as np
import pandas as pd

SEED = 0
HERE = Path(__file__).parent
URGENCY = ["low", "mid", "high"]


def main():
    rng = np.random.default_rng(SEED)

    def risks(churned, hardness, skill):
        noise = 0.9 * hardness + 0.45 * rng.normal(size=len(churned))
        return (1 / (1 + np.exp(1 - skill * (churned - 0.5) - noise))).round(3)

    churned, hardness = (rng.random(500) < 0.3).astype(int), rng.normal(size=500)
    skills = {
        "linear": 0.9,
        "tree": 0.7,
        "knn": 1.0,
        "forest": 1.5,
        "boosted": 1.6,
        "network": 1.45,
    }
    sweep = {f"p_{name}": risks(churned, hardness, skill) for name, skill in skills.items()}
    pd.DataFrame({"churned": churned, **sweep}).to_csv(HERE / "sweep.csv", index=False)

    churned, hardness = (rng.random(300) < 0.3).astype(int), rng.normal(size=300)
    runs = [
        pd.DataFrame({"seed": seed, "customer": range(1, 301), "churned": churned}).assign(
            **{
                x: risks(churned, hardness, skills[x] + rng.normal(0, 0.1))
                for x in ("forest", "boosted")
            }
        )
        for seed in (1, 2, 3, 4)
    ]
    pd.concat(runs).to_csv(HERE / "seeds.csv", index=False)

    urgency = rng.choice(3, 1_000, p=[0.5, 0.35, 0.15])
    logits = np.log([0.5, 0.35, 0.15]) + 2.2 * (
        rng.normal(size=(1_000, 3)) + 2.2 * np.eye(3)[urgency]
    )
    chances = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    tickets = pd.DataFrame(chances.round(4), columns=[f"p_{name}" for name in URGENCY])
    tickets.insert(0, "urgency", np.take(URGENCY, urgency))
    tickets.insert(0, "fold", np.arange(1_000) % 5 + 1)
    tickets.to_csv(HERE / "tickets.csv", index=False)


if __name__ == "__main__":
    main()
