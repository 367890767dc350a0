"""Small synthetic sets whose truth is known."""

import numpy as np
import pyarrow as pa


def customers(rows=120, seed=0, first_id=1):
    """Good exactly when income is above 50, or the region is north."""
    random = np.random.default_rng(seed)
    income = random.integers(0, 1000, rows) / 10
    region = random.choice(["north", "south", "west"], rows)
    return pa.table(
        {
            "customer": np.arange(first_id, first_id + rows),
            "income": income,
            "age": pa.array(random.integers(18, 80, rows), mask=random.random(rows) < 0.1),
            "region": region,
            "risk": np.where((income > 50) | (region == "north"), "good", "bad"),
        }
    )


def new_cases(rows=20, seed=1, first_id=1001):
    return customers(rows, seed, first_id).drop_columns("risk")


def snapshot(dataset):
    """Every training and test row, by plain SQL."""
    return {side: dataset.sql(f"SELECT * FROM {side} ORDER BY 1") for side in ("train", "test")}


def ids_in(dataset, side):
    return [next(iter(row.values())) for row in dataset.sql(f"SELECT * FROM {side} ORDER BY 1")]


def other(label):
    return {"good": "bad", "bad": "good"}[label]
