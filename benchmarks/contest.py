"""One row of a table: contenders that are checked against a reference, then timed."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import torch

from benchmarks.timing import time_in_turn

OURS = "Tilewright"
TOLERANCE = 6e-3  # Rounding to bfloat16 alone leaves 1.7e-3.

Settings = Mapping[str, object]
"""Compiler options in lower case and a kernel's constants in upper case."""


@dataclass(frozen=True)
class Contender:
    run: Callable[[], torch.Tensor]
    expected: torch.Tensor
    work: float  # Floating-point operations or bytes.


@dataclass
class Outcome:
    rates: dict[str, float] = field(default_factory=dict)  # Work per second.
    errors: dict[str, float] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)


def draw(*shape: int) -> torch.Tensor:
    """Random data: zeros would draw less power, and run faster."""
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda")


def bind(kernel, settings: Settings, *arguments, **constants) -> Callable[[], torch.Tensor]:
    """A call of `kernel` that returns its last argument. The settings override `constants`."""
    constants |= {name: value for name, value in settings.items() if name.isupper()}
    kernel = kernel.options(**{name: value for name, value in settings.items() if not name.isupper()})

    def run():
        kernel(*arguments, **constants)
        return arguments[-1]

    return run


def _checked_error(contender: Contender) -> float:
    """The relative error of a second run, whose output starts as NaN."""
    contender.run().fill_(math.nan)
    expected = contender.expected
    error = ((contender.run().to(expected.dtype) - expected).norm() / expected.norm()).item()
    if not error < TOLERANCE:
        raise ValueError(f"wrong result: the relative error is {error:.2e}")
    return error


def hold_contest(contenders: Mapping[str, Contender], rounds: int) -> Outcome:
    """Contenders that fail are left out. An error that spoils the CUDA context is raised."""
    outcome = Outcome()
    for name, contender in contenders.items():
        try:
            outcome.errors[name] = _checked_error(contender)
        except Exception as error:
            torch.cuda.synchronize()
            outcome.failures.append(f"{name}: {type(error).__name__}: {error}")
    seconds = time_in_turn({name: contenders[name].run for name in outcome.errors}, rounds)
    outcome.rates = {name: contenders[name].work / seconds[name] for name in seconds}
    return outcome
