"""Runs an operator on a device, and compares its results with float64."""

from unittest import mock

import ml_dtypes
import numpy as np

import tilewright as tw
from samples import wide

#: Of the error's norm, relative to the result's. Rounding once to each dtype leaves about a third of this.
TOLERANCE = {"float32": 2e-6, "float16": 8e-4, "bfloat16": 6e-3}


def _to_numpy(result):
    if isinstance(result, tuple):
        return tuple(map(_to_numpy, result))
    if result is None or isinstance(result, np.ndarray):
        return result
    name = str(result.dtype).removeprefix("torch.")
    return result.cpu().float().numpy().astype(getattr(ml_dtypes, name, name))


class _AsKernel:
    """What a device needs of a kernel, made of an operator. Options go to each kernel that it calls."""

    def __init__(self, operator):
        self.operator, self.overrides = operator, {}

    def options(self, **overrides):
        self.overrides = overrides
        return self

    def __call__(self, *args, **kwargs):
        call = tw.Kernel.__call__
        with mock.patch.object(tw.Kernel, "__call__", lambda each, *args: call(each.options(**self.overrides), *args)):
            self.result = self.operator(*args, **kwargs)


def evaluate(device, operator, *args, **kwargs):
    kernel = _AsKernel(operator)
    device.run(kernel, *args, **kwargs)
    return _to_numpy(kernel.result)


def assert_near(actual, expected, dtype=None, slack=1):
    """The error is small as a whole, and no element is far off. `dtype` is the narrowest on the way to `actual`."""
    tolerance = slack * TOLERANCE[np.dtype(dtype or actual.dtype).name]
    assert actual.shape == expected.shape
    actual, finite = wide(actual), np.isfinite(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=4 * tolerance * np.abs(expected[finite]).max(initial=0))
    assert np.linalg.norm(actual[finite] - expected[finite]) <= tolerance * np.linalg.norm(expected[finite])


def masked_attention(q, k, v, seen=True, scale=None):
    """In float64, over the last two axes. A row that sees no key gives 0."""
    scores = np.where(seen, wide(q) @ wide(k).swapaxes(-1, -2) * (scale or q.shape[-1] ** -0.5), -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-1e300))
    return weights @ wide(v) / np.maximum(weights.sum(-1, keepdims=True), 1)
