import fuzzylite as fl
import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.tree import DecisionTreeClassifier

from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.fuzzy.terms_file import automatic_terms_toml, read_terms
from fdt.model.building import node_totals
from fdt.model.inference import probabilities
from fdt.model.model import LEAF
from tests.learn.fuzzy.rows import LEVELS, Batched, accuracy, fit, mixed
from tests.learn.sources import source_of

X = np.random.default_rng(0).normal(size=(300, 3))
LABELS = np.digitize(X[:, 0] + X[:, 1] * X[:, 2], [-0.5, 0.5])
NUMBERS = source_of(X, LABELS)
EXPERT = {"classic": True, "terms": dict.fromkeys(["x0", "x1", "x2"], LEVELS)}


def slow_id3(strengths, unused, conjoin, floor):
    """Fuzzy ID3 by recursion: the paths to its splits, with each one's feature and gain."""
    strengths = strengths * (strengths >= floor)
    totals = np.bincount(LABELS, strengths, 3)
    if not unused or totals.sum() < 10 or totals.max() >= 0.9 * totals.sum():
        return {}
    children, gains = {}, {}
    for feature in unused:
        corners = [-1.23, -0.17, 0.11, 1.37]
        heights = [(1, 0, 0, 0), (0, 1, 1, 0), (0, 0, 0, 1)]
        children[feature] = [
            conjoin(strengths, np.interp(X[:, feature], corners, h)) for h in heights
        ]
        counts = np.array([np.bincount(LABELS, c * (c >= floor), 3) for c in children[feature]])
        after = sum(n.sum() * entropy(n, base=2) for n in counts if n.any()) / counts.sum()
        gains[feature] = entropy(counts.sum(axis=0), base=2) - after
    best = max(gains, key=gains.get)
    splits = {(): (best, pytest.approx(gains[best]))}
    for branch, child in enumerate(children[best]):
        below = slow_id3(child, unused - {best}, conjoin, floor)
        splits |= {(branch, *path): split for path, split in below.items()}
    return splits


def splits_of(model, node=0, path=()):
    if model.nodes.feature[node] == LEAF:
        return {}
    splits = {path: (model.nodes.feature[node], model.nodes.split_score[node])}
    for branch, child in enumerate(model.children(node)):
        splits |= splits_of(model, child, (*path, branch))
    return splits


@pytest.mark.parametrize("floor", [0.0, 0.3])
@pytest.mark.parametrize("conjunction", ["product", "minimum"])
def test_the_classic_tree_equals_a_recursive_fuzzy_id3(conjunction, floor):
    model = fit(
        NUMBERS, conjunction=conjunction, purity=0.9, min_weight=10, min_membership=floor, **EXPERT
    )
    conjoin = np.multiply if conjunction == "product" else np.minimum
    assert splits_of(model) == slow_id3(np.ones(len(X)), {0, 1, 2}, conjoin, floor)


def test_the_hybrid_measure_is_gain_below_the_root():
    hybrid, gain = (splits_of(fit(NUMBERS, measure=m, **EXPERT)) for m in ("hybrid", "gain"))
    assert hybrid.pop(()) == splits_of(fit(NUMBERS, measure="ambiguity", **EXPERT))[()]
    assert hybrid == {path: split for path, split in gain.items() if path}


@pytest.mark.parametrize(("measure", "criterion"), [("gain", "entropy"), ("gini", "gini")])
def test_the_crisp_tree_equals_scikit_learns(measure, criterion):
    random = np.random.default_rng(1)
    values, weights = random.integers(30, size=(2000, 4)), random.uniform(1, 2, 2000)
    labels = np.digitize(values @ [1, -1, 0.5, 0] + random.normal(0, 6, 2000), [0, 12])
    source = source_of(values, labels, weights)
    model = fit(source, crisp=True, measure=measure, max_depth=3)
    peer = DecisionTreeClassifier(criterion=criterion, max_depth=3).fit(values, labels, weights)
    assert probabilities(model, source.batch.columns) == pytest.approx(peer.predict_proba(values))


def test_a_crisp_tree_splits_categories_into_the_best_two_sets():
    source = mixed(600, gaps=0)
    source.batch.labels[:] = np.isin(source.batch.columns[3], [0, 3, 4])
    model = fit(source, crisp=True)
    assert (model.n_rules, accuracy(model, source)) == (2, 1)


def fuzzylite_term(name, a, b, c, d, shape):
    if shape != "gaussian":
        return fl.Trapezoid(name, a, b, c, d)
    below, above = ((b - a) / 4 if a > -np.inf else 1), ((d - c) / 4 if d < np.inf else 1)
    return fl.GaussianProduct(name, b, below, c, above)


def fuzzylite_scores(model, shape, row):
    """The model as a Takagi-Sugeno system with one output per class."""
    nodes, terms, antecedents = model.nodes, [{} for _ in model.features], {0: []}
    for node in range(1, model.n_nodes):
        feature, name = nodes.feature[nodes.parent[node]], model.term_names[node]
        terms[feature][name] = fuzzylite_term(name, *nodes.corners[node], shape)
        antecedents[node] = [*antecedents[nodes.parent[node]], f"x{feature} is {name}"]
    outputs = [
        fl.OutputVariable(
            f"class{k}",
            defuzzifier=fl.WeightedAverage(),
            terms=[fl.Constant(f"leaf{n}", s) for n, s in zip(model.leaves, scores, strict=True)],
        )
        for k, scores in enumerate(model.scores.T)
    ]
    rules = [
        f"if {' and '.join(antecedents[leaf])} then "
        + " and ".join(f"{output.name} is leaf{leaf}" for output in outputs)
        for leaf in model.leaves
    ]
    block = fl.RuleBlock(
        conjunction=fl.Minimum() if model.conjunction == "minimum" else fl.AlgebraicProduct(),
        activation=fl.Highest(1) if model.inference == "strongest" else fl.General(),
        rules=map(fl.Rule.create, rules),
    )
    inputs = [fl.InputVariable(f"x{i}", terms=each.values()) for i, each in enumerate(terms)]
    engine = fl.Engine(input_variables=inputs, output_variables=outputs, rule_blocks=[block])
    for variable, value in zip(inputs, row, strict=True):
        variable.value = value
    engine.process()
    return [float(np.squeeze(output.value)) for output in outputs]


@pytest.mark.parametrize(
    ("shape", "conjunction", "inference"),
    [
        ("triangular", "product", "weighted"),
        ("triangular", "minimum", "weighted"),
        ("trapezoidal", "product", "weighted"),
        ("trapezoidal", "minimum", "weighted"),
        ("triangular", "product", "strongest"),
    ],
)
def test_inference_agrees_with_pyfuzzylite(shape, conjunction, inference):
    model = fit(NUMBERS, classic=True, shape=shape, conjunction=conjunction, inference=inference)
    expected = [fuzzylite_scores(model, shape, row) for row in X[:8]]
    assert probabilities(model, X[:8].T) == pytest.approx(np.array(expected))


def test_gaussian_inference_agrees_with_pyfuzzylite():
    # It does not normalise each split's memberships, so the two agree only for a single split.
    model = fit(NUMBERS, classic=True, shape="gaussian", max_depth=1)
    expected = [fuzzylite_scores(model, "gaussian", row) for row in X[:8]]
    assert probabilities(model, X[:8].T) == pytest.approx(np.array(expected), abs=1e-3)


@pytest.mark.parametrize("form", ["classic", "crisp"])
def test_batches_give_the_same_tree(form):
    source = mixed(1500)
    whole, parts = (fit(s, max_depth=4, **{form: True}) for s in (source, Batched(source, 7, 200)))
    assert parts.nodes.feature.tolist() == whole.nodes.feature.tolist()
    assert parts.nodes.corners.tolist() == whole.nodes.corners.tolist()
    assert parts.counts == pytest.approx(whole.counts)


def test_a_round_costs_one_pass():
    source = Batched(mixed(1500), 3, 200)
    model = fit(source, classic=True, max_depth=3)
    # Beside the rounds: the decimals, the terms, and the counts before and after pruning.
    assert source.passes <= 3 + 4 < model.n_rules


def test_a_gap_follows_the_rows_that_had_a_value():
    model = fit(mixed(1000), classic=True)
    weights = node_totals(model, model.counts.sum(axis=1))
    assert model.nodes.gap_share[1:] == pytest.approx(weights[1:] / weights[model.nodes.parent[1:]])


def test_the_automatic_terms_as_a_file_give_the_same_tree(tmp_path):
    for shape in ("triangular", "trapezoidal", "gaussian"):
        path = tmp_path / f"{shape}.toml"
        path.write_text(automatic_terms_toml(NUMBERS, FuzzyOptions(shape=shape, n_terms=5)))
        written = fit(NUMBERS, classic=True, terms=read_terms(path))
        automatic = fit(NUMBERS, classic=True, shape=shape, n_terms=5)
        assert written.nodes.corners.tolist() == automatic.nodes.corners.tolist()
        assert written.term_names == automatic.term_names


def test_a_crisp_tree_sends_each_row_down_one_path_whatever_its_gaps():
    source = mixed(1000, gaps=0.2)
    model = fit(source, crisp=True)
    assert set(model.nodes.gap_share) == {0, 1}
    assert model.counts.tolist() == model.counts.round().tolist()


def test_a_classic_tree_reads_a_value_after_asking_whether_there_is_one():
    values = np.where(X[:, 1] > 0.5, np.nan, X[:, 0])
    source = source_of(values[:, None], np.where(np.isnan(values), 2, values > 0))
    assert accuracy(fit(source, classic=True), source) > 0.97


def test_a_classic_tree_of_noise_keeps_only_its_root():
    random = np.random.default_rng(0)
    source = source_of(random.normal(size=(2000, 5)), random.random(2000) < 0.3)
    assert fit(source, classic=True).n_rules <= 3


def test_many_classes_of_few_columns_get_more_terms():
    source = source_of(X[:, :1], np.argsort(np.argsort(X[:, 0])) // 30)
    assert accuracy(fit(source, classic=True), source) > 0.9
