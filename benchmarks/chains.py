"""Chains of short kernels in a CUDA graph, with and without dependent launch."""

from collections.abc import Callable

import torch

import tilewright as tw
from benchmarks.contest import draw
from benchmarks.table import print_row
from examples.kernels import matmul, softmax

LINKS = 50
ROUNDS = 50


def _capture(link: Callable[[torch.Tensor, torch.Tensor], None], start: torch.Tensor) -> Callable[[], torch.Tensor]:
    """Each kernel reads what the one before it wrote."""
    buffers, graph = [torch.empty_like(start) for _ in range(2)], torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for at in range(LINKS):
            link(buffers[at % 2 - 1] if at else start, buffers[at % 2])
    return lambda: graph.replay() or buffers[LINKS % 2 - 1]


def _softmax_chain(rows: int, width: int) -> Callable[..., Callable[[], torch.Tensor]]:
    start = draw(rows, width)
    return lambda **options: _capture(lambda x, y: softmax.options(**options)(x, y, width), start)


def _matmul_chain(rows: int, width: int, *tile: int) -> Callable[..., Callable[[], torch.Tensor]]:
    start, weight = draw(rows, width), draw(width, width) / width**0.5
    return lambda **options: _capture(lambda x, y: matmul.options(**options)(x, weight.T, y, *tile), start)


def main() -> None:
    chains = {
        "softmax, 128 x 4096": _softmax_chain(128, 4096),
        "softmax, 4096 x 4096": _softmax_chain(4096, 4096),
        "matmul, 64 x 2048 x 2048": _matmul_chain(64, 2048, 64, 32, 128),
        "matmul, 2048 x 2048 x 2048": _matmul_chain(2048, 2048),
    }
    print_row(["Kernel", "Plain, us", "Dependent, us", "Ratio of times"])
    print_row(["---"] * 4)
    for name, chain in chains.items():
        runs = {"plain": chain(), "dependent": chain(dependent_launch=True)}
        if not torch.equal(runs["plain"](), runs["dependent"]()):
            raise ValueError(f"{name}: dependent launch changed the result")
        timings = tw.benchmark(runs, rounds=ROUNDS, clock="gpu")
        plain, dependent = (timings[each].seconds / LINKS * 1e6 for each in runs)
        print_row([name, f"{plain:.2f}", f"{dependent:.2f}", f"{dependent / plain:.2f}"])


if __name__ == "__main__":
    main()
