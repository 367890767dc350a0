"""A load: one layout of a set's columns, and the tables that hold rows in that layout.

Each load's tables are built under names of their own. Publishing makes the newest load's
`train`, `test` and `cases` appear under those plain names.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import sqlalchemy as sa

from fdt.data.attributes import Attribute, Kind, Layout, Role
from fdt.data.encoding import Rows, arrow_schema
from fdt.data.features import Part
from fdt.errors import FdtError
from fdt.model.model import Model
from fdt.store.holdout import Holdout
from fdt.store.session import Session

SIDES = ("train", "test", "cases")

# The key of a set that was given none. No column of the user's has an empty name.
ROW_NUMBER = Attribute("", Kind.INTEGER, Role.KEY)

# The size of each range of row numbers. fdt's own range starts at 1.
MOST_ROWS = 10**9

_SPELLED = {Kind.INTEGER, Kind.IDENTIFIER, Kind.CATEGORY, Kind.TEXT}
_HOLDERS = {
    Part.NUMBER: {Kind.NUMBER},
    Part.CATEGORY: _SPELLED - {Kind.INTEGER},
    Part.TRUTH: {Kind.BOOLEAN},
    Part.CLOCK: {Kind.TIME, Kind.TIMESTAMP},
    **{part: {Kind.DATE, Kind.TIMESTAMP} for part in (Part.WEEKDAY, Part.MONTH, Part.DAY)},
}


@dataclass(frozen=True)
class Load:
    number: int
    layout: Layout
    stored: Mapping[str, str]  # each of `columns`, from the user's name to the table's
    holdout: Holdout | None = None
    published: bool = False

    @property
    def key(self) -> Attribute:
        return self.layout.key or ROW_NUMBER

    @property
    def columns(self) -> tuple[Attribute, ...]:
        return (self.key, *(a for a in self.layout.attributes if a.role is not Role.KEY))

    def table(self, part: str) -> str:
        """Where one of SIDES, "decisions" or "ruled" is."""
        return part if self.published and part in SIDES else f"fdt_load{self.number}_{part}"

    def serves(self, model: Model) -> bool:
        """Whether these rows have all that the model reads."""
        return not self._lacking(model)

    def check_serves(self, model: Model, version: int) -> None:
        if lacking := self._lacking(model):
            raise FdtError(
                f"Version {version} reads the column {lacking[0]!r}, which the set no longer has "
                "in that form. Train a new version on the rows now loaded."
            )

    def read_by(self, model: Model) -> list[Attribute]:
        wanted = {feature.column for feature in model.features}
        return [attribute for attribute in self.columns if attribute.name in wanted]

    def _lacking(self, model: Model) -> list[str]:
        kinds = {attribute.name: attribute.kind for attribute in self.columns}
        return [f.column for f in model.features if kinds.get(f.column) not in _HOLDERS[f.part]]


@dataclass(frozen=True)
class Tables:
    """A load's tables, through one session. Rows come and go under the user's column names."""

    session: Session
    load: Load

    def name(self, part: str) -> str:
        return self.session.name(self.load.table(part))

    def column(self, attribute: Attribute) -> str:
        return self.session.dialect.identifier(self.load.stored[attribute.name])

    @property
    def key(self) -> str:
        return self.column(self.load.key)

    @property
    def has_integer_key(self) -> bool:
        return self.load.key.kind is Kind.INTEGER

    @property
    def label(self) -> str:
        return self.column(self.load.layout.target)

    def columns(self, prefix: str = "") -> str:
        return ", ".join(prefix + self.column(attribute) for attribute in self.load.columns)

    def count(self, part: str, where: str = "TRUE") -> int:
        return self.session.count(self.load.table(part), where)

    def read(
        self, source: str, attributes: Sequence[Attribute], *extra: pa.Field
    ) -> Iterator[pa.RecordBatch]:
        """Stream these columns, and then the extra ones, from `source`: what follows FROM."""
        return self._renamed(partial(self.session.read, source=source), attributes, *extra)

    def read_all(self, source: str, attributes: Sequence[Attribute], *extra: pa.Field) -> pa.Table:
        schema = pa.schema([*arrow_schema(attributes), *extra])
        return pa.Table.from_batches(self.read(source, attributes, *extra), schema)

    def in_order(self, part: str, where: str = "TRUE") -> str:
        """A source for `read`. The order of keys is the same on every engine."""
        return f"{self.name(part)} WHERE {where} ORDER BY {self.key}"

    def read_table(
        self, part: str, attributes: Sequence[Attribute], in_order: bool = False
    ) -> Iterator[pa.RecordBatch]:
        """`read` a whole table, in the quickest way that the engine has."""
        key = self.load.stored[self.load.key.name]
        read = partial(self.session.read_table, table=self.name(part), key=key, in_order=in_order)
        return self._renamed(read, attributes)

    def _renamed(
        self,
        read: Callable[[pa.Schema], Iterator[pa.RecordBatch]],
        attributes: Sequence[Attribute],
        *extra: pa.Field,
    ) -> Iterator[pa.RecordBatch]:
        schema = arrow_schema(attributes)
        stored = [field.with_name(self.load.stored[field.name]) for field in schema]
        for batch in read(pa.schema([*stored, *extra])):
            yield batch.rename_columns([*schema.names, *(field.name for field in extra)])

    def write(self, part: str, rows: Rows, **extra: pa.Array) -> None:
        rows = rows.rename_columns([self.load.stored[name] for name in rows.schema.names])
        for name, values in extra.items():
            rows = rows.append_column(name, values)
        self.session.write(self.load.table(part), rows)

    def is_in(self, key: str, *parts: str) -> str:
        """A condition: one of these tables has a row whose key is the SQL expression `key`."""
        tests = (f"{key} IN (SELECT {self.key} FROM {self.name(part)})" for part in parts)
        return f"({' OR '.join(tests)})"

    def same(self, left: str, right: str, attributes: Sequence[Attribute]) -> str:
        """A condition: the rows with these aliases agree in these columns, gaps included."""
        equals = self.session.null_safe_equals
        tests = [f"{left}.{c} {equals} {right}.{c}" for c in map(self.column, attributes)]
        return f"({' AND '.join(tests) or 'TRUE'})"

    def carried(self, attribute: Attribute, old: "Tables", prefix: str = "") -> str | None:
        """SQL for one of this load's columns over another load's row, if that row has it."""
        earlier = next((a for a in old.load.columns if a.name == attribute.name), None)
        if earlier and earlier.kind is attribute.kind:
            return prefix + old.column(earlier)
        if earlier and earlier.kind in _SPELLED and attribute.kind in _HOLDERS[Part.CATEGORY]:
            return self.session.dialect.text_sql.format(prefix + old.column(earlier))
        return None

    def carried_columns(self, old: "Tables", prefix: str = "") -> str:
        return ", ".join(self.carried(a, old, prefix) or "NULL" for a in self.load.columns)

    def next_number(self, first: int = 1) -> int:
        """The next free row number in the range that starts at `first`."""
        in_range = f"{self.key} BETWEEN {first} AND {first + MOST_ROWS - 1}"
        highest = [
            self.session.value(f"SELECT MAX({self.key}) FROM {self.name(part)} WHERE {in_range}")
            for part in (*SIDES, "decisions", "ruled")
        ]
        return max(number or first - 1 for number in highest) + 1

    def create(
        self, part: str, *extra: sa.Column | sa.Constraint, first_number: int | None = None
    ) -> None:
        """With `extra`, the table is one of fdt's own, in which a key may recur."""
        types = self.session.column_types(self.load.columns)
        required = (Role.KEY, Role.TARGET) if part in ("train", "test") else (Role.KEY,)
        columns = [
            sa.Column(
                self.load.stored[attribute.name],
                column_type,
                primary_key=attribute.role is Role.KEY and not extra,
                autoincrement=False,
                nullable=attribute.role not in required,
            )
            for attribute, column_type in zip(self.load.columns, types, strict=True)
        ]
        table = sa.Table(
            self.load.table(part), sa.MetaData(), *columns, *extra, schema=self.session.schema
        )
        self.session.create_table(table, first_number)
