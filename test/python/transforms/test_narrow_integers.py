"""Narrowing changes no value, also where arithmetic comes close to 32 or 64 bits."""

import random

import numpy as np
import pytest

import tilewright as tw
from transforms.comparing import optimize

OPERATIONS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a // b,
    lambda a, b: a % b,
    lambda a, b: a & b,
    lambda a, b: a ^ b,
    lambda a, b: a >> (b & 7),
    lambda a, b: tw.where(a < b, a, -b),
    tw.minimum,
    tw.maximum,
]
CONSTANTS = [1, 2, 3, -5, 128, 2**30, 2**31 - 1, -(2**31), 2**62]
COUNT = 24


@tw.kernel
def compute(loaded, out, start, stop, steps: tw.Const):
    for i in tw.grid(loaded.shape[0]):
        for n in tw.tiles(start, stop, 4):
            values = [i, start, stop, n.start, n.index, loaded[i].astype(tw.int64)]
            for at, (operation, first, second, constant) in enumerate(steps):
                values.append(operation(values[first], constant or values[second]))
                out[i, at, n + -start] = values[-1]


@pytest.mark.parametrize("seed", range(20))
def test_random_arithmetic(seed):
    dice = random.Random(seed)
    steps = tuple(
        (dice.choice(OPERATIONS), dice.randrange(known), dice.randrange(known), dice.choice([0] * 12 + CONSTANTS))
        for known in range(6, 6 + COUNT)
    )
    start = dice.choice([0, 2**30 - 9, 1 - 2**30])
    arguments = np.int32([0, -1, 2**31 - 1, -(2**31)]), np.zeros((4, COUNT, 8), np.int64), start, start + 8
    outcome = optimize(compute, *arguments, steps=steps, flags=["--tile-narrow-integers"])
    assert "overflow<nsw>" in outcome.ir
    np.testing.assert_array_equal(outcome.optimized[1], outcome.written[1])
