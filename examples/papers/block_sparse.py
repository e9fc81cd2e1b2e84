"""Causal attention in which each tile of queries sees only the tiles of keys on its list, as MoBA's gate chooses."""

import tilewright as tw
from tilewright.ops import attend


@tw.kernel
def block_sparse_attention(q, k, v, lists, counts, out, D: tw.Const, TILE: tw.Const = 128):
    """Tile `i` of a head's queries sees the tiles of keys `lists[b, h, i, :counts[b, h, i]]`."""
    batch, heads, queries, _ = q.shape
    for b, h, i in tw.grid(batch, heads, tw.cdiv(queries, TILE)):
        m = tw.span(i * TILE, TILE)
        query = q[b, h, m, :D]

        def keys(step):
            return tw.span(lists[b, h, i, step] * TILE, TILE)

        def scores(step):
            n = keys(step)
            return tw.where(n.index[None, :] <= m.index[:, None], query @ k[b, h, n, :D].T * D**-0.5, -tw.inf)

        out[b, h, m, :D], _ = attend(scores, lambda step: v[b, h, keys(step), :D], range(counts[b, h, i]))
