"""Numbers as people write them: 1,234.5 and 1.234,5 and (12) and 15% and $3."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.cells import EITHER_WAY, cast_or_none, contains, is_ascii, matching, nulled, utf8_of

CURRENCY = "[$€£¥₹]"


def _style(mark: str, grouping: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{grouping}]\d{{3}})+|(?:[ '\x{{2019}}]\d{{3}})+)"
    return rf"[+-]?(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"


_WITH_POINT = _style(".", ",") + r"|[+-]?[1-9]\d?(?:,\d\d)+,\d{3}(?:\.\d*)?"  # or lakhs
_WITH_COMMA = _style(",", ".")
INFINITY = r"(?i:[+-]?(?:inf|infinity))"


class Marks(NamedTuple):
    """Whether the sign in 1.234 and in 1,234 is a decimal mark. None if there is no telling."""

    point: bool | None
    comma: bool | None

    @classmethod
    def of(cls, decimal: str) -> "Marks":
        return cls(decimal == ".", decimal == ",")


def parse_numbers(text: pa.Array, marks: Marks) -> pa.Array:
    """Doubles, with nulls for whatever is no number or could be either of two."""
    if marks.point and (plain := cast_or_none(text, pa.float64())) is not None:
        return plain
    bare = _bare(text)
    with_point = matching(bare, f"{_WITH_POINT}|{INFINITY}")
    with_comma = pc.and_not(matching(bare, _WITH_COMMA), with_point)
    known = pc.or_(with_point, with_comma)
    either_way = matching(bare, EITHER_WAY)
    for sign, is_decimal in zip(".,", marks, strict=True):
        concerned = pc.and_(either_way, pc.match_substring(bare, sign))
        if is_decimal is None:
            known = pc.and_not(known, concerned)
        elif is_decimal == (sign == ","):
            with_comma = pc.or_(with_comma, concerned)
    swapped = pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", ".")
    digits = pc.replace_substring_regex(pc.if_else(with_comma, swapped, bare), "[, '\u2019]", "")
    digits = nulled(digits, pc.invert(known))
    # An exponent, because dividing by 100 would round twice.
    percent = pc.and_not(pc.match_substring(text, "%"), matching(bare, ".*[a-zA-Z].*"))
    digits = pc.binary_join_element_wise(digits, pc.if_else(percent, "e-2", ""), "")
    return digits.cast(pa.float64())


def decimal_votes(text: pa.Array) -> tuple[int, int]:
    """How many values only a decimal point explains, and how many only a decimal comma."""
    bare = _bare(text.drop_null())
    with_point, with_comma = matching(bare, _WITH_POINT), matching(bare, _WITH_COMMA)
    if 2 * pc.or_(with_point, with_comma).true_count < len(bare):
        return 0, 0
    return (
        pc.and_not(with_point, with_comma).true_count,
        pc.and_not(with_comma, with_point).true_count,
    )


def look_like_numbers(text: pa.Array) -> pa.Array:
    return matching(_bare(text), f"{_WITH_POINT}|{_WITH_COMMA}")


def units_of(text: pa.Array, numbers: pa.Array) -> pa.Array:
    """Each number's currency or percent sign, or "". Null for zero, which fits any unit."""
    units = pa.repeat("", len(text))
    if contains(text, "$") or contains(text, "%") or not is_ascii(text):
        signs = pc.extract_regex(pc.utf8_normalize(text, "NFKC"), f"(?P<sign>{CURRENCY}|%)")
        units = pc.struct_field(signs, "sign").fill_null("")
    return nulled(units, pc.equal(numbers, 0.0).fill_null(True))


def has_leading_zeros(text: pa.Array) -> bool:
    """Whether any cell starts as 007 does."""
    content, bounds = utf8_of(text)
    starts = bounds[:-1][np.diff(bounds) > 1]
    second = content[starts[content[starts] == ord("0")] + 1]
    return bool(((second >= ord("0")) & (second <= ord("9"))).any())


def _bare(text: pa.Array) -> pa.Array:
    """Without currency or percent sign, and with any minus in front."""
    if not pc.match_substring_regex(text, r"[^\x20-\x7e]|[$%(]|-$").true_count:
        return text
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\u2212", "-")
    # Accountants write no money as a dash beside the currency sign.
    text = pc.replace_substring_regex(text, f"^(?:{CURRENCY} *-|- *{CURRENCY})$", "0")
    text = pc.replace_substring_regex(
        text, rf"^([(+-]?){CURRENCY} *| ?(?:%|{CURRENCY})(\)?)$", r"\1\2"
    )
    return pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
