import numpy as np
import pytest

from fdt.learn import crisp
from fdt.learn.evolved.bitsets import Layout, ask
from fdt.learn.evolved.genomes import NEW_LEAF, as_tree, best_question, rows_at, settle
from fdt.learn.evolved.islands import Breeding, breed, new_island, stumps
from tests.learn.crisp_sources import mixed, slow_leaf


class Problem:
    """Rows whose weights are powers of two, which bitsets hold exactly."""

    def __init__(self):
        source = mixed(150)
        self.rows = source.batch._replace(weights=2.0 ** (np.arange(150) % 3))
        self.layout = Layout(self.rows.labels, self.rows.weights, 3)
        self.questions, self.bitsets = ask(source.features, self.rows, self.layout)
        self.everyone = self.layout.mask(np.ones(150, bool))

    def random_genes(self, random, depth):
        if depth == 0:
            return [NEW_LEAF]
        sides = (self.random_genes(random, random.integers(depth // 2, depth)) for _ in "lr")
        return [random.integers(len(self.questions.cut)), *next(sides), *next(sides)]

    def counts(self, genes):
        tree, classes = as_tree(np.array(genes, np.int32), self.questions)
        return crisp.count_leaves(tree, self.rows, 3), classes


@pytest.fixture(scope="module")
def problem():
    return Problem()


def test_the_bits_are_the_rows_answers(problem):
    for question, answers in enumerate(problem.bitsets.answers):
        stump, _ = as_tree(np.array([question, -1, -1], np.int32), problem.questions)
        goes_left = np.array([slow_leaf(stump, row) == 0 for row in problem.rows.columns.T])
        np.testing.assert_array_equal(answers & problem.everyone, problem.layout.mask(goes_left))


@pytest.mark.parametrize("seed", range(10))
def test_settling_keeps_the_accuracy_and_leaves_nothing_idle(problem, seed):
    genome = np.array(problem.random_genes(np.random.default_rng(seed), 7), np.int32)
    settled, masks = np.empty_like(genome), np.empty((9, problem.layout.n_words), np.uint64)
    length, right = settle(problem.bitsets, problem.everyone, genome, settled, masks)
    counts, classes = problem.counts(settled[:length])
    assert right == problem.counts(genome)[0].max(axis=1).sum() == counts.max(axis=1).sum()
    assert classes.tolist() == counts.argmax(axis=1).tolist()
    assert counts.sum(axis=1).all()
    triples = zip(*(settled[i:length] for i in range(3)), strict=False)
    assert not any(split >= 0 > left == other for split, left, other in triples)


def test_the_rows_at_a_node(problem):
    answers, mask = problem.bitsets.answers, np.empty_like(problem.everyone)
    rows_at(answers, problem.everyone, np.array([60, -1, 200, -1, -1], np.int32), 3, mask)
    np.testing.assert_array_equal(mask, problem.everyone & ~answers[60] & answers[200])


def test_the_best_question_has_the_largest_gini_gain(problem):
    def purity(genes):
        counts, _ = problem.counts(genes)
        return sum((leaf**2).sum() / leaf.sum() for leaf in counts)

    candidates = np.arange(len(problem.questions.cut))
    gains = [purity([question, -1, -1]) - purity([-1]) for question in candidates]
    question, gain = best_question(problem.bitsets, problem.everyone, candidates)
    assert gain == pytest.approx(max(gains))
    assert gains[question] == pytest.approx(gain)


@pytest.mark.parametrize("max_leaves", [1, 2, 3, 12])
def test_champions_have_their_size_and_accuracy_and_never_get_worse(problem, max_leaves):
    random = np.random.default_rng(0)
    genomes = stumps(problem.bitsets, 20, max_leaves, random)
    island = new_island(genomes, problem.everyone, problem.bitsets)
    best = []
    for _ in range(40):
        breed(island, problem.bitsets, Breeding(0.9, 1.0, 1e4, 0.0), 1, random)
        best.append(island.payoffs.max())
    assert best == sorted(best)
    for index in np.flatnonzero(island.accuracies):
        counts, _ = problem.counts(island.champions[index])
        assert len(counts) == index + 1
        assert island.accuracies[index] == pytest.approx(counts.max(axis=1).sum() / counts.sum())
