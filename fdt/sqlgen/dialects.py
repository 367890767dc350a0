"""What differs between SQL engines. Everything else is written once, against `Dialect`."""

import math
from dataclasses import dataclass

from fdt.data.features import MONTHS, WEEKDAYS, Feature, Part


@dataclass(frozen=True)
class Dialect:
    """Each `_sql` field is a format string over one expression."""

    name: str
    quote_mark: str = '"'
    # Whether a backslash in a literal means something, or might, depending on the session.
    backslash_is_special: bool = False
    double_sql: str = "CAST({} AS DOUBLE)"
    text_sql: str = "CAST({} AS VARCHAR)"  # compares by code point, whatever the column does
    weekday_sql: str = "ISODOW({})"  # Monday is 1
    clock_sql: str = "(HOUR({0}) * 3600 + MINUTE({0}) * 60 + SECOND({0}))"
    day_sql: str = "(CAST({} AS DATE) - DATE '1970-01-01')"

    def identifier(self, name: str) -> str:
        return (
            self.quote_mark + name.replace(self.quote_mark, 2 * self.quote_mark) + self.quote_mark
        )

    def text(self, value: str) -> str:
        if self.backslash_is_special and "\\" in value:
            return f"_utf8mb4 X'{value.encode().hex()}'"
        return "'" + value.replace("'", "''") + "'"

    def number(self, value: float) -> str:
        """A literal that is this very double. Without an exponent it would be a DECIMAL."""
        assert math.isfinite(value)
        digits = repr(float(value))
        return digits if "e" in digits else digits.removesuffix(".0") + "e0"

    def feature(self, feature: Feature, column: str) -> str:
        """The twin of `fdt.data.encoding.values_of`, over the expression `column`."""
        match feature.part:
            case Part.NUMBER:
                return self.double_sql.format(column)
            case Part.CLOCK:
                return self.double_sql.format(self.clock_sql.format(column))
            case Part.DAY:
                return self.double_sql.format(self.day_sql.format(column))
            case Part.CATEGORY:
                return self.text_sql.format(column)
            case Part.TRUTH:
                return f"CASE WHEN {column} THEN 'true' WHEN NOT {column} THEN 'false' END"
            case Part.WEEKDAY:
                return _named(self.weekday_sql.format(column), WEEKDAYS)
            case Part.MONTH:
                return _named(f"EXTRACT(MONTH FROM {column})", MONTHS)


def _named(ordinal: str, names: tuple[str, ...]) -> str:
    arms = " ".join(f"WHEN {index} THEN '{name}'" for index, name in enumerate(names, 1))
    return f"CASE {ordinal} {arms} END"


def _mysql_family(name: str, collation: str) -> Dialect:
    return Dialect(
        name,
        quote_mark="`",
        backslash_is_special=True,
        text_sql=f"CONVERT({{}} USING utf8mb4) COLLATE {collation}",
        weekday_sql="(WEEKDAY({}) + 1)",
        day_sql="DATEDIFF({}, '1970-01-01')",
    )


# The binary NO PAD collation has a different name on each server.
COLLATIONS = {"mysql": "utf8mb4_0900_bin", "mariadb": "utf8mb4_nopad_bin"}

DIALECTS = {
    "duckdb": Dialect("duckdb"),
    **{name: _mysql_family(name, collation) for name, collation in COLLATIONS.items()},
}
