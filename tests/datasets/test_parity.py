import numpy as np
import pytest

from fdt.datasets.parity import RECIPES

FORMULAS = {
    "xor1": lambda a, b, c, d, *_: a != b or c != d,
    "xor2": lambda a, b, c, d, *_: (a != b) != (c != d),
    "xor3": lambda a, b, c, d, e, f, *_: a != b or (c and d) or (e and f),
    "par1": lambda *bits: bits[:3].count(True) in (1, 3),
    "par2": lambda *bits: bits[:4].count(True) in (1, 3),
}


@pytest.mark.parametrize("name", RECIPES)
def test_labels_follow_the_formula_but_for_the_noise(name):
    rows = [list(row.values()) for row in RECIPES[name](rows=3000).to_pylist()]
    flipped = np.mean([FORMULAS[name](*row[:-1]) != row[-1] for row in rows])
    assert flipped == (pytest.approx(0.1, abs=0.02) if name == "xor3" else 0)


def test_the_seed_chooses_the_rows():
    draw = RECIPES["xor1"]
    assert draw().shape == (100, 11)
    assert draw(seed=1) == draw(seed=1) != draw(seed=2)
