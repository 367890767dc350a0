"""From a column's profile to its kind."""

import re

import pyarrow as pa

from fdt.data.attributes import Kind
from fdt.data.encoding import LARGEST_NUMBER
from fdt.data.limits import LONGEST_LABEL, MOST_CATEGORIES, MOST_CLASSES
from fdt.data.numbers import look_like_numbers
from fdt.data.profile import Profile
from fdt.data.raw import shown
from fdt.errors import FdtError

FEW_VALUES = 20  # as many as a scale of grades may have
MOST_NUMBERED_CLASSES = 100
NEARLY_ALL = 0.9
WORDS_IN_A_SENTENCE = 4

_NAMES_A_KEY = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|no\.?|nr\.?|number|phone|#)|id[\W_].*|index|unnamed: 0"
    r"|row[\W_]?(number|num|no)?)|.*[a-z](I[Dd]|No|Number)"
)
_DESCRIBED = {
    Kind.NUMBER: "a number",
    Kind.BOOLEAN: "true or false",
    Kind.DATE: "a date",
    Kind.TIME: "a time",
}


def names_a_key(name: str) -> bool:
    return _NAMES_A_KEY.fullmatch(name) is not None


def needs_values(profile: Profile) -> bool:
    """Whether the kind depends on the column's distinct values."""
    return set(profile.forms) != {Kind.NUMBER} or profile.holds_codes


def infer_kind(name: str, profile: Profile) -> Kind:
    """The kind that fits every cell. A column that nearly fits one is refused."""
    if not profile.forms:
        return Kind.NUMBER
    if len(profile.forms) > 1:
        _refuse_strays(name, profile)
        return _kind_of_text(name, profile)
    (form,) = profile.forms
    if form is Kind.CATEGORY or profile.holds_codes:
        return _kind_of_text(name, profile)
    if form is Kind.NUMBER and names_a_key(name) and not profile.has_fractions:
        return Kind.IDENTIFIER if _distinct_share(profile) >= NEARLY_ALL else Kind.NUMBER
    return Kind.TIMESTAMP if profile.has_clock_times else form


def kind_to_keep(profile: Profile) -> Kind:
    """The kind of a column that is only kept. Nothing in such a column is a reason to refuse."""
    if set(profile.forms) == {Kind.NUMBER} and not profile.holds_codes:
        is_usable = profile.largest <= LARGEST_NUMBER and not profile.mixes_units
        return Kind.NUMBER if is_usable else Kind.TEXT
    try:
        return infer_kind("", profile) if profile.forms else Kind.TEXT
    except FdtError:
        return Kind.TEXT


def check_categories(name: str, profile: Profile) -> None:
    if profile.has_too_many_values:
        raise FdtError(
            f"Column {name!r} has more than {MOST_CATEGORIES:,} categories, which is the limit. "
            "Group them, or leave the column out with --ignore."
        )


def check_target(name: str, profile: Profile, is_categorical: bool) -> None:
    n_classes = len(profile.values)
    if not n_classes:
        raise FdtError(f"The target {name!r} is empty. Name the column of labels with --target.")
    if not is_categorical and _is_continuous(profile):
        raise FdtError(
            f"The target {name!r} is a continuous number, and fdt predicts classes. Name another "
            "column with --target, or cut this one into ranges; if its numbers do stand for "
            "classes, name it in --categorical."
        )
    if n_classes > MOST_CLASSES:
        raise FdtError(
            f"The target {name!r} has more than {MOST_CLASSES:,} classes, which is the limit. "
            "Name another column with --target, or merge classes."
        )


def _is_continuous(profile: Profile) -> bool:
    if profile.forms[Kind.NUMBER] < NEARLY_ALL * profile.forms.total() or profile.holds_codes:
        return False
    n_values, rarely_repeats = len(profile.values), _distinct_share(profile) > 0.5
    if profile.has_fractions:
        return n_values > FEW_VALUES or (rarely_repeats and n_values > 4)
    return n_values > MOST_NUMBERED_CLASSES or (rarely_repeats and n_values > FEW_VALUES)


def hardly_repeats(profile: Profile) -> bool:
    return len(profile.values) >= FEW_VALUES and _distinct_share(profile) >= NEARLY_ALL


def _distinct_share(profile: Profile) -> float:
    return len(profile.values) / max(profile.values.total(), 1)


def _kind_of_text(name: str, profile: Profile) -> Kind:
    n_values, share = len(profile.values), _distinct_share(profile)
    n_words = sum(value.count(" ") + 1 for value in profile.values) / n_values
    is_prose = n_words >= WORDS_IN_A_SENTENCE
    if profile.longest > LONGEST_LABEL or (is_prose and n_values >= FEW_VALUES and share > 0.5):
        return Kind.TEXT
    is_unique = hardly_repeats(profile) or (share >= NEARLY_ALL and names_a_key(name))
    return Kind.IDENTIFIER if is_unique or profile.has_too_many_values else Kind.CATEGORY


def _refuse_strays(name: str, profile: Profile) -> None:
    """Tell a spoiled column, such as 1.5, 2.7, oops, from a mixed one, such as 2, 4, more."""
    (form, n_fitting), *_ = profile.forms.most_common()
    n_cells = profile.forms.total()
    n_numbers = look_like_numbers(pa.array(list(profile.values), pa.string())).true_count
    # Measurements among which a few words stand for "unknown", however often.
    if n_numbers > FEW_VALUES and len(profile.values) - n_numbers <= 3 + len(profile.gap_words):
        form = Kind.NUMBER
    else:
        tolerance = 0.1 if len(profile.values) > FEW_VALUES else 0.01
        is_rare = n_cells - n_fitting <= max(1, tolerance * n_cells)
        if form is Kind.CATEGORY or n_fitting < 2 or not is_rare or names_a_key(name):
            return
    raise FdtError(
        f"{first_stray(name, profile, form)}. Correct it, make it a gap with --missing, or name "
        "the column in --categorical or --ignore."
    )


def first_stray(name: str, profile: Profile, form: Kind) -> str:
    """Where a column first departs from a form, in words."""
    spelling, record, text = next(at for kind, at in profile.examples.items() if kind is not form)
    return (
        f"{spelling.raw.place(record, name)}: {shown(text)} is not {_DESCRIBED[form]}, unlike "
        f"{profile.forms[form]:,} other cells"
    )
