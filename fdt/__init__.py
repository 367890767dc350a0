"""Fuzzy decision trees that live in the database."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fdt.errors import FdtError, FdtWarning

if TYPE_CHECKING:
    from fdt.api.database import Database, connect
    from fdt.api.dataset import Dataset
    from fdt.api.estimators import (
        EvolvedTreeClassifier,
        FuzzyTreeClassifier,
        GeometricTreeClassifier,
        RandomTreesClassifier,
    )
    from fdt.api.portable_model import PortableModel, load_model
    from fdt.api.stored_model import StoredModel

__all__ = [
    "Database",
    "Dataset",
    "EvolvedTreeClassifier",
    "FdtError",
    "FdtWarning",
    "FuzzyTreeClassifier",
    "GeometricTreeClassifier",
    "PortableModel",
    "RandomTreesClassifier",
    "StoredModel",
    "connect",
    "load_model",
]

_HOMES = {
    "connect": "database",
    "Database": "database",
    "Dataset": "dataset",
    "StoredModel": "stored_model",
    "PortableModel": "portable_model",
    "load_model": "portable_model",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command pays only for the libraries that it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'fdt' has no attribute {name!r}")
    return getattr(import_module(f"fdt.api.{_HOMES.get(name, 'estimators')}"), name)
