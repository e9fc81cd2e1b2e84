"""The operators that work along the last axis, and their gradients, against float64."""

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo

from ops.evaluating import assert_near, evaluate
from samples import integers, normal, padded, wide
from tilewright import ops
from tilewright.ops import norm_gradients, rows

#: Several rows to a tile, with an odd width; a padded tile for each row; rows that take several tiles.
CASES = pytest.mark.parametrize(
    ("shape", "dtype"), [((3, 23, 101), np.float32), ((3, 5000), bfloat16), ((2, 40008), np.float16)], ids=str
)


def log_sum_exp(x):
    return np.logaddexp.reduce(wide(x), -1)


def test_tiles_cover_whole_rows_with_little_padding():
    widths = np.arange(1, rows.MOST_COLUMNS + 1)
    _, columns, whole = np.transpose([rows.choose_tile(width) for width in widths.tolist()])
    assert whole.all()
    assert (widths <= columns).all()
    assert (columns < np.maximum(widths + 8, widths * 9 / 8)).all()
    assert len(set(columns)) < 100


@CASES
def test_softmax(device, shape, dtype):
    x, dy = padded(wide(normal(shape)) * 3 + 500, dtype), normal(shape, dtype, 1)
    x[..., : shape[-1] // 2] = -np.inf
    y = evaluate(device, ops.softmax, x)
    assert y.dtype == dtype
    assert_near(y, np.exp(wide(x) - log_sum_exp(x)[..., None]))
    expected = wide(y) * (wide(dy) - (wide(y) * wide(dy)).sum(-1, keepdims=True))
    assert_near(evaluate(device, ops.softmax_backward, dy, y), expected)


@CASES
def test_cross_entropy(device, shape, dtype):
    logits, dloss = normal(shape, dtype), normal(shape[:-1])
    targets = integers(shape[:-1], np.int64, low=0, high=shape[-1] - 1)
    targets[0] = -100
    counted, is_target = targets != -100, np.arange(shape[-1]) == targets[..., None]
    loss, lse = evaluate(device, ops.cross_entropy, logits, targets, return_lse=True)
    assert_near(lse, log_sum_exp(logits))
    assert_near(loss, (log_sum_exp(logits) - (wide(logits) * is_target).sum(-1)) * counted)
    expected = (np.exp(wide(logits) - log_sum_exp(logits)[..., None]) - is_target) * (dloss * counted)[..., None]
    assert_near(evaluate(device, ops.cross_entropy_backward, dloss, logits, targets, lse), expected)


@pytest.mark.also_on("gfx942")
@pytest.mark.parametrize("classes", [300, 9000])
@pytest.mark.parametrize(
    ("dtype", "fill"), [(np.float32, -1e9), (np.float32, None), (bfloat16, None), (np.float16, None)]
)
def test_finite_masks(device, classes, dtype, fill):
    """The first row is all masked, the second in part, and the third not at all."""
    logits, dloss, targets = normal((3, classes), dtype), normal(3), padded([0, 1, 2], np.int32)
    logits[0] = logits[1, 2:] = fill or finfo(dtype).min
    shifted = wide(logits) - wide(logits).max(1, keepdims=True)
    p = np.exp(shifted - log_sum_exp(shifted)[:, None])
    assert_near(evaluate(device, ops.softmax, logits), p)
    loss, lse = evaluate(device, ops.cross_entropy, logits, targets, return_lse=True)
    assert_near(loss, -np.log(p.diagonal()))
    gradient = evaluate(device, ops.cross_entropy_backward, dloss, logits, targets, lse)
    assert_near(gradient, (p - np.eye(3, classes)) * dloss[:, None])


def test_a_target_that_is_no_class_gives_nan(device):
    loss = evaluate(device, ops.cross_entropy, normal((4, 8)), padded([8, -1, 7, 3], np.int32), ignore_index=3)
    assert np.isnan(loss).tolist() == [True, True, False, False]
    assert loss[3] == 0


def normalized(x, center, eps):
    x = x - center * x.mean(-1, keepdims=True)
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps)


def norm_gradients_of(dy, x, weight, center, eps):
    """The gradient of x is by the full Jacobian's two factors, centring and scaling, in turn."""
    dy, x = wide(dy), wide(x)
    deviation, dz = x - center * x.mean(-1, keepdims=True), dy * wide(weight)
    variance = (deviation**2).mean(-1, keepdims=True) + eps
    dx = dz * variance**-0.5 - deviation * variance**-1.5 * (dz * deviation).mean(-1, keepdims=True)
    over_rows = tuple(range(x.ndim - 1))
    return dx - center * dx.mean(-1, keepdims=True), (dy * normalized(x, center, eps)).sum(over_rows), dy.sum(over_rows)


@CASES
def test_rms_norm(device, shape, dtype, monkeypatch):
    monkeypatch.setattr(norm_gradients, "MOST_ITEMS", 2 if shape[0] > 2 else 1)
    x, dy, weight = normal(shape, dtype), normal(shape, dtype, 1), normal(shape[-1], dtype)
    assert_near(evaluate(device, ops.rms_norm, x, weight, eps=0.1), normalized(wide(x), False, 0.1) * wide(weight))
    gradients = evaluate(device, ops.rms_norm_backward, dy, x, weight, eps=0)
    for gradient, expected in zip(gradients, norm_gradients_of(dy, x, weight, False, 0)[:2], strict=True):
        assert_near(gradient, expected)


@CASES
def test_layer_norm_with_a_residual(device, shape, dtype):
    x, dy, dsummed = (normal(shape, dtype, seed) for seed in range(3))
    residual, weight, bias = (
        padded(wide(normal(shape, seed=3)) + 5, dtype),
        normal(shape[-1]),
        normal(shape[-1], seed=1),
    )
    y, summed = evaluate(device, ops.layer_norm, x, weight, bias, residual=residual)
    np.testing.assert_array_equal(wide(summed), wide(x + residual))
    assert_near(y, normalized(wide(summed), True, 1e-5) * weight + bias)

    dx, dweight, dbias = evaluate(device, ops.layer_norm_backward, dy, summed, weight, dsummed=dsummed)
    expected = norm_gradients_of(dy, summed, weight, True, 1e-5)
    assert_near(dx, expected[0] + wide(dsummed))
    assert_near(dweight, expected[1])
    assert_near(dbias, expected[2])


@pytest.mark.parametrize("center", [False, True])
def test_the_reference_gradient_matches_finite_differences(center):
    x, dy, direction = (wide(normal((2, 9), seed=seed)) for seed in range(3))
    weight, step = wide(normal(9)), 1e-6
    ahead, behind = ((normalized(x + sign * step * direction, center, 0.1) * weight * dy).sum() for sign in (1, -1))
    slope = (norm_gradients_of(dy, x, weight, center, 0.1)[0] * direction).sum()
    assert slope == pytest.approx((ahead - behind) / (2 * step))


def test_no_rows(device):
    x, weight = np.zeros((0, 16), np.float32), normal(16)
    assert evaluate(device, ops.softmax, x).shape == x.shape
    assert not evaluate(device, ops.rms_norm_backward, x, x, weight)[1].any()


@pytest.mark.parametrize(("width", "dtype"), [(37, np.float32), (1400, bfloat16)])
def test_swiglu_on_the_halves_of_a_projection(device, width, dtype):
    both, dy = normal((5, 2 * width), dtype), normal((5, width), dtype)
    both[0, :2] = -200, 200
    gate, up = both[:, :width], both[:, width:]
    g, s = wide(gate), 1 / (1 + np.exp(-wide(gate)))
    assert_near(evaluate(device, ops.swiglu, gate, up), g * s * wide(up))
    dgate, dup = evaluate(device, ops.swiglu_backward, dy, gate, up)
    assert_near(dgate, wide(dy) * wide(up) * (s + g * s * (1 - s)))
    assert_near(dup, wide(dy) * g * s)


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize(("heads", "depth", "pairs", "dtype"), [(40, 128, 64, bfloat16), (3, 20, 7, np.float32)])
def test_rope(device, interleaved, heads, depth, pairs, dtype):
    x, positions = normal((2, 3, heads, depth), dtype).swapaxes(1, 2), padded([[4, 0, 9], [1, 1, 2]], np.int32)
    angles = np.arange(10)[:, None] * 0.8 ** np.arange(pairs)
    tables = padded(np.cos(angles), np.float32), padded(np.sin(angles), np.float32)
    real = np.arange(pairs) * (2 if interleaved else 1)
    imaginary = real + (1 if interleaved else pairs)

    def turned(angles):
        result = wide(x)
        product = (result[..., real] + 1j * result[..., imaginary]) * np.exp(1j * angles)
        result[..., real], result[..., imaginary] = product.real, product.imag
        return result

    y = evaluate(device, ops.rope, x, *tables, positions, interleaved=interleaved)
    assert_near(y, turned(angles[positions][:, None]))
    assert_near(evaluate(device, ops.rope, x, *tables, interleaved=interleaved, inverse=True), turned(-angles[:3]))


def test_a_position_outside_the_tables_gives_nan(device):
    table = normal((4, 8))
    y = evaluate(device, ops.rope, normal((1, 1, 3, 16)), table, table, padded([[-1, 3, 4]], np.int64))
    assert np.isnan(y[0, 0]).all(1).tolist() == [True, False, True]


def test_mistakes():
    x = normal((2, 3, 4, 16))
    with pytest.raises(ValueError, match=r"`weight` must .* \[width\], where `x` sets width = 16, but it has \(8,\)"):
        ops.rms_norm(x, normal(8))
    with pytest.raises(ValueError, match=r"`targets` .*, where `logits` sets ... = \(2, 3, 4\), but it has \(24,\)"):
        ops.cross_entropy(x, np.zeros(24, np.int64))
    with pytest.raises(ValueError, match=r"`x` must have the shape \[..., width\], but it has \(\)"):
        ops.softmax(np.zeros((), np.float32))
    with pytest.raises(TypeError, match="`up` must hold float16 or bfloat16 or float32, not float64"):
        ops.swiglu(x, wide(x))
    with pytest.raises(ValueError, match="from 1 to 8 columns, one for each pair, not 16"):
        ops.rope(x, x[0, 0], x[0, 0])
    with pytest.raises(ValueError, match="have 3 rows, but `x` has 4 positions"):
        ops.rope(x, normal((3, 8)), normal((3, 8)))
