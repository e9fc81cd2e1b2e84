"""Matrix multiplication as one would write it in Triton: TMA copies, large tiles, visited in bands."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

BM, BN, BK, BAND = (tl.constexpr(size) for size in (128, 256, 64, 8))


@triton.jit
def _multiply_tile(a, b, c, tile, rows, columns, depth, TRANSPOSED: tl.constexpr):
    band_size = BAND * tl.cdiv(columns, BN)
    top = tile // band_size * BAND
    height = tl.minimum(tl.cdiv(rows, BM) - top, BAND)
    m = (top + tile % band_size % height) * BM
    n = tile % band_size // height * BN
    acc = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(depth, BK)):
        k = step * BK
        left = a.load([m, k])
        right = b.load([n, k]).T if TRANSPOSED else b.load([k, n])
        acc = tl.dot(left, right, acc)
    c.store([m, n], acc.to(tl.bfloat16))


@triton.jit
def _block_per_tile(a, b, c, rows, columns, depth, TRANSPOSED: tl.constexpr):
    _multiply_tile(a, b, c, tl.program_id(0), rows, columns, depth, TRANSPOSED)


@triton.jit
def _persistent(a, b, c, rows, columns, depth, TRANSPOSED: tl.constexpr, BLOCKS: tl.constexpr):
    for tile in tl.range(tl.program_id(0), tl.cdiv(rows, BM) * tl.cdiv(columns, BN), BLOCKS, flatten=True):
        _multiply_tile(a, b, c, tile, rows, columns, depth, TRANSPOSED)


def matmul(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor, persistent: bool) -> torch.Tensor:
    bm, bn, bk = BM.value, BN.value, BK.value
    (rows, depth), columns = a.shape, b.shape[1]
    transposed = b.stride(0) == 1
    arguments = (
        TensorDescriptor.from_tensor(a, [bm, bk]),
        TensorDescriptor.from_tensor(b.T, [bn, bk]) if transposed else TensorDescriptor.from_tensor(b, [bk, bn]),
        TensorDescriptor.from_tensor(c, [bm, bn]),
        rows,
        columns,
        depth,
        transposed,
    )
    tiles = triton.cdiv(rows, bm) * triton.cdiv(columns, bn)
    if persistent:
        # The output's buffer is live beside the ring, which leaves no room for a fourth stage.
        blocks = torch.cuda.get_device_properties(a.device).multi_processor_count
        _persistent[(min(blocks, tiles),)](*arguments, blocks, num_warps=8, num_stages=3)
    else:
        _block_per_tile[(tiles,)](*arguments, num_warps=8, num_stages=4)
    return c
