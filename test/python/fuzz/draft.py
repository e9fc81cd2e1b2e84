"""The state of a kernel that is being generated: its dice, its parameters, and the names in scope."""

import itertools
import math
import random
from collections import defaultdict
from dataclasses import dataclass, field

from fuzz.launch import Array
from fuzz.tiles import NUMPY_TYPES

BYTES = {dtype: each.itemsize for dtype, each in NUMPY_TYPES.items()}
HALVES = ("float16", "bfloat16")


def subscript(indices):
    return ", ".join(indices)


def as_tuple(indices):
    """Indices as an argument, where Python has no slice syntax."""
    return f"({''.join(f'tw.span(0, {index[1:]}),' if index[0] == ':' else f'{index},' for index in indices)})"


def along(text, axis, rank):
    """Lays a tile of rank 1 along one axis."""
    return f"{text}[{subscript(':' if each == axis else 'None' for each in range(rank))}]" if rank > 1 else text


@dataclass(frozen=True)
class Axis:
    """An axis of a tile, and where it lies in an array of `extent` elements: at a span, or else at the start."""

    size: int
    extent: int
    span: str | None = None

    @property
    def index(self):
        return self.span or f":{self.size}"

    @property
    def positions(self):
        return f"{self.span}.index" if self.span else f"tw.arange({self.size})"

    @property
    def ordinal(self):
        return Counter(f"({self.span}.start // {self.size})", -(-self.extent // self.size))


def fixed(size):
    return Axis(size, size)


def sizes(shape):
    return tuple(axis.size for axis in shape)


def elements(shape):
    return math.prod(sizes(shape))


@dataclass(frozen=True)
class Counter:
    """A run-time integer from 0 up to `extent`."""

    index: str
    extent: int


@dataclass(frozen=True)
class Value:
    text: str
    shape: tuple[Axis, ...]
    dtype: str


@dataclass
class Scope:
    spans: list[Axis] = field(default_factory=list)
    counters: list[Counter] = field(default_factory=list)
    variables: list[Value] = field(default_factory=list)
    accesses: list[Value] = field(default_factory=list)  # Loads that may be made again, of stored tiles too.

    def nested(self):
        return Scope([*self.spans], [*self.counters], [*self.variables], [*self.accesses])


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def among(self, *choices):
        return self.choice(choices)

    def weighted(self, weights):
        return self.choices(list(weights), list(weights.values()))[0]

    def extent(self, size, tiles):
        """An extent that `tiles` tiles cover, the last one often in part."""
        short = self.among(0, 0, self.randrange(size), self.randrange(size) // 8 * 8)
        return max(size * tiles - short, 0)

    def trips(self):
        return self.weighted({0: 8, 1: 14, 2: 22, 3: 22, 4: 14, 5: 12, 7: 8})


class Draft:
    def __init__(self, dice):
        self.dice = dice
        self.arguments = {}
        self.numbers = defaultdict(itertools.count)

    def name(self, stem):
        return f"{stem}{next(self.numbers[stem])}"

    def scalar(self, value):
        name = self.name("s")
        self.arguments[name] = value
        return name

    def array(self, dtype, shape, aligned, values=None, written=False):
        """Declares an array. An `aligned` one suits the bulk copy engine; any other view may be awkward."""
        name = self.name("y" if written else "x")
        strides, margin = self._aligned_view(dtype, shape) if aligned else self._awkward_view(shape, written)
        values = values or ((50, 59) if written else (-2, 2))
        stored, seed = NUMPY_TYPES[dtype].name, self.dice.randrange(1000)
        self.arguments[name] = Array(stored, tuple(shape), strides, margin, values, seed, written)
        return name

    def extent_text(self, extent):
        """A run-time integer equal to `extent`: one of an array's extents, or a new argument."""
        found = [
            f"{name}.shape[{axis}]"
            for name, array in self.arguments.items()
            if isinstance(array, Array)
            for axis, each in enumerate(array.shape)
            if each == extent
        ]
        return self.dice.choice(found) if found and self.dice.chance(0.7) else self.scalar(extent)

    def _strides(self, shape, step, pitch):
        order = list(range(len(shape)))
        if len(order) > 1 and self.dice.chance(0.3):
            order[-2:] = order[-1], order[-2]
        if self.dice.chance(0.25):
            order[:-1] = self.dice.sample(order[:-1], len(order) - 1)
        strides = [0] * len(shape)
        for axis in reversed(order):
            strides[axis] = step
            step = pitch(step * max(shape[axis], 1))
        return strides

    def _aligned_view(self, dtype, shape):
        unit = 16 // BYTES[dtype]
        slack = self.dice.among(0, 0, unit)
        return tuple(self._strides(shape, 1, lambda size: -(-size // unit) * unit + slack)), self.dice.among(0, unit)

    def _awkward_view(self, shape, written):
        slack = self.dice.among(0, 0, 1, 3)
        strides = self._strides(shape, self.dice.among(1, 1, 1, 2, 3), lambda size: size + slack)
        strides[self.dice.randrange(len(shape))] *= self.dice.weighted({1: 8, -1: 1, 0: 0 if written else 1})
        return tuple(strides), self.dice.among(0, 1, 5, 16)
