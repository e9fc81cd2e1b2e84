"""Gated linear attention in chunks, the form that TFLA, Lightning Attention and Mamba-2 share.

    state = exp(log_decay[t]) * state + outer(k[t], v[t]);  out[t] = q[t] @ state

Within a chunk this is a masked attention with no softmax. Only the state passes from one chunk to the next.
"""

import tilewright as tw


@tw.kernel
def gated_linear_attention(q, k, v, log_decay, out, D: tw.Const, DV: tw.Const, CHUNK: tw.Const = 128):
    batch, heads, length, _ = v.shape
    group, dtype = heads // q.shape[1], v.dtype
    for b, h in tw.grid(batch, heads):
        state = tw.zeros((D, DV))
        for t in tw.tiles(length, CHUNK):
            query, key, value = q[b, h // group, t, :D], k[b, h // group, t, :D], v[b, h, t, :DV]
            steps = log_decay[b, h, t]
            since_start, whole = steps.cumsum(0), steps.sum()
            gap = tw.where(t.index[None, :] <= t.index[:, None], since_start[:, None] - since_start[None, :], -tw.inf)
            earlier = query @ state.astype(dtype) * tw.exp(since_start)[:, None]
            out[b, h, t, :DV] = earlier + (query @ key.T * tw.exp(gap)).astype(dtype) @ value
            state = state * tw.exp(whole) + key.T @ (value * tw.exp(whole - since_start)[:, None]).astype(dtype)
