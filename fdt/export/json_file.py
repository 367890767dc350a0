"""A model as a file of strict JSON that reads back bit for bit."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

import numpy as np

from fdt.data.features import Feature, Part
from fdt.errors import FdtError
from fdt.model.building import Entries, blank_nodes
from fdt.model.checksum import checksum
from fdt.model.model import Members, Model, Planes
from fdt.model.validation import validate

FORMAT, FORMAT_VERSION = "fdt-model", 1
# JSON has no infinity, so an open shoulder's corners are null.
_OPEN_CORNERS = np.array([-np.inf, -np.inf, np.inf, np.inf])
_WORDS = ("link", "conjunction", "inference")
_ARRAYS = ("scores", "counts", "tree_weights", "class_weights", "costs")
_REMEDY = "Export it again with `fdt export --format json`."


def dumps(model: Model, about: dict[str, Any]) -> str:
    """`about` is any JSON that should travel with the model, such as how it was trained."""
    corners = np.where(np.isinf(model.nodes.corners), np.array(None), model.nodes.corners)
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "checksum": checksum(model),
        "about_checksum": _digest(json.loads(_compact(about))),
        "about": about,
        "classes": model.classes,
        "features": [asdict(feature) for feature in model.features],
        **{name: getattr(model, name) for name in _WORDS},
        "nodes": model.nodes._replace(corners=corners)._asdict(),
        "term_names": {int(node): name for node, name in model.term_names.items()},
        "members": model.members._asdict(),
        "planes": model.planes._asdict(),
        **{name: getattr(model, name) for name in _ARRAYS},
    }
    entries = (f'  "{key}": {_compact(value)}' for key, value in document.items())
    return "{\n" + ",\n".join(entries) + "\n}\n"


def loads(text: str) -> tuple[Model, dict[str, Any]]:
    """The model and its `about`."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FdtError(f"The model file is damaged or is not JSON: {error}. {_REMEDY}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise FdtError("This is not an fdt model file. Make one with `fdt export --format json`.")
    if document.get("format_version") != FORMAT_VERSION:
        raise FdtError(
            f"The model file has format version {document.get('format_version')!r}, "
            f"and this fdt reads version {FORMAT_VERSION}. Upgrade fdt."
        )
    try:
        model, about = _model(document), dict(document["about"])
        digests = document["checksum"], document["about_checksum"]
        is_intact = digests == (checksum(model), _digest(about))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else "a part is malformed"
        raise FdtError(f"The model file is damaged: {cause}. {_REMEDY}") from None
    if not is_intact:
        raise FdtError(f"The model file is damaged or was edited: its checksum is wrong. {_REMEDY}")
    validate(model)
    return model, about


def _model(document: dict[str, Any]) -> Model:
    nodes = _entries(document["nodes"], blank_nodes(np.empty(0), np.empty(0)))
    arrays: dict[str, Any] = {
        name: None if document[name] is None else np.array(document[name], np.float64)
        for name in _ARRAYS
    }
    corners = np.where(np.isnan(nodes.corners), _OPEN_CORNERS, nodes.corners)
    return Model(
        features=tuple(
            Feature(**entry | {"part": Part(entry["part"]), "categories": (*entry["categories"],)})
            for entry in document["features"]
        ),
        classes=tuple(document["classes"]),
        nodes=nodes._replace(corners=corners),
        members=_entries(document["members"], Members()),
        planes=_entries(document["planes"], Planes()),
        term_names={int(node): name for node, name in document["term_names"].items()},
        **{name: document[name] for name in _WORDS},
        **arrays,
    )


def _entries(lists: dict[str, list], blank: Entries) -> Entries:
    arrays = {name: np.array(lists[name], like.dtype) for name, like in blank._asdict().items()}
    return blank._replace(**arrays)


def _compact(value: Any) -> str:
    return json.dumps(value, allow_nan=False, separators=(",", ":"), default=np.ndarray.tolist)


def _digest(about: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(about, sort_keys=True).encode()).hexdigest()
