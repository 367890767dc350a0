"""What differs between SQL engines. Everything else is written once, against `Dialect`."""

import math
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from fdt.data.features import MONTHS, WEEKDAYS, Feature, Part


def _standard_text(value: str) -> str:
    # No statement can hold the character NUL.
    pieces = ("'" + piece.replace("'", "''") + "'" for piece in value.split("\0"))
    return " || CHR(0) || ".join(pieces)


def _mysql_text(value: str) -> str:
    # What a backslash means depends on the session's mode. MySQL itself writes one before each of
    # these characters when it copies a condition into a subquery, and may then misread it.
    pieces = [
        f"CHAR({ord(piece)} USING utf8mb4)"
        if position % 2
        # The introducer overrules the connection's character set.
        else ("" if piece.isascii() else "_utf8mb4") + f"'{piece}'"
        for position, piece in enumerate(re.split(r"(['\\\0\n\r\x1a])", value))
    ]
    return pieces[0] if len(pieces) == 1 else f"CONCAT({', '.join(pieces)})"


def _postgresql_text(value: str) -> str:
    # An escape string means the same whatever standard_conforming_strings says.
    escaped = value.replace("\\", "\\\\").replace("\r", "\\r").replace("\n", "\\n")
    return ("" if escaped == value else "E") + _standard_text(escaped)


def _spark_text(value: str) -> str:
    # Spark substitutes ${variables} before it parses, even inside a literal.
    escapes = {"\\": "\\\\", "'": "\\'", "\r": "\\r", "\n": "\\n", "$": "\\u0024", "\0": "\\u0000"}
    return "'" + "".join(escapes.get(character, character) for character in value) + "'"


@dataclass(frozen=True)
class Dialect:
    """Each `_sql` field is a format string over one expression."""

    name: str
    title: str
    quote_mark: str = '"'
    text: Callable[[str], str] = _standard_text  # writes a literal
    double_sql: str = "CAST({} AS DOUBLE)"
    text_sql: str = "CAST({} AS VARCHAR) COLLATE C"  # by code point, whatever the column does
    truth_sql: str = "CAST({} AS BOOLEAN)"  # from a boolean, 0 and 1, or words such as 'yes'
    date_sql: str = "{}"  # NULL unless it is a day of the calendar
    weekday_sql: str = "ISODOW({})"  # Monday is 1
    clock_sql: str = "(HOUR({0}) * 3600 + MINUTE({0}) * 60 + SECOND({0}))"
    day_sql: str = "(CAST({} AS DATE) - DATE '1970-01-01')"
    create_view_sql: str = "CREATE OR REPLACE VIEW {} AS"
    # Ends a subquery so that its columns are computed once, not once for each use. Unlike a
    # LIMIT, it lets a condition on the key through to the table's index.
    fence: str = ""
    advice: str = ""  # for whoever runs a large query
    has_nan: bool = True
    exponent_makes_double: bool = True
    underflow_is_error: bool = False
    has_lists: bool = False  # written [a, b], and indexed from 1
    # Of a walk by joins, which takes up to two a level. MySQL allows 61, and plans fewer sooner.
    levels_per_step: int = 12
    walks_arrays: bool = False  # see `fdt.sqlgen.arrays`
    # How many operators may stand inside one another, at the server's default settings.
    deepest_expression: int = 750

    def identifier(self, name: str) -> str:
        return (
            self.quote_mark + name.replace(self.quote_mark, 2 * self.quote_mark) + self.quote_mark
        )

    def table(self, name: str) -> str:
        """Quote `table` or `schema.table`."""
        return ".".join(map(self.identifier, name.split(".")))

    def number(self, value: float) -> str:
        """A literal that is this very double. Without an exponent it would be a DECIMAL."""
        assert math.isfinite(value)
        digits = repr(float(value))
        return digits if "e" in digits else digits.removesuffix(".0") + "e0"

    def double(self, expression: str) -> str:
        """Make sure of the type of an expression that may consist of literals alone."""
        return expression if self.exponent_makes_double else self.double_sql.format(expression)

    def number_from(self, column: str) -> str:
        """A column of any numeric type as a double, with NaN as a gap."""
        number, nan = self.double_sql.format(column), self.double_sql.format("'NaN'")
        return f"NULLIF({number}, {nan})" if self.has_nan else number

    def feature(self, feature: Feature, column: str, unseen: Collection[str] = ()) -> str:
        """The twin of `fdt.data.encoding.values_of`, over the expression `column`.

        Those of the named truths, weekdays and months that are `unseen` come out as NULL.
        """
        match feature.part:
            case Part.NUMBER:
                return self.number_from(column)
            case Part.CLOCK:
                return self.double_sql.format(self.clock_sql.format(column))
            case Part.DAY:
                return self.double_sql.format(self.day_sql.format(column))
            case Part.CATEGORY:
                return self.text_sql.format(column)
            case Part.TRUTH:
                truths = [("TRUE", "true"), ("FALSE", "false")]
                return _named(self.truth_sql.format(column), truths, unseen)
            case Part.WEEKDAY:
                return _named(self.weekday_sql.format(column), enumerate(WEEKDAYS, 1), unseen)
            case Part.MONTH:
                return _named(f"EXTRACT(MONTH FROM {column})", enumerate(MONTHS, 1), unseen)


def _named(subject: str, names: Iterable[tuple[object, str]], unseen: Collection[str]) -> str:
    arms = (
        f"WHEN {value} THEN " + ("NULL" if name in unseen else f"'{name}'") for value, name in names
    )
    return f"CASE {subject} {' '.join(arms)} END"


# The binary NO PAD collation has a different name on each server.
COLLATIONS = {"mysql": "utf8mb4_0900_bin", "mariadb": "utf8mb4_nopad_bin"}


def _mysql_family(name: str, title: str, deepest_expression: int) -> Dialect:
    return Dialect(
        name,
        title,
        quote_mark="`",
        text=_mysql_text,
        text_sql=f"CONVERT({{}} USING utf8mb4) COLLATE {COLLATIONS[name]}",
        # MySQL has no cast to boolean, and would take any word for zero.
        truth_sql="CASE LOWER(LEFT({0}, 1)) WHEN 't' THEN 1 WHEN 'y' THEN 1 "
        "WHEN 'f' THEN 0 WHEN 'n' THEN 0 ELSE {0} <> 0 END",
        # A month or day of zero stands for one that is not known.
        date_sql="IF(MONTH({0}) * DAYOFMONTH({0}), {0}, NULL)",
        weekday_sql="(WEEKDAY({}) + 1)",
        day_sql="DATEDIFF({}, '1970-01-01')",
        create_view_sql="CREATE OR REPLACE SQL SECURITY INVOKER VIEW {} AS",
        fence="HAVING TRUE",
        has_nan=False,
        deepest_expression=deepest_expression,
    )


DIALECTS = {
    # DuckDB parses deeper expressions than this, but takes minutes to plan them.
    # Within a step it joins all the levels before it drops a branch that the row does not enter.
    "duckdb": Dialect(
        "duckdb", "DuckDB", has_lists=True, levels_per_step=2, deepest_expression=360
    ),
    "mysql": _mysql_family("mysql", "MySQL", deepest_expression=750),
    "mariadb": _mysql_family("mariadb", "MariaDB", deepest_expression=450),
    "postgresql": Dialect(
        "postgresql",
        "PostgreSQL",
        text=_postgresql_text,
        double_sql="CAST({} AS DOUBLE PRECISION)",
        text_sql='CAST({} AS TEXT) COLLATE "C"',
        truth_sql="CAST(CAST({} AS TEXT) AS BOOLEAN)",
        weekday_sql="EXTRACT(ISODOW FROM {})",
        clock_sql="FLOOR(EXTRACT(EPOCH FROM CAST({} AS TIME)))",
        fence="ORDER BY CAST(NULL AS INTEGER)",
        advice="Run it with SET jit = off: compiling a large model takes longer than scoring.",
        exponent_makes_double=False,
        underflow_is_error=True,
    ),
    "spark": Dialect(
        "spark",
        "Spark",
        quote_mark="`",
        text=_spark_text,
        text_sql="CAST({} AS STRING)",
        weekday_sql="(WEEKDAY({}) + 1)",
        day_sql="DATEDIFF({}, DATE '1970-01-01')",
        walks_arrays=True,
        deepest_expression=300,
    ),
}
