"""Kernels inside JAX programs."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tilewright as tw

from .subjects import apply, axpy, double, tuned_double

jax = pytest.importorskip("jax", reason="JAX is not installed")
jnp = jax.numpy
call = pytest.importorskip("tilewright.jax").call


@pytest.fixture
def x(place):
    try:
        device = jax.devices(place)[0]
    except RuntimeError:
        pytest.skip("JAX has no GPU")
    with jax.default_device(device):
        yield jax.device_put(np.arange(200, dtype=np.float32), device)


def like(array):
    return jax.ShapeDtypeStruct(array.shape, array.dtype)


def test_a_kernel_between_other_work(x):
    def function(x):
        return call(axpy, 3, x + 1, x, like(x), B=128) - 3

    np.testing.assert_array_equal(jax.jit(function)(x), 4 * x)
    np.testing.assert_array_equal(function(x), 4 * x)


def test_an_array_that_is_updated_keeps_its_old_value(x):
    old, new = jax.jit(lambda x: (x, call(double, x)))(x)
    np.testing.assert_array_equal(old, np.arange(200))
    np.testing.assert_array_equal(new, 2 * np.arange(200))


def test_one_array_is_both_read_and_replaced(x):
    @tw.kernel
    def reverse(x, y):
        for i in tw.grid(x.shape[0]):
            y[i] = x[x.shape[0] - 1 - i]

    np.testing.assert_array_equal(jax.jit(lambda x: call(reverse, x + 1, x + 1))(x), x[::-1] + 1)


def test_several_results_of_a_transposed_array(x):
    matrix = x.reshape(10, 20).astype(jnp.bfloat16)
    functions = (lambda t: -t, lambda t: t > 50)
    negated, large = jax.jit(
        lambda m: call(apply, m.T, (like(m.T), jax.ShapeDtypeStruct((20, 10), bool)), FUNCTIONS=functions)
    )(matrix)
    assert (negated == -matrix.T).all()
    assert (large == (matrix.T > 50)).all()


def test_numbers_are_built_in(x):
    for a in (1, 2.5, True):
        np.testing.assert_array_equal(call(axpy, a, x, None, like(x)), a * x)


def test_loops_batches_and_gradients(x):
    looped = jax.jit(lambda x: jax.lax.fori_loop(0, 3, lambda _, x: call(double, x), x))(x)
    np.testing.assert_array_equal(looped, 8 * x)
    np.testing.assert_array_equal(jax.vmap(lambda row: call(double, row))(x.reshape(4, 50)).ravel(), 2 * x)

    twice = jax.custom_vjp(lambda x: call(double, x))
    twice.defvjp(lambda x: (twice(x), None), lambda _, dy: (twice(dy),))
    np.testing.assert_array_equal(jax.jit(jax.grad(lambda x: (twice(x) * x).sum()))(x), 4 * x)


def test_results_vary_as_any_argument_does():
    from jax.sharding import PartitionSpec

    from tilewright.jax import _varying_axes

    mesh = jax.make_mesh((2, 2), ("a", "b"), devices=jax.devices("cpu"), axis_types=(jax.sharding.AxisType.Auto,) * 2)

    def body(x, y, same):
        looped = jax.lax.fori_loop(0, 2, lambda _, x: call(axpy, 2, x, None, like(x)), x)
        results = looped, call(axpy, 1, x, y, same), call(axpy, 1, same, y, like(y)), call(double, same)
        assert [_varying_axes(each) for each in results] == [{"a"}, {"a", "b"}, {"b"}, set()]
        return looped, jax.lax.psum(results[1], ("a", "b")), results[3]

    a, b, neither = PartitionSpec("a"), PartitionSpec("b"), PartitionSpec()
    specs = {"in_specs": (a, b, neither), "out_specs": (a, neither, neither)}
    x = np.arange(8, dtype=np.float32)
    with jax.default_device(jax.devices("cpu")[0]):
        looped, total, same = jax.jit(jax.shard_map(body, mesh=mesh, **specs))(x, 10 * x, x[:4])
    np.testing.assert_array_equal(looped, 4 * x)
    np.testing.assert_array_equal(total, 22 * (x[:4] + x[4:]))
    np.testing.assert_array_equal(same, 2 * x[:4])


def test_a_tuned_kernel(x):
    np.testing.assert_array_equal(jax.jit(lambda x: call(tuned_double(), x))(x), 2 * x)


def test_an_empty_array(x):
    assert call(double, x[:0]).shape == (0,)


def test_mistakes(x):
    @tw.kernel
    def picky(x):
        assert x.shape[0] < 10, "too long"
        for i in tw.grid(x.shape[0]):
            x[i] = 0

    with pytest.raises(TypeError, match="does not write to `x`"):
        call(axpy, 1, like(x), None, like(x))
    with pytest.raises((RuntimeError, ValueError), match="too long"):
        call(picky, x).block_until_ready()
    with pytest.raises((RuntimeError, ValueError), match="has not traced"):
        jax.ffi.ffi_call("tilewright_kernel", like(x))(x, key=np.int64(1)).block_until_ready()


def test_a_direct_call_cannot_change_an_array(x):
    with pytest.raises(ValueError, match="read-only"):
        double(x)
    with pytest.raises(TypeError, match=r"tilewright\.jax\.call"):
        jax.jit(double)(x)


@pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
def test_our_declarations_match_jaxlibs_header():
    here = Path(__file__).parent
    includes = [f"-I{jax.ffi.include_dir()}", f"-I{here.parents[2] / 'python/native'}"]
    subprocess.run(["c++", "-std=c++20", "-fsyntax-only", *includes, here / "XlaApiCheck.cpp"], check=True)
