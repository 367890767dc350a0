"""Which column of a source holds which attribute of a set."""

from collections import defaultdict
from collections.abc import Sequence

from fdt.data.attributes import Attribute, Kind, Layout, Role
from fdt.data.raw import RawRows, are_made_up, folded, listed
from fdt.errors import FdtError


def match_columns(
    raw: RawRows, layout: Layout, required: Sequence[Attribute]
) -> tuple[RawRows, dict[str, int]]:
    """The source, opened again if the set's names show its header better, and each index."""
    names = list(dict.fromkeys(attribute.name for attribute in (*layout.attributes, *required)))
    if raw.reopen and not (raw.has_header and _by_name(raw, names)):
        again = raw.reopen(names)
        if again.columns != raw.columns:
            raw.notes = again.notes  # the caller holds the first, and reports its notes
            raw = again
    if raw.is_sparse:
        return raw, _by_index(raw, layout)
    found = _by_name(raw, names) if raw.has_header else {}
    if not found and (not raw.has_header or are_made_up(names)):
        found = _by_position(raw, layout, required)
    if absent := [attribute.name for attribute in required if attribute.name not in found]:
        hint = ", or pass --no-header if it has no row of names" if raw.reopen and not found else ""
        raise FdtError(
            f"{raw.origin} lacks the column{'s' * (len(absent) > 1)} {listed(absent)}; it has "
            f"{listed(raw.columns)}. Add or rename what is missing{hint}."
        )
    return raw, found


def _by_name(raw: RawRows, names: Sequence[str]) -> dict[str, int]:
    unclaimed = {column: index for index, column in enumerate(raw.columns)}
    found = {name: unclaimed.pop(name) for name in names if name in unclaimed}
    alike = defaultdict(list)
    for column, index in unclaimed.items():
        alike[folded(column)].append(index)
    for name in names:
        if name not in found and alike[folded(name)]:
            found[name] = alike[folded(name)].pop(0)
    return found


def _by_position(raw: RawRows, layout: Layout, required: Sequence[Attribute]) -> dict[str, int]:
    everything = layout.attributes
    unlabelled = [attribute for attribute in everything if attribute.role is not Role.TARGET]
    for attributes in (everything, unlabelled, layout.having(Role.FEATURE), required):
        if len(attributes) == len(raw.columns):
            return {attribute.name: index for index, attribute in enumerate(attributes)}
    raise FdtError(
        f"{raw.origin} has {len(raw.columns)} columns and none of the set's names, and the set has "
        f"{len(everything)} with its label. Add a row of column names, or the missing columns."
    )


def _by_index(raw: RawRows, layout: Layout) -> dict[str, int]:
    """A sparse file numbers its features. In a set from another format they count in order."""
    if layout.sparse:
        return _by_name(raw, [attribute.name for attribute in layout.attributes])
    numbered = [i for i, name in enumerate(raw.columns) if raw.declared.get(name) is Kind.NUMBER]
    features = [attribute.name for attribute in layout.having(Role.FEATURE)]
    return {**dict(zip(features, numbered, strict=False)), layout.target.name: len(raw.columns) - 1}
