"""What a survey has to tell the user, beyond the layout itself."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from unicodedata import normalize

import pyarrow as pa

from fdt.data.attributes import Attribute, Kind, Layout, Role
from fdt.data.cells import ALL_GAPS
from fdt.data.conversion import canonical
from fdt.data.kinds import FEW_VALUES, first_stray, hardly_repeats, names_a_key
from fdt.data.profile import Profile
from fdt.data.raw import listed, shown

_WORDS = (Kind.CATEGORY, Kind.IDENTIFIER, Kind.TEXT)
_WITH_UNIT = re.compile(
    r"[+-]?\d[\d.,']* ?([^\W\d][^\d\s]{0,7}|°\w?)"
    r"|([A-Z]{3}(?= .*[.,]\d)|[A-Z]{1,2}\$) ?[+-]?\d[\d.,']*"  # CHF 9.50 or R$9, not ISO 9001
)
_NAMES_A_DATE = re.compile(r"(?i)(.*[\W_])?(date|when|timestamp)([\W_].*)?|.*_(at|on)")
_DATES_AS_NUMBERS = {
    "a spreadsheet's serial dates": (30_000, 60_000),  # from 1982 to 2064
    "dates without separators": (1900_01_01, 2100_01_01),
}


def notes(
    layout: Layout, profiles: Mapping[str, Profile], left_out: Sequence[Attribute]
) -> Iterator[str]:
    for kind, described in ((Kind.IDENTIFIER, "identifiers"), (Kind.TEXT, "free text")):
        if names := [attribute.name for attribute in left_out if attribute.kind is kind]:
            yield f"Kept but left out of training, as {described}: {listed(names)}."
    gaps: Counter[str] = Counter()
    codes = []
    for attribute in layout.attributes:
        profile = profiles[attribute.name]
        # A word that may mark a gap stays a value in a column of words.
        kept = set(profile.values) if attribute.kind in _WORDS else set()
        kept -= set(layout.unlabelled if attribute.role is Role.TARGET else ())
        gaps.update({word: n for word, n in profile.gap_words.items() if word not in kept})
        is_feature = attribute.role is Role.FEATURE and attribute.kind is Kind.CATEGORY
        if is_feature and profile.has_leading_zeros:
            codes.append(attribute.name)
    if gaps:
        counted = ", ".join(f"{shown(word)} ({count:,})" for word, count in gaps.most_common())
        yield f"Read as gaps: {counted}; --missing sets other markers."
    elif layout.missing:
        yield f"Read as gaps: {listed(layout.missing)}."
    if codes:
        yield f"Read as codes for their leading zeros, unless named in --numeric: {listed(codes)}."
    if layout.decimal == ",":
        yield "Numbers were read with a decimal comma."
    if layout.day_first is not None:
        yield f"Dates were read with the {'day' if layout.day_first else 'month'} first."


def warnings(
    layout: Layout, profiles: Mapping[str, Profile], classes: set[str], inferred: Container[str]
) -> Iterator[str]:
    """`classes` are the training rows' labels, and `inferred` the columns with no kind stated."""
    if hardly_repeats(profiles[layout.target.name]):
        yield (
            f"Nearly every row has its own label in {layout.target.name!r}, so there is little "
            "to learn. Name the column of classes with --target."
        )
    labels = [each for each in profiles[layout.target.name].values if each not in layout.unlabelled]
    yield from _about_labels(labels, classes)
    for attribute in (*layout.having(Role.FEATURE), *layout.having(Role.IGNORED)):
        name, profile = attribute.name, profiles[attribute.name]
        if attribute.kind is Kind.NUMBER:
            for described, (low, high) in _DATES_AS_NUMBERS.items():
                if low < profile.largest < high and _may_be_dates(name, profile):
                    yield (
                        f"Column {name!r} was read as numbers, but they may be {described}. "
                        "If so, write them like 2024-01-31."
                    )
        elif unit := _unit(profile):
            yield (
                f"Column {name!r} was read as text, because its numbers carry the unit "
                f"{unit!r}. Remove the unit to learn from their size."
            )
        elif name in inferred and (form := _usual_form(attribute, profile)):
            yield (
                f"{first_stray(name, profile, form)}, so the column was read as text. If that is "
                "a gap, name it in --missing; if the column holds categories, in --categorical."
            )
        elif attribute.role is Role.FEATURE and attribute.kind is Kind.CATEGORY:
            yield from _about_twins(profile.values, f"In column {name!r}, the categories")


def _may_be_dates(name: str, profile: Profile) -> bool:
    """Unlike amounts of the same size, dates lie close together."""
    are_close = profile.forms.total() >= FEW_VALUES and profile.smallest > 0.9 * profile.largest
    return bool(are_close or _NAMES_A_DATE.fullmatch(name))


def _about_labels(labels: list[str], trained: set[str]) -> Iterator[str]:
    alike = defaultdict(list)
    for label, key in zip(
        labels, canonical(pa.array(labels, pa.string())).to_pylist(), strict=True
    ):
        alike[key].append(label)
    if unseen := [group[0] for group in alike.values() if trained.isdisjoint(group)]:
        yield f"Only test rows have the labels {listed(unseen)}, so no model can predict them."
    yield from _about_twins(alike, "The labels")
    if gaps := [label for label in labels if label in ALL_GAPS and len(label) > 1]:
        yield f"{listed(gaps)} counts as a class. If it marks rows without a label, use --missing."


def _about_twins(values: Iterable[str], subject: str) -> Iterator[str]:
    """A warning of values that a person would take for one another."""
    alike = defaultdict(list)
    for value in values:
        plain = " ".join(normalize("NFKC", value).casefold().split()).rstrip(".")
        alike[plain.lstrip("0") if plain.isdecimal() else plain].append(value)
    if twins := [value for group in alike.values() if len(group) > 1 for value in group]:
        yield (
            f"{subject} {listed(twins)} differ only in letter case, spacing, leading zeros or a "
            "full stop, and are kept apart. Correct any that is a slip."
        )


def _usual_form(attribute: Attribute, profile: Profile) -> Kind | None:
    """The form that most cells have, in a column that the others turned into text."""
    is_key = attribute.kind is Kind.IDENTIFIER and names_a_key(attribute.name)
    if len(profile.forms) < 2 or profile.holds_codes or is_key:
        return None
    (form, n_cells), *_ = profile.forms.most_common()
    return form if form is not Kind.CATEGORY and 2 * n_cells > profile.forms.total() else None


def _unit(profile: Profile) -> str | None:
    units = set()
    for value in profile.values:
        if not (match := _WITH_UNIT.fullmatch(value)):
            return None
        units.add(match[1] or match[2])
    return units.pop() if len(units) == 1 and len(profile.values) > 2 else None
