"""Tilewright: write the textbook algorithm over tiles, and get the expert's GPU schedule."""

# ruff: noqa: E402
import importlib
import os
import sys
from math import inf, nan

# The interpreter and the simulator are declared, but not yet in libTileCompiler.
_flags = sys.getdlopenflags()
sys.setdlopenflags(os.RTLD_LAZY)
importlib.import_module("tilewright._compiler")
sys.setdlopenflags(_flags)

from .dtypes import (
    bfloat16,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from .dtypes import bool_ as bool
from .errors import CompileError, InternalError, SimulationError
from .kernels import Const, Kernel, from_ir, kernel
from .language.arithmetic import absolute as abs
from .language.arithmetic import cdiv, clip, divide, maximum, minimum, where
from .language.elementary import (
    ceil,
    cos,
    erf,
    exp,
    exp2,
    floor,
    isnan,
    log,
    log1p,
    log2,
    rint,
    rsqrt,
    sigmoid,
    sin,
    sqrt,
    tanh,
)
from .language.memory import (
    Array,
    atomic_add,
    atomic_and,
    atomic_max,
    atomic_min,
    atomic_or,
    atomic_xor,
    gather,
    load,
    scatter,
    store,
)
from .language.reductions import matmul
from .language.shapes import arange, broadcast_to, full, zeros
from .language.spans import Span, grid, span, tiles, unrolled
from .language.tile import Tile
from .programs import CompiledKernel, simulate

__all__ = [
    "Array",
    "CompileError",
    "CompiledKernel",
    "Const",
    "InternalError",
    "Kernel",
    "SimulationError",
    "Span",
    "Tile",
    "abs",
    "arange",
    "atomic_add",
    "atomic_and",
    "atomic_max",
    "atomic_min",
    "atomic_or",
    "atomic_xor",
    "bfloat16",
    "bool",
    "broadcast_to",
    "cdiv",
    "ceil",
    "clip",
    "cos",
    "divide",
    "erf",
    "exp",
    "exp2",
    "float16",
    "float32",
    "float64",
    "floor",
    "from_ir",
    "full",
    "gather",
    "grid",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "isnan",
    "kernel",
    "load",
    "log",
    "log1p",
    "log2",
    "matmul",
    "maximum",
    "minimum",
    "nan",
    "rint",
    "rsqrt",
    "scatter",
    "sigmoid",
    "simulate",
    "sin",
    "span",
    "sqrt",
    "store",
    "tanh",
    "tiles",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unrolled",
    "where",
    "zeros",
]
