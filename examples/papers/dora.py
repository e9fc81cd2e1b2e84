"""DoRA's composition of a frozen layer's output with its adapter's, fused with the adapter's second product."""

import tilewright as tw


@tw.kernel
def compose(base, low, up, gains, scale, out, BM: tw.Const = 128, BN: tw.Const = 128, BK: tw.Const = 64):
    """out = (g - 1) * base + g * scale * (low @ up.T), where g is each column's magnitude over its weights' norm.

    g is close to 1, so the usual `g * (base + ...) - base` would cancel.
    """
    rows, columns = out.shape
    for m, n in tw.grid(tw.tiles(rows, BM), tw.tiles(columns, BN)):
        adapted = tw.zeros((BM, BN))
        for k in tw.tiles(low.shape[1], BK):
            adapted += low[m, k] @ up[n, k].T
        g = gains[n][None, :]
        out[m, n] = (g - 1) * base[m, n] + g * scale * adapted
