"""The language's tiles in NumPy, sharing no code with the compiler.

Values are kept in float64. A tile is `exact` if every order of evaluation that the language allows gives these very
values: they, and all partial sums on the way, are integers that their dtypes hold without rounding.
"""

import itertools
import operator

import numpy as np

# Every integer up to this magnitude is exact. They are listed in the order of promotion.
LIMITS = {
    "bool": 1,
    "int8": 2**7 - 1,
    "int16": 2**15 - 1,
    "int32": 2**31 - 1,
    "int64": 2**53,
    "bfloat16": 2**8,
    "float16": 2**11,
    "float32": 2**24,
    "float64": 2**53,
}


def is_float(dtype):
    return "float" in dtype


def accumulator_of(dtype):
    if dtype in ("int64", "float64"):
        return dtype
    return "float32" if is_float(dtype) else "int32"


def fits(values, dtype):
    values = np.asarray(values)
    held = (np.abs(values) <= LIMITS[dtype]) & (values == np.rint(values))
    return bool((held | np.isinf(values) if is_float(dtype) else held).all())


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


def approximate(function, *operands):
    tile = apply(function, *operands)
    return Tile(tile.values, tile.dtype if is_float(tile.dtype) else "float32", exact=False)


def where(mask, chosen, other):
    tile = apply(lambda *values: np.where(mask.values, *values), chosen, other, selects=True)
    return Tile(tile.values, tile.dtype, tile.exact and mask.exact)


def concatenate(parts, axis):
    values = np.concatenate([part.values for part in parts], axis)
    return Tile(values, promote(*parts), all(part.exact for part in parts))


def take_along_axis(tile, indices, axis):
    return tile.rearranged(np.take_along_axis, indices.integers(), axis)


def scan(function, tile, axis, reverse):
    """Only for functions that select an operand."""
    steps = np.moveaxis(tile.values, axis, 0)[:: -1 if reverse else 1]
    totals = itertools.accumulate((Tile(step, tile.dtype) for step in steps), function)
    values = np.array([total.values for total in totals])[:: -1 if reverse else 1]
    return Tile(np.moveaxis(values, 0, axis), tile.dtype, tile.exact)


def _arithmetic(function):
    return lambda self, other: apply(function, self, other), lambda self, other: apply(function, other, self)


def _comparison(function):
    return lambda self, other: apply(function, self, other, result="bool")


class Tile:
    def __init__(self, values, dtype, exact=True):
        self.values = np.asarray(values, np.float64)
        self.dtype = dtype
        self.exact = exact and fits(self.values, dtype)
        self.shape = self.values.shape

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __and__, __rand__ = _arithmetic(lambda a, b: np.int64(a) & np.int64(b))
    __or__, __ror__ = _arithmetic(lambda a, b: np.int64(a) | np.int64(b))
    __xor__, __rxor__ = _arithmetic(lambda a, b: np.int64(a) ^ np.int64(b))
    __lt__, __le__, __eq__ = map(_comparison, (operator.lt, operator.le, operator.eq))
    __gt__, __ge__, __ne__ = map(_comparison, (operator.gt, operator.ge, operator.ne))

    def __truediv__(self, other):
        return approximate(operator.truediv, self, other)

    def __neg__(self):
        return apply(operator.neg, self)

    def __invert__(self):
        return apply(np.logical_not if self.dtype == "bool" else lambda values: -1 - values, self)

    def __matmul__(self, other):
        dtype = accumulator_of(promote(self, other))
        worst = np.abs(self.values) @ np.abs(other.values)
        return Tile(self.values @ other.values, dtype, self.exact and other.exact and (worst <= LIMITS[dtype]).all())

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
        return self if dtype == self.dtype else Tile(self.values, dtype, self.exact)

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

    def max(self, axis=None, keepdims=False):
        return Tile(self.values.max(axis, keepdims=keepdims), self.dtype, self.exact)

    def min(self, axis=None, keepdims=False):
        return Tile(self.values.min(axis, keepdims=keepdims), self.dtype, self.exact)

    def argmax(self, axis=None, keepdims=False):
        return Tile(self.values.argmax(axis, keepdims=keepdims), "int64", self.exact)
