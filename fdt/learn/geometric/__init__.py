"""Oblique trees from clustering hyperplanes, alone or boosted."""
