"""Synthetic checkerboards, turned so that no boundary runs along a column."""

import numpy as np
import pyarrow as pa

from fdt.options import DEFAULT_SEED


def checkerboard(
    rows: int = 2000, cells: int = 2, degrees: float = 30.0, seed: int = DEFAULT_SEED
) -> pa.Table:
    """Synthetic points `x`, `y` on a board of `cells` by `cells`, with their colour as `class`.

    The board spans -1 to 1 both ways, and is then turned anticlockwise about its centre.
    """
    across, up = np.random.default_rng(seed).uniform(-1, 1, (rows, 2)).T
    parity = (np.floor((across + 1) * cells / 2) + np.floor((up + 1) * cells / 2)) % 2
    turned = (across + 1j * up) * np.exp(1j * np.radians(degrees))
    return pa.table(
        {"x": turned.real, "y": turned.imag, "class": np.where(parity, "white", "black")}
    )
