import pytest

from fdt import memory
from fdt.errors import FdtError


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Lays out control groups as the kernel shows them."""

    def lay_out(memberships, files):
        for name, text in {"memberships": memberships, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    monkeypatch.setattr(memory, "_CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.delenv("FDT_MEMORY", raising=False)
    return lay_out


@pytest.mark.parametrize(
    ("size", "n_bytes"),
    [("2GB", 2 * 10**9), ("1.5 g", 15 * 10**8), ("512MiB", 2**29), ("1TB", 10**12), (4096, 4096)],
)
def test_sizes(size, n_bytes):
    assert memory.budget(size) == n_bytes


@pytest.mark.parametrize("size", ["2", "lots", "0GB", "-1GB", "", 0, "2 GB each"])
def test_what_is_no_size_is_refused(size):
    with pytest.raises(FdtError, match="such as 800MB"):
        memory.budget(size)


def test_the_environment_gives_the_default(monkeypatch):
    monkeypatch.setenv("FDT_MEMORY", "3GB")
    assert (memory.budget(), memory.budget("1GB")) == (3 * 10**9, 10**9)


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        ("0::/", {"memory.max": "600000000"}),
        ("0::/pod/job", {"pod/job/memory.max": "max", "pod/memory.max": "600000000"}),
        ("3:cpu:/\n4:memory:/docker/hidden", {"memory/memory.limit_in_bytes": "600000000"}),
    ],
)
def test_the_default_is_half_of_a_containers_limit(container, memberships, files):
    container(memberships, files)
    assert memory.budget() == 300_000_000


def test_without_a_limit_the_machine_decides(container):
    machine = memory.available()
    container("4:memory:/", {"memory/memory.limit_in_bytes": "9223372036854771712"})
    assert memory.available() == machine < 2**50
