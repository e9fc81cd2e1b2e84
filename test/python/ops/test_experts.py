"""Grouped products and the mixture-of-experts layer."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from ops.evaluating import assert_near, evaluate
from samples import integers, normal, padded, wide
from tilewright import ops

pytestmark = pytest.mark.also_on("sm_89", "gfx942", "gpu-sm_80")


@pytest.mark.parametrize(
    ("sizes", "depth", "columns", "dtype"),
    [([130, 0, 40], 72, 256, bfloat16), ([3, 0, 9, 1], 64, 136, np.float16), ([5, 70], 19, 7, np.float32)],
)
def test_grouped_matmul(device, sizes, depth, columns, dtype):
    a, b = normal((sum(sizes), depth), dtype), normal((len(sizes), columns, depth), dtype).swapaxes(1, 2)
    c = evaluate(device, ops.grouped_matmul, a, b, padded(np.cumsum(sizes), np.int32))
    assert_near(c, np.einsum("rk,rkn->rn", wide(a), wide(b)[np.repeat(np.arange(len(sizes)), sizes)]))


@pytest.mark.parametrize("ends", [[5, 37], [37, 0], [0], [], [5, 999]])
def test_rows_of_no_group_are_zeros(device, ends):
    a, b = normal((150, 16)), normal((1, 16, 136))
    owned = max(ends, default=0)
    a[owned:] = np.nan
    c = evaluate(device, ops.grouped_matmul, a, padded(b.repeat(len(ends), 0)), padded(ends, np.int32))
    np.testing.assert_allclose(c[:owned], wide(a[:owned]) @ wide(b[0]), atol=1e-4)
    assert not c[owned:].any()


@pytest.mark.parametrize(
    ("tokens", "experts", "top", "dtype"),
    [(90, 3, 2, bfloat16), (20, 2, 2, bfloat16), (5, 6, 3, np.float16), (7, 2, 1, np.float32)],
)
def test_mixture_of_experts(device, tokens, experts, top, dtype):
    size, width = 72, 128
    x, weights = normal((tokens, size), dtype), normal((tokens, top))
    choices = integers((tokens, top), np.int64, low=-1, high=experts)
    both = padded(normal((experts, 2 * width, size)) * size**-0.5, dtype).swapaxes(1, 2)
    gate, up, down = both[..., :width], both[..., width:], normal((experts, width, size), dtype)
    y = evaluate(device, ops.mixture_of_experts, x, choices, np.where(choices < 0, np.nan, weights), gate, up, down)

    g, u = wide(x) @ wide(gate), wide(x) @ wide(up)
    shares = (weights * (choices == np.arange(experts)[:, None, None])).sum(2, keepdims=True)
    assert_near(y, (shares * (g / (1 + np.exp(-g)) * u @ wide(down))).sum(0), slack=2)


def test_more_choices_than_a_step_of_the_sort(device):
    choices = integers(9000, np.int32, low=-1, high=3)
    ends, tokens, places = (padded(np.full(length, -1), np.int32) for length in (3, 9000, 9000))
    device.run(ops.experts.sort_choices, choices, ends, tokens, places, 2)
    order = np.concatenate([np.flatnonzero(choices == expert) for expert in range(3)])
    assert list(ends) == [np.isin(choices, range(expert + 1)).sum() for expert in range(3)]
    assert list(tokens[: len(order)]) == list(order // 2)
    assert list(places[order]) == list(range(len(order)))


def test_no_tokens(device):
    x, weight = normal((0, 8), np.float16), normal((2, 8, 8), np.float16)
    y = evaluate(device, ops.mixture_of_experts, x, integers((0, 2), np.int32), normal((0, 2)), weight, weight, weight)
    assert y.shape == (0, 8)


def test_wrong_arguments_are_named():
    a, b = normal((4, 8)), normal((2, 8, 8))
    with pytest.raises(ValueError, match="`ends` must have the shape"):
        ops.grouped_matmul(a, b, np.int32([1, 2, 4]))
    with pytest.raises(TypeError, match="`choices` must hold int32 or int64"):
        ops.mixture_of_experts(a, normal((4, 1)), normal((4, 1)), b, b, b)
