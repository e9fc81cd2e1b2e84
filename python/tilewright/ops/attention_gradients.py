"""Attention's backward pass.

With P = softmax(S), O = P @ V and delta = rowsum(dO * O):

    dV = P.T @ dO        dS = P * (dO @ V.T - delta)        dQ = dS @ K        dK = dS.T @ Q

P is computed again from each row's log-sum-exp. An item owns a tile of keys, so it keeps dK and dV to itself, while
every item adds its part to dQ.
"""

from __future__ import annotations

import math
from typing import Any

import tilewright as tw

from ..interception import operator
from .attention_scores import Function, Scoring, Tiles, check_keys_and_values, choose_scale, padded_head_sizes
from .tensors import Signature, Tensor, dtype_name, empty

LOG2_E = math.log2(math.e)

#: A thread's parts of dK and dV take up to half of its registers.
TILES = Tiles(
    hopper={128: (64, 128), 256: (64, 64)},
    others={128: (64, 64), 192: (32, 64), 256: (32, 32)},
    float32={128: (16, 32), 256: (16, 16)},
)
#: The rows in an item of the first and last passes.
ROWS = 32


@tw.kernel
def prepare_rows(
    out: tw.Array,
    dout: tw.Array,
    lse: tw.Array,
    delta: tw.Array,
    lse2: tw.Array,
    dq_sum: tw.Array,
    D: tw.Const,
    DV: tw.Const,
) -> None:
    batch, heads, queries, _ = out.shape
    for b, h, m in tw.grid(batch, heads, tw.tiles(queries, ROWS)):
        delta[b, h, m] = (out[b, h, m, :DV].astype(tw.float32) * dout[b, h, m, :DV]).sum(1)
        log_total = lse[b, h, m]
        lse2[b, h, m] = tw.where(log_total == -tw.inf, 0, log_total * LOG2_E)
        dq_sum[b, h, m, :D] = 0


@tw.kernel
def accumulate_gradients(
    q: tw.Array,
    k: tw.Array,
    v: tw.Array,
    dout: tw.Array,
    lse2: tw.Array,
    delta: tw.Array,
    extras: tuple[Any, ...],
    dq_sum: tw.Array,
    dk: tw.Array,
    dv: tw.Array,
    SCORING: tw.Const,
    DERIVATIVE: tw.Const,
    D: tw.Const,
    DV: tw.Const,
    BM: tw.Const,
    BN: tw.Const,
) -> None:
    """P and dS are transposed throughout, keys by queries, so that they are left operands and stay in registers."""
    batch, kv_heads, keys, _ = k.shape
    queries, group = q.shape[2], q.shape[1] // kv_heads
    for b, g, n in tw.grid(batch, kv_heads, tw.tiles(keys, BN)):
        key, value = k[b, g, n, :D], v[b, g, n, :DV]
        dkey, dvalue = tw.zeros((BN, D)), tw.zeros((BN, DV))
        for h in range(g * group, (g + 1) * group):
            for m in tw.tiles(n.start if SCORING.causal else 0, queries, BM):
                query, dresult = q[b, h, m, :D], dout[b, h, m, :DV]
                products = key @ query.T
                dp = value @ dresult.T

                # Rows past the end are zeros, and add nothing unless a score function makes them overflow.
                valid = n.valid[:, None] & m.valid[None, :] if SCORING.score else n.valid[:, None]
                place = b, h, m.index[None, :], n.index[:, None], *extras
                p = tw.exp2(SCORING.scores(products, valid, *place) * LOG2_E - lse2[b, h, m][None, :])
                ds = p * (dp - delta[b, h, m][None, :])
                if DERIVATIVE:
                    ds = tw.where(p == 0, 0, ds * DERIVATIVE(products * SCORING.scale, *place))
                ds = ds.astype(q.dtype)

                # In this order, the first product runs while dS is transposed, and the last while dQ is stored.
                dvalue += p.astype(v.dtype) @ dresult
                dquery = ds.T @ key
                dkey += ds @ query
                tw.atomic_add(dq_sum, (b, h, m, tw.span(0, D)), dquery)
        dk[b, g, n, :D] = dkey * SCORING.scale
        dv[b, g, n, :DV] = dvalue


# Deeper rings would only take registers from a loop that has none to spare.
accumulate_gradients = accumulate_gradients.options(stages=2)


@tw.kernel
def finish_query_gradients(dq_sum: tw.Array, dq: tw.Array, scale: float, D: tw.Const) -> None:
    batch, heads, queries, _ = dq.shape
    for b, h, m in tw.grid(batch, heads, tw.tiles(queries, ROWS)):
        dq[b, h, m, :D] = dq_sum[b, h, m, :D] * scale


@operator
def attention_backward(
    dout: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    out: Tensor,
    lse: Tensor,
    *,
    dlse: Tensor | None = None,
    causal: bool = False,
    scale: float | None = None,
    mask: Function | None = None,
    score: Function | None = None,
    score_derivative: Function | None = None,
    extras: tuple[Any, ...] = (),
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of `q`, `k` and `v`, given those of `out` and `lse`. Pass what `attention` took and returned.

    `score_derivative` takes the arguments of `score`, and gives its derivative with respect to the first.
    """
    signature = Signature()
    signature.check("q", q, "batch heads queries depth")
    check_keys_and_values(signature, q, k, v)
    signature.check("out", out, "batch heads queries value_depth")
    signature.check("dout", dout, "batch heads queries value_depth", [dtype_name(q)])
    signature.check("lse", lse, "batch heads queries", ["float32"])
    if dlse is not None:
        signature.check("dlse", dlse, "batch heads queries", ["float32"])
    if (score is None) != (score_derivative is None):
        raise ValueError("`score` and `score_derivative` go together; that of an added bias is `lambda *_: 1`")

    scoring = Scoring(choose_scale(scale, q.shape[3]), bool(causal), mask, score)
    depths = padded_head_sizes(k, v)
    tile = TILES.choose(q, max(depths))
    delta, lse2, dq_sum = empty(lse), empty(lse), empty(q, dtype="float32")
    dq, dk, dv = empty(q), empty(k), empty(v)
    prepare_rows(out, dout, lse, delta, lse2, dq_sum, *depths)
    if dlse is not None:
        delta -= dlse
    accumulate_gradients(q, k, v, dout, lse2, delta, extras, dq_sum, dk, dv, scoring, score_derivative, *depths, *tile)
    finish_query_gradients(dq_sum, dq, scoring.scale, depths[0])
    return dq, dk, dv
