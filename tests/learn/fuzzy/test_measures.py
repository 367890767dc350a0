import numpy as np
import pytest

from fdt.learn.fuzzy import measures
from fdt.model.inference import probabilities
from tests.learn.fuzzy.rows import fit
from tests.learn.sources import source_of

WORKED = source_of(np.array([[0, 1, 3, 4, 6, 7, 9, 10]]).T, [0, 0, 0, 1, 0, 1, 1, 1])
TRIANGLES = {"classic": True, "shape": "triangular", "placement": "uniform"}


@pytest.mark.parametrize(
    ("measure", "score"),
    [
        ("gain", 0.351710),
        ("gain_ratio", 0.223883),
        ("gini", 0.208333),
        ("ambiguity", 0.315067),
        ("hybrid", 0.315067),
    ],
)
def test_the_worked_example(measure, score):
    model = fit(WORKED, measure=measure, **TRIANGLES)
    assert model.nodes.split_score[0] == pytest.approx(score, abs=1e-6)
    assert model.counts == pytest.approx(np.array([[2.2, 0.2], [1.6, 1.6], [0.2, 2.2]]))
    assert model.term_names == {1: "low", 2: "medium", 3: "high"}
    assert probabilities(model, np.array([[2.0]]))[0] == pytest.approx([0.75, 0.25])


def test_ambiguity_of_three_classes():
    # The possibilities are 1, 0.5 and 0.25.
    expected = 0.25 * np.log(2) + 0.25 * np.log(3)
    assert measures.ambiguity(np.array([[1.0, 4.0, 2.0]])) == pytest.approx(expected)


@pytest.mark.parametrize("measure", ["gain", "gain_ratio", "gini", "ambiguity"])
def test_a_split_that_separates_nothing_ranks_last(measure):
    counts = np.array([[[3, 1], [0, 0]], [[3, 1], [6, 2]], [[0, 0], [0, 0]], [[3, 1], [1, 3]]])
    _, ranks = measures.judge(measure, counts * 1.0)
    assert np.isfinite(ranks).tolist() == [False, False, False, True]
