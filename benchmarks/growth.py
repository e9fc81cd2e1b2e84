"""How the time and memory that compiling takes grow with a kernel. It needs no GPU.

Each kind of kernel is compiled at a usual size and at a multiple of it, in a process of its own with an empty cache.
Times are CPU times, so other load on the machine matters little.
"""

import argparse
import multiprocessing
import os
import re
import resource
import runpy
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import tilewright as tw


def repeated(text: str) -> Callable[[int], str]:
    return lambda count: "\n".join(text.format(k=k) for k in range(count))


def nested(header: str, innermost: str) -> Callable[[int], str]:
    return lambda count: "\n".join(" " * k + line.format(k=k) for k, line in enumerate([header] * count + [innermost]))


def helpers(count: int) -> str:
    """Chains of 30 calls, which is nearly the deepest allowed."""
    links = (f"def f{k}(t):\n return {f'f{k - 1}(t)' if k % 30 else 't'} * v + {k}" for k in range(count))
    return "\n".join([*links, *(f"v = f{k}(v)" for k in range(count) if k % 30 == 29 or k == count - 1)])


def big_tiles(count: int) -> str:
    return f"t = x[i, :{count}]\ny[i, :{count}] = tw.exp(t - t.max()) / t.sum()"


#: A usual size, and the statements that lie between loading a tile `v` and storing it.
KINDS: dict[str, tuple[int, Callable[[int], str]]] = {
    "straight-line code": (50, repeated("v = tw.maximum(v * 0.5, v - {k})")),
    "an unrolled loop": (16, "for k in tw.unrolled({}):\n v = tw.exp(v - k) * v".format),
    "loads": (16, repeated("v += x[i + {k}, :512]")),
    "loads and stores": (8, repeated("y[i, tw.span({k} * n, 512)] = v\nv += y[i, tw.span({k} + n, 512)]")),
    "loops": (4, repeated("for k in tw.tiles(n + {k}, 512):\n v += x[i, k]")),
    "nested loops": (1, nested("for k{k} in range(n):", "v = v * 0.5 + 1")),
    "branches": (8, repeated("if n > {k}:\n w{k} = v * v\n v = w{k} + {k}")),
    "early exits": (4, repeated("if n == i + {k}:\n continue\nv = v * v + {k}")),
    "helpers": (12, helpers),
    "reductions": (4, repeated("v = v * v - v.max()")),
    "atomics": (4, repeated("v += tw.atomic_add(y, (i, {k}), 1.0)")),
    "matmuls": (2, lambda count: "\n".join([MATMUL_START, repeated(MATMUL_LOOP)(count), "y[:64, :64] = acc"])),
    "big tiles": (8192, big_tiles),
}
MATMUL_START = "acc = tw.zeros((64, 64))"
MATMUL_LOOP = "for k in tw.tiles(n, 32):\n acc += h[{k}, :64, k] @ h[i, k, :64]"


@dataclass(frozen=True)
class Cost:
    tracing: float
    compiling: float
    assembling: float
    megabytes: float

    @property
    def seconds(self) -> float:
        return self.tracing + self.compiling + self.assembling


def load_kernel(statements: str, directory: str) -> tw.Kernel:
    item = textwrap.indent(f"v = x[i, :512]\n{statements}\ny[i, :512] = v", "  ")
    path = Path(directory, f"kernel_{len(statements)}.py")
    path.write_text(f"import tilewright as tw\n@tw.kernel\ndef kernel(x, y, h, n):\n for i in tw.grid(n):\n{item}\n")
    return runpy.run_path(str(path))["kernel"]


def measure(statements: str, target: str) -> Cost | str:
    def usage() -> Iterable[resource.struct_rusage]:
        return map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    x, y = np.zeros((2, 8, 512), np.float32)
    arguments = x, y, np.zeros((8, 64, 64), np.float16), 8
    with tempfile.TemporaryDirectory() as directory:
        os.environ["TILEWRIGHT_CACHE_DIR"] = directory
        load_kernel("", directory).compile(*arguments, target=target)  # The compiler starts up.
        kernel, (_, children_before), start = load_kernel(statements, directory), usage(), time.process_time()
        try:
            kernel.trace(*arguments)
            traced = time.process_time()
            kernel.compile(*arguments, target=target)
        except tw.CompileError as error:
            return str(error).splitlines()[0].partition("error: ")[2]
    own, children = usage()
    assembling = sum(children[:2]) - sum(children_before[:2])
    return Cost(traced - start, time.process_time() - traced, assembling, max(own.ru_maxrss, children.ru_maxrss) / 1024)


def measure_apart(statements: str, target: str) -> Cost | str:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, statements, target).result()


def row(usual: Cost | str, large: Cost | str) -> list[str]:
    if isinstance(usual, str) or isinstance(large, str):
        return [f"refused: {large}"]
    parts = [
        f"{getattr(usual, name):.2f}, {getattr(large, name):.2f}" for name in ("tracing", "compiling", "assembling")
    ]
    return [*parts, f"{large.seconds / usual.seconds:.1f}x", f"{usual.megabytes:.0f}, {large.megabytes:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="utils/run -m benchmarks.growth", description=__doc__)
    parser.add_argument("-k", "--filter", default="", metavar="REGEX", help="only the kinds that it matches")
    parser.add_argument("-f", "--factor", type=int, default=10, help="how much larger (default: 10)")
    parser.add_argument("--target", default="sm_90a")
    arguments = parser.parse_args()
    kinds = {name: kind for name, kind in KINDS.items() if re.search(arguments.filter, name)}
    if not kinds or arguments.factor < 1:
        sys.exit(f"error: expected a factor of at least 1, and a filter that matches one of: {', '.join(KINDS)}")

    print("| Kernel | Sizes | Tracing (s) | Compiling (s) | ptxas (s) | Growth | Peak MB |\n" + "|---" * 7 + "|")
    for name, (usual, write) in kinds.items():
        sizes = usual, usual * arguments.factor
        costs = [measure_apart(write(size), arguments.target) for size in sizes]
        print("|", " | ".join([name, "{}, {}".format(*sizes), *row(*costs)]), "|", flush=True)


if __name__ == "__main__":
    main()
