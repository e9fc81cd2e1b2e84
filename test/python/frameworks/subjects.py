"""Kernels that the tests of each framework share."""

import tilewright as tw


@tw.kernel
def axpy(a, x, y, out, B: tw.Const = 64):
    for n in tw.grid(tw.tiles(x.shape[0], B)):
        out[n] = a * x[n] + (0 if y is None else y[n])


@tw.kernel
def double(x, B: tw.Const = 64):
    for n in tw.grid(tw.tiles(x.shape[0], B)):
        x[n] = x[n] * 2


@tw.kernel
def apply(x, outputs, FUNCTIONS: tw.Const):
    for m, n in tw.grid(x.shape[0], tw.tiles(x.shape[1], 32)):
        for out, function in zip(outputs, FUNCTIONS, strict=True):
            out[m, n] = function(x[m, n])


def tuned_double():
    return tw.autotune(tw.combinations(B=[64, 256]), seconds=0)(double)
