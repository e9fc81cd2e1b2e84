"""Each operation on each dtype that takes it, at a shape that suits no layout. A kernel runs a whole group of them."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import tilewright as tw
from applying import check
from samples import integers, wide

pytestmark = pytest.mark.also_on("gpu-sm_80")

INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
FLOATS = [np.float16, bfloat16, np.float32, np.float64]
SHAPE = (3, 37)


def elementwise(xp, a, b):
    results = [a + b, a - b, a * b, -a, abs(a), a // b, a % b, xp.where(a < b, a, b), xp.where(a == b, a, -b)]
    return [*results, xp.maximum(a, b), xp.minimum(a, b), xp.clip(a, 1, 2)]


def bitwise(_, a, b):
    return [a & b, a | b, a ^ b, ~a, a << b, a >> b]


def rearrangements(xp, a, b):
    moved = [a[::-1], a[:, ::-1], a.T.reshape(SHAPE), xp.concatenate([a[:, 5:], b[:, :5]], 1)]
    return [*moved, xp.take_along_axis(a, b.astype("int64"), 1), xp.sort(a, axis=1), xp.broadcast_to(a[1], SHAPE)]


def reductions(xp, a, b):
    small = xp.minimum(b, 2)[:, :5]
    totals = [b.sum(1), small.prod(1), a.max(1), a.min(1), a.argmax(1), a.argmin(1), (a > b).any(1), (a != b).all(1)]
    return [*(each[:, None] for each in totals), b.cumsum(1), b.cumsum(0), small.cumprod(1), b[:, :3] @ b]


CASES = [(group, dtype) for group in (elementwise, rearrangements, reductions) for dtype in INTEGERS + FLOATS]


@pytest.mark.parametrize(("group", "dtype"), CASES + [(bitwise, dtype) for dtype in INTEGERS])
def test_against_numpy(device, group, dtype):
    a, b = integers(SHAPE, dtype, low=-9, high=9), integers(SHAPE, dtype, seed=1, low=1, high=3)
    expected = np.concatenate([wide(each) for each in group(np, a, b)], 1)

    def joined(a, b):
        return tw.concatenate([each.astype(tw.float64) for each in group(tw, a, b)], 1)

    check(device, joined, a, b, expected=expected)
