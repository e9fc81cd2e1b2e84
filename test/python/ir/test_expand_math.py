"""The error bounds of docs/reference/numerics.md. With `pytest -s`, the largest errors are printed."""

import itertools
import math
import re

import numpy as np
import pytest

from .running import DTYPES, assert_same_bits, evaluate, transform

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SAMPLES = 20_000


def erf(x):
    return np.vectorize(math.erf)(x.astype(np.float64))


# The reference, and the bounds in ulps for f32 and f64.
FUNCTIONS = {
    "math.exp": (np.exp, 5, 1.5),
    "math.exp2": (np.exp2, 0.5, 1.5),
    "math.log": (np.log, 1.5, 1.5),
    "math.log2": (np.log2, 2.5, 2.5),
    "math.log1p": (np.log1p, 2, 2),
    "math.sqrt": (np.sqrt, 0.51, 0.5),
    "math.rsqrt": (lambda x: 1 / np.sqrt(x), 0.5, 1.5),
    "math.tanh": (np.tanh, 2, 2),
    "math.erf": (erf, 2.5, 3),
    "math.sin": (np.sin, 3, 3),
    "math.cos": (np.cos, 3, 3),
    "math.powf": (np.power, 2, 2),
    "arith.divf": (np.divide, 1, 0.5),
}
EXACT_BOUNDS = {"math.exp": 1.5, "math.exp2": 1, "math.sqrt": 0.5, "arith.divf": 0.5}
BINARY = {"math.powf", "arith.divf"}


def special_values(dtype):
    info = np.finfo(dtype)
    edges = [info.smallest_subnormal, info.tiny / 3, info.tiny, info.max / 3, info.max, np.log(info.max)]
    # The floats that come closest to a multiple of pi / 2.
    hardest = 16367173 * 2.0**72 if dtype == np.float32 else 6381956970095103 * 2.0**797
    values = np.array([0, 0.5, 1, 2, 3, 2.0**24 - 1, 2.0**53 - 1, np.inf, np.nan, hardest, *edges], dtype)
    return np.concatenate([values, -values])


def spread(dtype, rng):
    """Every magnitude, and more densely those at which some function is hard."""
    limit = 1.2 * float(np.log(np.finfo(dtype).max))
    signs = rng.choice([-1, 1], SAMPLES)
    parts = [
        np.frombuffer(rng.bytes(SAMPLES * np.dtype(dtype).itemsize), dtype),
        rng.uniform(-limit, limit, SAMPLES),
        rng.uniform(-1, 1, SAMPLES) * rng.choice([1, 2, 7], SAMPLES),
        signs + rng.standard_normal(SAMPLES) * 2 ** rng.uniform(-50, 0, SAMPLES),
        signs * 2 ** rng.uniform(-60, 60, SAMPLES),
        rng.integers(-(10**5), 10**5, SAMPLES) * (np.pi / 2),
    ]
    return np.concatenate(parts, dtype=dtype)


def operands_for(op, dtype):
    rng = np.random.default_rng(0)
    x = spread(dtype, rng)
    if op not in BINARY:
        return [np.concatenate([special_values(dtype), x, np.nextafter(special_values(dtype), 0)])]
    y = rng.permutation(x)
    if op == "math.powf":
        # Most exponents give a finite power, and some are integers.
        finite = rng.uniform(-1.1, 1.1, x.size) * np.log(np.finfo(dtype).max) / np.log(np.abs(x))
        y = np.choose(rng.integers(0, 4, x.size), [y, finite, finite, np.rint(finite)]).astype(dtype)
    pairs = np.array(list(itertools.product(special_values(dtype), repeat=2)))
    return [np.concatenate([pairs[:, 0], x]), np.concatenate([pairs[:, 1], y])]


def expanded(op, operands, exact=False, suffix=""):
    body = f"%r = {op} {'%a, %b' if op in BINARY else '%a'} {suffix} : !r"
    return evaluate(body, *operands, flags=[f"--tile-expand-math=exact={exact}"])


def ulps(actual, true, may_flush):
    """Overflowing counts as giving the next power of two."""
    info = np.finfo(actual.dtype)
    end = np.longdouble(2) ** info.maxexp
    got, true = (np.clip(x.astype(np.longdouble), -end, end) for x in (actual, true))
    unit = np.spacing(np.minimum(np.abs(true), end / 2).astype(actual.dtype))
    errors = np.abs(got - true) / unit
    if may_flush:
        errors = np.where(got == 0, np.minimum(errors, np.maximum(np.abs(true) - info.tiny, 0) / unit), errors)
    return errors


@pytest.mark.parametrize(("element", "exact"), [("f32", False), ("f32", True), ("f64", False)])
@pytest.mark.parametrize("op", FUNCTIONS)
def test_error_bound(op, element, exact):
    if element == "f64" and np.finfo(np.longdouble).nmant == 52:
        pytest.skip("this machine has no float wider than float64")
    reference, *bounds = FUNCTIONS[op]
    operands = operands_for(op, DTYPES[element])
    true = reference(*(x.astype(np.float64 if element == "f32" else np.longdouble) for x in operands))
    actual = expanded(op, operands, exact)

    np.testing.assert_array_equal(np.isnan(actual), np.isnan(true))
    numbers = ~np.isnan(true)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(true[numbers]))
    is_special = (true == 0) | np.isinf(true)
    np.testing.assert_array_equal(actual[is_special], true[is_special])

    errors = np.where(numbers, ulps(actual, true, may_flush=element == "f32" and not exact), 0)
    worst = errors.argmax()
    print(f"\n{op} {element} exact={exact}: {errors[worst]:.2f} ulps at {[float(x[worst]) for x in operands]}")
    assert errors[worst] <= (EXACT_BOUNDS.get(op, bounds[0]) if exact else bounds[element == "f64"])


@pytest.mark.parametrize("element", ["f16", "bf16"])
@pytest.mark.parametrize("op", sorted(FUNCTIONS.keys() - BINARY))
def test_every_16_bit_operand(op, element):
    x = np.arange(2**16, dtype=np.uint16).view(DTYPES[element])
    actual, true = expanded(op, [x], exact=True), evaluate(f"%r = {op} %a : !r", x)
    np.testing.assert_array_equal(np.isnan(actual), np.isnan(true))
    steps = np.abs(actual.view(np.uint16).astype(int) - true.view(np.uint16))
    assert steps[~np.isnan(true)].max() <= 1


@pytest.mark.parametrize("op", FUNCTIONS)
def test_fast_forms_are_close(op):
    operands = np.random.default_rng(0).uniform(0.01, 10, (1 + (op in BINARY), 1000)).astype(np.float32)
    actual = expanded(op, operands, suffix="fastmath<afn>")
    np.testing.assert_allclose(actual, FUNCTIONS[op][0](*operands.astype(np.float64)), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize(
    ("op", "x", "y"),
    [
        ("math.exp", [0], [1]),
        ("math.exp2", [-3, 0, 10], [0.125, 1, 1024]),
        ("math.log2", [0.125, 1, 1024], [-3, 0, 10]),
        ("math.cos", [0], [1]),
        ("math.tanh", [-30, 30], [-1, 1]),
        ("math.erf", [-1e30, -7, 7, 40], [-1, -1, 1, 1]),
        ("math.sqrt", np.arange(4096) ** 2, np.arange(4096)),
    ],
)
def test_round_numbers_are_exact(op, x, y, element):
    assert_same_bits(expanded(op, [np.array(x, DTYPES[element])]), np.array(y, DTYPES[element]))


@pytest.mark.parametrize("divisor", [3, -0.0, 1e-40, 3e38, np.inf])
def test_a_shared_divisor(divisor):
    x = np.array([0, 1e-40, 7, -2e38], np.float32)
    bits = np.float32(divisor).view(np.uint32)
    scalar = f"%s = arith.constant 0x{bits:08X} : f32 %d = tile.splat %s : !r"
    for definition in (scalar, f"%d = arith.constant dense<0x{bits:08X}> : !r"):
        actual = evaluate(definition + " %r = arith.divf %a, %d : !r", x, flags=["--tile-expand-math"])
        np.testing.assert_allclose(actual, x / np.float32(divisor), rtol=3e-7, atol=1e-44)


@pytest.mark.parametrize("element", ["f32", "f64"])
def test_the_remainder_is_exact(element):
    a, b = operands_for("arith.divf", DTYPES[element])
    # Subnormal divisors have the shortest significands.
    short = np.arange(1, 5001, dtype=f"u{a.itemsize}").view(a.dtype)
    a, b = np.concatenate([a, a[: short.size], short[::-1]]), np.concatenate([b, short, short])
    assert_same_bits(evaluate("%r = arith.remf %a, %b : !r", a, b, flags=["--tile-expand-math"]), np.fmod(a, b))


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize("op", FUNCTIONS)
def test_contraction_cannot_count_a_rounding_error_twice(op, element):
    """A GPU may fuse a product into any sum that uses it, so none whose error an FMA recovers may reach one."""
    operands = "%a, %b" if op in BINARY else "%a"
    source = f"func.func @f(%a: {element}, %b: {element}) -> {element} {{\n%r = {op} {operands} : {element}\n"
    ir = transform(f"{source}return %r : {element} }}", "--tile-expand-math")
    products = set(re.findall(r"(%\w+) = arith.mulf", ir))
    negated = dict(re.findall(r"(%\w+) = arith.negf (%\w+)", ir))
    recovered = {negated.get(addend) for addend in re.findall(r"math.fma %\w+, %\w+, (%\w+)", ir)}
    summed = set(itertools.chain(*re.findall(r"arith.(?:add|sub)f (%\w+), (%\w+)", ir)))
    assert not products & recovered & summed


@pytest.mark.parametrize("element", ["i32", "i64"])
@pytest.mark.parametrize("op", ["sitofp", "uitofp"])
def test_an_integer_is_rounded_to_bfloat16_once(op, element):
    dtype = DTYPES[element]
    ties = [
        (tie << shift) + nudge
        for tie in (257, 259)
        for shift in range(8 * dtype().itemsize - 8)
        for nudge in (-1, 0, 1)
    ]
    x = np.array(ties, np.uint64).astype(dtype)
    body, x = f"%r = arith.{op} %a : !a to !r", np.concatenate([x, -x])
    expanded = evaluate(body, x, result="bf16", flags=["--tile-expand-formats"])
    assert_same_bits(expanded, evaluate(body, x, result="bf16"))
