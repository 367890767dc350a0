from dataclasses import replace

import numpy as np
import pytest

from fdt.data.encoding import encode
from fdt.model.building import collapse, combine, node_totals
from fdt.model.firing import fire
from fdt.model.inference import probabilities
from fdt.model.model import NO_PARENT
from tests.model.random_models import FEATURES, random_model, random_rows

COLUMNS = encode(FEATURES, random_rows(n_rows=50))
BLENDED = {"link": "normalise", "conjunction": "product", "inference": "weighted", "n_classes": 3}


def path_to(model, node):
    return [] if node == NO_PARENT else [*path_to(model, model.nodes.parent[node]), node]


def strengths(model):
    firings, table = fire(model, COLUMNS), np.zeros((model.n_rules, 50))
    table[firings.leaf, firings.row] = firings.strength
    return table


def test_an_ensemble_scores_the_weighted_mean_of_its_trees():
    trees, weights = [random_model(seed, n_trees=1, **BLENDED) for seed in range(4)], [1, 2, 3, 4]
    expected = np.average([probabilities(tree, COLUMNS) for tree in trees], 0, weights)
    np.testing.assert_allclose(probabilities(combine(trees, weights), COLUMNS), expected)


@pytest.mark.parametrize("seed", range(5))
def test_a_nodes_total_is_that_of_the_leaves_below_it(seed):
    model = random_model(seed)
    expected = np.zeros((model.n_nodes, len(model.classes)))
    for leaf, counts in zip(model.leaves, model.counts, strict=True):
        expected[path_to(model, leaf)] += counts
    np.testing.assert_allclose(node_totals(model, model.counts), expected)


@pytest.mark.parametrize("seed", range(10))
def test_a_collapsed_node_takes_over_the_rows_and_counts_of_its_leaves(seed):
    model = random_model(seed, n_splits=12, **BLENDED)
    model = replace(model, term_names={node: str(node) for node in range(model.n_nodes)})
    marked = np.random.default_rng(seed).random(model.n_nodes) < 0.25
    node_scores = np.arange(model.n_nodes * 3.0).reshape(-1, 3)
    heirs = [next(filter(marked.item, path_to(model, leaf)), leaf) for leaf in model.leaves]
    inherits = np.unique(heirs)[:, None] == heirs

    smaller = collapse(model, marked, node_scores)
    np.testing.assert_allclose(strengths(smaller), inherits @ strengths(model))
    np.testing.assert_allclose(smaller.counts, inherits @ model.counts)
    np.testing.assert_array_equal(smaller.scores, node_scores[np.unique(heirs)])
    assert [int(smaller.term_names[leaf]) for leaf in smaller.leaves] == sorted(set(heirs))
