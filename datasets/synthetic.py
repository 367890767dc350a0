"""Synthetic sets, drawn from made-up formulas. No row describes a real device or person.

A seed chooses the rows and never the formula, so two seeds make a training and a test set.
The label is the last column.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

_BLOCK_ROWS = 20_000


@dataclass(frozen=True)
class Recipe:
    """How to draw a set, a block of rows at a time."""

    draw: Callable[[np.random.Generator, np.ndarray], dict[str, np.ndarray | pa.Array]]
    rows: int

    def __call__(self, rows: int | None = None, seed: int = 0) -> pa.Table:
        return pa.Table.from_batches(self.batches(rows, seed)).combine_chunks()

    def batches(self, rows: int | None = None, seed: int = 0) -> Iterator[pa.RecordBatch]:
        """The same rows as a call gives, without holding them all."""
        rows = self.rows if rows is None else rows
        random = np.random.default_rng(seed)
        for start in range(0, max(rows, 1), _BLOCK_ROWS):
            numbers = np.arange(start, min(start + _BLOCK_ROWS, rows))
            yield pa.record_batch(self.draw(random, numbers))


def _draw_modems(random: np.random.Generator, numbers: np.ndarray) -> dict:
    """Line readings of cable modems. Four hidden faults drive both readings and quality."""
    n = len(numbers)
    attenuation = random.normal(0, 1, n)
    ingress = random.gamma(1.5, 0.7, n)
    echo = random.gamma(1.2, 0.8, n)
    congestion = random.beta(2, 4, n)

    def noise(deviation: float) -> np.ndarray:
        return random.normal(0, deviation, n)

    down_power = 1 - 5 * attenuation + noise(0.8)
    up_power = 43 + 3.5 * attenuation + 0.6 * ingress + noise(1.2)
    down_snr = 40 - 1.6 * np.logaddexp(0, 2 * attenuation) - 1.2 * echo + noise(0.6)
    up_snr = 36 - 3.5 * ingress - 0.7 * echo + noise(0.7)
    corrected = 30 * _logistic((33 - down_snr) / 1.5 + noise(0.5))
    uncorrected = 8 * _logistic((26 - up_snr) / 2 + (31 - down_snr) / 4 + noise(0.5))
    latency = 9 + 90 * congestion**2 + random.gamma(2, 1.2, n)
    readings = {
        "downstream_power_dbmv": down_power,
        "downstream_snr_db": down_snr,
        "upstream_power_dbmv": up_power,
        "upstream_snr_db": up_snr,
        "corrected_percent": corrected,
        "uncorrected_percent": uncorrected,
        "microreflection_dbc": -36 + 24 * np.tanh(echo / 4) + noise(1.5),
        "latency_ms": latency,
        "jitter_ms": 0.12 * latency * np.exp(0.3 * ingress + noise(0.25)),
    }
    trouble = (
        np.maximum(np.abs(down_power) - 6, 0) / 3
        + np.maximum(up_power - 48, 0) / 2
        + np.maximum(np.maximum(38 - down_snr, 34 - up_snr), 0) / 2.5
        + 5 * congestion**2 * (0.5 + 0.5 * ingress)
        + noise(0.15)
    )
    grades = pa.array(["good", "fair", "poor", "failing"])
    quality = grades.take(np.digitize(trouble, [1.5, 2.8, 4.5]))
    return {name: values.round(2) for name, values in readings.items()} | {"quality": quality}


def _draw_wide(random: np.random.Generator, numbers: np.ndarray) -> dict:
    """210 columns: five noisy readings each of 42 hidden factors, of which six matter."""
    factors = random.normal(size=(42, len(numbers)))
    readings = np.tile(factors, (5, 1)) + random.normal(0, 0.3, (210, len(numbers)))
    a, b, c, d, e, f = factors[::7]
    score = 1.5 * a - b + c * d + np.abs(e) + np.maximum(f, 0) + random.normal(0, 0.3, len(a))
    columns = {f"x{index}": values.round(4) for index, values in enumerate(readings, 1)}
    return columns | {"label": pa.array(np.where(score > 1.8, "positive", "negative"))}


def _draw_loans(random: np.random.Generator, numbers: np.ndarray) -> dict:
    """Loans that go bad for three plain reasons, and now and then for none."""
    n = len(numbers)
    income = random.lognormal(np.log(48_000), 0.4, n).round(-2)
    amount = random.lognormal(np.log(12_000), 0.55, n).round(-2)
    credit_score = random.normal(680, 65, n).clip(300, 850).round()
    years_employed = random.gamma(2, 3, n).round()
    purpose = random.choice(["car", "home", "education", "business"], n, p=[0.35, 0.3, 0.15, 0.2])
    housing = random.choice(["rent", "mortgage", "own"], n, p=[0.45, 0.4, 0.15])
    has_guarantor = random.random(n) < 0.25
    applied_on = np.datetime64("2024-01-01") + random.integers(0, 731, n)

    poor_credit = _logistic((615 - credit_score) / 8) * ~has_guarantor
    overstretched = _logistic((amount / income - 0.5) / 0.03)
    young_business = (purpose == "business") * _logistic((3.5 - years_employed) / 0.5)
    sound = (1 - poor_credit) * (1 - overstretched) * (1 - young_business)
    repaid = random.random(n) < 0.05 + 0.92 * sound
    return {
        "loan_id": numbers + 1001,
        "income": pa.array(income, mask=random.random(n) < 0.03),
        "amount": amount,
        "credit_score": credit_score,
        "years_employed": pa.array(years_employed, mask=random.random(n) < 0.06),
        "purpose": pa.array(purpose),
        "housing": pa.array(housing),
        "has_guarantor": has_guarantor,
        "applied_on": pa.array(applied_on),
        "repaid": pa.array(np.where(repaid, "yes", "no")),
    }


def _logistic(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)


modem = Recipe(_draw_modems, rows=409_802)
wide = Recipe(_draw_wide, rows=10_228)
loans = Recipe(_draw_loans, rows=2_000)

RECIPES = {"modem": modem, "wide": wide, "loans": loans}
