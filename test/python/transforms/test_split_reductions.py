"""A loop that is shared among blocks gives what it gave in one."""

import re

import numpy as np
import pytest
from kernels import matmul

import tilewright as tw
from ir.running import transform
from transforms.comparing import blank, normal, optimize


@tw.kernel
def statistics(x, out, start):
    for b, r in tw.grid(x.shape[0], tw.tiles(x.shape[1], 4)):
        total, high, positive = tw.full((4,), 2.5), tw.full((4,), -tw.inf), 3
        gram = tw.zeros((4, 4))
        for n in tw.tiles(start, x.shape[2], 8):
            tile = x[b, r, n]
            total -= tile.sum(1)
            high = tw.maximum(high, tile.max(1))
            positive += (tile > 0).sum()
            gram += tile @ tile.T
        out[b, r] = total + high + positive + gram.sum(1)


@pytest.mark.parametrize("splits", [2, 5, 40])
@pytest.mark.parametrize(("start", "length"), [(0, 1), (3, 200), (50, 20)])
def test_plain_reductions(splits, start, length):
    outcome = optimize(statistics, normal(2, 7, length), blank(2, 7), start, options=f"splits={splits}")
    assert outcome.assert_close().count("tile.atomic") == 1


@tw.kernel
def log_sum_exp(x, out, ROWS: tw.Const):
    for r in tw.grid(tw.tiles(x.shape[0], ROWS)):
        peak, total = tw.full((ROWS, 1), -tw.inf), tw.zeros((ROWS, 1))
        for n in tw.tiles(x.shape[1], 8):
            peak = tw.maximum(peak, tw.load(x, (r, n), fill=-tw.inf).max(1, keepdims=True))
        for n in tw.tiles(x.shape[1], 8):
            total += tw.exp(tw.load(x, (r, n), fill=-tw.inf) - peak).sum(1, keepdims=True)
        out[r, :1] += peak + tw.log(total)


@pytest.mark.parametrize("rows", [0, 1, 9, 40])
@pytest.mark.parametrize("length", [3, 900])
def test_each_launch_chooses_and_writes_once(rows, length):
    outcome = optimize(log_sum_exp, normal(rows, length), np.ones((rows, 1), np.float32), ROWS=4)
    assert outcome.assert_close().count("tile.atomic") == 1


def chosen_splits(ir, *shapes):
    """On 132 multiprocessors, for arguments of these shapes."""
    ir = ir.replace("tile.multiprocessors", "arith.constant 132 : i64")
    for argument, shape in enumerate(shapes):
        for axis, extent in enumerate(shape):
            ir = re.sub(rf"tile.dim %arg{argument}, {axis} .*", f"arith.constant {extent} : i64", ir)
    return int(re.search(r"tile.grid .* %c(\d+)_i64\w*\) {", transform(ir, "--canonicalize"))[1])


@pytest.mark.parametrize(("items", "steps", "splits"), [(8, 512, 16), (140, 512, 7), (512, 32, 1), (1, 2, 1)])
def test_splits_fill_whole_waves(items, steps, splits):
    ir = optimize(log_sum_exp, normal(1, 8), normal(1, 1), ROWS=1).ir
    assert chosen_splits(ir, (items, 8 * steps)) == splits


@pytest.mark.parametrize(
    ("m", "n", "k", "splits"),
    [(4096, 4096, 4096, 1), (512, 4096, 16384, 2), (512, 4096, 256, 1), (128, 256, 2**20, 66)],
)
def test_a_product_splits_only_if_it_is_long_for_its_items(m, n, k, splits):
    ir = optimize(matmul, *(normal(8, 8, dtype=np.float16) for _ in range(3))).ir
    assert chosen_splits(ir, (m, k), (k, n), (m, n)) == splits


def test_other_loops_are_not_split_unasked():
    assert optimize(log_sum_exp, normal(3, 90), normal(3, 1), ROWS=32).count("tile.atomic") == 0


@tw.kernel
def recurrence(x, out):
    for r in tw.grid(1):
        running, total = tw.zeros((8,)), tw.zeros((8,))
        for n in tw.tiles(x.shape[0], 8):
            running += x[n]
            total += running
        out[r, :8] = total


def test_a_recurrence_stays_whole():
    assert optimize(recurrence, normal(90), blank(1, 8), options="splits=3").assert_close().count("tile.atomic") == 0
