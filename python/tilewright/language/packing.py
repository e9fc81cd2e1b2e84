"""Types of fewer than 8 bits. In a tile each element has a byte, extended by its sign if it is a signed integer."""

from __future__ import annotations

import math
from typing import Any

from .. import dtypes, limits
from ..dtypes import DType, Kind
from ..errors import CompileError
from . import arithmetic, casts, shapes
from .tile import Tile, TileType, compute


def _is_extended_by_sign(dtype: DType) -> bool:
    return dtype.kind == Kind.INTEGER and not dtype.unsigned


def _byte_for(dtype: DType) -> DType:
    return dtypes.int8 if _is_extended_by_sign(dtype) else dtypes.uint8


def as_bytes(tile: Tile) -> Tile:
    return casts.view(tile, _byte_for(tile.dtype))


def reinterpret(tile: Tile, dtype: DType) -> Tile:
    """Takes the low bits of each byte."""
    unused = 8 - dtype.bits
    return casts.view(casts.view(tile, _byte_for(dtype)) << unused >> unused, dtype)


def narrow(tile: Tile, dtype: DType) -> Tile:
    """To a packed integer. As for any other, floats saturate and integers wrap."""
    codes = tile.astype(_byte_for(dtype))
    if tile.dtype.kind == Kind.FLOAT:
        lowest = dtype.wrap(0 if dtype.unsigned else 1 << dtype.bits - 1)
        return casts.view(arithmetic.clip(codes, lowest, dtype.wrap(lowest - 1)), dtype)
    return reinterpret(codes, dtype)


def unpack(octets: Tile, dtype: DType) -> Tile:
    *outer, last = octets.shape or (1,)
    attributes = f"bits = {dtype.bits} : i64" + ("" if _is_extended_by_sign(dtype) else ", isUnsigned")
    result = TileType((*outer, last * 8 // dtype.bits), dtype)
    return compute("tile.unpack", [octets.reshape(*outer, last)], result, attributes)


def pack(tile: Tile) -> Tile:
    """As uint8. Each run of elements that fills whole bytes is put together in one integer."""
    bits, (*outer, last) = tile.dtype.bits, tile.shape or (1,)
    run = 8 // math.gcd(bits, 8)
    if last % run:
        raise CompileError(f"cannot view {tile.type} as another dtype: its last axis must be a multiple of {run}")
    count = run * bits // 8
    word = dtypes.uint(8 << (count - 1).bit_length())
    codes = (casts.view(tile, dtypes.uint8) & (1 << bits) - 1).astype(word)
    words: Any = codes[..., ::run]
    for place in range(1, run):
        words |= codes[..., place::run] << place * bits
    words = words[..., None] if tile.ndim < limits.TILE_RANK else words.reshape(-1, 1)
    return (words >> shapes.positions((count,), 0, word) * 8).astype(dtypes.uint8).reshape(*outer, -1)  # type: ignore[no-any-return]
