"""What the interpreter computes, element by element."""

import operator
from fractions import Fraction

import numpy as np
import pytest

from .running import DTYPES, assert_same_bits, evaluate

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
FLOATS = ["f16", "bf16", "f32", "f64"]


def random_bits(element, seed, size=5000):
    dtype = np.dtype(DTYPES[element])
    return np.frombuffer(np.random.default_rng(seed).bytes(size * dtype.itemsize), dtype)


@pytest.mark.parametrize("element", FLOATS)
@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("addf", np.add),
        ("subf", np.subtract),
        ("mulf", np.multiply),
        ("divf", np.divide),
        ("maximumf", np.maximum),
        ("minimumf", np.minimum),
    ],
)
def test_float_arithmetic(op, function, element):
    a, b = random_bits(element, 0), random_bits(element, 1)
    assert_same_bits(evaluate(f"%r = arith.{op} %a, %b : !r", a, b), function(a, b))


def test_zeros_are_ordered_by_sign():
    a, b = np.array([[0.0, -0.0], [-0.0, 0.0]], np.float32)
    assert_same_bits(evaluate("%r = arith.maximumf %a, %b : !r", a, b), np.float32([0.0, 0.0]))
    assert_same_bits(evaluate("%r = arith.minimumf %a, %b : !r", a, b), np.float32([-0.0, -0.0]))


@pytest.mark.parametrize("element", ["i8", "i32", "i64"])
@pytest.mark.parametrize(
    ("op", "kind", "function"),
    [
        ("addi", "i", np.add),
        ("subi", "i", np.subtract),
        ("muli", "i", np.multiply),
        ("xori", "i", np.bitwise_xor),
        ("minsi", "i", np.minimum),
        ("maxui", "u", np.maximum),
        ("divui", "u", np.floor_divide),
        ("remsi", "i", np.fmod),
        ("floordivsi", "i", np.floor_divide),
    ],
)
def test_integer_arithmetic(op, kind, function, element):
    a, b = random_bits(element, 0) | 1, random_bits(element, 1) | 1
    expected = function(a.view(f"{kind}{a.itemsize}"), b.view(f"{kind}{a.itemsize}")).view(a.dtype)
    np.testing.assert_array_equal(evaluate(f"%r = arith.{op} %a, %b : !r", a, b), expected)


@pytest.mark.parametrize("relation", ["lt", "le", "eq", "ne", "ge", "gt"])
def test_comparisons(relation):
    holds = getattr(operator, relation)

    def compare(op, a, b):
        return evaluate(f"%r = arith.{op}, %a, %b : !a", a, b, result="i1")

    a, b = np.array([[1, 1, 2, np.nan, 0.0], [2, 1, 1, 1, -0.0]], np.float32)
    np.testing.assert_array_equal(compare(f"cmpf o{relation}", a, b), holds(a, b) & ~np.isnan(a))
    np.testing.assert_array_equal(compare(f"cmpf u{relation}", a, b), holds(a, b) | np.isnan(a))
    a, b = np.array([[-1, 1, 1, 0], [1, 1, -1, 5]], np.int16)
    signed, unsigned = ("", "") if relation in ("eq", "ne") else ("s", "u")
    np.testing.assert_array_equal(compare(f"cmpi {signed}{relation}", a, b), holds(a, b))
    np.testing.assert_array_equal(compare(f"cmpi {unsigned}{relation}", a, b), holds(a.view("u2"), b.view("u2")))


@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_every_tie_rounds_to_even_and_only_once(element):
    dtype = DTYPES[element]
    below = np.arange(np.array(np.inf, dtype).view(np.uint16), dtype=np.uint16)
    values = below.view(dtype).astype(np.float64)
    ties = values + np.append(np.diff(values), values[-1] - values[-2]) / 2
    for x, bits in [(np.nextafter(ties, 0), below), (ties, below + below % 2), (np.nextafter(ties, np.inf), below + 1)]:
        for sign in (1, -1):
            actual = evaluate("%r = arith.truncf %a : !a to !r", sign * x, result=element)
            np.testing.assert_array_equal(actual.view(np.uint16), bits | np.uint16((sign < 0) << 15))


def test_integers_round_once():
    # As a double, each would be a tie.
    x = np.array([2**60 + 2**36 + 1, 2**60 + 3 * 2**36 - 1, -(2**60 + 2**36 + 1)])
    actual = evaluate("%r = arith.sitofp %a : !a to !r", x, result="f32")
    assert [int(v) for v in actual] == [2**60 + 2**37, 2**60 + 2**37, -(2**60 + 2**37)]
    assert evaluate("%r = arith.uitofp %a : !a to !r", np.array([-1]), result="f32")[0] == 2.0**64


def test_fma_rounds_once():
    # The product is a tie, which only the tiny addend breaks.
    a = np.float32([1 + 2**-12] * 2)
    actual = evaluate("%r = math.fma %a, %b, %c : !r", a, a, np.float32([2**-100, -(2**-100)]))
    assert [Fraction(float(v)) - 1 - Fraction(1, 2**11) for v in actual] == [Fraction(1, 2**23), 0]


@pytest.mark.parametrize("element", FLOATS)
def test_bits_survive_a_round_trip(element):
    x = random_bits(element, 0, size=50_000)
    integer = f"i{8 * x.itemsize}"
    bits = evaluate("%r = arith.bitcast %a : !a to !r", x, result=integer)
    assert bits.tobytes() == x.tobytes()
    assert evaluate("%r = arith.bitcast %a : !a to !r", bits, result=element).tobytes() == x.tobytes()


def test_any_nonzero_byte_is_true():
    x = np.array([0, 1, 2, 128], np.uint8).view(np.bool_)
    assert evaluate("%r = arith.extui %a : !a to !r", x, result="i32").tolist() == [0, 1, 1, 1]
    assert evaluate("%r = arith.extsi %a : !a to !r", x, result="i32").tolist() == [0, -1, -1, -1]


@pytest.mark.parametrize(("a", "b", "cause"), [(1, 0, "by zero"), (-128, -1, "by -1")])
def test_undefined_division_is_an_error(a, b, cause):
    with pytest.raises(ValueError, match=rf"<kernel>:\d+:\d+: error: .*{cause} is undefined"):
        evaluate("%r = arith.divsi %a, %b : !r", np.int8([a]), np.int8([b]))


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize(
    ("combiner", "function"), [("add", np.add), ("mul", np.multiply), ("min", np.minimum), ("xor", np.bitwise_xor)]
)
def test_rearranging_and_reducing(combiner, function, axis):
    x = random_bits("i32", 0, size=24)
    reduced = function.reduce(x.reshape(2, 3, 4).transpose(1, 2, 0), axis, np.int32, keepdims=True)
    thin = f"tensor<{'x'.join(map(str, reduced.shape))}xi32>"
    body = f"""
      %0 = tile.reshape %a : !a -> tensor<2x3x4xi32>
      %1 = tile.transpose %0 [1, 2, 0] : tensor<2x3x4xi32> -> tensor<3x4x2xi32>
      %2 = tile.reduce {combiner} %1 along {axis} : tensor<3x4x2xi32> -> {thin}
      %3 = tile.broadcast %2 : {thin} -> tensor<3x4x2xi32>
      %4 = tile.iota {axis} : tensor<3x4x2xi32>
      %5 = arith.addi %3, %4 : tensor<3x4x2xi32>
      %r = tile.reshape %5 : tensor<3x4x2xi32> -> !r"""
    np.testing.assert_array_equal(evaluate(body, x), (reduced + np.indices((3, 4, 2), np.int32)[axis]).ravel())


@pytest.mark.parametrize(("element", "total"), [("bf16", "f32"), ("f64", "f64"), ("i32", "i32")])
def test_matmul(element, total):
    a, b, c = np.random.default_rng(0).integers(-9, 9, (3, 7, 7))
    operand, accumulator = f"tensor<7x7x{element}>", f"tensor<7x7x{total}>"
    body = f"""
      %x = tile.reshape %a : !a -> {operand}
      %y = tile.reshape %b : !b -> {operand}
      %z = tile.reshape %c : !c -> {accumulator}
      %sum = tile.matmul %x, %y, %z : {operand}, {operand} -> {accumulator}
      %r = tile.reshape %sum : {accumulator} -> !r"""
    operands = (x.ravel().astype(DTYPES[name]) for x, name in [(a, element), (b, element), (c, total)])
    np.testing.assert_array_equal(evaluate(body, *operands, result=total), (a @ b + c).ravel())
