"""Dependent reductions give the same sums in one loop as in several."""

import re

import numpy as np
import pytest

import tilewright as tw
from transforms.comparing import blank, normal, optimize

ROWS, STEP, DEPTH = 24, 16, 8
SEEN_AT_THE_END = 40


def column(value=0.0):
    return tw.full((ROWS, 1), value)


def rows(tile):
    return tile.sum(1, keepdims=True)


class Problem:
    """What the algorithms below are written in. The first steps of the last rows are all hidden."""

    def __init__(self, x, v, t):
        self.x, self.v, self.t = x, v, t

    def steps(self):
        return tw.tiles(self.x.shape[1], STEP)

    def raw(self, n):
        return self.x[:ROWS, n]

    def seen(self, n):
        return n.valid[None, :] & (n.index[None, :] >= 2 * tw.arange(ROWS)[:, None])

    def scores(self, n):
        return tw.where(self.seen(n), self.raw(n), -tw.inf)

    def values(self, n):
        return self.v[n, :DEPTH]

    def peak(self, start=-tw.inf):
        peak = column(start)
        for n in self.steps():
            peak = tw.maximum(peak, self.scores(n).max(1, keepdims=True))
        return peak

    def total(self, weights, total=None):
        total = column() if total is None else total
        for n in self.steps():
            total += rows(weights(n))
        return total

    def weighted(self, weights):
        acc = tw.zeros((ROWS, DEPTH))
        for n in self.steps():
            acc += weights(n) @ self.values(n)
        return acc


def with_peak(weights, start=-tw.inf):
    def algorithm(p):
        peak = p.peak(start)
        return p.weighted(lambda n: weights(p, n, peak))

    return algorithm


def guarded(peak):
    return tw.where(peak == -tw.inf, 0.0, peak)


def three_passes(p):
    peak = p.peak()
    total = p.total(lambda n: tw.exp(p.scores(n) - peak))
    return p.weighted(lambda n: tw.exp(p.scores(n) - peak) / total)


def through_log_sum_exp(p):
    peak = p.peak()
    lse = peak + tw.log(p.total(lambda n: tw.exp(p.scores(n) - peak)))
    return p.weighted(lambda n: tw.exp(p.scores(n) - lse)) + lse


def with_sink(p):
    peak = tw.maximum(p.peak(), 1.5)
    return p.total(lambda n: tw.exp(p.scores(n) - peak), tw.exp(1.5 - peak))


def several_repairs(p):
    peak = p.peak()
    plain, squared, colder, count = column(), column(), column(), column()
    for n in p.steps():
        e = tw.exp(p.scores(n) - peak)
        plain += rows(e)
        squared -= rows(e * e)
        colder += rows(tw.exp2((p.scores(n) - peak) / 0.3))
        count += rows(tw.where(p.seen(n), 1.0, 0.0))
    return plain + 2 * squared + 3 * colder + count / 64


def minimum(p):
    low = column(tw.inf)
    for n in p.steps():
        low = tw.minimum(low, tw.where(p.seen(n), p.raw(n), tw.inf).min(1, keepdims=True))
    return p.total(lambda n: tw.exp(low - tw.where(p.seen(n), p.raw(n), tw.inf)))


def without_keepdims(p):
    peak, total = tw.full((ROWS,), -tw.inf), tw.zeros((ROWS,))
    for n in p.steps():
        peak = tw.maximum(peak, p.scores(n).max(1))
    for n in p.steps():
        total += tw.exp(p.scores(n) - peak[:, None]).sum(1)
    return total[:, None]


def one_peak_for_all(p):
    peak, total = -tw.inf, 0.0
    for n in p.steps():
        peak = tw.maximum(peak, p.scores(n).max())
    for n in p.steps():
        total += tw.exp(p.scores(n) - peak).sum()
    return column() + total


def transposed(p):
    peak, acc = p.peak(), tw.zeros((DEPTH, ROWS))
    for n in p.steps():
        acc += p.values(n).T @ tw.exp(p.scores(n) - peak).T
    return acc.T


def scaled_maximum(p):
    peak = column(-tw.inf)
    for n in p.steps():
        peak = tw.maximum(peak, p.scores(n).max(1, keepdims=True) * 0.7)
    return p.total(lambda n: tw.exp2(p.scores(n) * 0.7 - peak))


def normalized(p):
    norm = tw.sqrt(p.total(lambda n: p.raw(n) * p.raw(n)))
    return p.weighted(lambda n: p.raw(n) / norm)


def skipping_by_hand(p):
    peak, total = column(-tw.inf), column()
    for n in p.steps():
        if n.start >= 16:
            peak = tw.maximum(peak, p.scores(n).max(1, keepdims=True))
    for n in p.steps():
        if n.start < 16:
            continue
        total += rows(tw.exp(p.scores(n) - peak))
    return total


def block_sparse(p):
    peak, total, acc = column(-tw.inf), column(), tw.zeros((ROWS, DEPTH))
    for n in p.steps():
        if p.x[0, n.start] > 0:
            peak = tw.maximum(peak, p.scores(n).max(1, keepdims=True))
    for n in p.steps():
        if p.x[0, n.start] > 0:
            total += rows(tw.exp((p.scores(n) - peak) * p.t))
    for n in p.steps():
        if p.x[0, n.start] > 0:
            acc += tw.exp((p.scores(n) - peak) * p.t) / total @ p.values(n)
    return acc


FUSED = {
    "exp": with_peak(lambda p, n, peak: tw.exp(p.scores(n) - peak)),
    "exp2": with_peak(lambda p, n, peak: tw.exp2((p.scores(n) - peak) * 1.3)),
    "run-time rate": with_peak(lambda p, n, peak: tw.exp((p.scores(n) - peak) * p.t)),
    "distributed rate": with_peak(lambda p, n, peak: tw.exp(p.scores(n) * p.t - peak * p.t)),
    "rate for each row": with_peak(lambda p, n, peak: tw.exp((p.scores(n) - peak) / (1 + abs(p.x[:ROWS, :1])))),
    "negated": with_peak(lambda p, n, peak: tw.exp(-(peak - p.scores(n)))),
    "offset": with_peak(lambda p, n, peak: tw.exp(p.scores(n) - peak + 1.0)),
    "start": with_peak(lambda p, n, peak: tw.exp(p.scores(n) - peak), start=0.5),
    "guarded peak": with_peak(lambda p, n, peak: tw.exp(p.scores(n) - guarded(peak))),
    "guarded row": with_peak(lambda p, n, peak: tw.where(peak == -tw.inf, 0.0, tw.exp(p.scores(n) - peak))),
    "mask outside": with_peak(lambda p, n, peak: tw.where(p.seen(n), tw.exp(p.raw(n) - peak), 0.0)),
    "mask inside": with_peak(lambda p, n, peak: tw.exp(tw.where(p.seen(n), p.raw(n) - peak, -tw.inf))),
    "weights": with_peak(lambda p, n, peak: tw.exp(p.scores(n) - peak) * p.raw(n)),
    **{
        each.__name__: each
        for each in (
            three_passes,
            through_log_sum_exp,
            with_sink,
            several_repairs,
            minimum,
            without_keepdims,
            one_peak_for_all,
            transposed,
            scaled_maximum,
            skipping_by_hand,
        )
    },
}


def variance(p):
    mean = p.total(p.raw) / 50
    return p.total(lambda n: (p.raw(n) - mean) * (p.raw(n) - mean))


def summed_across_rows(p):
    peak, total = p.peak(), tw.zeros((1, 1))
    for n in p.steps():
        total += rows(tw.exp(p.scores(n) - peak).sum(0, keepdims=True))
    return column() + total


def decaying(p):
    peak, total = p.peak(), column()
    for n in p.steps():
        total = total * 0.5 + rows(tw.exp(p.scores(n) - peak))
    return total


def overwritten_between(p):
    peak = p.peak()
    p.x[:ROWS, :64] = p.x[:ROWS, :64] - 1
    return p.total(lambda n: tw.exp(p.scores(n) - peak))


def skipping_variance(p):
    mean, total = column(), column()
    for n in p.steps():
        if p.x[0, n.start] < 0:
            continue
        mean += rows(p.raw(n)) / 50
    for n in p.steps():
        if p.x[0, n.start] < 0:
            continue
        total += rows(abs(p.raw(n) - mean))
    return total


KEPT_APART = {
    "peak of something else": with_peak(lambda p, n, peak: tw.exp(p.raw(n) - 3 - peak)),
    "tanh": with_peak(lambda p, n, peak: tw.tanh(p.scores(n) - peak)),
    "threshold": with_peak(lambda p, n, peak: tw.where(p.scores(n) > peak - 1, 1.0, 0.0)),
    **{
        each.__name__: each for each in (variance, skipping_variance, summed_across_rows, decaying, overwritten_between)
    },
}


@tw.kernel
def solve(x, v, out, t, algorithm: tw.Const):
    for _ in tw.grid(1):
        out[:ROWS, :DEPTH] = algorithm(Problem(x, v, t))


def run(algorithm, length, t=0.8, options="splits=1"):
    arguments = 3 * normal(ROWS, length), normal(length, DEPTH), blank(ROWS, DEPTH), t
    return optimize(solve, *arguments, algorithm=algorithm, options=options).assert_close()


@pytest.mark.parametrize("name", FUSED)
def test_fuses(name):
    for length in (0, SEEN_AT_THE_END, 75):
        assert run(FUSED[name], length).count("scf.for") == 1


@pytest.mark.parametrize("name", FUSED)
def test_merges_splits_by_the_same_repair(name):
    assert run(FUSED[name], 75, options="splits=3").count("tile.atomic") == 1


def test_a_sum_that_may_leave_the_range_keeps_its_loop_in_reserve():
    for length in (0, 75):
        ir = run(normalized, length).ir
        assert re.findall(r"scf\.(for|if)", ir) == ["for", "if", "for"]


@pytest.mark.parametrize("name", KEPT_APART)
def test_keeps_apart(name):
    assert run(KEPT_APART[name], 75).count("scf.for") == 2


@pytest.mark.parametrize("t", [0.0, -0.5])
def test_any_run_time_rate(t):
    def algorithm(p):
        peak = column(-tw.inf)
        for n in p.steps():
            peak = tw.maximum(peak, p.raw(n).max(1, keepdims=True))
        return p.total(lambda n: tw.exp((p.raw(n) - peak) * p.t))

    assert run(algorithm, 64, t).count("scf.for") == 1


@pytest.mark.parametrize("signs", [(1, 1, 1), (-1, 1, -1), (-1, -1, -1)])
def test_loops_that_skip_the_same_steps(signs):
    x = normal(ROWS, 3 * STEP)
    x[0, ::STEP] = signs
    outcome = optimize(solve, x, normal(3 * STEP, DEPTH), blank(ROWS, DEPTH), 0.8, algorithm=block_sparse)
    # A row that is hidden in every iteration that runs gives 0, as if none had.
    outcome.written[2][np.isnan(outcome.written[2])] = 0
    assert outcome.assert_close().count("scf.for") == 1


def test_exact_changes_no_bit():
    outcome = run(three_passes, 75, options="exact=true")
    assert outcome.count("scf.for") == 3
    np.testing.assert_array_equal(outcome.optimized[2], outcome.written[2])
