"""Timing whole commands, as a user meets them, and the work that they give a server."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from fdt.store.servers import server_at


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float  # by the clock on the wall, so that a server's work counts
    peak_bytes: int

    def json(self) -> Any:
        return json.loads(self.output)


def run_python(*arguments: Any) -> Finished:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        for file in (output, errors):
            file.seek(0)
        if process.returncode:
            raise RuntimeError(errors.read())
        return Finished(output.read(), seconds, usage.ru_maxrss * 1024)


def run_fdt(target: Any, *arguments: Any) -> Finished:
    return run_python("-m", "fdt", "--db", target, *arguments)


def cpu_clock(target: str) -> Callable[[], float]:
    """CPU seconds of this process and, given a URL, of that server, which must run here too."""
    if "://" not in target:
        return time.process_time
    with server_at(target).session("read") as session:
        server = psutil.Process(int(Path(session.value("SELECT @@pid_file")).read_text()))
    return lambda: time.process_time() + sum(server.cpu_times()[:2])
