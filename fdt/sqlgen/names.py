"""Column names that every engine can hold and tell apart."""

import unicodedata
from collections.abc import Iterable, Sequence

from fdt.sqlgen.dialects import Dialect

LONGEST_NAME_BYTES = 63  # PostgreSQL cuts a longer one short


class Names:
    """Hands out each wanted name as it is where that is safe, and else one close to it."""

    def __init__(self, dialect: Dialect, taken: Iterable[str] = ()) -> None:
        self._dialect = dialect
        self._taken = {_blurred(name) for name in taken}

    def plain(self, wanted: str) -> str:
        # MySQL holds no emoji or trailing space in a name, and keeps db_row_id and its like.
        stem = "".join(c if c.isprintable() and ord(c) <= 0xFFFF else "_" for c in wanted)
        stem = "_" * stem.lower().startswith(("db_", "fts_")) + stem
        name, copy = _fitted(stem, ""), 1
        while not name or _blurred(name) in self._taken:
            copy += 1
            name = _fitted(stem, f"_{copy}")
        self._taken.add(_blurred(name))
        return name

    def quoted(self, wanted: str) -> str:
        return self._dialect.identifier(self.plain(wanted))


def probability_columns(classes: Sequence[str], dialect: Dialect) -> list[str]:
    """The unquoted name of each class's probability: `p_<class>`, wherever that is safe."""
    names = Names(dialect)
    return [names.plain(f"p_{label}") for label in classes]


def _fitted(stem: str, suffix: str) -> str:
    room = LONGEST_NAME_BYTES - len(suffix)
    return stem.encode()[:room].decode(errors="ignore").strip() + suffix


def _blurred(name: str) -> str:
    """The name as the least discerning engine sees it, without case or accents."""
    letters = unicodedata.normalize("NFKD", name.upper().casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
