"""Attention, its gradients and decoding, against float64."""

import tracemalloc

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo

import tilewright as tw
from assembler import needs_ptxas
from ops.evaluating import assert_near, evaluate
from samples import normal, padded, wide
from tilewright import ops
from tilewright.ops import attention_gradients
from tilewright.ops.decoding import decode_kernel


def inputs(queries, keys, depth=64, heads=1, kv_heads=1, batch=1, dtype=bfloat16, value_depth=None):
    """Queries, keys, values and the output's gradient."""
    shapes = [
        (batch, heads, queries, depth),
        (batch, kv_heads, keys, depth),
        (batch, kv_heads, keys, value_depth or depth),
        (batch, heads, queries, value_depth or depth),
    ]
    return [normal(shape, dtype, seed) for seed, shape in enumerate(shapes)]


def reference(q, k, v, dout, causal=False, scale=None, seen=True, adjust=lambda s: (s, 1)):
    """The output, the log-sum-exp and the three gradients. `adjust` gives new scores, and their derivative."""
    batch, kv_heads, keys, _ = k.shape
    q, dout = wide(q), wide(dout)
    k, v = (np.repeat(wide(each), q.shape[1] // kv_heads, 1) for each in (k, v))
    scale = scale or q.shape[3] ** -0.5
    scores, slope = adjust(q @ k.swapaxes(2, 3) * scale)
    scores = np.where(seen & (np.tri(q.shape[2], keys, dtype=bool) | (not causal)), scores, -np.inf)
    lse = np.logaddexp.reduce(scores, 3)
    p = np.exp(scores - scores.max(3, keepdims=True, initial=-1e300))
    p /= np.maximum(p.sum(3, keepdims=True), 1)
    dp = dout @ v.swapaxes(2, 3)
    ds = p * (dp - (p * dp).sum(3, keepdims=True)) * slope * scale
    dk, dv = (
        each.reshape(batch, kv_heads, -1, *each.shape[2:]).sum(2)
        for each in (ds.swapaxes(2, 3) @ q, p.swapaxes(2, 3) @ dout)
    )
    return p @ v, lse, ds @ k, dk, dv


def check(device, arrays, expected=None, score_derivative=None, slack=1, **settings):
    q, k, v, dout = arrays
    expected = expected or reference(*arrays, **settings)
    out, lse = evaluate(device, ops.attention, q, k, v, return_lse=True, **settings)
    assert_near(out, expected[0])
    assert_near(lse, expected[1])
    gradients = evaluate(
        device, ops.attention_backward, dout, q, k, v, out, lse, score_derivative=score_derivative, **settings
    )
    for gradient, array, exact in zip(gradients, (q, k, v), expected[2:], strict=True):
        assert gradient.dtype == array.dtype
        assert_near(gradient, exact, slack=slack)


@pytest.mark.parametrize("causal", [False, True])
def test_lengths(device, causal):
    for queries, keys in (256, 256), (132, 301), (300, 130):
        check(device, inputs(queries, keys, 128), causal=causal)


def test_grouped_heads_and_a_scale(device):
    check(device, inputs(70, 140, heads=4, kv_heads=2, batch=2, dtype=np.float16), causal=True, scale=0.2)


@pytest.mark.also_on("sm_89")
@pytest.mark.parametrize(("depth", "value_depth"), [(20, 20), (128, 128), (192, 128), (256, 256)])
def test_head_sizes(device, depth, value_depth):
    check(device, inputs(136, 150, depth, value_depth=value_depth), causal=True)


def test_float32(device):
    check(device, inputs(40, 50, 16, dtype=np.float32), causal=True)


def test_results_are_stored_like_the_inputs():
    q, k, v, dout = (normal((2, 9, 3, 16), bfloat16, seed).swapaxes(1, 2) for seed in range(4))
    out, lse = ops.attention(q, k, v, return_lse=True)
    for result in out, *ops.attention_backward(dout, q, k, v, out, lse):
        assert result.swapaxes(1, 2).flags.c_contiguous


def test_tensors_give_tensors():
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    q, k, v = torch.randn(3, 2, 9, 3, 16, generator=torch.Generator().manual_seed(0)).transpose(2, 3)
    out, lse = ops.attention(q.bfloat16(), k.bfloat16(), v.bfloat16(), return_lse=True)
    assert (out.dtype, out.stride(), lse.dtype) == (torch.bfloat16, q.stride(), torch.float32)
    torch.testing.assert_close(out.float(), (q @ k.mT / 4).softmax(3) @ v, rtol=0, atol=0.03)


def test_a_mask_that_leaves_rows_with_no_key(device):
    def window(batch, head, row, column, size):
        return (column < row - 10) & (column >= row - size)

    arrays = inputs(260, 260)
    seen = np.tri(260, k=-11, dtype=bool) & ~np.tri(260, k=-51, dtype=bool)
    check(device, arrays, reference(*arrays, seen=seen), mask=window, extras=(50,))


def test_a_soft_cap_with_a_slope_for_each_head(device):
    def score(s, batch, head, row, column, slopes):
        return 2 * tw.tanh(s / 2) + slopes[head] * (row - column)

    def derivative(s, *_):
        return 1 - tw.tanh(s / 2) ** 2

    def adjust(s):
        behind = np.arange(68)[:, None] - np.arange(140)
        return 2 * np.tanh(s / 2) + wide(slopes)[:, None, None] * behind, np.cosh(s / 2) ** -2

    arrays, slopes = inputs(68, 140, heads=2), padded([0.05, -0.1], np.float32)
    check(device, arrays, reference(*arrays, adjust=adjust), derivative, score=score, extras=(slopes,))


def add_bias(s, batch, head, row, column, bias):
    return s + tw.gather(bias, (row, column))


def one(*_):
    return 1


def check_left_padding(device, dtype, fill):
    """As in Hugging Face's models: causal, and the first rows see only padding, so that all their keys are masked."""
    arrays = inputs(140, 140, 16, heads=2, dtype=dtype)
    bias = padded(np.where(np.tri(140, dtype=bool) & (np.arange(140) >= 21), 0, fill), dtype)
    expected = reference(*arrays, adjust=lambda s: (wide(np.float32(s) + np.float32(bias)), 1))
    check(device, arrays, expected, one, score=add_bias, extras=(bias,))


@pytest.mark.also_on("sm_89", "gfx942")
@pytest.mark.parametrize(
    ("dtype", "fill"), [(np.float32, -1e9), (np.float32, None), (bfloat16, -1e9), (bfloat16, None), (np.float16, None)]
)
def test_a_finite_mask_over_whole_rows(device, dtype, fill):
    check_left_padding(device, dtype, fill or finfo(dtype).min)


@pytest.mark.parametrize(("dtype", "scale"), [(np.float32, 0.25), (bfloat16, 2.0)])
def test_a_finite_mask_that_is_part_of_the_keys(device, dtype, scale):
    q, k, v, dout = inputs(40, 50, 16, dtype=dtype)
    q[..., 0], k[..., 0] = 2.0**20, -(2.0**20)
    out, lse = evaluate(device, ops.attention, q, k, v, scale=scale, return_lse=True)
    _, _, dv = evaluate(device, ops.attention_backward, dout, q, k, v, out, lse, scale=scale)
    assert_near(dv, wide(dout).sum(2, keepdims=True).repeat(50, 2) / 50)


def test_a_large_log_sum_exp_may_cover_other_keys_too(device):
    """Ring attention takes the gradients of each part of the keys apart."""
    q, k, v, dout = arrays = inputs(40, 64, 16, dtype=np.float16)
    settings = {"score": lambda s, *_: s + 600}
    out, lse = ops.attention(q, k, v, return_lse=True, **settings)
    half = k[:, :, :32], v[:, :, :32]
    _, _, dv = evaluate(device, ops.attention_backward, dout, q, *half, out, lse, score_derivative=one, **settings)
    assert_near(dv, reference(*arrays)[4][:, :, :32])


@pytest.mark.also_on("sm_89", "gfx942")
@pytest.mark.parametrize("depth", [None, 128, 256])
def test_gradients_in_a_fixed_order(device, depth, monkeypatch):
    monkeypatch.setattr(attention_gradients, "must_be_deterministic", lambda _: True)
    if depth is None:
        check_left_padding(device, np.float32, -1e9)
    else:
        check(device, inputs(136, 150, depth, heads=2), causal=True)


def test_keys_past_the_end_do_not_overflow(device):
    """Every score is far below the 0 of a key that is all padding."""
    q, k, _, _ = arrays = inputs(70, 140, heads=4, kv_heads=2, batch=2, dtype=np.float16)
    q[..., 0], k[..., 0] = 12, -12
    check(device, arrays, causal=True, scale=0.2, slack=8)


def test_no_keys_and_no_queries(device):
    q, k, v, dout = inputs(5, 0)
    out, lse = evaluate(device, ops.attention, q, k, v, return_lse=True)
    assert not wide(out).any()
    assert (lse == -np.inf).all()
    q, k, v, dout = inputs(0, 5)
    _, dk, dv = evaluate(device, ops.attention_backward, dout, q, k, v, dout, np.zeros((1, 1, 0), np.float32))
    assert not wide([dk, dv]).any()


def test_the_forward_pass_allocates_only_its_output():
    q, k, v, _ = inputs(1024, 1024, 16)
    ops.attention(q, k, v)
    tracemalloc.start()
    out = ops.attention(q, k, v)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert out.nbytes <= peak < 2 * out.nbytes


def test_the_forward_pass_runs_where_no_matrix_of_scores_would_fit(torch):
    q, k, v = torch.randn(3, 1, 1, 1 << 19, 64, dtype=torch.bfloat16, device="cuda")
    ops.attention(q[:, :, :256], k, v, causal=True)
    torch.cuda.synchronize()
    free, _ = torch.cuda.mem_get_info()
    out = ops.attention(q, k, v, causal=True)
    torch.cuda.synchronize()
    assert free - torch.cuda.mem_get_info()[0] <= 2 * out.nbytes
    expected = (q[0, 0, -1].double() @ k[0, 0].double().T / 8).softmax(0) @ v[0, 0].double()
    assert (out[0, 0, -1] - expected).norm() < 6e-3 * expected.norm()


@pytest.mark.also_on("sm_89")
@pytest.mark.parametrize(("heads", "kv_heads", "depth"), [(8, 2, 128), (20, 1, 256)])
def test_decoding(device, heads, kv_heads, depth):
    q, k, v, dout = inputs(1, 1100, depth, heads, kv_heads)
    assert_near(evaluate(device, ops.decode, q[:, :, 0], k, v), reference(q, k, v, dout)[0][:, :, 0])


def test_decoding_ignores_the_cache_past_each_length(device):
    lengths = padded([700, 0, 1, 256, 9999], np.int32)
    q, k, v, dout = inputs(1, 800, heads=4, batch=len(lengths))
    expected = reference(q, k, v, dout, scale=0.2, seen=np.arange(800) < lengths[:, None, None, None])[0]
    for sequence, length in enumerate(lengths):
        k[sequence, :, length:] = v[sequence, :, length:] = np.nan
    assert_near(evaluate(device, ops.decode, q[:, :, 0], k, v, lengths, scale=0.2), expected[:, :, 0])


def test_decoding_leaves_out_hidden_keys(device):
    lengths, visible = padded([300, 130], np.int32), padded(np.arange(800).reshape(2, 400) % 7 > 2, np.bool_)
    q, k, v, dout = inputs(1, 400, heads=4, batch=2)
    seen = (np.arange(400) < lengths[:, None]) & visible
    expected = reference(q, k, v, dout, seen=seen[:, None, None])[0]
    assert_near(evaluate(device, ops.decode, q[:, :, 0], k, v, lengths, visible=visible), expected[:, :, 0])


@needs_ptxas
@pytest.mark.parametrize("depth", [64, 128])
def test_merging_a_split_cache_spills_nothing(depth):
    q, k, v, out = inputs(4, 1024, depth)
    compiled = decode_kernel.compile(q, k, v, None, None, out, 0.1, depth, depth, 128, target="sm_90a")
    assert compiled.resources.spilled_bytes == 0


def test_mistakes():
    q, k, v, dout = inputs(3, 5, 16, heads=4, kv_heads=2)
    lse, huge = np.zeros((1, 4, 3), np.float32), np.zeros((1, 1, 1, 300), bfloat16)
    with pytest.raises(ValueError, match=r"`q` must have the shape \[batch, heads, queries, depth\], but it has \(4, "):
        ops.attention(q[0], k, v)
    with pytest.raises(ValueError, match=r"`v` must .*, where `k` sets keys = 5, but it has \(1, 2, 4, 16\)"):
        ops.attention(q, k, v[:, :, :4])
    with pytest.raises(ValueError, match="the 3 heads of `q` must be a multiple of the 2 heads"):
        ops.attention(q[:, :3], k, v)
    with pytest.raises(ValueError, match="the head size of `k` must be from 1 to 256, not 300"):
        ops.attention(huge, huge, huge)
    with pytest.raises(TypeError, match="`k` must hold bfloat16, not float16"):
        ops.attention(q, k.astype(np.float16), v)
    with pytest.raises(TypeError, match="`lengths` must be a NumPy or CuPy array or a PyTorch tensor, not list"):
        ops.decode(q[:, :, 0], k, v, [5])
    with pytest.raises(ValueError, match="`score` and `score_derivative` go together"):
        ops.attention_backward(dout, q, k, v, dout, lse, score=lambda s, *_: s)
