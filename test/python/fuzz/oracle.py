"""The expected result: the kernel's source run as ordinary Python, with a `tw` made of NumPy.

It also decides whether a case is a fair test, which spares the generator and the shrinker from proving that.
"""

import itertools
import math
import operator
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np

from fuzz import tiles
from fuzz.launch import allocate
from fuzz.tiles import Tile

NOBODY, SEVERAL = -1, -2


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
        self.shape, self.dtype = view.shape, view.dtype.name
        self.reader, self.writer = np.full((2, *view.shape), NOBODY, np.int16) if is_written else (None, None)

    def _locate(self, index, where):
        """Which lanes of the tile are inside the array, and their coordinates."""
        axes = [_positions(each) for each in (index if isinstance(index, tuple) else (index,))]
        shape = sum((axis.shape for axis in axes), ())
        inside, later, coordinates = np.ones(shape, bool), len(shape), []
        for axis, extent in zip(axes, self.shape, strict=True):
            later -= axis.ndim
            coordinates.append(axis.reshape(axis.shape + (1,) * later))
            inside &= (coordinates[-1] >= 0) & (coordinates[-1] < extent)
        if where is not None:
            inside &= where.integers() != 0
        return inside, tuple(np.broadcast_to(axis, shape)[inside] for axis in coordinates)

    def _require_unshared(self, users):
        if ((users != NOBODY) & (users != self.grid.item)).any():
            raise UnfairCaseError("two items use an element that one of them writes")

    def _lanes(self, value, inside):
        tile = value if isinstance(value, Tile) else Tile(value, self.dtype)
        # A float store rounds once, in the one way that the language allows.
        if not (tile if tiles.is_float(self.dtype) else tile.astype(self.dtype)).exact and not self.allows_rounding:
            raise UnfairCaseError("a stored value depends on rounding")
        return np.broadcast_to(tile.values, inside.shape)[inside]

    def load(self, index, fill=0, where=None):
        inside, elements = self._locate(index, where)
        if self.writer is not None:
            self._require_unshared(self.writer[elements])
            alone = np.isin(self.reader[elements], (NOBODY, self.grid.item))
            self.reader[elements] = np.where(alone, self.grid.item, SEVERAL)
        values = np.full(inside.shape, fill, np.float64)
        values[inside] = self.view[elements].astype(np.float64)
        return Tile(values, self.dtype)

    def store(self, index, value, where=None):
        inside, elements = self._locate(index, where)
        self._require_unshared(self.writer[elements])
        self._require_unshared(self.reader[elements])
        self.writer[elements] = self.grid.item
        self.view[elements] = self._lanes(value, inside)

    def atomic_add(self, index, value):
        inside, elements = self._locate(index, None)
        self.writer[elements] = SEVERAL
        terms = self._lanes(value, inside)
        # The bound leaves room for thousands of terms, in any order.
        if (np.abs(terms) > 2**12).any():
            raise UnfairCaseError("an atomic sum may depend on its order")
        self.view[elements] = self.view[elements] + terms

    __getitem__ = load
    __setitem__ = store


def _language(grid):
    maximum, minimum = (partial(tiles.apply, function, selects=True) for function in (np.maximum, np.minimum))
    return SimpleNamespace(
        **{dtype: dtype for dtype in tiles.LIMITS},
        **{name: partial(tiles.approximate, getattr(np, name)) for name in ("exp", "exp2", "log", "log2", "tanh")},
        kernel=lambda function: function,
        grid=grid,
        tiles=spans,
        span=lambda start, size: Span(operator.index(start), size),
        load=Memory.load,
        store=Memory.store,
        atomic_add=Memory.atomic_add,
        inf=math.inf,
        zeros=lambda shape, dtype="float32": Tile(np.zeros(shape), dtype),
        full=lambda shape, value, dtype="float32": Tile(np.full(shape, value), dtype),
        arange=lambda size: Span(0, size).index,
        where=tiles.where,
        maximum=maximum,
        minimum=minimum,
        clip=lambda tile, low, high: minimum(maximum(tile, low), high),
        concatenate=tiles.concatenate,
        take_along_axis=tiles.take_along_axis,
        scan=tiles.scan,
        sort=lambda tile, axis: tile.rearranged(np.sort, axis),
        abs=partial(tiles.apply, np.abs),
        broadcast_to=lambda tile, shape: tile.rearranged(np.broadcast_to, shape),
    )


def evaluate(case):
    """What `launch` should return. NaN stands where the language allows several results."""
    grid = Grid()
    namespace = {"tw": _language(grid)}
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
