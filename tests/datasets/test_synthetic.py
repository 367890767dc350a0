import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

from fdt.datasets import IRIS
from fdt.datasets.__main__ import main
from fdt.datasets.synthetic import RECIPES, loans, modem


def test_iris_is_scikit_learns_copy():
    ours, theirs = pyarrow.csv.read_csv(IRIS), load_iris()
    assert np.array_equal(np.column_stack(ours.columns[:4]), theirs.data)
    assert ours["species"].to_pylist() == list(theirs.target_names[theirs.target])


@pytest.mark.parametrize(
    ("recipe", "features", "classes"), [("modem", 9, 4), ("wide", 210, 2), ("loans", 9, 2)]
)
def test_a_set_can_be_learned_but_not_perfectly(recipe, features, classes):
    train, test = (RECIPES[recipe](2_000, seed).to_pandas() for seed in (0, 1))
    assert train.shape == (2_000, features + 1)
    assert train.iloc[:, -1].nunique() == classes

    numbers = train.select_dtypes(["float", "bool"]).columns
    tree = DecisionTreeClassifier(max_depth=6, random_state=0)
    accuracy = tree.fit(train[numbers], train.iloc[:, -1]).score(test[numbers], test.iloc[:, -1])
    majority = test.iloc[:, -1].value_counts(normalize=True).max()
    assert majority + 0.05 < accuracy < 0.97


def test_the_seed_alone_chooses_the_rows():
    assert modem(100, seed=3) == modem(100, seed=3)
    assert modem(100, seed=3) != modem(100, seed=4)


@pytest.mark.parametrize(
    ("file", "read"), [("a.csv", pyarrow.csv.read_csv), ("a.parquet", pyarrow.parquet.read_table)]
)
def test_a_file_of_several_blocks_holds_the_rows_of_the_table(file, read, tmp_path):
    path = tmp_path / file
    result = CliRunner().invoke(main, ["loans", str(path), "--rows", "45000", "--seed", "2"])
    assert result.exit_code == 0
    expected = loans(45_000, seed=2)
    assert read(path).cast(expected.schema) == expected
    assert len(expected["loan_id"].unique()) == 45_000


def test_an_existing_file_is_kept(tmp_path):
    path = tmp_path / "loans.csv"
    path.write_text("real loans")
    result = CliRunner().invoke(main, ["loans", str(path)])
    assert (result.exit_code, path.read_text()) == (1, "real loans")
    assert "File exists" in result.output
