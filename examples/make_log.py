"""Write log.csv: a made-up model's results in use, counted for each week. Needs pandas.

From 29 June 2026 it misses more of the fraud by phone. The labels of the last two weeks are not in.
"""

from pathlib import Path

import numpy as np
import pandas as pd

SEED = 0


def main():
    rng, rows = np.random.default_rng(SEED), []
    sundays = pd.date_range("2026-01-04", periods=40, freq="7D")
    for day in sundays:
        for channel, payments in ("web", 4_000), ("phone", 2_000):
            frauds = rng.binomial(payments, 0.025)
            is_broken = channel == "phone" and day >= pd.Timestamp("2026-06-29")
            caught = rng.binomial(frauds, 0.6 if is_broken else 0.9)
            alarms = rng.binomial(payments - frauds, 0.02)
            cells = {(1, 1): caught, (1, 0): frauds - caught, (0, 1): alarms}
            cells[0, 0] = payments - frauds - alarms
            for (fraud, flagged), count in cells.items():
                truth = "" if day >= sundays[-2] else fraud
                rows.append((day.date(), channel, truth, flagged, count))
    columns = ["day", "channel", "fraud", "flagged", "payments"]
    log = pd.DataFrame(rows, columns=columns).groupby(columns[:-1], sort=False).sum()
    log.to_csv(Path(__file__).with_name("log.csv"))


if __name__ == "__main__":
    main()
