"""Scaled products of 8-bit matrices, and products with packed weights."""

import ml_dtypes
import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2

import tilewright as tw
from assembler import assert_no_complaint, loop_around, needs_ptxas
from processes import run_python
from samples import integers, normal, poisoned, wide
from tilewright import ops
from tilewright.ops.packed_weights import packed_product_kernel

from .evaluating import assert_near, evaluate

M, N, K = 70, 144, 272


def spread(scales, shape):
    scales = np.atleast_2d(wide(scales))
    for axis, extent in enumerate(shape):
        if scales.shape[axis] not in (1, extent):
            scales = scales.repeat(128, axis).take(range(extent), axis)
    return scales


@pytest.mark.also_on("sm_89", "gfx942", "gfx950")
@pytest.mark.parametrize(
    ("left", "right", "a_scale", "b_scale"),
    [
        (float8_e4m3fn, float8_e5m2, 0.5, normal(())),
        (float8_e4m3fn, float8_e4m3fn, normal((M, 1)), normal((1, N))),
        (float8_e4m3fn, float8_e4m3fn, normal((M, 3)), normal((3, 2))),
        (np.int8, np.int8, normal((M, 1)), normal((1, N))),
        (np.int8, np.int8, normal((1, 3)), normal((3, N))),
    ],
)
def test_scaled_matmul(device, left, right, a_scale, b_scale):
    a, b, bias = integers((M, K), left), integers((N, K), right).T, normal(N, bfloat16)
    c = evaluate(device, ops.scaled_matmul, a, b, a_scale, b_scale, bias=bias, dtype="float32")
    assert_near(c, (wide(a) * spread(a_scale, a.shape)) @ (wide(b) * spread(b_scale, b.shape)) + wide(bias))


@pytest.mark.parametrize(("rows", "tile"), [(4096, (128, 256)), (4224, (128, 256)), (4608, (192, 128))])
def test_promoted_sums_take_the_tile_that_fills_its_waves(rows, tile):
    assert ops.scaled_products._quickest({(128, 256): 1.0, (192, 128): 1.04}, rows, 4096, 132) == tile


@pytest.mark.parametrize("shapes", [((200, 1), (1, N)), ((200, 3), (3, 2))], ids=["rows and columns", "blocks"])
def test_scales_in_three_warp_groups(device, monkeypatch, shapes):
    monkeypatch.setattr(ops.scaled_products, "_choose_tile", lambda *_: (192, 128))
    a, b = integers((200, K), float8_e4m3fn), integers((N, K), float8_e4m3fn).T
    a_scale, b_scale = map(normal, shapes)
    c = evaluate(device, ops.scaled_matmul, a, b, a_scale, b_scale, dtype="float32")
    assert_near(c, (wide(a) * spread(a_scale, a.shape)) @ (wide(b) * spread(b_scale, b.shape)))


def test_the_scales_of_packed_weights_share_their_ring():
    x, data, scales = np.zeros((16, 512), bfloat16), np.zeros((4, 256, 64), np.uint8), np.zeros((4, 256), bfloat16)
    arguments = x, data, scales, None, None, np.zeros((16, 256), bfloat16), tw.int(4), 128, True, 16, 256
    assert packed_product_kernel.compile(*arguments, target="sm_90a").asm.count("mbarrier.arrive.expect_tx") == 1


def test_a_bfloat16_result_needs_no_import_of_the_callers():
    script = "import numpy; from tilewright import ops; a = numpy.ones((1, 16), 'i1'); print(ops.scaled_matmul(a, a.T))"
    assert run_python("-c", script)[0] == "[[16]]\n"


def test_a_tile_with_several_blocks_of_scales(device, monkeypatch):
    monkeypatch.setattr(ops.scaled_products, "_choose_tile", lambda *_: (16, 256))
    a, b, scales = integers((3, K), float8_e4m3fn), integers((400, K), float8_e4m3fn).T, normal((3, 4))
    c = evaluate(device, ops.scaled_matmul, a, b, 2, scales, precision="fast")
    assert c.dtype == bfloat16
    assert_near(c, 2 * wide(a) @ (wide(b) * spread(scales, b.shape)))


def packed_product(x, codes, scales, dtype, group, zeros=None, bias=None):
    return ops.packed_matmul(x, ops.pack_weights(codes, scales, dtype, group, zeros), bias=bias)


@pytest.mark.also_on("sm_80", "gfx942")
@pytest.mark.parametrize(
    ("dtype", "group", "rows", "half"),
    [
        (tw.int(4), 128, 1, bfloat16),
        (tw.uint(4), 32, 16, np.float16),
        (tw.int(3), 128, 5, bfloat16),
        (tw.int(6), 256, 70, np.float16),
        (tw.uint(1), 64, 2, bfloat16),
        (tw.int8, None, 2, bfloat16),
        (tw.float4_e2m1, 16, 3, bfloat16),
        (tw.float8_e4m3, None, 3, np.float16),
    ],
    ids=str,
)
def test_packed_matmul(device, dtype, group, rows, half):
    most = 4 if dtype.is_small_float else (1 << dtype.bits - (not dtype.unsigned)) - 1
    codes = integers((N, K), np.int16, low=0 if dtype.unsigned else -most, high=most)
    groups = tw.cdiv(K, group or K)
    scales, x, bias = normal((N, groups), half), normal((rows, K), half), normal(N, half)
    zeros = integers((N, groups), half) if dtype.unsigned else None
    y = evaluate(device, packed_product, x, codes, scales, dtype, group, zeros, bias)
    of_group = np.arange(K) // (group or K)
    weight = (codes - (0 if zeros is None else wide(zeros)[:, of_group])) * wide(scales)[:, of_group]
    assert_near(y, wide(x) @ weight.T + wide(bias))


@pytest.mark.parametrize(("dtype", "largest"), [(tw.int(4), 7), (tw.float4_e2m1, 6)], ids=str)
def test_quantizing(dtype, largest):
    weight = normal((20, 96), np.float16)
    weight[3, :32] = 0
    restored = ops.packed_matmul(np.eye(96, dtype=np.float16)[None], ops.quantize_weights(weight, dtype, 32))[0].T
    scales = wide((np.abs(weight.astype(np.float32)).reshape(20, 3, 32).max(2) / largest).astype(np.float16)).repeat(
        32, 1
    )
    ratios = weight / np.where(scales == 0, 1, scales)
    codes = np.rint(ratios) if largest == 7 else wide(ratios.astype(ml_dtypes.float4_e2m1fn))
    assert_near(restored, codes * scales)


@needs_ptxas
@pytest.mark.parametrize("bits", [3, 4])
def test_packed_weights_stay_in_registers(tmp_path, bits):
    x, y = normal((16, 256), bfloat16), poisoned((16, 128), bfloat16)
    arrays = x, integers((2, 128, 16 * bits), np.uint8), normal((2, 128), bfloat16), None, None, y
    compiled = packed_product_kernel.compile(*arrays, tw.int(bits), 128, True, 16, 256, target="sm_90a")
    loop = loop_around(compiled.asm, "wgmma.mma_async")
    assert not any(each in loop for each in ("ld.global", "st.shared", "cvt.rn", "mul.rn.f32"))
    assert_no_complaint(compiled, tmp_path)


A, B = integers((4, 256), float8_e4m3fn), integers((256, 8), float8_e4m3fn)
CODES, SCALES = integers((8, 256), np.int8), normal((8, 2), bfloat16)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ops.scaled_matmul(A, B.view(np.int8)), TypeError, "`b` must hold float8"),
        (lambda: ops.scaled_matmul(A, B, normal((4, 3))), ValueError, "`a_scale` .* 1 or 4 rows and 1 or 2 columns"),
        (lambda: ops.scaled_matmul(A, B, 1, normal(8)), ValueError, "`b_scale` .* 1 or 2 rows and 1 or 8 columns"),
        (lambda: ops.scaled_matmul(A, B, dtype="int8"), TypeError, "`dtype` must be float16"),
        (lambda: ops.scaled_matmul(A, B, precision="tf32"), ValueError, "`precision` must be"),
        (lambda: ops.pack_weights(CODES, SCALES, tw.int16), TypeError, "at most 8 bits"),
        (lambda: ops.pack_weights(CODES, SCALES, tw.int(4), 48), ValueError, "`group` must be 16, 32, 64"),
        (lambda: ops.pack_weights(CODES, SCALES, tw.int(4), 64), ValueError, "must have 4 groups of 64, not 2"),
        (lambda: ops.quantize_weights(SCALES, tw.uint(4)), TypeError, "must be a signed integer"),
        (lambda: ops.packed_matmul(SCALES, CODES), TypeError, "must come from pack_weights"),
        (lambda: packed_product(SCALES, CODES, SCALES, tw.int(4), 128), ValueError, "must have 256 columns"),
    ],
)
def test_mistakes(call, error, message):
    with pytest.raises(error, match=message):
        call()
