"""Runs clang-tidy on the given files of a finished build, on all cores.

A clean verdict is remembered under a digest of all that decides it: the tool, its configuration, the compile command,
and the project's files that the source includes. The digest leaves out where the checkout lies, so clones share it.
A source takes seconds, since its command names the precompiled header and TidyScope.cpp keeps the checks out of that.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TOOL = "clang-tidy-22"
ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PLUGIN_SOURCE = ROOT / "utils" / "TidyScope.cpp"
VERDICTS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tilewright-tidy"


@dataclass(frozen=True)
class Unit:
    source: Path
    command: str
    inputs: frozenset[Path]


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=BUILD, check=True, capture_output=True, text=True).stdout


def read_inputs() -> dict[str, frozenset[Path]]:
    """The project's files that went into each object file, as Ninja recorded them."""
    inputs = {}
    for record in output_of("ninja", "-t", "deps").strip().split("\n\n"):
        heading, *lines = record.splitlines()
        paths = (os.path.normpath(os.path.join(BUILD, line.strip())) for line in lines)
        ours = (path for path in paths if path.startswith(f"{ROOT}/") and not path.endswith(".pch"))
        inputs[heading.partition(": ")[0]] = frozenset(map(Path, ours))
    return inputs


def read_units() -> list[Unit]:
    inputs = read_inputs()
    units = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if not source.is_relative_to(BUILD):
            target = entry["command"].rpartition(" -o ")[2].split()[0]
            units[source] = Unit(source, entry["command"], inputs[target])
    return list(units.values())


def select(units: list[Unit], files: list[Path]) -> list[Unit]:
    """The sources among `files`, and enough others to reach each header."""
    chosen = [unit for unit in units if unit.source in files]
    for file in files:
        if not any(file in unit.inputs for unit in chosen):
            chosen += [unit for unit in units if file in unit.inputs][:1]
    return chosen


def portable_digest(text: str) -> str:
    return hashlib.sha256(text.replace(str(ROOT), "").encode()).hexdigest()


@cache
def file_digest(path: Path) -> str:
    return portable_digest(f"{path}\n{path.read_text()}")


def build_plugin(version: str) -> Path:
    plugin = VERDICTS / f"{portable_digest(version + file_digest(PLUGIN_SOURCE))}.so"
    if not plugin.exists():
        headers = output_of("llvm-config-22", "--includedir").strip()
        with tempfile.TemporaryDirectory(dir=VERDICTS) as scratch:
            built = Path(scratch) / plugin.name
            flags = ["-std=c++20", "-shared", "-fPIC", "-isystem", headers]
            subprocess.run(["clang++-22", *flags, PLUGIN_SOURCE, "-o", built], check=True)
            built.replace(plugin)
    return plugin


def check(unit: Unit, version: str, plugin: Path) -> bool:
    files = sorted({ROOT / ".clang-tidy", PLUGIN_SOURCE, *unit.inputs})
    verdict = VERDICTS / portable_digest("\n".join([version, unit.command, *map(file_digest, files)]))
    if verdict.exists():
        return True
    command = [TOOL, "--quiet", "--load", plugin, "-p", BUILD, unit.source]
    result = subprocess.run(command, capture_output=True, text=True)
    clean = result.returncode == 0
    findings = "" if clean else result.stdout + result.stderr
    print(f"{unit.source.relative_to(ROOT)}\n{findings}", end="", flush=True)
    if clean:
        verdict.touch()
    return clean


def main() -> int:
    units = select(read_units(), [Path(name).resolve() for name in sys.argv[1:]])
    version = output_of(TOOL, "--version").splitlines()[0]
    VERDICTS.mkdir(parents=True, exist_ok=True)
    plugin = build_plugin(version)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda unit: check(unit, version, plugin), units))
    print(f"{sum(verdicts)} of {len(verdicts)} sources are clean")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
