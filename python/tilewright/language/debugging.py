"""`assert` and `print` on run-time values."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from .. import dtypes, limits
from ..dtypes import Kind
from ..errors import CompileError
from ..tracing.trace import current, quote
from .tile import Tile

#: What one `tile.print` takes.
_MOST_VALUES = 32


class _Interpolated(str):
    """An f-string with run-time values, which `print` can show. As text, it only describes them."""

    parts: list[Any]


def _holds_tiles(value: Any) -> bool:
    return isinstance(value, Tile | _Interpolated) or (isinstance(value, tuple) and any(map(_holds_tiles, value)))


def interpolate(*fields: str | tuple[Any, str, str]) -> str:
    """An f-string, from its text and, for each pair of braces, the value, the conversion and the format."""

    def part(value: Any, conversion: str, specification: str) -> Any:
        if not _holds_tiles(value):
            convert: Any = {"r": repr, "s": str, "a": ascii}.get(conversion, lambda same: same)
            return format(convert(value), specification)
        if specification:
            raise CompileError(f"a run-time value takes no format; leave out `:{specification}`")
        return value

    parts = [each if isinstance(each, str) else part(*each) for each in fields]
    text = "".join(map(str, parts))
    if any(map(_holds_tiles, parts)):
        text = _Interpolated(text)
        text.parts = parts
    return text


def _require_item(what: str) -> None:
    trace = current()
    if trace.has_grid and not trace.in_grid:
        raise CompileError(f"a run-time `{what}` cannot follow the grid loop; put it before the loop, or inside")
    trace.check_effect(f"a run-time `{what}`")


def check(condition: Tile, message: object) -> None:
    """What is known at launch, and unconditional, is checked there."""
    _require_item("assert")
    trace = current()
    if condition.value.block is not trace.launch or trace.has_grid or trace.block is not trace.item:
        trace.emit("tile.assert", [condition.value], attributes=f"message = {quote(str(message))}")
        return
    file, line, *_ = trace.call_chain()[0]
    text = f"{os.path.basename(file)}:{line}: assertion failed: {message}"
    with trace.inside(trace.launch):
        trace.emit("tile.require", [condition.value], attributes=f"message = {quote(text)}")


def _pieces(values: Any, separator: str) -> Iterator[str | Tile]:
    """Text and scalars."""
    for at, value in enumerate(values):
        yield separator if at else ""
        if isinstance(value, _Interpolated):
            yield from _pieces(value.parts, "")
        elif isinstance(value, tuple) and _holds_tiles(value):
            yield from ("(", *_pieces(value, ", "), ")" if len(value) > 1 else ",)")
        elif not isinstance(value, Tile):
            yield str(value)
        elif value.size > limits.PRINTED_ELEMENTS:
            raise CompileError(f"`print` takes up to {limits.PRINTED_ELEMENTS} elements, not {value.type}")
        elif value.shape:
            yield from ("[", *_pieces([value[i] for i in range(value.shape[0])], " "), "]")
        else:
            yield value


def _write(text: str, scalars: list[Tile]) -> None:
    current().emit("tile.print", [each.value for each in scalars], attributes=f"text = {quote(text)}")


def print_(*values: Any, **keywords: Any) -> None:
    """Prints at run time in the grid loop, and wherever one of the values is known only then."""
    if not current().in_grid and not _holds_tiles(values):
        print(*values, **keywords)
        return
    _require_item("print")
    if keywords.get("file") is not None:
        raise CompileError("at run time, `print` writes to the standard output, so `file` cannot be given")
    text = ""
    scalars: list[Tile] = []
    for piece in (*_pieces(values, keywords.get("sep", " ")), keywords.get("end", "\n")):
        if isinstance(piece, str):
            text += piece.replace("%", "%%")
            continue
        if len(scalars) == _MOST_VALUES:
            _write(text, scalars)
            text, scalars = "", []
        is_float = piece.dtype.kind == Kind.FLOAT
        text += "%g" if is_float else "%u" if piece.dtype.unsigned else "%d"
        scalars.append(piece.astype(dtypes.float64 if is_float else dtypes.int64))
    _write(text, scalars)
