"""Tuning results: in this process, in the cache, and in files that users pin. See docs/reference/formats.md."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .. import _runtime

_FORMAT, _VERSION = "tilewright tuning", 1


@dataclass(frozen=True, order=True)
class Problem:
    """What a result is for."""

    kernel: str
    gpu: str
    arguments: str

    def __str__(self) -> str:
        return f"{self.kernel}({self.arguments}) on {self.gpu}"


@dataclass(frozen=True)
class Result:
    #: The winner's label.
    best: str
    #: A digest of the winner's code and of all the labels. A cached result holds for as long as this does.
    fingerprint: str


class _Pins:
    def __init__(self) -> None:
        self.results: dict[Problem, Result] = {}
        self.strict = False
        #: Counts the changes, so that tuned kernels know when to forget their choices.
        self.generation = 0


PINS = _Pins()
#: All that this process has tuned or looked up.
USED: dict[Problem, Result] = {}
_troubled_directories: set[Path] = set()


def digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _write(path: Path, results: Iterable[tuple[Problem, Result]]) -> None:
    listed = [dataclasses.asdict(problem) | dataclasses.asdict(result) for problem, result in results]
    text = json.dumps({"format": _FORMAT, "version": _VERSION, "results": listed}, indent=2) + "\n"
    _runtime.replace_file(path, text.encode())


def _read_entry(entry: object, place: str) -> tuple[Problem, Result]:
    if not isinstance(entry, dict):
        raise ValueError(f"{place} must be an object, not {json.dumps(entry)}")

    def text(name: str) -> str:
        if not isinstance(value := entry.get(name), str):
            raise ValueError(f"{place} must have text for `{name}`")
        return value.strip()

    # A pinned result holds whatever the code is, so one that is written by hand needs no fingerprint.
    return Problem(text("kernel"), text("gpu"), text("arguments")), Result(text("best"), entry.get("fingerprint", ""))


def _read(path: Path) -> dict[Problem, Result]:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise ValueError(f'{path} is not a file of tuning results: its `format` must be "{_FORMAT}"')
    if (version := content.get("version")) != _VERSION:
        raise ValueError(f"{path} has version {json.dumps(version)}, and this Tilewright reads version {_VERSION}")
    if not isinstance(entries := content.get("results"), list):
        raise ValueError(f"{path} must have a list of `results`")

    results: dict[Problem, Result] = {}
    for number, entry in enumerate(entries, 1):
        problem, result = _read_entry(entry, f"result {number} of {path}")
        if (earlier := results.setdefault(problem, result)).best != result.best:
            raise ValueError(f"{path} has two results for {problem}: {earlier.best} and {result.best}")
    return results


def _cache_file(problem: Problem) -> Path | None:
    directory = os.fsdecode(_runtime.cache_directory())
    return Path(directory, "tuning", digest(*dataclasses.astuple(problem)) + ".json") if directory else None


def load(problem: Problem) -> Result | None:
    """A file that is missing, damaged or of another version is no result."""
    try:
        return _read(path).get(problem) if (path := _cache_file(problem)) else None
    except (OSError, ValueError):
        return None


def store(problem: Problem, result: Result) -> None:
    USED[problem] = result
    if (path := _cache_file(problem)) is None:
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _write(path, [(problem, result)])
    except OSError as error:
        if path.parent not in _troubled_directories:
            _troubled_directories.add(path.parent)
            warnings.warn(f"tuning results are not kept on disk: {error}", RuntimeWarning, stacklevel=1)


def export(path: str | os.PathLike[str]) -> None:
    """Writes the results that this process has used, and those that are pinned, to a file for `pin`."""
    _write(Path(path), sorted((PINS.results | USED).items(), key=lambda item: item[0]))


def pin(path: str | os.PathLike[str], *, strict: bool = False) -> None:
    """Makes the file's results hold from now on, whatever changes in the kernels or the compiler.

    With `strict`, a call on a GPU that no pinned result covers is an error, and nothing is tuned.
    """
    PINS.results.update(_read(Path(path)))
    PINS.strict = strict
    PINS.generation += 1


def unpin() -> None:
    """Undoes every `pin`."""
    PINS.results.clear()
    PINS.strict = False
    PINS.generation += 1
