"""Holds the C++ sources against the tree in docs/internals/architecture.md.

No row includes a later one, the rows without MLIR use no LLVM, and those above NVIDIA's name no vendor's dialect.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FIRST_VENDOR_DIRECTORY = "Dialect/PTX"

OWN_HEADER = re.compile(r'#include "(.+?)(?:\.inc)?"')
LLVM = re.compile(r'#include ["<](llvm|mlir)[/-]|\b(llvm|mlir)::')
VENDOR = re.compile(r"\b(NVVM|ROCDL|nvgpu|amdgpu|ptx|nvvm|rocdl)::|#include .*(NVVM|ROCDL|NVGPU|AMDGPU|NVPTX)")


@dataclass(frozen=True)
class Layer:
    directory: str
    row: int
    has_mlir: bool


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        section = (root / "docs/internals/architecture.md").read_text().split("## The tree")[1].split("\n## ")[0]
        rows = re.findall(r"(?m)^\|(.*?)\|.*\| (yes|no) \|$", section)
        self.layers = {
            directory: Layer(directory, row, has_mlir == "yes")
            for row, (directories, has_mlir) in enumerate(rows)
            for directory in re.findall("`(.+?)`", directories)
        }

    def layer_of(self, file: Path) -> Layer | None:
        """A header outside the listed directories belongs where its source file is."""
        twins = sorted((self.root / "lib").rglob(file.with_suffix(".cpp").name))
        for candidate in (file, *twins):
            name = re.sub("^(lib|include/tile)/", "", candidate.relative_to(self.root).as_posix())
            if within := [directory for directory in self.layers if name.startswith(directory + "/")]:
                return self.layers[max(within, key=len)]
        return None

    def find_fault(self, file: Path, layer: Layer, line: str) -> str | None:
        if not layer.has_mlir and LLVM.search(line):
            return "must not use LLVM or MLIR"
        if layer.has_mlir and layer.row < self.layers[FIRST_VENDOR_DIRECTORY].row and VENDOR.search(line):
            return "is shared, and must not name a vendor's dialect"
        if (header := OWN_HEADER.match(line)) and not LLVM.search(line):
            directory = self.root / "include" if header[1].startswith("tile/") else file.parent
            used = self.layer_of((directory / header[1]).resolve())
            if used and used.row > layer.row:
                return f"must not use {used.directory}, which comes later"
        return None

    def faults(self) -> Iterator[str]:
        files = [file for top in ("include/tile", "lib") for file in sorted((self.root / top).rglob("*"))]
        for file in (file for file in files if file.suffix in (".h", ".cpp")):
            name, layer = file.relative_to(self.root), self.layer_of(file)
            if layer is None:
                yield f"{name}: its directory is not in the tree of docs/internals/architecture.md"
                continue
            for number, line in enumerate(file.read_text().splitlines(), 1):
                if fault := self.find_fault(file, layer, line.split("//")[0]):
                    yield f"{name}:{number}: {layer.directory} {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(Tree(Path.cwd()).faults()) or None)
