"""One row of a table: contenders that are checked against a reference, then timed."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any
from unittest import mock

import torch

import tilewright as tw

OURS = "Tilewright"
TOLERANCE = 6e-3  # Rounding to bfloat16 alone leaves 1.7e-3.

Settings = Mapping[str, object]
"""Compiler options in lower case and a kernel's constants in upper case."""


@dataclass(frozen=True)
class Contender:
    run: Callable[[], Any]
    expected: torch.Tensor | Sequence[torch.Tensor]
    work: float  # Floating-point operations or bytes.
    checked: Callable[[Any], Sequence[torch.Tensor]] | None = None  # If several are expected: those parts of a result.
    tolerance: float = TOLERANCE
    clock: str = "gpu"  # "host" counts the launches too, for all in the contest.


@dataclass
class Outcome:
    rates: dict[str, float] = field(default_factory=dict)  # Work per second.
    errors: dict[str, float] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)


def draw(*shape: int) -> torch.Tensor:
    """Random data: zeros would draw less power, and run faster."""
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda")


def in_graph(work: Callable[[], Any]) -> Callable[[], Any]:
    """`work` as a CUDA graph, which leaves no host time between its kernels."""
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()

    def replay():
        graph.replay()
        return result

    replay.keeps = work
    return replay


def _apply(settings: Settings, kernel) -> tuple[Any, dict[str, object]]:
    """The kernel with the options among the settings, and the constants among them."""
    options = {name: value for name, value in settings.items() if not name.isupper()}
    return kernel.options(**options), {name: value for name, value in settings.items() if name.isupper()}


def bind(kernel, settings: Settings, *arguments, **constants) -> Callable[[], torch.Tensor]:
    """A call of `kernel` that returns its last argument. The settings override `constants`."""
    kernel, overrides = _apply(settings, kernel)
    constants |= overrides

    def run():
        kernel(*arguments, **constants)
        return arguments[-1]

    return run


def tuned(operator: Callable[[], Any], module: ModuleType, name: str, settings: Settings) -> Callable[[], Any]:
    """`operator`, with the settings applied to the kernel of that name in `module`."""
    if not settings:
        return operator
    kernel, constants = _apply(settings, getattr(module, name))
    parameters = inspect.signature(kernel.__wrapped__).parameters

    def launch(*arguments):
        kernel(**dict(zip(parameters, arguments, strict=True)) | constants)

    return mock.patch.object(module, name, launch)(lambda: operator())


def checked_error(contender: Contender) -> float:
    """The largest relative error among the outputs of a second run, which start as NaN."""
    parts = contender.checked or (lambda result: [result])
    expected = contender.expected if contender.checked else [contender.expected]
    for part in parts(contender.run()):
        part.fill_(math.nan if part.is_floating_point() else torch.iinfo(part.dtype).min)
    pairs = zip(parts(contender.run()), expected, strict=True)
    error = torch.stack([(part.to(exact.dtype) - exact).norm() / exact.norm() for part, exact in pairs]).max().item()
    if not error < contender.tolerance:
        raise ValueError(f"wrong result: the relative error is {error:.2e}")
    return error


def hold_contest(contenders: Mapping[str, Contender], rounds: int) -> Outcome:
    """Contenders that fail are left out. An error that spoils the CUDA context is raised."""
    outcome = Outcome()
    for name, contender in contenders.items():
        try:
            outcome.errors[name] = checked_error(contender)
        except Exception as error:
            torch.cuda.synchronize()
            outcome.failures.append(f"{name}: {type(error).__name__}: {error}")
    if outcome.errors:
        clock = "host" if any(each.clock == "host" for each in contenders.values()) else "gpu"
        timings = tw.benchmark({name: contenders[name].run for name in outcome.errors}, rounds=rounds, clock=clock)
        outcome.rates = {name: contenders[name].work / timing.seconds for name, timing in timings.items()}
    return outcome
