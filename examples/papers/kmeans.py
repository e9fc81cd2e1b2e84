"""A step of k-means as in Flash-KMeans: no distance reaches memory, and the update needs no atomics."""

import tilewright as tw


@tw.kernel
def assign(points, centres, half_norms, labels, D: tw.Const, BM: tw.Const = 128, BN: tw.Const = 128):
    """Labels each point with its nearest centre. `half_norms` has half the squared length of each."""
    for m in tw.grid(tw.tiles(points.shape[0], BM)):
        x = points[m, :D]
        best, label = tw.full((BM,), -tw.inf), tw.zeros((BM,), tw.int32)
        for n in tw.tiles(centres.shape[0], BN):
            nearness = x @ centres[n, :D].T - tw.load(half_norms, n, fill=tw.inf)[None, :]
            label = tw.where(nearness.max(1) > best, (n.start + nearness.argmax(1)).astype(tw.int32), label)
            best = tw.maximum(best, nearness.max(1))
        labels[m] = label


@tw.kernel
def update(points, order, starts, centres, half_norms, D: tw.Const, BM: tw.Const = 128):
    """Moves each centre to the mean of its points, which are `order[starts[c]:starts[c + 1]]`, if it has any."""
    for c in tw.grid(centres.shape[0]):
        start, stop = starts[c], starts[c + 1]
        sums = tw.zeros((BM, D))
        for m in tw.tiles(start, stop, BM):
            sums += points[tw.load(order, m, fill=-1), :D]
        centre = tw.where(stop > start, sums.sum(0) / (stop - start), centres[c, :D]).astype(centres.dtype)
        centres[c, :D] = centre
        half_norms[c] = (centre.astype(tw.float32) * centre).sum() / 2
