"""Noticing that appended rows spell a set's values as a spreadsheet or a typist changed them.

Stored as they came, `7` for `007` would be a second row, and `Yes` for `yes` a second class.
"""

from collections.abc import Iterable, Iterator

from fdt.data.attributes import Attribute, Kind, Role
from fdt.errors import FdtError
from fdt.store.loads import SIDES, Tables

# Such a change runs through a whole column, so it shows in a sample.
_SAMPLE_ROWS = 5000
_STAGED = [f"new_{side}" for side in SIDES]


def refuse_respelled(tables: Tables) -> None:
    """Compare the staged rows with the set's. Values that one side uses both of are distinct."""
    for attribute, old, new in [*_keys_without_zeros(tables), *_categories_alike(tables)]:
        if not (_holds(tables, SIDES, attribute, new) or _holds(tables, _STAGED, attribute, old)):
            raise FdtError(
                f"Column {attribute.name!r} has {new!r} where the set has {old!r}, as when a "
                "spreadsheet drops zeros or changes case. Spell it as the set does; or, if they "
                "do differ, load all rows with --replace."
            )


def _keys_without_zeros(tables: Tables) -> Iterator[tuple[Attribute, str, str]]:
    if tables.has_integer_key:
        return
    key = tables.key
    bare = f"TRIM(LEADING '0' FROM t.{key})"
    for side in SIDES:
        for staged in _STAGED:
            pairs = tables.session.run(
                f"SELECT t.{key}, s.{key} FROM {tables.name(side)} AS t "
                f"JOIN {tables.name(staged)} AS s ON s.{key} = {bare} "
                f"WHERE t.{key} LIKE '0%' ORDER BY 1 LIMIT 3"
            )
            yield from ((tables.load.key, old, new) for old, new in pairs.all() if old.isdecimal())


def _categories_alike(tables: Tables) -> Iterator[tuple[Attribute, str, str]]:
    columns = tables.load.columns
    chosen = [a for a in columns if a.kind is Kind.CATEGORY and a.role is not Role.IGNORED]

    def sampled(parts: Iterable[str]) -> list[set[str]]:
        samples = [tables.read_all(f"{tables.name(p)} LIMIT {_SAMPLE_ROWS}", chosen) for p in parts]
        return [
            {value for rows in samples for value in rows[a.name].drop_null().unique().to_pylist()}
            for a in chosen
        ]

    for attribute, old, new in zip(chosen, sampled(SIDES[:2]), sampled(_STAGED), strict=True):
        known = {_plain(value): value for value in sorted(old - new)}
        alike = [(known[_plain(v)], v) for v in sorted(new - old) if _plain(v) in known]
        yield from ((attribute, *pair) for pair in alike[:3])


def _plain(value: str) -> str:
    return value.lstrip("0") if value.isdecimal() else value.casefold()


def _holds(tables: Tables, parts: Iterable[str], attribute: Attribute, value: str) -> bool:
    is_it = f"{tables.column(attribute)} = {tables.session.dialect.text(value)}"
    return any(tables.count(part, is_it) for part in parts)
