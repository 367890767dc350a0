"""Compiling and caching, as seen by one process after another."""

import os
import subprocess
import sys

import pytest

CALLEE = """
from fdt.kernels import subroutine

@subroutine
def scaled(x):
    return {factor} * x
"""
CALLER = """
import gc, logging, sys
from callee import scaled
from fdt.kernels import kernel

__name__ = "fdt.example"
sys.modules[__name__] = sys.modules["__main__"]

@kernel
def answer(x):
    return scaled(x) + 1

logging.basicConfig(level="INFO", stream=sys.stdout)
print(answer(10), "scipy.linalg" in sys.modules, gc.isenabled())
"""


@pytest.fixture
def run(tmp_path):
    """Runs the caller, whose user has no home to write to. Gives its messages and its result."""
    (tmp_path / "caller.py").write_text(CALLER)
    (home := tmp_path / "home").touch()
    environment = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(home))
    environment.pop("NUMBA_CACHE_DIR", None)

    def run(factor):
        (tmp_path / "callee.py").write_text(CALLEE.format(factor=factor))
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        *messages, result = subprocess.check_output(
            command, env=environment, text=True
        ).splitlines()
        return " ".join(messages), result.split()

    return run


def test_a_kernel_is_compiled_once_and_again_when_its_callee_changes(run):
    messages, (answer, _, collects_garbage) = run(factor=2)
    assert "happens only once" in messages
    assert (answer, collects_garbage) == ("21", "True")

    messages, (answer, loads_scipy, _) = run(factor=2)
    assert (messages, answer, loads_scipy) == ("", "21", "False")

    _, (answer, *_) = run(factor=3)
    assert answer == "31"


def test_kernels_run_where_no_cache_can_be_written(run, tmp_path):
    (tmp_path / "__pycache__").touch()  # unlike a read-only folder, a file stops even root
    messages, (answer, *_) = run(factor=2)
    assert "set NUMBA_CACHE_DIR" in messages
    assert answer == "21"
