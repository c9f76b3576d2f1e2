"""Write made-up payments, and the risks that two made-up models give them."""

import csv
from pathlib import Path

import numpy as np

PAYMENTS = 3_000


def write(name: str, **columns: np.ndarray) -> None:
    with open(Path(__file__).with_name(name), "w", newline="") as file:
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(columns)
        rows.writerows(zip(*columns.values(), strict=True))


def main() -> None:
    rng, payment = np.random.default_rng(0), np.arange(1, PAYMENTS + 1)
    fraud = (rng.random(PAYMENTS) < 0.2).astype(int)
    day = np.datetime64("2026-01-01") + np.sort(rng.integers(0, 181, PAYMENTS))
    channel = rng.choice(["app", "phone", "web"], PAYMENTS, p=[0.45, 0.15, 0.4])
    amount = rng.lognormal(4, 0.9, PAYMENTS).round(2)
    write("payments.csv", payment=payment, day=day, channel=channel, amount=amount, fraud=fraud)
    shared = rng.normal(size=PAYMENTS) - fraud * (channel == "phone")
    for name, skill in (("released.csv", 2.8), ("candidate.csv", 3.2)):
        logit = skill * (fraud - 0.55) + shared + rng.normal(0, 0.3, PAYMENTS)
        write(name, payment=payment, risk=(1 / (1 + np.exp(-logit))).round(3))


if __name__ == "__main__":
    main()
