"""What the files in test/Frozen were made from, and what they must compute. `utils/freeze` runs this."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from kernels import attention, matmul

import tilewright as tw
from builds import ROOT
from samples import integers, normal, wide

DIRECTORY = ROOT / "test/Frozen"


@dataclass
class Case:
    kernel: tw.Kernel
    #: Dense, as .npy files are. The last is the result.
    arguments: Callable[[], list]
    expected: Callable[..., np.ndarray]
    targets: tuple[str, ...] = ("sm_90a",)
    constants: dict = field(default_factory=dict)
    tolerance: float = 0


def dense(*arrays):
    return [np.ascontiguousarray(each) for each in arrays]


def causal_attention(q, k, v, _):
    scores = wide(q) @ wide(k).swapaxes(2, 3) / np.sqrt(q.shape[3])
    weights = np.tril(np.exp(scores))
    return weights @ wide(v) / weights.sum(3, keepdims=True)


@tw.kernel
def running_totals(table, rows, scale, totals):
    for i in tw.grid(rows.shape[0]):
        row, columns = rows[i], tw.span(0, 32)
        assert row >= 0
        if row % 2 == 0:
            tw.atomic_add(totals, columns, tw.sort(table[row, columns]).cumsum(0) * scale)


CASES = {
    "matmul": Case(
        matmul,
        lambda: dense(integers((200, 72), np.float16), integers((72, 136), np.float16), np.zeros((200, 136), "f2")),
        lambda a, b, _: wide(a) @ wide(b),
        targets=("sm_90a", "sm_80", "gfx942"),
        constants={"BM": 64, "BN": 64},
    ),
    "attention": Case(
        attention,
        lambda: dense(*(normal((1, 2, 150, 32), np.float16, seed) for seed in range(4))),
        causal_attention,
        constants={"D": 32, "CAUSAL": True, "BM": 64, "BN": 32},
        tolerance=4e-3,
    ),
    "running_totals": Case(
        running_totals,
        lambda: [*dense(integers((5, 32)), np.array([4, 1, 0, 4], np.int32)), 0.5, np.zeros(32, np.float32)],
        lambda table, rows, scale, _: np.sort(table[rows[rows % 2 == 0]]).cumsum(1).sum(0) * scale,
    ),
}


def freeze(name):
    case = CASES[name]
    ir = case.kernel.trace(*case.arguments(), **case.constants).replace(f"{ROOT}/", "")
    (DIRECTORY / f"{name}.mlir").write_text(ir)
    for target in case.targets:
        tw.from_ir(ir).compile(*case.arguments(), target=target).save(DIRECTORY / f"{name}.{target}.tile")


if __name__ == "__main__":
    for name in sys.argv[1:] or [name for name in CASES if not (DIRECTORY / f"{name}.mlir").exists()]:
        freeze(name)
