"""The memory budget: what the machine has, what the user allows, and where the rest goes."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fdt.errors import FdtError

MB = 10**6
# Python, the libraries and the compiled kernels, with the batches that are in flight.
OVERHEAD = 600 * MB
# More buys little, since learners work on samples; and models then agree between machines.
_LARGEST_DEFAULT = 4000 * MB

_SIZE = re.compile(r"(\d+(?:\.\d+)?) *([KMGT])(I?)B?")
_CONTROL_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIPS = Path("/proc/self/cgroup")


def budget(memory: str | int | None = None) -> int:
    """In bytes: `memory`, or else FDT_MEMORY, or else a safe part of what is available."""
    given = os.environ.get("FDT_MEMORY") or None if memory is None else memory
    if given is None:
        return min(available() // 2, _LARGEST_DEFAULT)
    if isinstance(given, str) and (match := _SIZE.fullmatch(given.strip().upper())):
        number, prefix, is_binary = match.groups()
        given = int(float(number) * (1024 if is_binary else 1000) ** (1 + "KMGT".index(prefix)))
    if isinstance(given, str) or not given > 0:
        raise FdtError(f"The memory budget must be a size such as 800MB or 2GB, not {given!r}.")
    return int(given)


def available() -> int:
    """The machine's memory in bytes, or the container's limit if that is lower."""
    return min(_limits(), default=2 * _LARGEST_DEFAULT)


def _limits() -> Iterator[int]:
    if hasattr(os, "sysconf"):
        yield os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for membership in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else ():
        _, controllers, path = membership.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # cgroup v1 and v2
        own = Path(path.lstrip("/"))
        # A parent's limit binds too, and inside a container only the root may be visible.
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):
                yield int((_CONTROL_GROUPS / controllers / group / name).read_text())


def spill_folder() -> str:
    """Where large temporary files go. Unlike /tmp, /var/tmp is never itself held in memory."""
    if "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK):
        return "/var/tmp"
    return tempfile.gettempdir()


def size_text(n_bytes: float) -> str:
    return f"{n_bytes / 1000 / MB:.3g} GB" if n_bytes >= 1000 * MB else f"{n_bytes / MB:.3g} MB"
