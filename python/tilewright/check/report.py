"""Prints what the machine has, a line for each probe, and a verdict. This process never opens a driver."""

from __future__ import annotations

import importlib.metadata
import os
import platform
import tempfile
import textwrap
from collections.abc import Sequence
from functools import partial

from .. import _compiler
from .comparison import run_probe
from .isolation import CheckError, run_isolated
from .places import Gpu, Simulator, find_gpus
from .probes import PROBES

_LABEL_WIDTH = max(map(len, PROBES)) + 2


def _show(label: str, text: str) -> None:
    print(label.ljust(_LABEL_WIDTH) + textwrap.indent(text, " " * _LABEL_WIDTH).lstrip(), flush=True)


def _show_software() -> None:
    version = next((each.version for each in importlib.metadata.distributions(name="tilewright")), "from a checkout")
    _show("Tilewright", f"{version}, build {_compiler.identity()[:12]}")
    packages = (f"{name} {importlib.metadata.version(name)}" for name in ("numpy", "ml_dtypes"))
    _show("Python", ", ".join([platform.python_version(), *packages]))
    _show("System", platform.platform())


def _choose_gpu(number: int, seconds: float) -> Gpu:
    gpus, reasons = run_isolated(find_gpus, seconds)
    if not gpus:
        _show("GPU", "\n".join(reasons))
        raise CheckError("no GPU was found; `--simulate sm_90a` checks the installation without one")
    if not 0 <= number < len(gpus):
        raise CheckError(f"there is no GPU {number}; the last of this machine's is {len(gpus) - 1}")
    others = f" (number {number} of {len(gpus)}; --gpu chooses another)" if len(gpus) > 1 else ""
    _show("GPU", gpus[number].name + others)
    _show("Driver", gpus[number].driver)
    return gpus[number]


def _passes(name: str, place: Gpu | Simulator, seconds: float) -> bool:
    try:
        error = run_isolated(partial(run_probe, name, place), seconds)
    except CheckError as failure:
        _show(name, f"FAILED: {failure}")
        return False
    _show(name, f"ok, within {error:.0e}" if error else "ok, exact")
    return True


def check(names: Sequence[str], gpu: int, simulated: str | None, seconds: float) -> bool:
    """Whether all of the named probes passed. `seconds` is the limit of each."""
    _show_software()
    try:
        place = _choose_gpu(gpu, seconds) if simulated is None else Simulator(simulated)
        for label, text in run_isolated(place.describe, seconds).items():
            _show(label, text)
    except CheckError as failure:
        print(f"\nFAILED: {failure}")
        return False

    print()
    # A cached kernel would say nothing about today's assembler.
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TILEWRIGHT_CACHE_DIR"] = cache
        failed = [name for name in names if not _passes(name, place, seconds)]
    if failed:
        print(f"\nFAILED on {place.name}: {len(failed)} of {len(names)} kernels ({', '.join(failed)}).")
        print("Please put all of this output in a report.")
    else:
        print(f"\nPASSED on {place.name}: {len(names)} of {len(names)} kernels agree with the interpreter.")
    return not failed
