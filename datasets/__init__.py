"""Small examples, and generators of synthetic sets."""

from pathlib import Path

# Measured by E. Anderson and published by R. A. Fisher (1936); this is scikit-learn's copy.
IRIS = Path(__file__).with_name("iris.csv")
