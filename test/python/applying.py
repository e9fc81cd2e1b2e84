"""Applies a function to whole arrays in a kernel."""

import numpy as np

import tilewright as tw
from samples import assert_equal, poisoned


@tw.kernel
def apply(function: tw.Const, shapes: tw.Const, inputs, out, shape: tw.Const):
    for _ in tw.grid(1):
        loaded = [x if each is None else x[tuple(map(slice, each))] for x, each in zip(inputs, shapes, strict=True)]
        result = function(*loaded)
        assert (result.shape, result.dtype) == (shape, out.dtype), f"the result is {result}"
        out[tuple(map(slice, shape))] = result


def evaluate(device, function, inputs, like):
    """`function` on whole arrays and scalars. Its result must have the shape and dtype of `like`."""
    out = poisoned(np.shape(like), like.dtype)
    device.run(apply, function, [getattr(x, "shape", None) for x in inputs], tuple(inputs), out, out.shape)
    return out


def check(device, function, *inputs, expected=None):
    expected = np.asarray(function(*inputs) if expected is None else expected)
    assert_equal(evaluate(device, function, inputs, expected), expected)
