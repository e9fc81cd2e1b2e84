"""Takes one case through the stages, in a worker, and says what went wrong first.

Each device is held to the same NumPy result, so on exact cases the devices also agree with each other bit for bit,
the sign of zero aside. A hostile case is held to what `exact=True` gives on the same device.
"""

import functools
import hashlib
import re
import runpy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fuzz import faithfulness
from fuzz.launch import allocate, launch
from fuzz.oracle import expected_of
from fuzz.worker import WorkerLostError

# How the compiler words a kernel's need for more than the chip has, or the language allows.
RESOURCE_LIMIT = re.compile(
    r"needs? .*\b(bytes of shared memory|registers)\b|leaves each thread|more than \d+ elements"
)
SCHEDULES = {
    "warp-specialized": re.compile(r"setmaxnreg|mbarrier\."),
    "pipelined": re.compile(r"wgmma\.wait_group\.sync\.aligned\s+[1-9]"),
}


@dataclass(frozen=True)
class Verdict:
    """A pass if it has no `problem`."""

    stage: str = ""
    problem: str = ""
    message: str = ""
    witness: tuple[str, int, float] | None = None
    schedule: frozenset[str] = frozenset()

    @property
    def is_refusal(self):
        return self.problem == "CompileError" and bool(RESOURCE_LIMIT.search(self.message))

    @property
    def is_failure(self):
        return bool(self.problem) and not self.is_refusal

    @property
    def kind(self):
        """What failures with one cause are likely to share: the message, less its places, names and numbers."""
        lines = [] if self.witness else self.message.splitlines()
        telling = [line for line in lines if re.search(r"error:|Assertion|Error", line)]
        gist = re.sub(r"\S+\.py\S*|<.*>|\d+", "#", (telling or lines or [""])[0]).lstrip("#: ")
        return f"{self.stage}: {self.problem}: {gist[:160]}".rstrip(": ")


@functools.lru_cache(maxsize=2)
def _load_kernel(source):
    path = Path(f"kernel_{hashlib.sha256(source.encode()).hexdigest()[:16]}.py").resolve()
    path.write_text(f"import tilewright as tw\n{source}")
    return runpy.run_path(str(path))["kernel"]


def compare(case, memories, expected):
    for name, right in expected.items():
        close = np.isclose(memories[name], right, rtol=case.tolerance, atol=case.tolerance)
        wrong = np.flatnonzero(~close & ~np.isnan(right))
        if wrong.size:
            first, array = int(wrong[0]), case.arguments[name]
            indices = np.argwhere(array.view(np.arange(right.size)) == first).tolist()
            place = f"{name}{indices[0]}" if indices else f"the margin of {name}"
            message = f"{place} is {memories[name][first]}, not {right[first]}; {wrong.size} elements are wrong"
            return Verdict(problem="wrong result", message=message, witness=(name, first, float(right[first])))
    return Verdict()


def compare_with_exact(case, kernel, stage):
    default, exact = (
        faithfulness.outputs_in(case, launch(each, case.arguments, stage, case.target))
        for each in (kernel, kernel.options(exact=True))
    )
    wide = _load_kernel(faithfulness.widened_source(case.source))
    true, size = (faithfulness.run_in_float64(wide, case, magnitudes) for magnitudes in (False, True))
    for name in case.written:
        results = [each[name] for each in (default, exact, true, size)]
        if len(wrong := np.argwhere(faithfulness.find_unfaithful(case, name, *results))):
            index, array = tuple(wrong[0].tolist()), case.arguments[name]
            found, right, ideal, _ = (float(each[index]) for each in results)
            message = f"{name}{list(index)} is {found}, not {right} or {ideal}; {len(wrong)} elements are wrong"
            place = array.offset + int(np.dot(index, array.strides))
            return Verdict(problem="unlike exact mode", message=message, witness=(name, place, right))
    return Verdict()


def _run_stage(case, stage):
    expected = None if stage == "compiler" or case.rounding else expected_of(case)
    try:
        kernel = _load_kernel(case.source).options(**case.options)
        if stage != "compiler" and case.rounding:
            return compare_with_exact(case, kernel, stage)
        if stage != "compiler":
            return compare(case, launch(kernel, case.arguments, stage, case.target), expected)
        assembly = kernel.compile(*allocate(case.arguments)[1], target=case.target).asm
        return Verdict(schedule=frozenset(name for name, sign in SCHEDULES.items() if sign.search(assembly)))
    except Exception as error:
        return Verdict(problem=type(error).__name__, message=str(error))


def judge(case, stages, worker):
    schedule = frozenset()
    for stage in stages:
        try:
            verdict = worker.call(_run_stage, case, stage)
        except WorkerLostError as loss:
            verdict = Verdict(stage, *loss.args)
        if verdict.problem:
            if stage == "gpu":
                worker.stop()  # A fault spoils the process's CUDA context.
            return replace(verdict, stage=stage)
        schedule |= verdict.schedule
    return Verdict(schedule=schedule)
