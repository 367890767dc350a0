"""The default tree as a model, in its features' own units and in round numbers."""

from dataclasses import replace

import numpy as np

from fdt.data.encoding import LARGEST_NUMBER
from fdt.data.features import Feature, Part
from fdt.learn.fuzzy.assembly import in_node_order, set_categories, set_terms
from fdt.learn.fuzzy.grower import Outline
from fdt.learn.fuzzy.pool import Encoder
from fdt.learn.fuzzy.ramps import CATEGORY, CENTRE, GAP_SHARE, LOG_WIDTH, NUMBER, TERMS, Ramps
from fdt.learn.fuzzy.rounding import round_breakpoints
from fdt.learn.fuzzy.tuning import let_majority_lead
from fdt.learn.source import Source
from fdt.model.building import node_totals, set_ramps
from fdt.model.model import Model
from fdt.model.ranges import NEGLIGIBLE

# Memberships of categories and gaps are whole twentieths.
_LEVELS = 20
_SCORE_DIGITS = 3
_LEAST_PRIOR = 1e-12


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
    for part in Part:
        some = np.array([source.features[feature].part is part for feature in features], bool)
        if some.any():
            ends[some] = round_breakpoints(ends[some], np.diff(ends[some]), part)
    _open_gap_splits(ends, [source.features[feature] for feature in features])
    set_ramps(nodes, left[numeric], *ends.T)

    members = []
    for node in np.flatnonzero(is_split & (ramps.kind == CATEGORY)).tolist():
        effects = ramps.effects[node, encoder.bins.of_categories(outline.feature[node])]
        rights = np.clip(0.5 + (effects - centres[node]) / (2 * widths[node]), 0, 1)
        for side, degrees in enumerate(_both_sides(rights)):
            members.append(set_categories(nodes, left[node] + side, degrees))

    term_names: dict[int, str] = {}
    for node in np.flatnonzero(is_split & (ramps.kind == TERMS)).tolist():
        term_names |= set_terms(nodes, node, left[node], encoder.terms[outline.feature[node]])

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


def _open_gap_splits(ends: np.ndarray, features: list[Feature]) -> None:
    """A ramp beyond all training values only tells gaps apart, and must do so for any value."""
    for ramp, feature in zip(ends, features, strict=True):
        if feature.has_gaps:
            fringe = NEGLIGIBLE * (ramp[1] - ramp[0])
            if feature.high <= ramp[0] + fringe:
                ramp[:] = LARGEST_NUMBER
            elif feature.low >= ramp[1] - fringe and feature.low > ramp[0]:
                ramp[:] = -LARGEST_NUMBER


def log_priors(counts: np.ndarray) -> np.ndarray:
    """The scores of a tree with a single leaf."""
    scores = np.log(np.maximum(counts / counts.sum(), _LEAST_PRIOR))
    return scores - scores.mean()


def true_to_counts(model: Model) -> Model:
    """Make each leaf name the majority of its exact counts, and share out gaps as they do."""
    if model.n_rules == 1:
        return replace(model, scores=log_priors(model.counts))
    scores = model.scores.astype(np.float32)
    for leaf in range(model.n_rules):
        let_majority_lead(scores, model.counts, leaf, np.inf)
    model = replace(model, scores=scores.astype(np.float64).round(_SCORE_DIGITS))
    return _with_measured_gap_shares(model)


def _with_measured_gap_shares(model: Model) -> Model:
    """Where training saw no gaps, send one down each branch as the training rows went."""
    weights = node_totals(model, model.counts.sum(axis=1))
    parent = model.nodes.parent[1:]
    has_gaps = np.array([feature.has_gaps for feature in model.features], bool)
    measured = 1 + np.flatnonzero(~has_gaps[model.nodes.feature[parent]] & (weights[parent] > 0))
    gap_share = model.nodes.gap_share.copy()
    gap_share[measured] = weights[measured] / weights[model.nodes.parent[measured]]
    return replace(model, nodes=model.nodes._replace(gap_share=gap_share))


def _both_sides(rights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels = np.round(rights.astype(np.float64) * _LEVELS)
    return (_LEVELS - levels) / _LEVELS, levels / _LEVELS
