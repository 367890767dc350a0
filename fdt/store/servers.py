"""From what the user typed after --db to a server."""

import os
import re
from pathlib import Path

from fdt.errors import FdtError
from fdt.store.session import Server

DEFAULT_FILE = "fdt.duckdb"


def server_at(target: str | os.PathLike | None) -> Server:
    text = os.fspath(target or os.environ.get("FDT_DB") or DEFAULT_FILE)
    if re.match(r"(mysql|mariadb)(\+pymysql)?://", text, re.IGNORECASE):
        from fdt.store.mysql_server import MySQLServer

        return MySQLServer(text)
    # A mistyped URL may hold a password, so it is neither shown nor made into a file's name.
    if "://" in text or re.match(r"..+:.*@", text) or text.startswith(":memory:"):
        raise FdtError(
            "The database must be the path of a DuckDB file, or a URL such as "
            "mysql://user@host:3306."
        )
    from fdt.store.duckdb_server import DuckDBServer

    return DuckDBServer(Path(text).expanduser().absolute())
