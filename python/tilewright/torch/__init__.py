"""Kernels and operators in PyTorch's graphs. Tilewright imports this by itself, when PyTorch first looks at a call."""

from .operators import custom_op

__all__ = ["custom_op"]
