"""Makes a case's arrays and runs its kernel. Each reproducer starts with a copy of this text."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np


@dataclass(frozen=True)
class Array:
    """A recipe for a view of random integers, in the middle of memory that no kernel may touch."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In elements, like the margin.
    margin: int
    values: tuple[int, int]
    seed: int
    written: bool

    @property
    def reaches(self):
        return [max(extent - 1, 0) * stride for extent, stride in zip(self.shape, self.strides, strict=True)]

    @property
    def offset(self):
        return self.margin - sum(reach for reach in self.reaches if reach < 0)

    def view(self, memory):
        strides = [stride * memory.itemsize for stride in self.strides]
        return np.ndarray(self.shape, memory.dtype, memory.view(np.uint8), self.offset * memory.itemsize, strides)

    def allocate(self):
        padding = np.nan if "float" in self.dtype and not self.written else 99
        size = self.margin + sum(map(abs, self.reaches)) + 16
        memory = np.full(size, padding, getattr(ml_dtypes, self.dtype, self.dtype))
        with np.errstate(over="ignore"):
            self.view(memory)[...] = self.draw(np.random.default_rng(self.seed))
        return memory

    def draw(self, random):
        return random.integers(*self.values, self.shape, endpoint=True)


def _sprinkled(random, array, *values, share):
    return np.where(random.random(array.shape) < share, random.choice(values, array.shape), array)


#: From numbers between -3.4 and 3.4, and the largest number of a dtype, to an array's values.
MIXES = {
    "usual": lambda random, x, most: x,
    "multiples": lambda random, x, most: np.rint(x * 8) * 41,
    "large": lambda random, x, most: x * most ** random.choice([0.06, 0.125, 0.25, 0.5]),
    "huge": lambda random, x, most: x * (most / 3.5),
    "small": lambda random, x, most: x * most ** -random.choice([0.125, 0.5, 0.6]),
    "tiny": lambda random, x, most: x * (30 / most),
    "subnormal": lambda random, x, most: x * (0.1 / most),
    "special": lambda random, x, most: _sprinkled(random, np.rint(x), np.inf, -np.inf, np.nan, -0.0, share=0.004),
    "masks": lambda random, x, most: np.where(x + x[:, :1] < 0, random.choice([-1e4, -1e9, -most, -np.inf]), 0),
}


@dataclass(frozen=True)
class Reals(Array):
    """The same, of hostile floats."""

    mix: str
    summed: bool  # Whether a result adds its elements up.

    def draw(self, random):
        most = float(ml_dtypes.finfo(getattr(ml_dtypes, self.dtype, self.dtype)).max)
        return MIXES[self.mix](random, random.standard_normal(self.shape).clip(-3.4, 3.4), most)


def allocate(arguments):
    """Each array's memory by name, and the values to pass."""
    memories = {name: array.allocate() for name, array in arguments.items() if isinstance(array, Array)}
    return memories, [value.view(memories[name]) if name in memories else value for name, value in arguments.items()]


def launch_on_gpu(kernel, arguments, memories):
    import torch

    copies = {name: torch.from_numpy(memory.view(np.uint8)).cuda() for name, memory in memories.items()}

    def view(name, array):
        return copies[name].view(getattr(torch, array.dtype)).as_strided(array.shape, array.strides, array.offset)

    kernel(*(view(name, value) if name in copies else value for name, value in arguments.items()))
    for name, copy in copies.items():
        memories[name].view(np.uint8)[:] = copy.cpu().numpy()


def launch(kernel, arguments, device, target):
    """Returns the memory of each written array, margins included."""
    import tilewright as tw

    memories, values = allocate(arguments)
    if device == "gpu":
        launch_on_gpu(kernel, arguments, memories)
    elif device == "simulator":
        with tw.simulate(target):
            kernel(*values)
    else:
        kernel(*values)
    return {name: memory.astype(np.float64) for name, memory in memories.items() if arguments[name].written}
