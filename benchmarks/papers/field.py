"""What the cases share: how peers are compiled, and the hardware's limit."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import torch

from benchmarks.contest import TOLERANCE, Contender
from benchmarks.table import Case

MODES = {"torch.compile": "default", "max-autotune": "max-autotune-no-cudagraphs"}

#: From the data sheets of the SXM cards: dense bfloat16 operations, and bytes, in a second.
PEAK_OPERATIONS = 989e12
PEAK_BYTES = {"H100": 3.35e12, "H200": 4.8e12}


@dataclass(frozen=True)
class Paper(Case):
    kernel: Callable | None = None

    def count_lines(self) -> int:
        """Those of the kernel's body, without blank ones and the docstring."""
        source = textwrap.dedent(inspect.getsource(self.kernel))
        function = ast.parse(source).body[0]
        first = function.body[1 if ast.get_docstring(function) else 0]
        return sum(bool(line.strip()) for line in source.splitlines()[first.lineno - 1 :])


def compiled(function: Callable, *arguments, name: str = "", **keywords) -> dict[str, Callable]:
    """Calls of `function` in each of torch.compile's modes."""
    return {
        f"{name}, {label}" if name else label: partial(
            torch.compile(function, mode=mode, dynamic=False, fullgraph=True), *arguments, **keywords
        )
        for label, mode in MODES.items()
    }


def size_of(*arrays: torch.Tensor) -> int:
    return sum(array.nbytes for array in arrays)


def enter_all(
    runs: Mapping[str, Callable],
    expected: torch.Tensor,
    operations: float,
    traffic: float,
    tolerance: float = TOLERANCE,
) -> dict[str, Contender]:
    """The work is the time that arithmetic or memory needs at its peak, so a rate is a share of that limit."""
    card = torch.cuda.get_device_name()
    bandwidth = next((rate for name, rate in PEAK_BYTES.items() if name in card), None)
    if bandwidth is None:
        raise ValueError(f"the limits of the {card} are not in PEAK_BYTES")
    least_seconds = max(operations / PEAK_OPERATIONS, traffic / bandwidth)
    return {name: Contender(run, expected, least_seconds, tolerance=tolerance) for name, run in runs.items()}


def exact_attention(q, k, v, visible=None, scale: float | None = None) -> torch.Tensor:
    """In float32, over the last two axes."""
    scores = q.float() @ k.float().mT * (scale or q.shape[-1] ** -0.5)
    if visible is not None:
        scores.masked_fill_(~visible, -torch.inf)
    return scores.softmax(-1) @ v.float()
