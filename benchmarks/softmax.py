"""The `softmax` of examples/kernels.py against a copy, which moves the same bytes."""

from functools import partial

import torch

from benchmarks.contest import OURS, Contender, Settings, bind, draw
from benchmarks.table import Case, Table
from examples.kernels import softmax

ELEMENTS = 2**27
LEAST_ELEMENTS_PER_ITEM = 4096


def enter(width: int, settings: Settings) -> dict[str, Contender]:
    x, y = draw(ELEMENTS // width, width), draw(ELEMENTS // width, width)
    expected, moved = x.float().softmax(1), x.nbytes + y.nbytes
    rows = max(1, LEAST_ELEMENTS_PER_ITEM // width)
    return {
        "Copy": Contender(partial(y.copy_, x), x.float(), moved),
        OURS: Contender(bind(softmax, settings, x, y, WIDTH=width, ROWS=rows), expected, moved),
        "PyTorch": Contender(partial(torch.softmax, x, 1), expected, moved),
    }


CASES = [Case(f"rows of {width}", partial(enter, width)) for width in (1024, 4096, 8192, 32768)]
TABLES = [Table("softmax", CASES, "Copy", (OURS, "PyTorch"), unit="GB/s")]
