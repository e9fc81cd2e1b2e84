"""Conversions to and from 8-bit floats. The compiler sees only their bytes, so every target rounds alike."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from .. import dtypes
from ..dtypes import DType
from . import arithmetic
from .tile import Tile, compute

_SIGN = 0x80


class _Format(NamedTuple):
    bias: int
    #: The codes of the largest finite value and of NaN.
    top: int
    nan: int
    infinity: int | None = None


_FORMATS = {
    dtypes.float8_e4m3: _Format(bias=7, top=0x7E, nan=0x7F),
    dtypes.float8_e5m2: _Format(bias=15, top=0x7B, nan=0x7E, infinity=0x7C),
    dtypes.float8_e4m3fnuz: _Format(bias=8, top=0x7F, nan=_SIGN),
    dtypes.float8_e5m2fnuz: _Format(bias=16, top=0x7F, nan=_SIGN),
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
    return code | _SIGN if math.copysign(1, number) < 0 and code | _SIGN != format.nan else code


def _rebias(dtype: DType, wide: DType) -> tuple[int, int]:
    """A normal code is the wide float's bits, shifted right by the first number, less the second."""
    wide_bias = (1 << wide.bits - wide.precision - 1) - 1
    return wide.precision - dtype.precision, wide_bias - _FORMATS[dtype].bias << dtype.precision - 1


def decode(tile: Tile) -> Tile:
    """As float32, which is exact."""
    dtype, format, where = tile.dtype, _FORMATS[tile.dtype], arithmetic.where
    shift, excess = _rebias(dtype, dtypes.float32)
    byte = tile.view(dtypes.uint8).astype(dtypes.uint32)
    code = byte & _SIGN - 1
    normal = (code + excess << shift).view(dtypes.float32)
    value = where(code < 1 << dtype.precision - 1, code.astype(dtypes.float32) * _value_of(1, dtype), normal)
    value = where(byte == _SIGN if format.nan == _SIGN else code > format.top, math.nan, value)
    if format.infinity:
        value = where(code == format.infinity, math.inf, value)
    signed: Tile = value.view(dtypes.uint32) | (byte & _SIGN) << 24
    return signed.view(dtypes.float32)


def encode(tile: Tile, dtype: DType) -> Tile:
    """Rounds once, to nearest even, and saturates."""
    format, where = _FORMATS[dtype], arithmetic.where
    wide = dtypes.float64 if tile.dtype is dtypes.float64 else dtypes.float32
    shift, excess = _rebias(dtype, wide)
    x = tile.astype(wide)
    magnitude = arithmetic.minimum(abs(x), _value_of(format.top, dtype))
    bits = magnitude.view(f"int{wide.bits}")
    normal = (bits + (bits >> shift & 1) + ((1 << shift - 1) - 1) >> shift) - excess
    subnormal = compute("math.roundeven", [magnitude * (1 / _value_of(1, dtype))], x.type).astype(bits.dtype)
    code: Any = where(normal < 1 << dtype.precision - 1, subnormal, normal)
    is_negative = x.view(bits.dtype) < 0
    if format.nan == _SIGN:
        is_negative &= code != 0
    code = where(x != x, format.nan, where(is_negative, code | _SIGN, code))  # Only NaN differs from itself.
    return code.astype(dtypes.uint8).view(dtype)  # type: ignore[no-any-return]
