"""The language's tiles in NumPy, sharing no code with the compiler.

Values are kept in float64. A tile is `exact` if every order of evaluation that the language allows gives these very
values: they, and all partial sums on the way, are integers that their dtypes hold without rounding.
"""

import itertools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

import ml_dtypes
import numpy as np

FLOAT8 = ("float8_e4m3", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")

# Every integer up to this magnitude is exact, or for FLOAT8, is rounded on the way in. In the order of promotion.
LIMITS = {
    "bool": 1,
    "int8": 2**7 - 1,
    "uint8": 2**8 - 1,
    "int16": 2**15 - 1,
    "uint16": 2**16 - 1,
    "int32": 2**31 - 1,
    "uint32": 2**32 - 1,
    "int64": 2**53,
    "uint64": 2**53,
    **dict(zip(FLOAT8, (448, 57344, 240, 57344), strict=True)),
    "bfloat16": 2**8,
    "float16": 2**11,
    "float32": 2**24,
    "float64": 2**53,
}
NUMPY_TYPES = {dtype: np.dtype(getattr(ml_dtypes, dtype, dtype)) for dtype in LIMITS}
NUMPY_TYPES["float8_e4m3"] = np.dtype(ml_dtypes.float8_e4m3fn)

# The tensor cores keep 14 digits of a sum of 8-bit floats.
FLOAT8_SUM_LIMIT = 2**13

# Of an elementary function, relative to 1 or its largest result. It leaves room for `precision="fast"`.
FUNCTION_ERROR = 2e-4


def is_float(dtype):
    return "float" in dtype


def accumulator_of(dtype):
    if dtype in ("uint32", "int64", "uint64", "float64"):
        return dtype
    return "float32" if is_float(dtype) else "int32"


def fits(values, dtype):
    values = np.asarray(values)
    held = (np.abs(values) <= LIMITS[dtype]) & (values == np.rint(values))
    held &= (values >= 0) | (dtype not in UNSIGNED)
    return bool((held | ~np.isfinite(values) if is_float(dtype) else held).all())


def promote(*operands):
    dtypes = {operand.dtype for operand in operands if isinstance(operand, Tile)}
    dtype = max(dtypes, key=list(LIMITS).index, default="bool")
    if dtype == "float16" and "bfloat16" in dtypes:
        return "float32"
    if not is_float(dtype) and any(isinstance(operand, float) for operand in operands):
        return "float32"
    return "int64" if dtype == "bool" and any(type(operand) is int for operand in operands) else dtype


def as_tile(value, dtype):
    return value.astype(dtype) if isinstance(value, Tile) else Tile(value, dtype)


def apply(function, *operands, result=None, selects=False):
    """An elementwise function. Only one that `selects` among its operands is exact on infinities."""
    dtype = promote(*operands)
    tiles = [as_tile(operand, dtype) for operand in operands]
    values = function(*(tile.values for tile in tiles))
    return Tile(values, result or dtype, all(tile.exact for tile in tiles) and (selects or np.isfinite(values).all()))


def approximate(function, *operands, precision=None):
    tile = apply(function, *operands)
    dtype = tile.dtype if is_float(tile.dtype) else "float32"
    is_bounded = dtype in ("float32", "float64") and all(getattr(each, "exact", True) for each in operands)
    error = FUNCTION_ERROR * np.abs(tile.values).max(initial=1) if is_bounded else math.inf
    return Tile(tile.values, dtype, exact=False, error=error)


def round_by(function, tile):
    """Exact if the tile's error cannot change the result."""
    low, high = (function(tile.values + error) for error in (-tile.error, tile.error))
    return Tile(function(tile.values), tile.dtype, bool((low == high).all()))


def where(mask, chosen, other):
    tile = apply(lambda *values: np.where(mask.values, *values), chosen, other, selects=True)
    return Tile(tile.values, tile.dtype, tile.exact and mask.exact)


def matmul(a, b, precision=None):
    dtype = accumulator_of(promote(a, b))
    limit = FLOAT8_SUM_LIMIT if a.dtype in FLOAT8 else LIMITS[dtype]
    exact = a.exact and b.exact and (np.abs(a.values) @ np.abs(b.values) <= limit).all()
    if precision == "tf32" and dtype == "float32":
        exact &= fits(a.values, "float16") and fits(b.values, "float16")
    return Tile(a.values @ b.values, dtype, exact)


def concatenate(parts, axis):
    values = np.concatenate([part.values for part in parts], axis)
    return Tile(values, promote(*parts), all(part.exact for part in parts))


def stack(parts, axis):
    return concatenate([part.rearranged(np.expand_dims, axis) for part in parts], axis)


def take_along_axis(tile, indices, axis):
    return tile.rearranged(np.take_along_axis, indices.integers(), axis)


def _has_headroom(tile):
    return tile.dtype == "bool" or fits(2 * tile.values, tile.dtype)


def scan(function, tiles, axis, reverse=False):
    """For functions that select or add. Any partial sum is the difference of two totals, so twice those must fit."""
    if not isinstance(tiles, tuple):
        return scan(lambda p, q: (function(*p, *q),), (tiles,), axis, reverse)[0]
    order = slice(None, None, -1 if reverse else 1)
    steps = [tuple(tile.rearranged(np.take, at, axis) for tile in tiles) for at in range(tiles[0].shape[axis])]
    rows = list(itertools.accumulate(steps[order], function))[order]
    totals = [stack(column, axis) for column in zip(*rows, strict=True)]
    return tuple(Tile(each.values, each.dtype, each.exact and _has_headroom(each)) for each in totals)


def reduce(function, tiles, axis):
    totals = scan(function, tiles, axis)
    if isinstance(totals, tuple):
        return tuple(each.rearranged(np.take, -1, axis) for each in totals)
    return totals.rearranged(np.take, -1, axis)


def sort(tile, axis, descending=False):
    ascending = tile.rearranged(np.sort, axis)
    return ascending.rearranged(np.flip, axis) if descending else ascending


def topk(tile, k, axis):
    positions = Tile(np.argsort(-tile.values, axis, kind="stable").take(range(k), axis), "int64", tile.exact)
    return take_along_axis(tile, positions, axis), positions


def histogram(tile, bins):
    values = tile.integers()
    return Tile(np.bincount(values[(values >= 0) & (values < bins)], minlength=bins), "int32")


@dataclass(frozen=True)
class Packed:
    """A dtype that bytes are viewed as."""

    bits: int
    #: By their codes.
    values: Sequence[float]

    @classmethod
    def integers(cls, bits, signed):
        return cls(bits, [code - (code >> bits - 1 << bits) * signed for code in range(1 << bits)])

    def unpack(self, stored):
        bits = np.unpackbits(stored.view(np.uint8), -1, bitorder="little").reshape(*stored.shape[:-1], -1, self.bits)
        return np.take(self.values, bits @ (1 << np.arange(self.bits)))


FLOAT4 = Packed(4, [sign * size for sign in (1, -1) for size in (0, 0.5, 1, 1.5, 2, 3, 4, 6)])


class Update:
    """`tile.at`, and `tile.at[index]`."""

    def __init__(self, tile, index=None):
        self.tile, self.index = tile, index

    def __getitem__(self, index):
        return Update(self.tile, index)

    def set(self, part):
        values, part = self.tile.values.copy(), as_tile(part, self.tile.dtype)
        values[self.index] = part.values
        return Tile(values, self.tile.dtype, self.tile.exact and part.exact)


def _arithmetic(function):
    return lambda self, other: apply(function, self, other), lambda self, other: apply(function, other, self)


def _comparison(function):
    return lambda self, other: apply(function, self, other, result="bool")


class Tile:
    def __init__(self, values, dtype, exact=True, error=math.inf):
        """`error` bounds how far a device's values may be from these, if they are not exact."""
        self.values = np.asarray(values, np.float64)
        self.dtype = dtype
        self.exact = exact and fits(self.values, dtype)
        self.error = 0.0 if self.exact else error
        self.shape, self.ndim = self.values.shape, self.values.ndim

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __and__, __rand__ = _arithmetic(lambda a, b: np.int64(a) & np.int64(b))
    __or__, __ror__ = _arithmetic(lambda a, b: np.int64(a) | np.int64(b))
    __xor__, __rxor__ = _arithmetic(lambda a, b: np.int64(a) ^ np.int64(b))
    __lshift__, __rlshift__ = _arithmetic(lambda a, b: a * 2**b)
    __rshift__, __rrshift__ = _arithmetic(lambda a, b: a // 2**b)
    __pow__, __rpow__ = _arithmetic(operator.pow)
    __lt__, __le__, __eq__ = map(_comparison, (operator.lt, operator.le, operator.eq))
    __gt__, __ge__, __ne__ = map(_comparison, (operator.gt, operator.ge, operator.ne))

    def __mul__(self, other):
        product = apply(operator.mul, self, other)
        if type(other) is int and other and not self.exact:
            product.error = self.error * abs(other)
        return product

    __rmul__ = __mul__

    def __pos__(self):
        return self

    def __truediv__(self, other):
        return approximate(operator.truediv, self, other)

    def __neg__(self):
        return apply(operator.neg, self)

    def __invert__(self):
        return apply(np.logical_not if self.dtype == "bool" else lambda values: -1 - values, self)

    def __matmul__(self, other):
        return matmul(self, other)

    def __index__(self):
        return int(self.integers())

    def __bool__(self):
        return bool(self.integers())

    def integers(self):
        """The values, to decide an address or a branch."""
        if not self.exact:
            raise ArithmeticError("an address or a branch depends on rounding")
        return self.values.astype(np.int64)

    def astype(self, dtype):
        if dtype == self.dtype:
            return self
        if dtype in FLOAT8:
            return Tile(self.values.clip(-LIMITS[dtype], LIMITS[dtype]).astype(NUMPY_TYPES[dtype]), dtype, self.exact)
        return Tile(self.values != 0 if dtype == "bool" else self.values, dtype, self.exact)

    def view(self, dtype):
        stored = np.ascontiguousarray(self.values.astype(NUMPY_TYPES[self.dtype]))
        if isinstance(dtype, Packed):
            return Tile(dtype.unpack(stored), "float32", self.exact)
        return Tile(stored.view(NUMPY_TYPES[dtype]), dtype, self.exact)

    at = property(Update)

    def rearranged(self, function, *arguments):
        return Tile(function(self.values, *arguments), self.dtype, self.exact)

    def __getitem__(self, index):
        return self.rearranged(operator.getitem, index)

    def reshape(self, shape):
        return self.rearranged(np.reshape, shape)

    def transpose(self, *order):
        return self.rearranged(np.transpose, order or None)

    T = property(transpose)

    def sum(self, axis=None, keepdims=False):
        dtype = accumulator_of(self.dtype)
        exact = self.exact and (np.abs(self.values).sum(axis) <= LIMITS[dtype]).all()
        return Tile(self.values.sum(axis, keepdims=keepdims), dtype, exact)

    def cumsum(self, axis):
        total = self.sum(axis)
        return Tile(self.values.cumsum(axis), total.dtype, total.exact)

    def cumprod(self, axis):
        return Tile(self.values.cumprod(axis), accumulator_of(self.dtype), self.exact and fits(self.values, "bool"))

    def prod(self, axis):
        return self.cumprod(axis).rearranged(np.take, -1, axis)

    def any(self, axis):
        return self.astype("bool").max(axis)

    def all(self, axis):
        return self.astype("bool").min(axis)

    def argmin(self, axis):
        return Tile(self.values.argmin(axis), "int64", self.exact)

    def max(self, axis=None, keepdims=False):
        return Tile(self.values.max(axis, keepdims=keepdims), self.dtype, self.exact)

    def min(self, axis=None, keepdims=False):
        return Tile(self.values.min(axis, keepdims=keepdims), self.dtype, self.exact)

    def argmax(self, axis=None, keepdims=False):
        return Tile(self.values.argmax(axis, keepdims=keepdims), "int64", self.exact)
