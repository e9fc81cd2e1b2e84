"""Holds one probe's results against the interpreter's."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .isolation import CheckError
from .places import Gpu, Simulator
from .probes import PROBES, Arrays


def compare(name: str, actual: NDArray[Any], expected: NDArray[Any], tolerance: float) -> float:
    """The largest error, measured as `Probe.tolerance` is."""
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    errors = np.abs(actual - expected) / (np.abs(expected) + np.abs(expected).mean())
    wrong = np.argwhere(~(errors <= tolerance))
    if len(wrong):
        first = tuple(wrong[0].tolist())
        raise CheckError(
            f"{len(wrong):,} of {actual.size:,} elements are wrong: "
            f"{name}{list(first)} is {actual[first]:.7g}, but should be {expected[first]:.7g}"
        )
    return float(errors.max())


def run_probe(name: str, place: Gpu | Simulator) -> float:
    """Its largest error. The inputs are compared too, which shows a stray write."""
    probe = PROBES[name](Arrays())
    expected, actual = ({name: array.copy() for name, array in probe.arrays.items()} for _ in range(2))
    probe.kernel(**expected)
    place.run(probe.kernel, actual)
    if all(actual[name].tobytes() == array.tobytes() for name, array in probe.arrays.items()):
        raise CheckError("the launch succeeded, but the kernel wrote nothing")
    return max(compare(name, actual[name], expected[name], probe.tolerance) for name in probe.arrays)
