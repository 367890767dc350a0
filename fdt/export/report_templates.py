"""The HTML templates. Every value that they print is escaped."""

import re
from functools import cache
from typing import NamedTuple

import jinja2

from fdt.model.values import cell_text, share_text

_SIGN_OR_BRACKETS = re.compile(r"( [+-] )|\[[^\]]*\]")
_LEADING_ADDENDS = 3


class Abridged(NamedTuple):
    """A condition in three pieces, of which the middle one may be left out."""

    start: str
    middle: str = ""
    end: str = ""
    n_addends: int = 0  # in the middle


def render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)


def count_text(count: float) -> str:
    """Rows, which come in fractions where they belong to a rule only in part."""
    return f"{count:,.0f}" if count >= 9.95 else f"{count:.1f}".removesuffix(".0")


def counted(count: float, noun: str) -> str:
    text = count_text(count)
    return f"{text} {noun}" if text == "1" else f"{text} {noun}s"


def percent_text(share: float | None) -> str:
    """One decimal, or as many more as keep a part from looking like nothing or the whole."""
    if share is None:
        return "\N{EN DASH}"
    digits = next((d for d in range(1, 7) if 0 < round(100 * share, d) < 100), 0)
    return f"{share:.{digits}%}"


def abridged(condition: str) -> Abridged:
    """Set apart the inner addends of a condition on a weighted sum, if there are several."""
    signs = [match.start() for match in _SIGN_OR_BRACKETS.finditer(condition) if match[1]]
    inner = signs[_LEADING_ADDENDS - 1 :]
    if len(inner) < 3:
        return Abridged(condition)
    first, last = inner[0], inner[-1]
    return Abridged(condition[:first], condition[first:last], condition[last:], len(inner) - 1)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fdt.export"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        abridged=abridged,
        cell=cell_text,
        number=count_text,
        counted=counted,
        percent=percent_text,
        share=share_text,
    )
    return environment
