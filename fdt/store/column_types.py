"""The SQL types that all engines share. Each engine picks its own for text."""

import sqlalchemy as sa

from fdt.data.attributes import Kind

SQL_TYPES: dict[Kind, sa.types.TypeEngine] = {
    Kind.NUMBER: sa.Double(),
    Kind.INTEGER: sa.BigInteger(),
    Kind.BOOLEAN: sa.Boolean(),
    Kind.DATE: sa.Date(),
    Kind.TIME: sa.Time(),
    Kind.TIMESTAMP: sa.DateTime(),
}

# Labels, keys and categories, whose length the readers limit.
SHORT_TEXT = sa.String(255)
