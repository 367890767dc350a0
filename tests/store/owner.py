"""Looking at a database, and keeping tables in it, without fdt's help."""

import duckdb

from tests import servers

SIDES = ("train", "test", "cases")


def plain_sql(target, *statements):
    """The rows of the last statement."""
    if "://" not in target:
        with duckdb.connect(target) as connection:
            return [connection.execute(each).fetchall() for each in statements][-1]
    with servers.connect(target) as connection:
        for each in statements:
            result = connection.exec_driver_sql(each, execution_options={"no_parameters": True})
        return [tuple(row) for row in result] if result.returns_rows else []


def objects_in(target, schema):
    """The names of a schema's tables and views, or None if there is no such schema."""
    found = plain_sql(
        target,
        "SELECT t.table_name FROM information_schema.schemata AS s "
        "LEFT JOIN information_schema.tables AS t "
        f"ON t.table_schema = '{schema}' WHERE s.schema_name = '{schema}'",
    )
    return sorted(name for (name,) in found if name) if found else None


def stored_rows(dataset):
    return {side: dataset.sql(f"SELECT * FROM {side} ORDER BY 1") for side in SIDES}


def keys_in(dataset, side):
    return {next(iter(row.values())) for row in dataset.sql(f"SELECT * FROM {side}")}


class Owner:
    def __init__(self, target, engine, schema):
        self.target, self.schema = target, schema
        # As many servers have it: blind to case, and without emoji.
        options = "" if engine == "duckdb" else "CHARACTER SET latin1"
        plain_sql(target, f"CREATE SCHEMA {schema} {options}")

    def run(self, *statements):
        return plain_sql(self.target, f"USE {self.schema}", *statements)

    def table(self, name):
        return f"{self.schema}.{name}"

    def objects(self):
        return objects_in(self.target, self.schema)
