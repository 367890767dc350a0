"""How much a set may hold. Anything larger is refused, with the limit named."""

from fdt.errors import FdtError

MOST_COLUMNS = 20_000
MOST_CLASSES = 1_000
MOST_CATEGORIES = 50_000  # in one column
LONGEST_LABEL = 255  # characters in a label, a category or a key
LARGEST_CELL = 65_535  # bytes
LONGEST_LINE = 2 * 2**20  # bytes
LARGEST_JSON_ARRAY = 100_000_000  # characters; JSON Lines has no limit


def check_width(origin: str, n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise FdtError(
            f"{origin} has {n_columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Keep only the columns that matter."
        )
