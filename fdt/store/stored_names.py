"""What a set's columns are called in its tables."""

import re
import unicodedata

from fdt.data.attributes import Layout
from fdt.store.loads import ROW_NUMBER

_LONGEST_NAME = 64
_INNODB_NAMES = ("db_row_id", "db_trx_id", "db_roll_ptr", "fts_doc_id")


def stored_names(layout: Layout) -> dict[str, str]:
    """The user's own names, changed only where some engine could not hold or tell them apart."""
    stored = {} if layout.key else {ROW_NUMBER.name: "id"}
    taken = {*_INNODB_NAMES, *stored.values()}
    for attribute in layout.attributes:
        stem = re.sub(r"[^\x20-\uffff]", "_", attribute.name)[:_LONGEST_NAME].strip() or "column"
        if _folded(stem).startswith("fdt_"):
            stem = f"my_{stem}"[:_LONGEST_NAME].strip()
        name, repeat = stem, 1
        while _folded(name) in taken:
            repeat += 1
            name = f"{stem[: _LONGEST_NAME - 6]}_{repeat}"
        taken.add(_folded(name))
        stored[attribute.name] = name
    return stored


def _folded(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
