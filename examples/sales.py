"""A small pandas program to try Fuelbox with: `fuelbox run examples/sales.py`."""

import numpy as np
import pandas as pd

random = np.random.default_rng(1)
orders = pd.DataFrame(
    {
        "region": random.choice(["east", "north", "south", "west"], 100_000),
        "cents": random.integers(100, 500_000, 100_000),
    }
)
print(orders.groupby("region")["cents"].agg(["count", "sum", "median"]))
