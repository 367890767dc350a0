"""One look at every row of a new set, to settle what its columns hold and what they are for."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from fdt.data import remarks
from fdt.data.attributes import Attribute, Kind, Layout, Role, position_of
from fdt.data.cells import matching
from fdt.data.conversion import RESPELLABLE, canonical
from fdt.data.giveaway import Sample, giveaways
from fdt.data.kinds import (
    check_categories,
    check_target,
    infer_kind,
    kind_to_keep,
    names_a_key,
    needs_values,
)
from fdt.data.limits import MOST_CLASSES
from fdt.data.matching import match_columns
from fdt.data.options import Roles
from fdt.data.profile import KeyProfile, Profile
from fdt.data.raw import RawRows
from fdt.data.readers.libsvm import joined_columns
from fdt.data.spelling import Spelling
from fdt.errors import FdtError

_DATED = (Kind.DATE, Kind.TIMESTAMP)
_UNLEARNABLE = (Kind.IDENTIFIER, Kind.TEXT)


@dataclass(frozen=True)
class Survey:
    layout: Layout
    notes: list[str]  # what was decided on the user's behalf
    warnings: list[str]  # what may spoil a model


@dataclass(frozen=True)
class _Source:
    spelling: Spelling
    found: dict[str, int]  # the index of each of the set's columns


def survey(train: RawRows, test: RawRows | None, roles: Roles) -> Survey:
    if not any(True for _ in train.rows()):
        raise FdtError(f"{train.origin} has no rows of data. Check that it was saved whole.")
    names = _names(train, test)
    role_of = _assign_roles(train, names, roles)
    stated = {**train.declared, **_stated_kinds(names, roles)}
    draft = Layout(
        tuple(Attribute(name, Kind.TEXT, role_of[name]) for name in names),
        missing=train.options.missing or None,
        sparse=train.is_sparse,
    )
    spelling = Spelling(train, draft)
    sources = [_Source(spelling, {name: index for index, name in enumerate(train.columns)})]
    draft = replace(draft, decimal=spelling.decimal)
    if test:
        test, found = match_columns(test, draft, [draft.target])
        sources.append(_Source(Spelling(test, draft), found))

    profiles = {a.name: _new_profile(a, stated.get(a.name)) for a in draft.attributes}
    sample = Sample(len(names))
    _scan(sources[0], profiles, sample)
    target = draft.target.name
    trained = {name: _respellable(profile.values) for name, profile in profiles.items()}
    trained[target] = _commonest_spellings(trained[target], profiles[target].values)
    classes = set(profiles[target].values)
    units = {name: profile.unit for name, profile in profiles.items() if profile.units}
    for source in sources[1:]:
        _scan(source, profiles)
    _count_missed_values(sources, profiles)

    dated = _named(roles.absolute_dates, names)
    attributes = [
        _settle(each, profiles[each.name], stated.get(each.name), each.name in dated)
        for each in draft.attributes
    ]
    day_first = _settle_dates(attributes, sources[0])
    categorical = [each.name for each in attributes if each.kind is Kind.CATEGORY]
    numeric = [each.name for each in attributes if each.kind is Kind.NUMBER]
    layout = replace(
        draft,
        attributes=tuple(attributes),
        day_first=day_first,
        unlabelled=_words_for_no_label(profiles[target]),
        spellings={name: trained[name] for name in categorical if trained[name]},
        units={name: units[name] for name in numeric if name in units},
    )
    notes = [note for source in sources for note in source.spelling.raw.notes]
    if roles.target is None:
        notes.append(f"The target is {layout.target.name!r}; --target names another.")
    if spelling.presumes_commas(i for name, i in sources[0].found.items() if name in numeric):
        notes.append("A number like 1,234 was read as a little over one; --decimal . overrules.")
    notes += remarks.notes(layout, profiles, [a for a in attributes if a.role != role_of[a.name]])
    inferred = {name for name in names if role_of[name] is Role.FEATURE and name not in stated}
    warnings = [
        *remarks.warnings(layout, profiles, classes, inferred),
        *giveaways(sample, Spelling(train, layout)),
    ]
    return Survey(layout, notes, warnings)


def _names(train: RawRows, test: RawRows | None) -> list[str]:
    """The set's columns. Two sparse files together may use more of them than either does."""
    if not (test and train.is_sparse and test.is_sparse):
        return train.columns
    return joined_columns(train, test)


def _named(columns: Iterable[str | int], names: list[str]) -> list[str]:
    return [names[position_of(column, names)] for column in columns]


def _assign_roles(raw: RawRows, names: list[str], roles: Roles) -> dict[str, Role]:
    role_of = dict.fromkeys(_named(roles.ignore, names), Role.IGNORED)
    single = {Role.KEY: roles.id, Role.WEIGHT: roles.weight, Role.TARGET: roles.target}
    for role, column in single.items():
        for name in _named([] if column is None else [column], names):
            if name in role_of:
                raise FdtError(f"Column {name!r} cannot be both {role_of[name]} and {role}.")
            role_of[name] = role
    free = [name for name in names if name not in role_of]
    if len(free) < 1 + (roles.target is None):
        raise FdtError(
            f"{raw.origin} needs a column of labels and at least one to learn from. "
            "If its columns were not told apart, pass --delimiter or --format."
        )
    if roles.target is None:
        role_of[raw.target if raw.target in free else free[-1]] = Role.TARGET
    return {name: role_of.get(name, Role.FEATURE) for name in names}


def _stated_kinds(names: list[str], roles: Roles) -> dict[str, Kind]:
    stated = dict.fromkeys(_named(roles.categorical, names), Kind.CATEGORY)
    for name in _named(roles.numeric, names):
        if stated.setdefault(name, Kind.NUMBER) is not Kind.NUMBER:
            raise FdtError(f"Column {name!r} cannot be both categorical and numeric.")
    return stated


def _new_profile(attribute: Attribute, stated: Kind | None) -> Profile:
    if attribute.role is Role.KEY:
        return KeyProfile()
    is_categorical = attribute.role is Role.TARGET or stated is Kind.CATEGORY
    return Profile(counts_values=is_categorical or names_a_key(attribute.name))


def _scan(source: _Source, profiles: dict[str, Profile], sample: Sample | None = None) -> None:
    for chunk in source.spelling.raw.rows():
        for name, profile in profiles.items():
            if name in source.found:
                profile.add(chunk, source.found[name], source.spelling)
        if sample:
            sample.add(chunk)


def _count_missed_values(sources: Sequence[_Source], profiles: dict[str, Profile]) -> None:
    """Go over the columns again that began as plain numbers and turned out to be more."""
    again = {
        name: Profile(counts_values=True)
        for name, profile in profiles.items()
        if profile.missed_values and needs_values(profile)
    }
    for source in sources if again else ():
        _scan(source, again)
    profiles.update(again)


def _settle(draft: Attribute, profile: Profile, stated: Kind | None, absolute: bool) -> Attribute:
    name, role = draft.name, draft.role
    if isinstance(profile, KeyProfile):
        kind = Kind.INTEGER if profile.is_integer else Kind.IDENTIFIER
    elif role is Role.TARGET:
        check_target(name, profile, is_categorical=stated is Kind.CATEGORY)
        kind = Kind.CATEGORY
    elif role is Role.WEIGHT:
        kind = Kind.NUMBER
    elif role is Role.IGNORED:
        kind = stated or kind_to_keep(profile)
    else:
        kind = stated or infer_kind(name, profile)
        role = Role.IGNORED if kind in _UNLEARNABLE else role
    if kind is Kind.CATEGORY:
        check_categories(name, profile)
    if absolute and kind not in _DATED:
        raise FdtError(f"Column {name!r} is {kind}, so it cannot be in --absolute-dates.")
    return Attribute(name, kind, role, absolute)


def _settle_dates(attributes: list[Attribute], source: _Source) -> bool | None:
    """The set's order of day and month. Ignored dates that leave it open are kept as text."""
    orders = {source.spelling.raw.options.day_first}
    for index, attribute in enumerate(attributes):
        if attribute.kind in _DATED:
            try:
                orders.add(source.spelling.day_first(source.found[attribute.name]))
            except FdtError:
                if attribute.role is not Role.IGNORED:
                    raise
                attributes[index] = replace(attribute, kind=Kind.TEXT)
    orders.discard(None)
    return orders.pop() if len(orders) == 1 else None


def _respellable(values: Iterable[str]) -> list[str]:
    listed = sorted(values)
    if not 0 < len(listed) <= MOST_CLASSES:
        return []
    text = pa.array(listed)
    return text.filter(matching(text, RESPELLABLE)).to_pylist()


def _commonest_spellings(labels: list[str], counts: Counter[str]) -> list[str]:
    """One spelling for each class, so that 1 and 1.0 do not become two."""
    labels = sorted(labels, key=counts.__getitem__)
    keys = canonical(pa.array(labels, pa.string())).to_pylist()
    return sorted(dict(zip(keys, labels, strict=True)).values())


def _words_for_no_label(target: Profile) -> tuple[str, ...]:
    has_no_words = set(target.forms) in ({Kind.NUMBER}, {Kind.BOOLEAN})
    return tuple(sorted(target.gap_words)) if has_no_words else ()
