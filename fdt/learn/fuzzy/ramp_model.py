"""The default tree as a model, in its features' own units and in round numbers."""

import numpy as np

from fdt.learn.fuzzy.assembly import in_node_order, set_categories
from fdt.learn.fuzzy.grower import Outline
from fdt.learn.fuzzy.pool import Encoder
from fdt.learn.fuzzy.ramps import CATEGORY, CENTRE, GAP_SHARE, LOG_WIDTH, NUMBER, TERMS, Ramps
from fdt.learn.fuzzy.rounding import round_ramps
from fdt.learn.source import Source
from fdt.model.building import set_ramps
from fdt.model.model import Model

# Memberships of categories and gaps are whole twentieths.
_LEVELS = 20


def model_of(outline: Outline, ramps: Ramps, encoder: Encoder, source: Source) -> Model:
    """The counts are left at zero."""
    nodes, is_split, left = outline.nodes(), outline.n_children > 0, outline.first_child
    centres, widths = ramps.knobs[:, CENTRE], np.exp(ramps.knobs[:, LOG_WIDTH])

    binary = np.flatnonzero(is_split & (ramps.kind != TERMS))
    nodes.gap_share[left[binary]], nodes.gap_share[left[binary] + 1] = _both_sides(
        ramps.knobs[binary, GAP_SHARE]
    )

    numeric = np.flatnonzero(is_split & (ramps.kind == NUMBER))
    features = outline.feature[numeric]
    ends = centres[numeric, None] + widths[numeric, None] * [-1, 1]
    ends = encoder.centres[features, None] + encoder.scales[features, None] * ends
    set_ramps(nodes, left[numeric], *round_ramps(ends, [source.features[f] for f in features]).T)

    members = []
    for node in np.flatnonzero(is_split & (ramps.kind == CATEGORY)):
        effects = ramps.effects[node, encoder.bins.of_categories(outline.feature[node])]
        rights = np.clip(0.5 + (effects - centres[node]) / (2 * widths[node]), 0, 1)
        for side, degrees in enumerate(_both_sides(rights)):
            members.append(set_categories(nodes, left[node] + side, degrees))

    term_names: dict[int, str] = {}
    for node in np.flatnonzero(is_split & (ramps.kind == TERMS)):
        terms = encoder.terms[outline.feature[node]]
        children = range(left[node], left[node] + len(terms.names))
        nodes.shape[node] = terms.shape
        nodes.corners[children], nodes.gap_share[children] = terms.corners, terms.gap_shares
        term_names.update(zip(children, terms.names, strict=True))

    scores = ramps.scores[outline.leaves, : len(source.classes)].astype(np.float64)
    return Model(
        features=tuple(source.features),
        classes=tuple(source.classes),
        nodes=nodes,
        scores=scores,
        counts=np.zeros_like(scores),
        members=in_node_order(members),
        term_names=term_names,
        link="softmax",
    )


def _both_sides(rights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels = np.round(rights.astype(np.float64) * _LEVELS)
    return (_LEVELS - levels) / _LEVELS, levels / _LEVELS
