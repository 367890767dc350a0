"""An explanation as plain text."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fdt.model.values import cell_text, evidence_text, name_text, share_text

if TYPE_CHECKING:
    from fdt.model.explanation import Explanation, FiredRule

_MOST_RULES = 3
_MOST_VOTES = 5


def explanation_lines(explanation: "Explanation") -> list[str]:
    sections = [
        _decision(explanation),
        *_rules(explanation),
        _balance(explanation),
        [f"Note: {note}" for note in explanation.notes],
        _what_ifs(explanation),
    ]
    return [line for section in sections if section for line in ("", *section)][1:]


def _decision(explanation: "Explanation") -> list[str]:
    chances = explanation.probabilities
    lines = [
        f"{title}: {name_text(label)} ({share_text(chances[label])})"
        for title, label in [
            ("Decision", explanation.prediction),
            ("Runner-up", explanation.runner_up),
        ]
        if label is not None
    ]
    if explanation.votes:
        votes = [f"{name_text(label)} {count}" for label, count in explanation.votes.items()]
        listed = ", ".join(votes[:_MOST_VOTES]) + (", ..." if len(votes) > _MOST_VOTES else "")
        lines.append(f"Votes of {sum(explanation.votes.values())} trees: {listed}")
    if explanation.votes and explanation.influences:
        columns = [
            f"{column} ({share_text(abs(share))}{' against' if share < 0 else ''})"
            for column, share in explanation.influences.items()
        ]
        lines.append(f"Columns that mattered most: {', '.join(columns)}")
    return lines


def _rules(explanation: "Explanation") -> Iterator[list[str]]:
    """The first few rules in full, or an ensemble's main rule alone, and a line for the others."""
    n_shown = 1 if explanation.votes else _MOST_RULES
    yield from map(_rule, explanation.rules[:n_shown])
    if others := explanation.rules[n_shown:]:
        agreeing = sum(rule.label == explanation.prediction for rule in others)
        strengths = (
            ""
            if explanation.votes
            else f", with strength {sum(r.strength for r in others):.2f} in all"
        )
        yield [
            f"{len(others)} more {'rule' if len(others) == 1 else 'rules'} fired{strengths}; "
            f"{agreeing} for {name_text(explanation.prediction)}. --json lists every rule."
        ]


def _rule(rule: "FiredRule") -> list[str]:
    evidence = evidence_text(rule.support, rule.confidence)
    title = f"Rule {rule.rule} fired with strength {rule.strength:.2g}"
    table = [(cell_text(c.value), share_text(c.membership), c.text) for c in rule.conditions]
    if table:
        table.insert(0, ("value", "fit", "condition"))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        f"{title}, for {name_text(rule.label)} ({evidence})",
        *(f"  {value:<{widths[0]}}  {fit:>{widths[1]}}  {text}" for value, fit, text in table),
    ]


def _balance(explanation: "Explanation") -> list[str]:
    """Strengths alone can mislead: a weak rule that is sure outweighs a strong one that is not."""
    chosen, rival = explanation.prediction, explanation.runner_up
    if explanation.votes or rival is None or len(explanation.rules) < 2:
        return []
    leads = [rule.contribution[chosen] - rule.contribution[rival] for rule in explanation.rules]
    parts = [
        f"rule {rule.rule} {lead:+.2f}"
        for rule, lead in zip(explanation.rules[:_MOST_RULES], leads, strict=False)
    ]
    if others := leads[_MOST_RULES:]:
        parts.append(f"the rest {sum(others):+.2f}")
    sides = f"{name_text(chosen)} against {name_text(rival)}"
    return [f"Score for {sides}: {', '.join(parts)}; in all {sum(leads):+.2f}."]


def _what_ifs(explanation: "Explanation") -> list[str]:
    if not explanation.what_if:
        return ["No change to one or two columns was found that gives another decision."]
    lines = ["What would change the decision:"]
    for what_if in explanation.what_if:
        changes = " and ".join(f"{name} = {cell_text(to)}" for name, to in what_if.changes.items())
        outcome = f"{name_text(what_if.prediction)} ({share_text(what_if.confidence)})"
        lines.append(f"  {changes} gives {outcome}")
    return lines
