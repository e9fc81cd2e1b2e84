"""Convolution as an implicit matrix product. The padding is what a load reads outside its array."""

import tilewright as tw


@tw.kernel
def convolve(x, weight, y, ROWS: tw.Const = 8, COLUMNS: tw.Const = 16, BN: tw.Const = 256, BK: tw.Const = 64):
    """`x` and `y` are [images, height, width, channels], and `weight` is [filters, height, width, channels]."""
    images, height, width, filters = y.shape
    _, taps_y, taps_x, channels = weight.shape
    for i, ys, xs, f in tw.grid(images, tw.tiles(height, ROWS), tw.tiles(width, COLUMNS), tw.tiles(filters, BN)):
        acc = tw.zeros((ROWS * COLUMNS, BN))
        for r in range(taps_y):
            for s in range(taps_x):
                rows, columns = tw.span(ys.start + r - taps_y // 2, ROWS), tw.span(xs.start + s - taps_x // 2, COLUMNS)
                for c in tw.tiles(channels, BK):
                    acc += x[i, rows, columns, c].reshape(-1, BK) @ weight[f, r, s, c].T
        y[i, ys, xs, f] = acc.reshape(ROWS, COLUMNS, BN)
