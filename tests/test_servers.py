"""The fixtures themselves, each in a pytest run of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests import servers

ROOT = Path(__file__).parent.parent


def run_pytest(folder, source, *arguments, **variables):
    shutil.copy(ROOT / "tests" / "conftest.py", folder)
    (folder / "test_it.py").write_text(source)
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-rs", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)} | variables,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(("ci", "workers", "status"), [("", "0", 0), ("true", "1", 1)])
def test_a_missing_server_is_named_and_fails_only_ci(ci, workers, status, tmp_path):
    source = """
from tests import servers
servers._docker_runs = lambda: False
servers._installed = lambda engine: None
def test_it(server_url):
    server_url("mysql")
"""
    result = run_pytest(tmp_path, source, "-n", workers, CI=ci, FDT_TEST_MYSQL="")
    assert result.returncode == status
    assert "no mysql: set FDT_TEST_MYSQL" in result.stdout


def test_a_tests_schemas_are_dropped_and_no_others(server_url, name, tmp_path):
    source = f"""
import sqlalchemy as sa
from tests import servers
def test_it(name, server_url):
    with servers.connect(server_url("mysql")) as connection:
        connection.execute(sa.schema.CreateSchema(f"fdt_{{name}}_b"))
        connection.execute(sa.schema.CreateSchema("fdt_{name}"))
    open("made", "w").write(f"fdt_{{name}}_b")
"""
    assert run_pytest(tmp_path, source, FDT_TEST_MYSQL=server_url("mysql")).returncode == 0
    with servers.connect(server_url("mysql")) as connection:
        schemas = sa.inspect(connection).get_schema_names()
    assert f"fdt_{name}" in schemas
    assert (tmp_path / "made").read_text() not in schemas
