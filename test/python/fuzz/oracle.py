"""The expected result: the kernel's source run as ordinary Python, with a `tw` made of NumPy.

It also decides whether a case is a fair test, which spares the generator and the shrinker from proving that.
"""

import itertools
import math
import operator
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace

import numpy as np

from fuzz import philox, tiles
from fuzz.launch import allocate
from fuzz.tiles import Tile

NOBODY, SEVERAL = -1, -2

FUNCTIONS = {
    **{name: getattr(np, name) for name in ("exp", "exp2", "log", "log2", "log1p", "sqrt", "tanh", "sin", "cos")},
    "rsqrt": lambda x: x**-0.5,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "erf": np.vectorize(math.erf),
    "divide": np.divide,
}
TILE_FUNCTIONS = ("where", "concatenate", "stack", "take_along_axis", "scan", "reduce", "sort", "topk", "histogram")
COMBINERS = {
    "add": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


class UnfairCaseError(Exception):
    """The language does not fix the case's result: items race, or rounding matters."""


@dataclass(frozen=True)
class Span:
    start: int
    size: int
    stop: float = math.inf

    @property
    def index(self):
        return Tile(self.start + np.arange(self.size), "int64")

    @property
    def valid(self):
        return Tile(self.index.values < self.stop, "bool")

    def __add__(self, shift):
        return Span(self.start + shift, self.size, self.stop + shift)

    def __sub__(self, shift):
        return self + -shift


def spans(*arguments):
    start, stop, size = map(operator.index, (0, *arguments)[-3:])
    return [Span(position, size, stop) for position in range(start, stop, size)]


def _positions(index):
    """The positions that one index names; those past a span's stop are outside every array."""
    if isinstance(index, slice):
        return np.arange(index.start or 0, index.stop)
    if isinstance(index, Span):
        return np.where(index.valid.values, index.index.integers(), -1)
    return index.integers() if isinstance(index, Tile) else np.array(index)


class Grid:
    def __init__(self):
        self.item = 0

    def __call__(self, *axes):
        for point in itertools.product(*(axis if isinstance(axis, list) else range(axis) for axis in axes)):
            self.item += 1
            yield point if len(axes) > 1 else point[0]


class Memory:
    """An array argument, which remembers the item that read and wrote each element."""

    def __init__(self, view, is_written, grid, allows_rounding):
        self.view, self.grid, self.allows_rounding = view, grid, allows_rounding
        self.shape = view.shape
        self.dtype = next(name for name, each in tiles.NUMPY_TYPES.items() if each == view.dtype)
        self.reader, self.writer = np.full((2, *view.shape), NOBODY, np.int16) if is_written else (None, None)

    def _locate(self, index, where, together=False):
        """Which lanes of the tile are inside the array, and their coordinates.

        Indices that go `together` may have a span only at their end.
        """
        index = index if isinstance(index, tuple) else (index,)
        axes = [_positions(each) for each in index]
        if together:
            added = [isinstance(index[-1], Span)] * (len(axes) - 1) + [0]
        else:
            added = [sum(axis.ndim for axis in axes[at + 1 :]) for at in range(len(axes))]
        coordinates = [axis.reshape(axis.shape + (1,) * later) for axis, later in zip(axes, added, strict=True)]
        shape = np.broadcast_shapes(*(axis.shape for axis in coordinates))
        inside = np.ones(shape, bool)
        for axis, extent in zip(coordinates, self.shape, strict=True):
            inside &= (axis >= 0) & (axis < extent)
        if where is not None:
            inside &= where.integers() != 0
        return inside, tuple(np.broadcast_to(axis, shape)[inside] for axis in coordinates)

    def _require_unshared(self, users):
        if ((users != NOBODY) & (users != self.grid.item)).any():
            raise UnfairCaseError("two items use an element that one of them writes")

    def _lanes(self, value, inside):
        tile = value if isinstance(value, Tile) else Tile(value, self.dtype)
        tile = tile.astype(self.dtype) if self.dtype in tiles.FLOAT8 else tile
        # A float store rounds once, in the one way that the language allows.
        if not (tile if tiles.is_float(self.dtype) else tile.astype(self.dtype)).exact and not self.allows_rounding:
            raise UnfairCaseError("a stored value depends on rounding")
        return np.broadcast_to(tile.values, inside.shape)[inside]

    def load(self, index, fill=0, where=None, together=False):
        inside, elements = self._locate(index, where, together)
        if self.writer is not None:
            self._require_unshared(self.writer[elements])
            alone = np.isin(self.reader[elements], (NOBODY, self.grid.item))
            self.reader[elements] = np.where(alone, self.grid.item, SEVERAL)
        values = np.full(inside.shape, fill, np.float64)
        values[inside] = self.view[elements].astype(np.float64)
        return Tile(values, self.dtype)

    def store(self, index, value, where=None, together=False):
        inside, elements = self._locate(index, where, together)
        self._require_unshared(self.writer[elements])
        self._require_unshared(self.reader[elements])
        self.writer[elements] = self.grid.item
        self.view[elements] = self._lanes(value, inside)

    def atomic(self, index, *operands, function, where=None, order=None, scope=None):
        """Gives the old values if it has an `order`. Items may share the elements if it has none."""
        if order:
            old = self.load(index, where=where)
            stored = np.dtype(np.float64 if tiles.is_float(self.dtype) else np.int64)
            new = tiles.apply(lambda *values: function(*(each.astype(stored) for each in values)), old, *operands)
            self.store(index, new, where)
            return old
        inside, elements = self._locate(index, where)
        self.writer[elements] = SEVERAL
        terms = self._lanes(*operands, inside)
        # The bound leaves room for thousands of terms, in any order.
        if (np.abs(terms) > 2**12).any():
            raise UnfairCaseError("an atomic sum may depend on its order")
        function.at(self.view, elements, terms.astype(self.view.dtype))
        return None

    __getitem__ = load
    __setitem__ = store


def _language(grid):
    maximum, minimum = (partial(tiles.apply, function, selects=True) for function in (np.maximum, np.minimum))
    return SimpleNamespace(
        **{dtype: dtype for dtype in tiles.LIMITS},
        **{name: partial(tiles.approximate, function) for name, function in FUNCTIONS.items()},
        **{name: partial(tiles.round_by, getattr(np, name)) for name in ("floor", "ceil", "rint")},
        **{f"atomic_{name}": partial(Memory.atomic, function=function) for name, function in COMBINERS.items()},
        **{name: getattr(tiles, name) for name in TILE_FUNCTIONS},
        kernel=lambda function: function,
        grid=grid,
        tiles=spans,
        unrolled=range,
        span=lambda start, size, *stop: Span(operator.index(start), size, *map(operator.index, stop)),
        load=Memory.load,
        store=Memory.store,
        gather=partial(Memory.load, together=True),
        scatter=partial(Memory.store, together=True),
        atomic_exchange=partial(Memory.atomic, function=lambda _, new: new),
        atomic_compare_exchange=partial(Memory.atomic, function=lambda old, seen, new: np.where(old == seen, new, old)),
        random=philox,
        nan=math.nan,
        inf=math.inf,
        zeros=lambda shape, dtype="float32": Tile(np.zeros(shape), dtype),
        full=lambda shape, value, dtype="float32": Tile(np.full(shape, value), dtype),
        arange=lambda size: Span(0, size).index,
        maximum=maximum,
        minimum=minimum,
        clip=lambda tile, low, high: minimum(maximum(tile, low), high),
        isnan=lambda tile: Tile(np.isnan(tile.values), "bool", tile.exact),
        cdiv=lambda a, b: -(-a // b),
        matmul=tiles.matmul,
        int=partial(tiles.Packed.integers, signed=True),
        uint=partial(tiles.Packed.integers, signed=False),
        float4_e2m1=tiles.FLOAT4,
        abs=partial(tiles.apply, np.abs),
        broadcast_to=lambda tile, shape: tile.rearranged(np.broadcast_to, shape),
    )


def evaluate(case):
    """What `launch` should return. NaN stands where the language allows several results."""
    grid = Grid()
    namespace = {"tw": _language(grid), "print": lambda *_: None}
    exec(case.source, namespace)
    memories, values = allocate(case.arguments)
    arguments = [
        Memory(value, case.arguments[name].written, grid, case.tolerance > 0) if name in memories else value
        for name, value in zip(case.arguments, values, strict=True)
    ]
    try:
        with np.errstate(all="ignore"):
            namespace["kernel"](*arguments)
    except ArithmeticError as error:
        raise UnfairCaseError(str(error)) from error
    return {name: memory.astype(np.float64) for name, memory in memories.items() if case.arguments[name].written}


_latest = {}


def expected_of(case):
    """`evaluate`, once for all the stages and targets of a case. The result must not be changed."""
    key = repr(replace(case, options={}))
    if key not in _latest:
        _latest.clear()
        _latest[key] = evaluate(case)
    return _latest[key]
