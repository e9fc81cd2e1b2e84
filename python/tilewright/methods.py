"""A kernel that is a method, taken from an instance."""

from __future__ import annotations

import functools
from typing import Any

#: The methods of a kernel that take a call's arguments.
_TAKING_ARGUMENTS = ("compile", "precompile", "prepare", "trace", "tune")


class BoundKernel(functools.partial[None]):
    """It has all that the kernel has, with the instance as the first argument."""

    def options(self, **options: bool | int | str) -> BoundKernel:
        return BoundKernel(self.func.options(**options), *self.args)  # type: ignore[attr-defined]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"a kernel's bound method has no attribute {name!r}")
        attribute = getattr(self.func, name)
        return functools.partial(attribute, *self.args) if name in _TAKING_ARGUMENTS else attribute

    def __repr__(self) -> str:
        return f"<bound {self.func!r} of {self.args[0]!r}>"
