"""A scratch schema on each engine, reached through its own driver and nothing of fdt's."""

import uuid
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

import duckdb
import numpy as np
import psycopg
import pyarrow as pa
import pymysql

from fdt.data.encoding import encode
from fdt.model.inference import decide, probabilities
from fdt.sqlgen.dialects import DIALECTS
from fdt.sqlgen.query import probability_columns, select_sql

ENGINES = ("duckdb", "mysql", "mariadb", "postgresql")


class Server:
    def __init__(self, engine, connection):
        self.engine, self.dialect, self.connection = engine, DIALECTS[engine], connection
        self.is_mysql = engine in ("mysql", "mariadb")

    def run(self, sql):
        """The result's rows, as dictionaries."""
        cursor = self.connection if self.engine == "duckdb" else self.connection.cursor()
        cursor.execute(sql)
        if not cursor.description:
            return []
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def load(self, rows, types=None):
        """Make the table `t` of these rows, with their positions in `k`."""
        usual = {
            pa.float64(): "DOUBLE PRECISION",
            pa.string(): "VARCHAR(200)",
            pa.bool_(): "BOOLEAN",
            pa.date32(): "DATE",
            pa.time64("us"): "TIME" if self.engine == "duckdb" else "TIME(6)",
            pa.timestamp("us"): "DATETIME(6)" if self.is_mysql else "TIMESTAMP",
        }
        columns = [
            f"{self.dialect.identifier(f.name)} {(types or {}).get(f.name) or usual[f.type]}"
            for f in rows.schema
        ]
        self.run("DROP TABLE IF EXISTS t")
        self.run(f"CREATE TABLE t (k INTEGER PRIMARY KEY, {', '.join(columns)})")
        rows = rows.add_column(0, "k", pa.array(range(len(rows))))
        if self.engine == "duckdb":
            self.connection.from_arrow(rows).insert_into("t")
        else:
            insert = f"INSERT INTO t VALUES ({', '.join(['%s'] * rows.num_columns)})"
            values = [tuple(row.values()) for row in rows.to_pylist()]
            self.connection.cursor().executemany(insert, values)

    def score(self, model, **options):
        select = select_sql(model, self.dialect, "t", version=3, key="k", **options)
        return sorted(self.run(select), key=lambda row: row["id"])

    def assert_agrees(self, model, rows):
        assert_scores(model, rows, self.score(model), self.dialect)


def assert_scores(model, rows, scored, dialect):
    """The engine's results for these typed rows, in their order, are Python's."""
    expected = probabilities(model, encode(model.features, rows))
    chosen = decide(model, expected)
    names = probability_columns(model.classes, dialect)
    found = [[row[name] for name in [*names, "confidence"]] for row in scored]
    assert {type(value) for row in found for value in row} == {float}
    confidence = expected[np.arange(len(chosen)), chosen]
    np.testing.assert_allclose(found, np.column_stack([expected, confidence]), 0, 1e-9)
    assert [row["prediction"] for row in scored] == [model.classes[i] for i in chosen]


@contextmanager
def scratch(engine, server_url):
    if engine == "duckdb":
        with duckdb.connect(config={"threads": 1}) as connection:
            yield Server(engine, connection)
        return
    schema = f"test_sqlgen_{uuid.uuid4().hex[:12]}"
    if engine == "postgresql":
        connection = psycopg.connect(server_url(engine), autocommit=True)
        opening = [f"CREATE SCHEMA {schema}", f"SET search_path = {schema}", "SET jit = off"]
        closing = f"DROP SCHEMA {schema} CASCADE"
    else:
        url = urlsplit(server_url(engine))
        connection = pymysql.connect(
            host=url.hostname,
            port=url.port,
            user=url.username,
            password=unquote(url.password or ""),
            autocommit=True,
        )
        # The default collation is blind to case and accents, as most users' tables are.
        opening = [f"CREATE SCHEMA {schema} CHARACTER SET utf8mb4", f"USE {schema}"]
        closing = f"DROP SCHEMA {schema}"
    with connection:
        server = Server(engine, connection)
        for statement in opening:
            server.run(statement)
        try:
            yield server
        finally:
            server.run(closing)
