"""Chooses the tile of a matrix product, by estimating each one's time in clocks."""

from __future__ import annotations

import functools
from typing import NamedTuple

from .tensors import Machine

#: What a multiprocessor does in a clock: multiplications and additions, and bytes loaded from the L2 cache or, if all
#: load at once, from memory.
FLOPS, CACHE_BYTES, MEMORY_BYTES = 4096, 52, 16
#: The tensor cores take this many rows at a time, and two groups of them hold this many sums.
INSTRUCTION_ROWS, MOST_SUMS = 64, 128 * 256
#: Clocks for each item, for each of its sums, and for merging the parts of one that the compiler splits.
ITEM_CLOCKS, SUM_CLOCKS, MERGING_CLOCKS = 600, 1 / 16, 3200
#: Fewer, longer steps cost less, so long as several fit in shared memory.
STEP_BYTES = 48 << 10


class Tile(NamedTuple):
    rows: int
    columns: int
    depth: int


def _ceil(a: int, b: int) -> int:
    return -(-a // b)


def _candidates(products: int) -> list[tuple[int, int]]:
    """One side is whole instructions; the compiler puts that on the left."""
    wide = [(rows, columns) for rows in (64, 128) for columns in range(32, 257, 16)]
    narrow = [(rows, columns) for rows in (16, 32) for columns in (64, 128)]
    return [(rows, columns) for rows, columns in narrow + wide if rows * columns * products <= MOST_SUMS]


def _clocks(tile: tuple[int, int], blocks: int, batch: int, m: int, n: int, k: int, products: int) -> float:
    rows, columns = tile
    items, sums = batch * _ceil(m, rows) * _ceil(n, columns), rows * columns * products
    loop = k * max(2 * sums / FLOPS, 2 * (rows + columns * products) / CACHE_BYTES)
    streaming = 2 * batch * k * (m + n * products) / (MEMORY_BYTES * blocks)

    def clocks(splits: int) -> float:
        busy = _ceil(items * splits, blocks) * (loop / splits + ITEM_CLOCKS + sums * SUM_CLOCKS)
        merging = 0 if splits == 1 else MERGING_CLOCKS + (2 + splits) * 4 * sums / CACHE_BYTES
        return max(busy, streaming) + min(busy, streaming) / 8 + merging

    return min(clocks(1), clocks(max(blocks // max(items, 1), 1)))


@functools.lru_cache(maxsize=4096)
def choose_tile(machine: Machine, batch: int, m: int, n: int, k: int, itemsize: int, products: int) -> Tile:
    """For `products` products of the same left factor, each of `batch` x `m` x `n` x `k`."""
    if itemsize > 2:
        return Tile(16, 64, 64) if m <= 16 else Tile(64, 64, 16)
    if not machine.is_hopper:
        return Tile(16 if m <= 16 else 64 if m <= 64 else 128, 128 // products, 64)
    rows, columns = min(
        _candidates(products), key=lambda tile: _clocks(tile, machine.multiprocessors, batch, m, n, k, products)
    )
    fits = (depth for depth in (256, 128) if depth <= k and 2 * depth * (rows + columns * products) <= STEP_BYTES)
    return Tile(rows, columns, next(fits, 64))
