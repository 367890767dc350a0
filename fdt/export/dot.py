"""A model's trees as a Graphviz drawing."""

import textwrap

from fdt.errors import FdtError
from fdt.export.report_colours import Colours
from fdt.model.model import LEAF, NO_PARENT, Model
from fdt.model.rules import rule_figures
from fdt.model.values import evidence_text, name_text
from fdt.model.wording import branch_text

MOST_NODES = 20_000
_LINE_WIDTH = 40
# Graphviz takes a backslash for the start of an escape and an ampersand for that of an entity.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
_STYLE = (
    "  rankdir=LR;",
    '  graph [fontname="Helvetica"];',
    '  node [shape=box, style="rounded,filled", fillcolor="white", fontname="Helvetica"];',
)


def to_dot(model: Model) -> str:
    """A box for each branch, with its condition. A leaf adds its rule and its class's colour."""
    if model.n_nodes > MOST_NODES:
        raise FdtError(
            f"The model has {model.n_nodes:,} nodes, and a drawing holds at most {MOST_NODES:,}. "
            "Train a smaller model, or read this one with `fdt rules`."
        )
    labels, support, confidence = rule_figures(model)
    colours = Colours(model)

    lines = ["digraph model {", *_STYLE]
    for node, parent in enumerate(model.nodes.parent.tolist()):
        text = [_root_text(model, node) if parent == NO_PARENT else branch_text(model, node)]
        fill = ""
        if model.nodes.feature[node] == LEAF:
            leaf = model.leaf_of[node]
            label = model.classes[labels[leaf]]
            text.append(f"rule {leaf + 1}: {name_text(label)}")
            text.append(evidence_text(support[leaf], confidence[leaf]))
            fill = f', fillcolor="{colours.of(label)}"'
        lines.append(f"  n{node} [label={_label(text)}{fill}];")
        if parent != NO_PARENT:
            lines.append(f"  n{parent} -> n{node};")
    return "\n".join([*lines, "}", ""])


def _root_text(model: Model, node: int) -> str:
    tree = model.tree_of[node]
    if len(model.roots) == 1:
        return "All rows"
    return f"Tree {tree + 1}, weight {model.tree_weights[tree]:.3g}"


def _label(paragraphs: list[str]) -> str:
    # An SVG file cannot hold control characters. Short quoted pieces suit Graphviz's scanner.
    printable = ("".join(c if c >= " " else " " for c in text) for text in paragraphs)
    lines = [line for text in printable for line in textwrap.wrap(text, _LINE_WIDTH)]
    return " + ".join(f'"{line.translate(_ESCAPES)}\\n"' for line in lines)
