"""Triton's equivalents of a vector add and of `attention`: flash attention, with TMA copies."""

import triton
import triton.language as tl


@triton.jit
def add(x, y, out, size, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < size
    tl.store(out + index, tl.load(x + index, inside) + tl.load(y + index, inside), inside)


@triton.jit
def attention(q, k, v, out, length, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    """Each descriptor is of [batch * heads * length, D], and the length is a multiple of the tiles."""
    first_row = tl.program_id(1) * length
    query = q.load([first_row + tl.program_id(0) * BM, 0])
    peak = tl.full((BM,), float("-inf"), tl.float32)
    total = tl.zeros((BM,), tl.float32)
    acc = tl.zeros((BM, D), tl.float32)
    for start in range(0, length, BN):
        scores = tl.dot(query, k.load([first_row + start, 0]).T) * (D**-0.5 * 1.4426950408889634)
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        p, decay = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        total = total * decay + tl.sum(p, 1)
        acc = tl.dot(p.to(tl.bfloat16), v.load([first_row + start, 0]), acc * decay[:, None])
        peak = new_peak
    out.store([first_row + tl.program_id(0) * BM, 0], (acc / total[:, None]).to(tl.bfloat16))
