"""Small kernels, one for each kind of code that the compiler generates, and their arguments.

No extent is a multiple of its tile's, so each kernel also has edges to mind.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from ml_dtypes import bfloat16, float8_e4m3fn
from numpy.typing import NDArray

import tilewright as tw


@dataclass(frozen=True)
class Probe:
    kernel: tw.Kernel
    #: By parameter. Each array is dense.
    arrays: dict[str, NDArray[Any]]
    #: The error allowed in an element, as a part of its own size plus that of a typical one.
    tolerance: float = 0


@tw.kernel
def elementwise(x: tw.Array, y: tw.Array) -> None:
    for i in tw.grid(tw.tiles(x.shape[0], 1024)):
        y[i] = tw.where(x[i] > 0, tw.log1p(x[i]) + tw.sqrt(x[i]), tw.exp(x[i]) * tw.sin(x[i])) + tw.tanh(x[i])


@tw.kernel
def transpose(x: tw.Array, y: tw.Array) -> None:
    for m, n in tw.grid(tw.tiles(x.shape[0], 64), tw.tiles(x.shape[1], 64)):
        y[n, m] = x[m, n].T


@tw.kernel
def gather(table: tw.Array, rows: tw.Array, y: tw.Array) -> None:
    for m in tw.grid(tw.tiles(rows.shape[0], 32)):
        y[m, :128] = table[rows[m], :128]


@tw.kernel
def softmax(x: tw.Array, y: tw.Array) -> None:
    for m in tw.grid(tw.tiles(x.shape[0], 4)):
        rows = tw.load(x, (m, tw.span(0, 1024)), fill=-tw.inf)
        powers = tw.exp(rows - rows.max(1, keepdims=True))
        y[m, :1024] = powers / powers.sum(1, keepdims=True)


@tw.kernel
def column_sums(x: tw.Array, y: tw.Array) -> None:
    for n in tw.grid(tw.tiles(x.shape[1], 64)):
        total = tw.zeros((64,))
        for m in tw.tiles(x.shape[0], 64):
            total += x[m, n].sum(0)
        y[n] = total


@tw.kernel
def sort_and_scan(x: tw.Array, y: tw.Array) -> None:
    for row in tw.grid(x.shape[0]):
        y[row, :512] = tw.sort(x[row, :512]).cumsum(0)


@tw.kernel
def histogram(x: tw.Array, y: tw.Array) -> None:
    for i in tw.grid(tw.tiles(x.shape[0], 256)):
        tw.atomic_add(y, x[i], 1, where=i.valid)


@tw.kernel
def matmul(a: tw.Array, b: tw.Array, y: tw.Array) -> None:
    for m, n in tw.grid(tw.tiles(y.shape[0], 128), tw.tiles(y.shape[1], 128)):
        acc = tw.zeros((128, 128))
        for k in tw.tiles(a.shape[1], 32):
            acc += a[m, k] @ b[k, n]
        y[m, n] = acc


@tw.kernel
def linear(x: tw.Array, weight: tw.Array, y: tw.Array) -> None:
    for m, n in tw.grid(tw.tiles(y.shape[0], 128), tw.tiles(y.shape[1], 128)):
        acc = tw.zeros((128, 128), y.dtype)
        for k in tw.tiles(x.shape[1], 128):
            acc += x[m, k] @ weight[n, k].T
        y[m, n] = acc


@tw.kernel
def grouped_matmul(a: tw.Array, b: tw.Array, bounds: tw.Array, y: tw.Array) -> None:
    for group in tw.grid(b.shape[0]):
        for m, n in tw.grid(tw.tiles(bounds[group], bounds[group + 1], 128), tw.tiles(y.shape[1], 128)):
            acc = tw.zeros((128, 128))
            for k in tw.tiles(a.shape[1], 64):
                acc += a[m, k] @ b[group, k, n]
            y[m, n] = acc


@tw.kernel
def attention(q: tw.Array, k: tw.Array, v: tw.Array, y: tw.Array) -> None:
    heads, length, _ = q.shape
    for h, m in tw.grid(heads, tw.tiles(length, 128)):
        query = q[h, m, :64]

        def scores(n: tw.Span) -> Any:
            return tw.where(n.index[None, :] <= m.index[:, None], query @ k[h, n, :64].T * 0.125, -tw.inf)

        peak, total, acc = tw.full((128, 1), -tw.inf), tw.zeros((128, 1)), tw.zeros((128, 64))
        for n in tw.tiles(length, 128):
            peak = tw.maximum(peak, scores(n).max(1, keepdims=True))
        for n in tw.tiles(length, 128):
            p = tw.exp(scores(n) - peak)
            total += p.sum(1, keepdims=True)
            acc += p.astype(v.dtype) @ v[h, n, :64]
        y[h, m, :64] = acc / total


class Arrays:
    """Makes arguments, the same at each run."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)

    def normal(self, *shape: int, dtype: Any = np.float32) -> NDArray[Any]:
        return self._random.standard_normal(shape, np.float32).astype(dtype)

    def whole(self, *shape: int, dtype: Any = np.int32, low: int = -2, high: int = 2) -> NDArray[Any]:
        """Sums of small whole numbers are exact in any order, so a kernel that adds them needs no tolerance."""
        return self._random.integers(low, high, shape, endpoint=True).astype(np.float32).astype(dtype)

    def result(self, *shape: int, dtype: Any = np.float32) -> NDArray[Any]:
        return np.full(shape, 99, dtype)


def _matmul(make: Arrays, rows: int, columns: int, depth: int, dtype: Any) -> Probe:
    a, b = make.whole(rows, depth, dtype=dtype), make.whole(depth, columns, dtype=dtype)
    return Probe(matmul, {"a": a, "b": b, "y": make.result(rows, columns, dtype=dtype)})


def _linear(make: Arrays, dtype: Any, result: Any) -> Probe:
    x, weight = make.whole(200, 400, dtype=dtype), make.whole(264, 400, dtype=dtype)
    return Probe(linear, {"x": x, "weight": weight, "y": make.result(200, 264, dtype=result)})


def _grouped_matmul(make: Arrays) -> Probe:
    a, b = make.whole(500, 200, dtype=bfloat16), make.whole(4, 200, 136, dtype=bfloat16)
    bounds = np.array([0, 7, 7, 300, 500], np.int32)
    return Probe(grouped_matmul, {"a": a, "b": b, "bounds": bounds, "y": make.result(500, 136, dtype=bfloat16)})


def _attention(make: Arrays) -> Probe:
    inputs = {name: make.normal(2, 450, 64, dtype=np.float16) for name in "qkv"}
    return Probe(attention, {**inputs, "y": make.result(2, 450, 64, dtype=np.float16)}, 1e-2)


PROBES: dict[str, Callable[[Arrays], Probe]] = {
    "elementwise": lambda make: Probe(elementwise, {"x": make.normal(10_000), "y": make.result(10_000)}, 1e-5),
    "transpose": lambda make: Probe(transpose, {"x": make.normal(200, 136), "y": make.result(136, 200)}),
    "gather": lambda make: Probe(
        gather, {"table": make.normal(50, 120), "rows": make.whole(300, high=52), "y": make.result(300, 120)}
    ),
    "softmax": lambda make: Probe(softmax, {"x": make.normal(30, 1000), "y": make.result(30, 1000)}, 1e-5),
    "column-sums": lambda make: Probe(column_sums, {"x": make.whole(2000, 72, dtype=np.float32), "y": make.result(72)}),
    "sort-and-scan": lambda make: Probe(
        sort_and_scan, {"x": make.whole(8, 500, low=-999, high=999), "y": make.result(8, 500, dtype=np.int32)}
    ),
    "atomics": lambda make: Probe(
        histogram, {"x": make.whole(10_001, low=0, high=19), "y": make.result(20, dtype=np.int32)}
    ),
    # More items than any NVIDIA GPU has multiprocessors, and more steps than a ring has slots.
    "matmul-float16": lambda make: _matmul(make, 1800, 1416, 264, np.float16),
    "matmul-split-k": lambda make: _matmul(make, 100, 120, 8200, np.float16),
    "matmul-unaligned": lambda make: _matmul(make, 201, 135, 99, bfloat16),
    "matmul-float32": lambda make: _matmul(make, 200, 136, 72, np.float32),
    "matmul-int8": lambda make: _linear(make, np.int8, np.int32),
    "matmul-float8": lambda make: _linear(make, float8_e4m3fn, np.float32),
    "nested-grids": _grouped_matmul,
    "attention": _attention,
}
