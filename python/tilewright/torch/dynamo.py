"""Gets a call past Dynamo, the front end of `torch.compile`.

Dynamo cannot follow a kernel's dispatch, nor should it specialize on an operator's choice of tiles. So the whole call
becomes one node of its graph. The next stage runs that node as ordinary Python on fake tensors, and records the
custom operators that it calls.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from .structure import Builder, Structure, builder_of, take_apart

_builders: list[Builder] = []


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _remember(structure: Structure) -> int:
    _builders.append(builder_of(structure))
    return len(_builders) - 1


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _call_remembered(number: int, *leaves: Any) -> Any:
    callee, args, kwargs = _builders[number](iter(leaves))
    return callee(*args, **kwargs)


def call_in_graph(callee: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    leaves: list[Any] = []
    structure = take_apart((callee, args, kwargs), leaves)
    return _call_remembered(_remember(structure), *leaves)


def _call_with_options(kernel: Any, options: dict[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    kernel.options(**options)(*args, **kwargs)


class WithOptions:
    """What `kernel.options` gives inside a compiled function."""

    def __init__(self, kernel: Any, options: dict[str, Any]) -> None:
        self._kernel, self._options = kernel, options

    def options(self, **options: Any) -> WithOptions:
        return WithOptions(self._kernel, {**self._options, **options})

    def __call__(self, /, *args: Any, **kwargs: Any) -> None:
        call_in_graph(_call_with_options, (self._kernel, self._options, args, kwargs), {})
