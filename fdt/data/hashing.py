"""Hashes of typed values and rows. They are stored, so they must never change."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdt.data.encoding import Rows

_ODD = np.uint64(0x9E3779B97F4A7C15)


def mixed(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser: each bit of the input changes half the bits of the output."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


def combined(fields: Iterable[np.ndarray], length: int) -> np.ndarray:
    """One hash for each of the `length` places in these arrays of 64-bit values."""
    hashes = np.zeros(length, np.uint64)
    for field in fields:
        hashes = mixed(hashes * _ODD + field.view(np.uint64))
    return hashes


def unit_draws(hashes: np.ndarray, seed: int) -> np.ndarray:
    """A draw in [0, 1) for each, that depends on nothing but it and the seed."""
    start = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return (mixed(hashes.astype(np.uint64) * _ODD + start) >> 11) * 2.0**-53


def value_hashes(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A uint64 per value, and zero for a gap. Different integers never share one."""
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if pa.types.is_string(values.type):
        encoded = values.fill_null("").dictionary_encode()
        bits = _text_hashes(encoded.dictionary)[encoded.indices.to_numpy()]
    elif pa.types.is_floating(values.type):
        bits = (values.to_numpy(zero_copy_only=False) + 0.0).view(np.uint64)
    else:
        whole = values.cast(pa.int32()) if pa.types.is_date32(values.type) else values
        bits = whole.cast(pa.int64()).fill_null(0).to_numpy().view(np.uint64)
    hashes = mixed(bits + _ODD)
    if values.null_count:
        hashes[pc.is_null(values).to_numpy(zero_copy_only=False)] = 0
    return hashes


def row_hashes(rows: Rows) -> np.ndarray:
    """A uint64 per row, of its values in the order of the columns."""
    return combined(map(value_hashes, rows.columns), rows.num_rows)


def contains(sorted_hashes: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """`np.isin` for asking many times, without sorting the large side again each time."""
    if not len(sorted_hashes):
        return np.zeros(len(hashes), bool)
    return sorted_hashes.take(np.searchsorted(sorted_hashes, hashes), mode="clip") == hashes


def _text_hashes(texts: pa.Array) -> np.ndarray:
    """The sum over each text's bytes of a hash of the byte and its place."""
    _, offset_buffer, byte_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer or bytes(4), np.int32, len(texts) + 1)
    text_bytes = np.frombuffer(byte_buffer or b"", np.uint8, offsets[-1])
    places = np.arange(1, len(text_bytes) + 1) - np.repeat(offsets[:-1], np.diff(offsets))
    sums = np.zeros(len(text_bytes) + 1, np.uint64)
    np.cumsum(mixed(places.astype(np.uint64) << 8 | text_bytes), out=sums[1:])
    return np.diff(sums[offsets])
