"""Synthetic XOR and parity problems, whose columns matter only together.

They are the test problems of Papagelis and Kalles (2001): ten random boolean columns, `A1` to
`A10`, of which the first few decide the label `class`. Call one with `rows` and `seed`.
"""

from collections.abc import Callable

import numpy as np

from fdt.datasets.synthetic import Recipe


def _problem(formula: Callable[[np.ndarray], np.ndarray], flipped: float = 0.0) -> Recipe:
    def draw(random: np.random.Generator, numbers: np.ndarray) -> dict:
        bits = random.random((10, len(numbers))) < 0.5
        label = formula(bits) ^ (random.random(len(numbers)) < flipped)
        return {f"A{i}": column for i, column in enumerate(bits, 1)} | {"class": label}

    return Recipe(draw, rows=100)


xor1 = _problem(lambda a: (a[0] ^ a[1]) | (a[2] ^ a[3]))
xor2 = _problem(lambda a: (a[0] ^ a[1]) ^ (a[2] ^ a[3]))
xor3 = _problem(lambda a: (a[0] ^ a[1]) | (a[2] & a[3]) | (a[4] & a[5]), flipped=0.1)
par1 = _problem(lambda a: a[:3].sum(axis=0) % 2 == 1)
par2 = _problem(lambda a: a[:4].sum(axis=0) % 2 == 1)

RECIPES = {"xor1": xor1, "xor2": xor2, "xor3": xor3, "par1": par1, "par2": par2}
