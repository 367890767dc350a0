"""Small examples, and generators of synthetic sets."""

from pathlib import Path

IRIS = Path(__file__).with_name("iris.csv")
