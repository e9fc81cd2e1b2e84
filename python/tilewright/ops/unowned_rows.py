"""Fills the rows of a ragged result that belong to no sequence or group, and touches no other.

It is a launch of its own, ahead of the one that computes the rest. Bounds come from memory and need not be sorted: a
list that is padded with zeros ends before rows that it covers, and only a later launch is sure to overwrite those.
"""

from __future__ import annotations

import tilewright as tw

from .tensors import Tensor, machine_of

ROWS, COLUMNS = 32, 128
ITEMS_PER_MULTIPROCESSOR = 2


@tw.kernel
def fill_unowned(starts: tw.Array | None, ends: tw.Array, result: tw.Array, lse: tw.Array | None, items: int) -> None:
    """`result` is [rows, heads, width], and `lse` is [rows, heads]."""
    rows, heads, width = result.shape
    for item in tw.grid(items):
        first = 0 if starts is None else tw.clip(starts[0].astype(tw.int64), 0, rows)
        last = tw.clip(ends[ends.shape[0] - 1].astype(tw.int64), first, rows)
        for start, stop in (0, first), (last, rows):
            for step in range(item, tw.cdiv(stop - start, ROWS) * heads, items):
                m, h = tw.span(start + step // heads * ROWS, ROWS, stop), step % heads
                for n in tw.tiles(width, COLUMNS):
                    result[m, h, n] = 0
                if lse is not None:
                    lse[m, h] = -tw.inf


def clear_unowned_rows(starts: Tensor | None, ends: Tensor, result: Tensor, lse: Tensor | None = None) -> None:
    """Those before the first of `starts` and from the last of `ends` on become as if they had seen nothing."""
    fill_unowned(starts, ends, result, lse, ITEMS_PER_MULTIPROCESSOR * machine_of(result).multiprocessors)
