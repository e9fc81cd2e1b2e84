"""Matrix products that differ from the textbook's, and must keep its speed."""

import tilewright as tw


def gelu(x):
    return 0.5 * x * (1 + tw.erf(x * 2**-0.5))


@tw.kernel
def matmul_bias_gelu(a, b, bias, c, BM: tw.Const = 128, BN: tw.Const = 256, BK: tw.Const = 64):
    for m, n in tw.grid(tw.tiles(c.shape[0], BM), tw.tiles(c.shape[1], BN)):
        acc = tw.zeros((BM, BN))
        for k in tw.tiles(a.shape[1], BK):
            acc += a[m, k] @ b[k, n]
        c[m, n] = gelu(acc + bias[n][None, :])


@tw.kernel
def gated_matmul(a, gate, up, c, BM: tw.Const = 128, BN: tw.Const = 128, BK: tw.Const = 64):
    for m, n in tw.grid(tw.tiles(c.shape[0], BM), tw.tiles(c.shape[1], BN)):
        g, u = tw.zeros((BM, BN)), tw.zeros((BM, BN))
        for k in tw.tiles(a.shape[1], BK):
            x = a[m, k]
            g += x @ gate[k, n]
            u += x @ up[k, n]
        c[m, n] = g * tw.sigmoid(g) * u
