from importlib.resources import files
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.datasets import load_iris

from fdt.api.estimators import FuzzyTreeClassifier
from fdt.errors import FdtError
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.fuzzy.placement import written_terms
from fdt.learn.fuzzy.terms_file import read_terms
from fdt.model.inference import probabilities
from tests.learn.fuzzy.rows import LEVELS, accuracy, fit, mixed
from tests.learn.sources import source_of


def placed(values, labels, **options):
    source = source_of(np.array([values]).T, labels)
    return written_terms(source.features, source.batch, FuzzyOptions(**options))[0]


@pytest.mark.parametrize(
    ("placement", "peaks"),
    [("uniform", [0, 50, 100]), ("quantile", [1, 10, 10.9]), ("kmeans", [1, 10, 100])],
)
def test_peaks_lie_where_the_method_puts_them(placement, peaks):
    values = np.concatenate([np.linspace(0, 2, 33), np.linspace(9, 11, 65), [100] * 2])
    peaks = {"quantile": np.quantile(values, [1 / 6, 1 / 2, 5 / 6])}.get(placement, peaks)
    medium = placed(values, [0] * 100, shape="triangular", placement=placement)["medium"]
    assert [*medium["rises"], medium["falls"][1]] == pytest.approx(peaks, rel=0.04)


def test_entropy_finds_the_best_pair_of_boundaries():
    random = np.random.default_rng(0)
    values = random.integers(20, size=400)
    labels = (random.random(400) < np.abs(np.sin(values / 4))).astype(int)

    def remaining(cuts):
        groups = np.digitize(values, cuts)
        return sum(entropy(np.bincount(labels[groups == g])) * sum(groups == g) for g in range(3))

    medium = placed(values, labels)["medium"]
    best = min(combinations(np.arange(19) + 0.5, 2), key=remaining)
    assert [np.mean(medium["rises"]), np.mean(medium["falls"])] == pytest.approx(best, abs=0.1)


@pytest.mark.parametrize(
    ("count", "names"),
    [
        (2, "low, high"),
        (5, "very low, low, medium, high, very high"),
        (8, ", ".join(f"level {i}" for i in range(1, 9))),
    ],
)
def test_terms_have_readable_names(count, names):
    assert ", ".join(placed(range(50), [0] * 50, n_terms=count, placement="uniform")) == names


@pytest.mark.parametrize("classic", [False, True])
def test_expert_terms_are_used_as_written(classic):
    model = fit(mixed(2000), classic=classic, terms={"x": LEVELS})
    on_x = np.flatnonzero(model.nodes.feature == 0)
    assert len(on_x) > 0
    for node in on_x:
        assert [model.term_names[child] for child in model.children(node)] == list(LEVELS)
        assert model.nodes.corners[model.children(node)[1]].tolist() == [-1.23, -0.17, 0.11, 1.37]
    assert accuracy(model, mixed(2000, seed=1)) > 0.72


def test_terms_that_overlap_unevenly_are_normalised():
    terms = {"x0": {"big": {"rises": [1, 3]}, "small": {"falls": [2, 6]}}}
    model = fit(source_of(np.array([[0, 1, 7, 8]]).T, [0, 0, 1, 1]), classic=True, terms=terms)
    assert probabilities(model, np.array([[4.0]]))[0] == pytest.approx([1 / 3, 2 / 3])


def test_the_shipped_terms_suit_iris():
    X, y = load_iris(return_X_y=True, as_frame=True)
    X.columns = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
    terms = read_terms(files("fdt.datasets") / "iris_terms.toml")
    assert FuzzyTreeClassifier(terms=terms).fit(X, y).score(X, y) > 0.94


LOW, HIGH = {"falls": [0, 1]}, {"rises": [0, 1]}


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"x": {"a": LOW, "b": {"rises": [2, 3]}}}, "No term of 'x' holds values from 1.0 to 2.0"),
        ({"x": {"a": LOW, "b": {"rises": [1, 3]}}}, "holds the value 1.0"),
        ({"x": {"a": LOW | {"rises": [-5, -4]}, "b": HIGH}}, "values up to -5.0"),
        ({"x": {"a": LOW, "b": HIGH | {"falls": [4, 5]}}}, "values above 5.0"),
        ({"x": {"a": {"falls": [1, 0]}, "b": HIGH}}, "'a' of 'x'.*run upwards"),
        ({"x": {"a": {"falls": [0, np.nan]}, "b": HIGH}}, "two finite numbers"),
        ({"x": {"a": {"fall": [0, 1]}, "b": HIGH}}, "Give it rises"),
        ({"x": {"a": {"peak": 0, "deviation_above": 0}, "b": HIGH}}, "deviations above zero"),
        ({"x": {"a": {"peak": 0, "deviation_above": 1}, "b": HIGH}}, "mixes Gaussian"),
        ({"x": {"a": LOW}}, "table of 2 to"),
        ({"x": LEVELS, "X": LEVELS}, "terms twice"),
        ({"colour": LEVELS}, "'colour' holds categories"),
        ({"size": LEVELS}, "no column 'size'"),
    ],
)
def test_faulty_terms_are_refused_by_name(terms, message):
    with pytest.raises(FdtError, match=message):
        fit(mixed(50), terms=terms)


def test_sharp_terms_that_meet_leave_no_gap():
    terms = {"x": {"minor": {"falls": [0, 0]}, "major": {"rises": [0, 0]}}}
    assert set(fit(mixed(300), terms=terms).term_names.values()) == {"minor", "major"}


def test_an_unreadable_file_is_named(tmp_path):
    path = tmp_path / "terms.toml"
    with pytest.raises(FdtError, match=r"Cannot read.*terms\.toml"):
        read_terms(path)
    path.write_text("[x]\nlow = { falls = [1, 2 }")
    with pytest.raises(FdtError, match=r"terms\.toml is not TOML.*line 2"):
        read_terms(path)
