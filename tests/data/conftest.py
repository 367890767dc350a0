import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, exactly, and gives its path."""

    def save(content, name="rows.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def in_small_pieces(monkeypatch):
    """Makes a few kilobytes behave like a file that is too large to keep in memory."""
    monkeypatch.setattr("fdt.data.raw.KEPT_BYTES", 1_000)
    monkeypatch.setattr("fdt.data.raw.CHUNK_CELLS", 500)
    for module in ("raw", "readers.files", "readers.delimited"):
        monkeypatch.setattr(f"fdt.data.{module}.FEWEST_ROWS", 250)
    monkeypatch.setattr("fdt.data.readers.files.BLOCK_BYTES", 2_000)
    monkeypatch.setattr("fdt.data.readers.delimited.BLOCK_BYTES", 2_000)
