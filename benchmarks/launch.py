"""What a kernel costs the host, beside Triton: a launch, a compile, and a process's first call."""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import torch

from benchmarks import launch_workloads as workloads
from benchmarks.contest import OURS
from benchmarks.launch_workloads import TRITON
from benchmarks.table import print_row

#: Few enough that the driver's queue never fills, which would time the GPU instead.
BATCH = 200
ROUNDS = 100
COMPILED = ("matmul", "attention")

#: Seconds, by case and then by library.
Times = dict[str, dict[str, float]]

MEMORY_SCRIPT = """
import ml_dtypes, numpy, resource
from examples.kernels import attention, matmul
matmul.compile(*(numpy.empty((512, 512), ml_dtypes.bfloat16) for _ in range(3)))
attention.compile(*(numpy.empty((1, 2, 256, 128), ml_dtypes.bfloat16) for _ in range(4)), 128, True)
own = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(own + resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _seconds(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.perf_counter() - start) / repeats


def _time_launches() -> Times:
    times = {}
    for name in ("add", "matmul"):
        workload = getattr(workloads, name)()
        calls = {library: workload.calls(library) for library in (OURS, TRITON)}
        samples = defaultdict(list)
        for each in calls.values():
            workload.check(each)
        for _ in range(ROUNDS):
            for library, each in calls.items():
                torch.cuda.synchronize()
                samples[library].append(_seconds(each.launch, BATCH))
        times[name] = {library: statistics.median(each) for library, each in samples.items()}
    return times


def _time_start(library: str) -> dict[str, float]:
    """PyTorch has already started the GPU. The first kernel pays for the import; the compiles come after it."""
    first = workloads.add()
    torch.cuda.synchronize()
    times = {"first": _seconds(lambda: (first.calls(library).launch(), torch.cuda.synchronize()))}
    first.check(first.calls(library))
    for name in COMPILED:
        workload = getattr(workloads, name)()
        calls = workload.calls(library)
        times[name] = _seconds(calls.compile)
        workload.check(calls)
    return times


def _with_cache(directory: str, work: Callable, *arguments: object):
    os.environ.update(TILEWRIGHT_CACHE_DIR=f"{directory}/tilewright", TRITON_CACHE_DIR=f"{directory}/triton")
    return work(*arguments)


def _in_new_process(cache: str, work: Callable, *arguments: object):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch"])
    with ProcessPoolExecutor(1, context) as process:
        return process.submit(_with_cache, cache, work, *arguments).result()


def _peak_megabytes() -> float:
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "TILEWRIGHT_CACHE_DIR": cache}
        return int(subprocess.check_output([sys.executable, "-c", MEMORY_SCRIPT], env=environment)) / 1024


def _print_times(title: str, unit: str, scale: float, times: Times) -> None:
    print(f"\n### {title}\n")
    print_row(["Case", f"{TRITON}, {unit}", f"{OURS}, {unit}", "Ratio of times"])
    print_row(["---"] * 4)
    for case, each in times.items():
        ours, theirs = each[OURS], each[TRITON]
        print_row([case, f"{theirs * scale:.1f}", f"{ours * scale:.1f}", f"{ours / theirs:.2f}"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="utils/run -m benchmarks.launch", description=__doc__)
    parser.add_argument("-p", "--processes", type=int, default=3, help="new processes for each figure (default: 3)")
    samples = defaultdict(lambda: defaultdict(list))
    for repeat in range(parser.parse_args().processes):
        with tempfile.TemporaryDirectory() as cache:
            for state in ("empty", "warm"):
                for library in (OURS, TRITON):
                    for case, seconds in _in_new_process(cache, _time_start, library).items():
                        samples[case, state][library].append(seconds)
            if repeat == 0:
                _print_times("Host time of a launch", "us", 1e6, _in_new_process(cache, _time_launches))

    def medians(case: str, state: str) -> dict[str, float]:
        return {library: statistics.median(each) for library, each in samples[case, state].items()}

    names = {"first": "import, and run a vector add", **{name: f"compile `{name}`" for name in COMPILED}}
    times = {f"{names[case]}, {state} cache": medians(case, state) for case in names for state in ("empty", "warm")}
    _print_times("In a new process", "ms", 1e3, times)
    hits = (f"{medians(name, 'warm')[OURS] / medians(name, 'empty')[OURS]:.3f} for `{name}`" for name in COMPILED)
    print(f"\nA cache hit, as a part of a cold compile: {', '.join(hits)}.", flush=True)
    print(f"Compiling both peaks at {_peak_megabytes():.0f} MB, Python and ptxas included.")


if __name__ == "__main__":
    main()
