"""Attention with other masks and scores, each in two-pass form, against compiled FlexAttention."""

from functools import partial

import torch
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

import tilewright as tw
from benchmarks.attention import HEADS, count_operations, draw_arrays, reference
from benchmarks.contest import OURS, Contender, Settings, bind
from benchmarks.table import Case, Table

LENGTH = 8192
DEPTH = 128
WINDOW = 1024
CAP = 20.0


@tw.kernel
def attention(
    q, k, v, slopes, out, D: tw.Const, MASK: tw.Const, SCORE: tw.Const, BM: tw.Const = 128, BN: tw.Const = 128
):
    batch, heads, queries, _ = q.shape
    keys = k.shape[2]
    for b, h, m in tw.grid(batch, heads, tw.tiles(queries, BM)):
        query, slope = q[b, h, m, :D], slopes[h]

        def scores(n):
            row, column = m.index[:, None], n.index[None, :]
            score = SCORE(query @ k[b, h, n, :D].T * D**-0.5, row, column, slope, tw.tanh)
            return tw.where(n.valid[None, :] & MASK(row, column), score, -tw.inf)

        peak = tw.full((BM, 1), -tw.inf)
        for n in tw.tiles(keys, BN):
            peak = tw.maximum(peak, scores(n).max(1, keepdims=True))

        total, acc = tw.zeros((BM, 1)), tw.zeros((BM, D))
        for n in tw.tiles(keys, BN):
            p = tw.exp(scores(n) - peak)
            total += p.sum(1, keepdims=True)
            acc += p.astype(v.dtype) @ v[b, h, n, :D]
        out[b, h, m, :D] = acc / total


# The kernel, FlexAttention and the reference all call these same functions, each with its own kind of tensor.


def causal(row, column):
    return column <= row


def window(row, column):
    return (column <= row) & (row - column < WINDOW)


def unchanged(score, row, column, slope, tanh):
    return score


def soft_cap(score, row, column, slope, tanh):
    return CAP * tanh(score / CAP)


def alibi(score, row, column, slope, tanh):
    return score + slope * (column - row)


def enter(mask, score, settings: Settings) -> dict[str, Contender]:
    q, k, v, out = draw_arrays(LENGTH, DEPTH)
    slopes = torch.exp2(torch.arange(1, HEADS + 1, device=q.device) * (-8 / HEADS))

    def mask_mod(batch, head, row, column):
        return mask(row, column)

    def score_mod(scores, batch, head, row, column):
        return score(scores, row, column, slopes[head], torch.tanh)

    flex = partial(
        torch.compile(flex_attention, dynamic=False, fullgraph=True),
        score_mod=None if score is unchanged else score_mod,
        block_mask=create_block_mask(mask_mod, None, None, LENGTH, LENGTH, device=q.device),
    )
    runs = {
        "FlexAttention": partial(flex, q, k, v),
        OURS: bind(attention, settings, q, k, v, slopes, out, D=DEPTH, MASK=mask, SCORE=score),
    }
    columns = torch.arange(LENGTH, device=q.device)
    rows = columns[:, None]
    visible = mask(rows, columns)
    expected = reference(q, k, v, visible, lambda scores, head: score_mod(scores, None, head, rows, columns))
    return {name: Contender(run, expected, count_operations(q, visible)) for name, run in runs.items()}


CASES = [
    Case("causal", partial(enter, causal, unchanged)),
    Case(f"window of {WINDOW}", partial(enter, window, unchanged)),
    Case("tanh soft cap, causal", partial(enter, causal, soft_cap)),
    Case("ALiBi, causal", partial(enter, causal, alibi)),
]
TABLES = [Table(f"variants, d={DEPTH}, length {LENGTH}", CASES, "FlexAttention", shows_errors=True, timeout=150)]
