"""Floats of 8 and 4 bits. A tile holds their codes, a byte for each."""

from __future__ import annotations

import math
from typing import NamedTuple

from .. import dtypes
from ..dtypes import DType
from .tile import Tile, TileType, compute


class _Format(NamedTuple):
    bias: int
    #: The codes of the largest finite value and of NaN.
    top: int
    nan: int
    infinity: int | None = None


_FORMATS = {
    dtypes.float4_e2m1: _Format(bias=1, top=7, nan=7),
    dtypes.float8_e4m3: _Format(bias=7, top=0x7E, nan=0x7F),
    dtypes.float8_e5m2: _Format(bias=15, top=0x7B, nan=0x7F, infinity=0x7C),
    dtypes.float8_e4m3fnuz: _Format(bias=8, top=0x7F, nan=0x80),
    dtypes.float8_e5m2fnuz: _Format(bias=16, top=0x7F, nan=0x80),
}


def has_infinity(dtype: DType) -> bool:
    return _FORMATS[dtype].infinity is not None


def _value_of(code: int, dtype: DType) -> float:
    """Of a finite code with no sign."""
    width = dtype.precision - 1
    exponent, fraction = divmod(code, 1 << width)
    return math.ldexp(fraction + (bool(exponent) << width), max(exponent, 1) - _FORMATS[dtype].bias - width)


def code_of(number: float, dtype: DType) -> int:
    """The byte of a literal. Unlike a cast, it stays infinite if the dtype can."""
    format = _FORMATS[dtype]
    if math.isnan(number):
        return format.nan
    magnitude = min(abs(number), _value_of(format.top, dtype))
    code = min(range(format.top + 1), key=lambda each: (abs(_value_of(each, dtype) - magnitude), each % 2))
    if math.isinf(number):
        code = format.infinity or code
    negative = code | 1 << dtype.bits - 1
    return negative if math.copysign(1, number) < 0 and negative != format.nan else code


def decode(tile: Tile, dtype: DType) -> Tile:
    """To a wider float, which is exact."""
    return compute("tile.decode", [tile], TileType(tile.shape, dtype), f"format = {tile.dtype.stored_ir}")


def encode(tile: Tile, dtype: DType) -> Tile:
    """From a wider float. Rounds once, to nearest even, and saturates."""
    return compute("tile.encode", [tile], TileType(tile.shape, dtype), f"format = {dtype.stored_ir}")
