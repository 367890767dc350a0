import json
import shlex

import pytest
from click.testing import CliRunner
from pyarrow.csv import write_csv

from fdt.cli.main import main
from tests.api.examples import customers, new_cases


class Shell:
    """Runs command lines in this process, and checks their exit status."""

    def __call__(self, line, status=0, input=None):
        result = CliRunner().invoke(main, shlex.split(line), input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, line):
        return json.loads(self(f"{line} --json").stdout)


@pytest.fixture
def fdt(tmp_path, monkeypatch):
    """In a folder with customers.csv and cases.csv, on a DuckDB file unless FDT_DB is set."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FDT_DB", raising=False)
    write_csv(customers(), "customers.csv")
    write_csv(new_cases(), "cases.csv")
    return Shell()


@pytest.fixture
def trained(fdt):
    fdt("load a customers.csv --id customer --holdout 0.25")
    fdt("train a")
    return fdt
