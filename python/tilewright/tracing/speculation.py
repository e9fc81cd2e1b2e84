"""Iterators that are taken further than Python might take them, since it is not known where it would stop."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..errors import CompileError
from .frames import Environment, Unbound
from .snapshot import Snapshot
from .trace import current


def speculate(iterator: Iterator[Any], why: str) -> Iterator[Any]:
    """The rest of its items. Making them must change nothing, and the variables that hold it lose their values."""
    trace = current()
    line = trace.call_chain()[0].line
    for variable in (each for frame in trace.frames for each in frame.own):
        if variable.value is iterator:
            variable.value = Unbound(
                f"how far `{variable.name}` has come is known only at run time, as {why} at line {line}; use a list"
            )
    while True:
        environment, effects = Environment(), trace.effects
        item = next(iterator, Snapshot)
        is_assigned = any(a is not b and not isinstance(a, Unbound) for a, b in environment.before_and_now())
        if is_assigned or environment.changed() is not None or trace.effects != effects:
            raise CompileError(
                f"{why}, but the items past that point would be made all the same, and that has effects; "
                "make a list of them first, or write a loop"
            )
        if item is Snapshot:
            return
        yield item
