"""Seeded random models that use everything a `Model` can hold, and typed rows for them.

`random_model(seed)` draws every choice that the caller leaves open, so a few dozen seeds cover
all kinds of split, both links, both conjunctions, both inferences, ensembles and costs.
"""

import datetime as dt
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fdt.data.attributes import Attribute, Kind
from fdt.data.encoding import arrow_schema, encode
from fdt.data.features import MONTHS, WEEKDAYS, Part, features_of, in_order
from fdt.model.building import blank_nodes, combine
from fdt.model.inference import leaf_counts
from fdt.model.model import LEAF, NO_CATEGORY, NO_PARENT, PLANE, Members, Model, Planes, Shape

AWKWARD = ("a", "A", "á", "a ", "it's", 'say "hi"', "back\\slash", "x,y", "two\nlines", "😀", "😺")
AWKWARD += ("100%", ":b", "<b>&", "--", "*/", "${x}", "NULL")
CLASSES = ("no", "yes", "Yes", 'it\'s \\ "odd",\n😀', "maybe")
SPLITS = ("ramp", "cut", "partition", "overlapping", "gaussian", "categories", "plane")

ATTRIBUTES = (
    Attribute("age", Kind.NUMBER),
    Attribute("net income", Kind.NUMBER),
    Attribute('it\'s `odd` "%"', Kind.NUMBER),
    Attribute("select", Kind.CATEGORY),
    Attribute("code", Kind.CATEGORY),
    Attribute("owner", Kind.BOOLEAN),
    Attribute("born", Kind.DATE, absolute=True),
    Attribute("alarm", Kind.TIME),
    Attribute("seen", Kind.TIMESTAMP, absolute=True),
)
_RANGES = {
    "age": (18, 90, 0),
    "net income": (-5e3, 2e5, 2),
    ATTRIBUTES[2].name: (-1e-3, 1e-3, 12),
    Part.CLOCK: (0, 86399, 0),
    Part.DAY: (-4000, 22000, 0),
}
# Training never saw a Sunday or a December.
_CATEGORIES = {
    "select": AWKWARD,
    "code": ("7", "420", "00420", "-1"),
    Part.TRUTH: ("false", "true"),
    Part.WEEKDAY: WEEKDAYS[:-1],
    Part.MONTH: MONTHS[:-1],
}


def _described(feature):
    known = feature.column if feature.part in (Part.NUMBER, Part.CATEGORY) else feature.part
    if feature.is_categorical:
        return replace(feature, categories=in_order(_CATEGORIES[known], feature.part))
    low, high, decimals = _RANGES[known]
    return replace(feature, low=float(low), high=float(high), decimals=decimals, has_gaps=True)


FEATURES = tuple(map(_described, features_of(ATTRIBUTES)))
_NUMERIC = [index for index, feature in enumerate(FEATURES) if not feature.is_categorical]
_CATEGORICAL = [index for index, feature in enumerate(FEATURES) if feature.is_categorical]


def random_rows(seed=0, n_rows=100, gaps=0.1):
    """Typed rows with the columns `ATTRIBUTES`, among them gaps and unseen categories."""
    rng = np.random.default_rng(seed)

    def draw(attribute):
        days = rng.integers(*_RANGES[Part.DAY][:2], n_rows)
        microseconds = rng.integers(0, 86400 * 10**6, n_rows)
        match attribute.kind:
            case Kind.NUMBER:
                low, high, decimals = _RANGES[attribute.name]
                margin = (high - low) / 10
                return rng.uniform(low - margin, high + margin, n_rows).round(decimals)
            case Kind.CATEGORY:
                return rng.choice(np.array([*_CATEGORIES[attribute.name], "99"], object), n_rows)
            case Kind.BOOLEAN:
                return rng.random(n_rows) < 0.5
            case Kind.DATE:
                return days.astype(np.int32)
            case Kind.TIME:
                return microseconds
        return days * (dt.timedelta(days=1) // dt.timedelta(microseconds=1)) + microseconds

    schema = arrow_schema(ATTRIBUTES)
    arrays = [
        pa.array(draw(attribute), mask=rng.random(n_rows) < gaps).cast(field.type)
        for attribute, field in zip(ATTRIBUTES, schema, strict=True)
    ]
    return pa.table(arrays, schema=schema)


def random_model(
    seed=0, *, n_splits=None, n_trees=None, n_classes=None, splits=SPLITS, crisp=False, **settings
):
    """A model over `FEATURES`. `settings` are fields of `Model`, such as `link` or `costs`.

    In a `crisp` model every row reaches one leaf per tree, whatever gaps it has.
    """
    rng = np.random.default_rng(seed)
    drawn = {
        "link": ("normalise", "softmax")[rng.random() < 0.3],
        "conjunction": ("product", "minimum")[rng.random() < 0.4],
        "inference": ("weighted", "strongest")[rng.random() < 0.3 and n_trees in (None, 1)],
    }
    settings = drawn | settings
    if n_trees is None:
        n_trees = 1 if settings["inference"] == "strongest" else int(rng.choice([1, 1, 2, 4]))
    n_classes = n_classes or int(rng.integers(2, len(CLASSES) + 1))
    if "costs" not in settings and rng.random() < 0.3:
        settings["costs"] = rng.integers(1, 6, (n_classes, n_classes)) * (1 - np.eye(n_classes))
    if "class_weights" not in settings and rng.random() < 0.3:
        settings["class_weights"] = rng.uniform(0.5, 2, n_classes)

    classes = in_order(CLASSES[:n_classes])
    splits = ("cut", "categories", "plane") if crisp and splits is SPLITS else splits
    trees, term_names = [], {}
    for _ in range(n_trees):
        size = rng.integers(1, 8) if n_splits is None else n_splits
        tree = _Tree(rng, crisp).grow(size, splits).model(classes, settings["link"])
        offset = sum(earlier.n_nodes for earlier in trees)
        term_names |= {offset + node: name for node, name in tree.term_names.items()}
        trees.append(tree)
    weights = np.ones(1) if n_trees == 1 else rng.uniform(0.2, 1, n_trees)
    model = replace(combine(trees, weights), term_names=term_names, **settings)

    columns = encode(FEATURES, random_rows(seed, 200))
    labels = rng.integers(0, n_classes, 200).astype(np.int32)
    return replace(model, counts=leaf_counts(model, columns, labels, np.ones(200)))


class _Tree:
    """Grows by splitting leaves at random."""

    def __init__(self, rng, crisp):
        self.rng, self.crisp = rng, crisp
        self.nodes = [{"parent": NO_PARENT, "feature": LEAF}]
        self.members, self.planes, self.term_names = [], [], {}

    def grow(self, n_splits, splits):
        leaves = [0]
        for _ in range(n_splits):
            node, first = leaves.pop(self.rng.integers(len(leaves))), len(self.nodes)
            kind = splits[self.rng.integers(len(splits))]
            if kind == "categories":
                branches = self._categories(node)
            elif kind == "plane":
                branches = self._plane(node)
            else:
                branches = self._number(node, kind)
            self.nodes[node]["split_score"] = self.rng.random()
            if kind != "plane":
                for branch, share in zip(branches, self._shares(len(branches)), strict=True):
                    branch["gap_share"] = share
            self.nodes += [{"parent": node, "feature": LEAF} | branch for branch in branches]
            leaves += range(first, len(self.nodes))
        return self

    def model(self, classes, link):
        nodes = blank_nodes(
            *([node[name] for node in self.nodes] for name in ("parent", "feature"))
        )
        for index, node in enumerate(self.nodes):
            for name, value in node.items():
                getattr(nodes, name)[index] = value
        shape = ((nodes.feature == LEAF).sum(), len(classes))
        if link == "softmax":
            scores = self.rng.normal(0, 2, shape)
        else:
            scores = np.array([self._shares(len(classes), 0.2) for _ in range(shape[0])])
        members, planes = _arrays(Members, self.members), _arrays(Planes, self.planes)
        return Model(
            FEATURES, classes, nodes, scores, np.zeros(shape), members, planes, np.ones(1),
            self.term_names,
        )  # fmt: skip

    def _shares(self, count, all_to_one=None):
        if all_to_one is None:
            all_to_one = 1.0 if self.crisp else 0.4
        if self.rng.random() < all_to_one:
            return np.eye(count)[self.rng.integers(count)]
        return self.rng.dirichlet(np.ones(count))

    def _number(self, node, kind):
        index = self.nodes[node]["feature"] = self.rng.choice(_NUMERIC)
        feature = FEATURES[index]
        n_points = {"cut": 1, "ramp": 2}.get(kind) or 2 * self.rng.integers(1, 5)
        points = np.sort(self.rng.uniform(feature.low, feature.high, n_points))
        rounded = points.round(feature.decimals)
        if self.rng.random() < 0.5 and len(set(rounded)) == n_points:
            points = rounded
        if kind in ("cut", "ramp"):
            return _terms(points[[0]], points[[-1]])
        self.nodes[node]["shape"] = Shape[kind.upper()]
        starts, ends = points[::2], points[1::2]
        if self.rng.random() < 0.5:  # triangles
            starts, ends = points[:-1][:4], points[1:][:4]
        branches = _terms(starts, ends)
        if kind != "partition":
            for branch in branches:
                a, b, c, d = branch["corners"]
                stretch = self.rng.uniform(0, 0.2, 2) * (feature.high - feature.low)
                branch["corners"] = (a - stretch[0], b, c, d + stretch[1])
        names = ("low", "it's <fair>", "medium", "high", "very high")
        self.term_names |= dict(enumerate(names[: len(branches)], len(self.nodes)))
        return branches

    def _categories(self, node):
        index = self.nodes[node]["feature"] = self.rng.choice(_CATEGORICAL)
        n_categories = len(FEATURES[index].categories)
        n_branches = self.rng.integers(2, min(n_categories, 4) + 1)
        order = self.rng.permutation(n_categories)
        n_listed = self.rng.integers(n_branches - 1, n_categories + 1)
        # Every branch gets a category of its own; the last one's may be among the rest.
        shares = [*np.eye(n_branches), *(self._shares(n_branches) for _ in order[n_branches:])]
        rest = np.eye(n_branches)[-1] * (n_listed < n_categories)
        for category, degrees in zip(order[:n_listed], shares, strict=False):
            for branch in np.flatnonzero(degrees != rest):
                self.members.append((len(self.nodes) + branch, category, degrees[branch]))
        return [{"rest_share": share} for share in rest]

    def _plane(self, node):
        self.nodes[node]["feature"] = PLANE
        middle = 0.0
        for index in np.sort(self.rng.choice(len(FEATURES), self.rng.integers(1, 5), False)):
            feature, weight = FEATURES[index], self.rng.normal()
            if feature.is_categorical:
                category, fill = self.rng.integers(len(feature.categories)), self.rng.random()
            else:
                category, fill = NO_CATEGORY, (feature.low + feature.high) / 2
                weight /= feature.high - feature.low
            self.planes.append((node, index, category, weight, fill))
            middle += weight * fill
        width = 0 if self.crisp or self.rng.random() < 0.3 else self.rng.uniform(0.05, 0.5)
        return _terms([middle - width], [middle + width])


def _terms(starts, ends):
    """Branches that hand over to each other between each start and its end."""
    flanks = [(-np.inf, -np.inf), *zip(starts, ends, strict=True), (np.inf, np.inf)]
    return [{"corners": (*flanks[i], *flanks[i + 1])} for i in range(len(flanks) - 1)]


def _arrays(kind, entries):
    ordered = sorted(entries, key=lambda entry: entry[:2])
    return kind(
        *(np.array([entry[i] for entry in ordered], blank.dtype) for i, blank in enumerate(kind()))
    )
