"""What the column types of a user's MySQL table mean for fdt."""

from collections.abc import Callable, Sequence

import pyarrow as pa
from pymysql.constants import FIELD_TYPE, FLAG
from pymysql.protocol import FieldDescriptorPacket as Field

from fdt.data.attributes import Kind
from fdt.sqlgen.dialects import Dialect
from fdt.store.session import PlainColumn

_BINARY_CHARSET = 63
_INTEGERS = (FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG, FIELD_TYPE.YEAR)
_TYPES = {
    **dict.fromkeys([*_INTEGERS, FIELD_TYPE.LONGLONG], pa.int64()),
    **dict.fromkeys([FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE, FIELD_TYPE.NEWDECIMAL], pa.float64()),
    **dict.fromkeys([FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP], pa.timestamp("us")),
    FIELD_TYPE.DATE: pa.date32(),
    FIELD_TYPE.TIME: pa.time64("us"),
}


def arrow_type(field: Field) -> pa.DataType:
    if field.type_code == FIELD_TYPE.LONGLONG and field.flags & FLAG.UNSIGNED:
        return pa.uint64()
    if field.type_code == FIELD_TYPE.NEWDECIMAL and field.scale == 0:
        # It may be a key, of which a double would lose digits. The length counts a sign.
        return pa.decimal128(38, 0) if field.length <= 38 else pa.string()
    return _TYPES.get(field.type_code, pa.string())


def plain_columns(
    fields: Sequence[Field], dialect: Dialect, ever: Callable[[list[str]], Sequence[int | None]]
) -> list[PlainColumn]:
    """`ever` tells, for each of some conditions, whether any row meets it."""
    doubts = {
        field.name: doubt.format(dialect.identifier(field.name))
        for field in fields
        if (doubt := _doubt(field))
    }
    met = dict(zip(doubts, ever(list(doubts.values())), strict=True)) if doubts else {}
    return [_plain(field, dialect, is_misused=bool(met.get(field.name))) for field in fields]


def _doubt(field: Field) -> str | None:
    """A condition on a value that the column's type was not meant for."""
    if field.type_code == FIELD_TYPE.TIME:
        return "(TIME_TO_SEC({0}) < 0 OR HOUR({0}) > 23)"
    return "{} NOT IN (0, 1)" if _is_flag(field) and field.type_code != FIELD_TYPE.BIT else None


def _is_flag(field: Field) -> bool:
    """BOOLEAN is another name for TINYINT(1)."""
    return field.type_code in (FIELD_TYPE.TINY, FIELD_TYPE.BIT) and field.length == 1


def _plain(field: Field, dialect: Dialect, is_misused: bool) -> PlainColumn:
    name, code, column = field.name, field.type_code, dialect.identifier(field.name)
    # Flags stay 0 and 1, so that a prediction of one compares with the user's own column.
    kind = Kind.BOOLEAN if _is_flag(field) and not is_misused else None
    if code == FIELD_TYPE.BIT or (field.flags & FLAG.ZEROFILL and code == FIELD_TYPE.YEAR):
        return PlainColumn(name, f"{column} + 0", kind)
    if field.flags & FLAG.ZEROFILL and _is_whole(field):
        # An exported query that reads it as a category sees its zeros, so Python must too.
        return PlainColumn(name, dialect.text_sql.format(column))
    if field.flags & (FLAG.ENUM | FLAG.SET):
        return PlainColumn(name, dialect.text_sql.format(column), Kind.CATEGORY)
    if code in (FIELD_TYPE.DATE, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP):
        return PlainColumn(name, dialect.date_sql.format(column))
    if code == FIELD_TYPE.TIME and is_misused:
        return PlainColumn(name, dialect.text_sql.format(column), Kind.TEXT)
    holds_bytes = field.charsetnr == _BINARY_CHARSET and field.length > 0
    if holds_bytes and code not in (*_TYPES, FIELD_TYPE.JSON):
        return PlainColumn(name, f"HEX({column})", Kind.IDENTIFIER)
    return PlainColumn(name, column, kind)


def _is_whole(field: Field) -> bool:
    return not pa.types.is_floating(arrow_type(field))
