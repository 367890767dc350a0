import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

from fdt.data.features import Feature
from fdt.model.importance import importances
from tests.model.random_models import random_model
from tests.model.sketches import AGE, cut, sketch


@pytest.mark.parametrize("class_weights", [np.ones(3), np.array([1.0, 5, 2])])
def test_a_crisp_tree_agrees_with_scikit_learn(class_weights):
    peer = DecisionTreeClassifier(class_weight=dict(enumerate(class_weights)), random_state=0)
    tree = peer.fit(*load_iris(return_X_y=True)).tree_
    features = [Feature(name, name) for name in "abcd"]

    def copy(node):
        left, right = tree.children_left[node], tree.children_right[node]
        if left < 0:
            return list(tree.value[node, 0] * tree.weighted_n_node_samples[node] / class_weights)
        return cut(features[tree.feature[node]], tree.threshold[node], copy(left), copy(right))

    model = sketch(copy(0), features, ("x", "y", "z"), class_weights=class_weights)
    assert importances(model) == pytest.approx(peer.feature_importances_)


@pytest.mark.parametrize("tree", [[3, 1], cut(AGE, 30, [0.3, 0.1], [0.9, 0.3])])
def test_a_model_that_tells_nothing_apart_gives_zeros(tree):
    assert importances(sketch(tree)).tolist() == [0, 0, 0]


@pytest.mark.parametrize("seed", range(10))
def test_only_features_that_are_read_get_a_share(seed):
    model = random_model(seed, n_splits=4)
    shares = importances(model)
    assert shares.sum() == pytest.approx(1)
    assert shares.min() >= 0
    assert set(np.flatnonzero(shares)) <= {*model.nodes.feature, *model.planes.feature}
