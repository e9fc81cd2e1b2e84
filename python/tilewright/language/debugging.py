"""`assert` and `print` on run-time values."""

from __future__ import annotations

import os
from typing import Any

from .. import dtypes, limits
from ..dtypes import Kind
from ..errors import CompileError
from ..tracing.trace import current, quote
from .tile import Tile


def _require_item(what: str) -> None:
    trace = current()
    if trace.has_grid and not trace.in_grid:
        raise CompileError(f"a run-time `{what}` cannot follow the grid loop; put it before the loop, or inside")


def check(condition: Tile, message: object) -> None:
    """What is known at launch, and unconditional, is checked there."""
    _require_item("assert")
    trace = current()
    text = f"assertion failed: {message}"
    if condition.value.block is not trace.launch or trace.has_grid or trace.block is not trace.item:
        trace.emit("tile.assert", [condition.value], attributes=f"message = {quote(text)}")
        return
    file, line, *_ = trace.call_chain()[0]
    text = f"{os.path.basename(file)}:{line}: {text}"
    with trace.inside(trace.launch):
        trace.emit("tile.require", [condition.value], attributes=f"message = {quote(text)}")


def _format(value: Any, scalars: list[Tile]) -> str:
    """The text of `tile.print` for a value. Appends the scalars that it needs."""
    if not isinstance(value, Tile):
        return str(value).replace("%", "%%")
    if value.size > limits.PRINTED_ELEMENTS:
        raise CompileError(f"`print` takes up to {limits.PRINTED_ELEMENTS} elements, not {value.type}; print a slice")
    if value.shape:
        return f"[{' '.join(_format(value[i], scalars) for i in range(value.shape[0]))}]"
    scalars.append(value.astype(dtypes.float64 if value.dtype.kind == Kind.FLOAT else dtypes.int64))
    return "%g" if value.dtype.kind == Kind.FLOAT else "%u" if value.dtype.unsigned else "%d"


def print_(*values: Any, **keywords: Any) -> None:
    """Prints at run time if any of the values is known only then."""
    if not any(isinstance(each, Tile) for each in values):
        print(*values, **keywords)
        return
    _require_item("print")
    if keywords.get("file") is not None:
        raise CompileError("run-time values are printed to the standard output, so `file` cannot be given")
    scalars: list[Tile] = []
    separator, end = _format(keywords.get("sep", " "), scalars), _format(keywords.get("end", "\n"), scalars)
    text = separator.join(_format(each, scalars) for each in values) + end
    current().emit("tile.print", [each.value for each in scalars], attributes=f"text = {quote(text)}")
