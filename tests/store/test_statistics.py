"""The views against pandas and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

import fdt
from fdt.datasets.synthetic import loans

NUMBERS = ["income", "amount", "credit_score", "years_employed", "constant"]


@pytest.fixture
def frame():
    return loans(300).to_pandas().assign(constant=7.0)


@pytest.fixture
def dataset(target, name, frame):
    return fdt.connect(target).load(name, frame, id="loan_id", target="repaid")


def values_of(frame):
    """Each feature as the views group it, with "gap" for NULL."""
    dates = pd.to_datetime(frame.applied_on)
    values = {
        "purpose": frame.purpose,
        "housing": frame.housing,
        "has_guarantor": frame.has_guarantor.map({True: "true", False: "false"}),
        "applied_on (weekday)": dates.dt.day_name(),
        "applied_on (month)": dates.dt.month_name(),
    }
    for column in NUMBERS:
        x = frame[column]
        step = np.minimum(np.floor((x - x.min()) / (x.max() - x.min() or 1) * 5), 4)
        values[column] = step.map(lambda s: f"interval {s + 1:.0f}", na_action="ignore")
    return {name: column.astype(object).fillna("gap") for name, column in values.items()}


def check_views(dataset, frame):
    priors = frame.repaid.value_counts()
    assert dataset.sql("SELECT * FROM class_priors ORDER BY class") == [
        {"class": k, "n": priors[k], "probability": pytest.approx(priors[k] / len(frame))}
        for k in ("no", "yes")
    ]
    views = {
        view: pd.DataFrame(dataset.sql(f"SELECT * FROM {view}"))
        for view in ("frequencies", "attribute_stats", "dominant_values")
    }
    assert set(views["attribute_stats"].attribute) == set(values_of(frame))
    for attribute, values in values_of(frame).items():
        counts = pd.crosstab(values, frame.repaid)
        mine = {view: rows[rows.attribute == attribute] for view, rows in views.items()}
        assert len(mine["frequencies"]) == (counts > 0).sum().sum()
        for row in mine["frequencies"].fillna({"value": "gap"}).to_dict("records"):
            n = counts.loc[row["value"], row["class"]]
            assert row["n"] == n
            assert row["probability"] == pytest.approx(n / counts.loc[row["value"]].sum())
            assert row["likelihood"] == pytest.approx(n / priors[row["class"]])

        (stats,) = mine["attribute_stats"].to_dict("records")
        left = np.average(entropy(counts, base=2, axis=1), weights=counts.sum(axis=1))
        assert stats["entropy"] == pytest.approx(left, abs=1e-12)
        assert stats["information_gain"] == pytest.approx(entropy(priors, base=2) - left, abs=1e-12)
        assert stats["missing"] == (values == "gap").sum()
        known = counts.drop(index="gap", errors="ignore")
        assert stats["dominant_value"] == known.sum(axis=1).idxmax()
        dominant = mine["dominant_values"].set_index("class").value
        assert dominant.to_dict() == known.idxmax().to_dict()
        if attribute in NUMBERS:
            x = frame[attribute]
            figures = [stats[name] for name in ("minimum", "maximum", "mean", "deviation")]
            assert figures == pytest.approx([x.min(), x.max(), x.mean(), x.std(ddof=0)])
            inside = x[values == stats["dominant_value"]]
            assert (stats["dominant_low"], stats["dominant_high"]) == (inside.min(), inside.max())


def test_views_agree_with_pandas_before_and_after_an_edit(dataset, frame):
    check_views(dataset, frame)
    dataset.sql("DELETE FROM train WHERE purpose = 'car' OR amount > 30000")
    check_views(dataset, frame[(frame.purpose != "car") & (frame.amount <= 30000)])


def test_ranges_per_class(dataset, frame):
    rows = dataset.sql("SELECT * FROM class_ranges")
    assert len(rows) == 2 * len(NUMBERS)
    for row in rows:
        x = frame[frame.repaid == row["class"]][row["attribute"]]
        figures = [
            row[name] for name in ("n", "missing", "minimum", "maximum", "mean", "deviation")
        ]
        expected = [len(x), x.isna().sum(), x.min(), x.max(), x.mean(), x.std(ddof=0)]
        assert figures == pytest.approx(expected)


def test_the_next_model_reflects_deleted_rows(dataset, frame):
    dataset.sql("DELETE FROM train WHERE purpose = 'car' OR amount > 30000")
    left = frame[(frame.purpose != "car") & (frame.amount <= 30000)]
    model = dataset.train(max_rules=4).model
    features = {feature.name: feature for feature in model.features}
    assert features["purpose"].categories == tuple(sorted(set(left.purpose)))
    assert features["amount"].high == left.amount.max()
    assert features["income"].has_gaps
    assert features["constant"].is_constant
    assert model.counts.sum() == pytest.approx(len(left))
    kept = dataset.sql("SELECT class, n FROM model_counts WHERE attribute IS NULL")
    assert {row["class"]: row["n"] for row in kept} == left.repaid.value_counts().to_dict()


@pytest.mark.parametrize("column", [[1.5, 2.5, 3.5, 4.5], ["u", "u", "v", "v"]])
def test_a_set_with_one_kind_of_column(target, name, column):
    dataset = fdt.connect(target).load(name, pd.DataFrame({"x": column, "y": list("aabb")}))
    (stats,) = dataset.stats()["attribute_stats"]
    assert stats["information_gain"] == pytest.approx(1)
    dataset.sql("DELETE FROM train")
    assert dataset.stats() == {"class_priors": [], "attribute_stats": []}
    with pytest.raises(fdt.FdtError, match="no rows to train on"):
        dataset.train()
