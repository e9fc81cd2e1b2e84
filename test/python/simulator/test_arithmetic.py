"""The host computes what a GPU thread would, whatever its own instructions."""

import numpy as np
import pytest

import tilewright as tw

from .modules import BF16, TYPES, Module, aligned, reports

HALVES = [np.float16, BF16]


def apply(build, dtype, *inputs):
    m = Module(threads=1)
    out = np.zeros(len(inputs[0]), dtype)
    sources, target = [m.input(each) for each in inputs], m.output(out)
    with m.loop(0, len(out)) as i:
        m.store(target.at(i), build(m, *(m.load(source.at(i)) for source in sources)))
    m.run()
    return out


def convert(operation, values, dtype):
    return apply(lambda m, x: x.cast(operation, TYPES[np.dtype(dtype).name]), dtype, values)


def assert_same(actual, expected):
    with np.errstate(invalid="ignore"):
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0]))


@pytest.mark.parametrize("dtype", HALVES)
def test_every_half_widens(dtype):
    values = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    assert_same(convert("fpext", values, np.float32), values)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("wide", [np.float32, np.float64])
def test_rounding_turns_at_every_midpoint(dtype, wide):
    bits = np.arange(np.array(np.inf, dtype).view(np.uint16), dtype=np.uint16)
    values = bits.view(dtype).astype(np.float64)
    middles = (values + np.append(np.diff(values), values[-1] - values[-2]) / 2).astype(wide)
    points = np.concatenate([np.nextafter(middles, 0), middles, np.nextafter(middles, np.inf)])
    expected = np.concatenate([bits, bits + bits % 2, bits + 1]).view(dtype)
    assert_same(convert("fptrunc", points, dtype), expected)
    specials = np.array([-0.0, -1e-44, -np.inf, np.nan, -3.4e38, -1.5], wide)
    assert_same(convert("fptrunc", specials, dtype), np.array([-0.0, -0.0, -np.inf, np.nan, -np.inf, -1.5]))


def test_a_long_integer_rounds_once():
    tie = (1 << 60) + (1 << 52)
    values = np.array([tie, tie + 1, -tie, -tie - 1, -tie + 1, 257, -3], np.int64)
    up = 2.0**60 + 2.0**53
    assert_same(convert("sitofp", values, BF16), np.array([2.0**60, up, -(2.0**60), -up, -(2.0**60), 256, -3]))
    assert_same(convert("uitofp", values[:2], BF16), np.array([2.0**60, up]))


@pytest.mark.parametrize("dtype", HALVES)
def test_arithmetic_on_halves(dtype):
    x, y = np.random.default_rng(0).normal(size=(2, 500)).astype(dtype)

    def build(m, x, y):
        t = x.type
        product = m.value(t, f"llvm.fmul {x}, {y} : {t}")
        larger = m.value(t, f"llvm.intr.maximum({product}, {m.lift(0.25, t)}) : ({t}, {t}) -> {t}")
        less = m.value("i1", f'llvm.fcmp "olt" {x}, {y} : {t}')
        carried = [m.value(t, f"llvm.select {less}, {larger}, {m.value(t, f'llvm.fneg {x} : {t}')} : i1, {t}")]
        with m.loop(0, 2, carried=carried):
            carried[0] = m.value(t, f"llvm.fadd {carried[0]}, {y} : {t}")
        return carried[0]

    assert_same(apply(build, dtype, x, y), np.where(x < y, np.maximum(x * y, dtype(0.25)), -x) + y + y)


def test_vectors_of_halves():
    x = aligned(np.arange(256, dtype=np.float16))
    out = aligned(np.zeros(256, BF16))
    m = Module()
    wide = m.load(m.input(x).to("vector<8xf16>").at(m.thread)).cast("fpext", "vector<8xf32>")
    flipped = m.value(wide.type, f"llvm.shufflevector {wide}, {wide} [7, 6, 5, 4, 3, 2, 1, 0] : {wide.type}")
    words = flipped.cast("fptrunc", "vector<8xbf16>").cast("bitcast", "vector<4xi32>")
    m.store(m.output(out).to(words.type).at(m.thread), words)
    m.run()
    assert_same(out, x.reshape(32, 8)[:, ::-1].ravel())


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_saturating_cast(dtype):
    def build(m, x):
        return m.value("i8", f'llvm.call_intrinsic "llvm.fptosi.sat"({x}) : ({x.type}) -> i8')

    assert list(apply(build, np.int8, np.array([np.nan, 1e4, -np.inf, -2.5], dtype))) == [0, 127, -128, -2]


@pytest.mark.parametrize(
    ("function", "inputs", "expected"),
    [
        ("ex2", [3, -126, -127, -np.inf], [8, 2.0**-126, 0, 0]),
        ("lg2", [8, 1e-40, -1], [3, -np.inf, np.nan]),
        ("rcp", [4, -1e-40, 2.0**127], [0.25, -np.inf, 0]),
        ("rsqrt", [4, 1e-40], [0.5, np.inf]),
        ("tanh", [100, 2.0**-140], [1, 2.0**-140]),
    ],
)
def test_approximations_flush_subnormals_except_tanh(function, inputs, expected):
    out = apply(lambda m, x: m.value("f32", f'ptx.approx "{function}" {x}'), np.float32, np.array(inputs, np.float32))
    assert_same(out, np.array(expected))


@pytest.mark.parametrize(("x", "y"), [(7, 0), (-(2**31), -1)])
def test_a_division_that_would_stop_the_host(x, y):
    with reports(f"undefined behaviour: {x} is divided by {y}"):
        apply(lambda m, x, y: x // y, np.int32, np.array([6, x], np.int32), np.array([-1, y], np.int32))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("llvm.intr.trap", "trap"),
        ("llvm.unreachable\n^after:", "undefined behaviour"),
        ("%no = llvm.mlir.constant(false) : i1\nllvm.intr.assume %no : i1", "undefined behaviour"),
        ("llvm.br ^again\n^again:\nllvm.br ^again\n^after:", "endless loop"),
    ],
)
def test_code_that_cannot_go_on(code, message):
    m = Module()
    m.emit(code)
    with reports(message):
        m.run()


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("%t = nvvm.read.ptx.sreg.clock : i32", "nvvm.read.ptx.sreg.clock"),
        ('llvm.inline_asm has_side_effects "exit;", "" : () -> ()', "llvm.inline_asm"),
        ('%t = llvm.inline_asm "mov.u32 $0, 1;", "=r" : () -> i32', "llvm.inline_asm"),
        ('%t = llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.smid"() : () -> i32', "llvm.call_intrinsic"),
        ("nvvm.fence.proxy {kind = #nvvm.proxy_kind<alias>}", "nvvm.fence.proxy"),
    ],
)
def test_an_operation_with_no_model(code, name):
    m = Module()
    m.emit(f'{code} loc("k.py":3:4)')
    with pytest.raises(tw.CompileError, match=f"k.py:3:4.*no model of this '{name}'"):
        m.run()
