"""Checks an operator's arrays and allocates its results, in whichever library they come from."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _runtime
from ..programs import target_on

#: A NumPy array or a PyTorch tensor.
Tensor: TypeAlias = Any

FLOATS = ("float16", "bfloat16", "float32")
INTEGERS = ("int32", "int64")


def dtype_name(array: Tensor) -> str:
    return str(array.dtype).removeprefix("torch.")


class Machine(NamedTuple):
    is_hopper: bool
    multiprocessors: int


def machine_of(array: Tensor) -> Machine:
    """What a call on the array runs on. The simulator takes the tiles of an H100."""
    if not getattr(array, "is_cuda", False):
        return Machine(target_on(_runtime.HOST) == "sm_90a", 132)
    return Machine(target_on(array.get_device()) == "sm_90a", _runtime.multiprocessors_of(array.get_device()))


def is_on_hopper(array: Tensor) -> bool:
    return machine_of(array).is_hopper


def empty(like: Tensor, shape: Sequence[int] | None = None, dtype: str | None = None) -> Tensor:
    """A new array on the device of `like`. If the shape is the same, so is the order of the axes in memory."""
    same_shape = shape is None or tuple(shape) == tuple(like.shape)
    if isinstance(like, np.ndarray):
        return np.empty_like(like, dtype, "K" if same_shape else "C", subok=False, shape=shape)
    torch = sys.modules["torch"]
    element = getattr(torch, dtype) if dtype else like.dtype
    return torch.empty_like(like, dtype=element) if same_shape else like.new_empty(shape, dtype=element)


class Signature:
    """Checks arrays against the names of their axes. Each name takes its size from the first array that has it.

    >>> signature = Signature()
    >>> signature.check("x", x, "... width")
    >>> signature.check("weight", weight, "width")
    ValueError: `weight` must have the shape [width], where `x` sets width = 512, but it has (256,)

    A first axis named `...` stands for any number of axes.
    """

    def __init__(self) -> None:
        self._sizes: dict[str, tuple[Any, str]] = {}

    def __getitem__(self, axis: str) -> Any:
        return self._sizes[axis][0]

    def check(self, name: str, array: Tensor, axes: str, dtypes: Sequence[str] = FLOATS) -> None:
        torch = sys.modules.get("torch")
        if not isinstance(array, np.ndarray) and not (torch and isinstance(array, torch.Tensor)):
            raise TypeError(f"`{name}` must be a NumPy array or a PyTorch tensor, not {type(array).__name__}")
        if dtype_name(array) not in dtypes:
            raise TypeError(f"`{name}` must hold {' or '.join(dtypes)}, not {dtype_name(array)}")

        names, shape = axes.split(), tuple(array.shape)
        sizes: list[Any] = list(shape)
        if names[0] == "..." and (leading := len(shape) - len(names) + 1) >= 0:
            sizes[:leading] = [shape[:leading]]

        def mismatch(reason: str = "") -> ValueError:
            return ValueError(f"`{name}` must have the shape [{', '.join(names)}]{reason}, but it has {shape}")

        if len(sizes) != len(names):
            raise mismatch()
        for axis, size in zip(names, sizes, strict=True):
            expected, source = self._sizes.setdefault(axis, (size, name))
            if size != expected:
                raise mismatch(f", where `{source}` sets {axis} = {expected}")
