"""CuPy's arrays and streams."""

import numpy as np
import pytest

import tilewright as tw
from tilewright import ops

from .subjects import axpy, double, tuned_double

cupy = pytest.importorskip("cupy", reason="CuPy is not installed")
pytestmark = pytest.mark.skipif(not cupy.is_available(), reason="there is no GPU")


def test_views():
    x, out = cupy.arange(400, dtype="float32")[::-2], cupy.zeros(200, "float16")
    axpy(2, x, None, out)
    assert (out == 2 * x).all()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_launches_go_to_the_current_stream(dtype):
    """Only what is queued in that stream is captured."""
    x = cupy.asarray(np.ones(1000, dtype))
    double(x)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        double(x)
        graph = stream.end_capture()
        for _ in range(3):
            graph.launch()
        assert (x.get() == 16).all()


def test_operators():
    x = cupy.linspace(-3, 3, 8 * 100, dtype="float32").reshape(8, 100)
    cupy.testing.assert_allclose(ops.softmax(x), cupy.exp(x) / cupy.exp(x).sum(1, keepdims=True), rtol=1e-5)


def test_tuning_and_timing():
    x = cupy.ones(1000, "float32")
    tuned_double()(x)
    assert (x == 2).all()
    assert tw.benchmark(lambda: double(x), rounds=3).clock != "host"
