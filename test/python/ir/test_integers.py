"""The tile dialect's integer operations against Python's: as interpreted, folded and expanded."""

import itertools
import math

import numpy as np
import pytest

from .running import DTYPES, evaluate

WIDTHS = [8, 16, 32, 64]
EXPAND = ["--tile-expand-integers"]

# Whether it reads its operands as unsigned, and what it computes.
OPERATIONS = {
    "tile.floordiv": (False, lambda a, b: a // b if b else 0),
    "tile.floordiv unsigned": (True, lambda a, b: a // b if b else 0),
    "tile.mod": (False, lambda a, b: a % b if b else 0),
    "tile.mod unsigned": (True, lambda a, b: a % b if b else 0),
    "tile.shift left": (True, lambda a, b: a << min(b, 64)),
    "tile.shift right": (False, lambda a, b: a >> (b if 0 <= b < 64 else 64)),
    "tile.shift right_unsigned": (True, lambda a, b: a >> min(b, 64)),
}


def wrap(numbers, width):
    return np.array([n % 2**width for n in numbers], f"u{width // 8}").view(f"i{width // 8}")


def edge_pairs(width):
    edges = [0, 1, 2, 3, 7, 9, 100, width - 1, width, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2 ** (width - 1) - 1]
    values = np.unique(wrap([*edges, *(-n for n in edges), 2 ** (width - 1)], width))
    return np.array(list(itertools.product(values, repeat=2))).T


def expected(op, a, b):
    is_unsigned, function = OPERATIONS[op]
    a, b = (x.view(f"u{x.itemsize}") if is_unsigned else x for x in (a, b))
    return wrap(map(function, a.tolist(), b.tolist()), 8 * a.itemsize)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("op", OPERATIONS)
def test_any_operands(op, width):
    a, b = edge_pairs(width)
    for flags in ([], EXPAND):
        np.testing.assert_array_equal(evaluate(f"%r = {op} %a, %b : !r", a, b, flags=flags), expected(op, a, b))

    constants = f"%x = arith.constant dense<{a.tolist()}> : !r %y = arith.constant dense<{b.tolist()}> : !r"
    folded = evaluate(f"{constants} %r = {op} %x, %y : !r", a, flags=["--canonicalize"])
    np.testing.assert_array_equal(folded, expected(op, a, b))


def bounded(name, source, least, most):
    return f"""
      %{name}_least = arith.constant dense<{least}> : !r
      %{name}_most = arith.constant dense<{most}> : !r
      %{name}_raised = arith.maxsi %{source}, %{name}_least : !r
      %{name} = arith.minsi %{name}_raised, %{name}_most : !r"""


@pytest.mark.parametrize("op", OPERATIONS)
@pytest.mark.parametrize("dividends", [(0, 2**32 - 1), (-(2**31), 100), (0, 2**62), (-(2**63), 2**63 - 1)])
def test_known_ranges(op, dividends):
    a, b = edge_pairs(64)
    for divisors in [(1, 1), (8, 8), (7, 7), (0, 63), (1, 2**32 - 1), (0, 2**63 - 1)]:
        body = bounded("x", "a", *dividends) + bounded("y", "b", *divisors) + f" %r = {op} %x, %y : !r"
        actual = evaluate(body, a, b, flags=EXPAND)
        np.testing.assert_array_equal(actual, expected(op, a.clip(*dividends), b.clip(*divisors)))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("unsigned", ["", "unsigned"])
@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "f64"])
def test_saturate(element, width, unsigned):
    sizes = np.array([0.9, 1, 2.5, 2.0 ** (width - 1), 2.0**width, 1e30, np.inf], DTYPES[element])
    bits = sizes.view(f"u{sizes.itemsize}")
    x = np.concatenate([bits - 1, bits, bits + 1]).view(sizes.dtype)
    x = np.concatenate([x, -x])
    least = 0 if unsigned else -(2 ** (width - 1))
    most = least + 2**width - 1
    want = wrap((0 if math.isnan(v) else int(max(least, min(v, most))) for v in map(float, x)), width)
    for flags in ([], EXPAND):
        actual = evaluate(f"%r = tile.saturate {unsigned} %a : !a -> !r", x, result=f"i{width}", flags=flags)
        np.testing.assert_array_equal(actual, want)
