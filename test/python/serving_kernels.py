"""Kernels that the tests of the runtime share."""

import tilewright as tw


@tw.kernel
def row_sums(x, out):
    """With splits, it needs scratch."""
    for row in tw.grid(x.shape[0]):
        partial = tw.zeros((1,))
        for n in tw.tiles(x.shape[1], 256):
            partial += x[row, n].sum(keepdims=True)
        out[row] = partial[0]
