"""Arrays for tests, each in the middle of poison: NaN, or the byte 0x5A."""

import zlib

import numpy as np
from ml_dtypes import bfloat16

MARGIN_BYTES = 16


def poisoned(shape, dtype=np.float32):
    """An output. Its rows start at multiples of 16 bytes, with a margin around each."""
    shape = (shape,) if isinstance(shape, int) else shape
    dtype = np.dtype(dtype)
    margin = MARGIN_BYTES // dtype.itemsize
    *outer, width = shape or (1,)
    memory = np.empty([*(extent + 2 for extent in outer), (width // margin + 3) * margin], dtype)
    if "float" in dtype.name:
        memory[...] = np.nan
    else:
        memory.view(np.uint8)[...] = 0x5A
    return memory[(*(slice(1, -1) for _ in outer), slice(margin, margin + width))].reshape(shape)


def padded(values, dtype=None):
    """An input with these values."""
    values = np.asarray(values, dtype)
    array = poisoned(values.shape, values.dtype)
    array[...] = values
    return array


def _generator(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def normal(shape, dtype=np.float32, seed=0):
    return padded(_generator(shape, seed).standard_normal(shape).astype(dtype))


def integers(shape, dtype=np.float32, seed=0, low=-3, high=3):
    """Small whole numbers, whose sums of products are exact in any order."""
    return padded(_generator(shape, seed).integers(low, high + 1, shape).astype(dtype))


def wide(array):
    return np.asarray(array).astype(np.float64)


def assert_equal(actual, expected):
    """Equal, once `expected` is rounded to the dtype of `actual`."""
    expected = np.broadcast_to(np.asarray(expected).astype(actual.dtype), actual.shape)
    if actual.dtype == bfloat16 or "float8" in actual.dtype.name:
        actual, expected = wide(actual), wide(expected)
    np.testing.assert_array_equal(actual, expected)


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(wide(actual), wide(expected), rtol=tolerance, atol=tolerance)
