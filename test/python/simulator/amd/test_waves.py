"""What AMD's lanes do together, and what each does alone."""

import numpy as np
import pytest

from ..modules import Module, reports
from .modules import LANES, AmdModule, has_no_model

OLD = -1


def moved(template, chip="gfx942"):
    """What each lane gets from an instruction whose source holds the lane's number."""
    m = AmdModule(chip)
    out = m.collect(m.value("i32", template(m)))
    m.run()
    return out


def test_lanes_count_themselves():
    m = AmdModule(threads=128)
    low = m.value("i32", f"rocdl.mbcnt.lo {m.lift(-1)}, {m.lift(0)} : (i32, i32) -> i32")
    out = m.collect(m.value("i32", f"rocdl.mbcnt.hi {m.lift(-1)}, {low} : (i32, i32) -> i32"))
    m.run()
    np.testing.assert_array_equal(out, np.tile(LANES, 2))


def test_ballot():
    m = AmdModule()
    out = m.collect(m.value("i64", f"rocdl.ballot {m.thread % 4 == 1} : i64"), np.int64)
    m.run()
    assert (out == 0x2222222222222222).all()


def test_the_first_lane_is_the_first_that_is_active():
    m = AmdModule(threads=128)
    with m.when(m.thread >= 5):
        out = m.collect(m.first_lane(m.thread))
    m.run()
    np.testing.assert_array_equal(out, [0] * 5 + [5] * 59 + [64] * 64)


def test_readlane():
    assert (moved(lambda m: f"rocdl.readlane {m.thread}, {m.lift(37)} : (i32, i32) -> i32") == 37).all()
    with reports("invalid instruction: the lanes of a wave name different lanes"):
        moved(lambda m: f"rocdl.readlane {m.thread}, {m.thread} : (i32, i32) -> i32")


def test_bpermute_takes_a_byte_address_that_wraps():
    out = moved(lambda m: f"rocdl.ds_bpermute {m.thread * 20 + 3}, {m.thread} : (i32, i32) -> i32")
    np.testing.assert_array_equal(out, LANES * 5 % 64)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (0x401F, LANES ^ 16),  # swizzle(SWAP, 16), as LLVM's assembler spells it
        (0x1C1F, LANES.reshape(8, 8)[:, ::-1]),  # swizzle(REVERSE, 8)
        (0x0078, LANES // 8 * 8 + 3),  # swizzle(BROADCAST, 8, 3)
        (0x80B1, LANES ^ 1),  # swizzle(QUAD_PERM, 1, 0, 3, 2)
    ],
)
def test_swizzle(pattern, expected):
    out = moved(lambda m: f"rocdl.ds_swizzle {m.thread}, {m.lift(pattern)} : (i32, i32) -> i32")
    np.testing.assert_array_equal(out, expected.ravel())


ROWS = LANES.reshape(4, 16)


def dpp(control, rows=15, banks=15, zeros="false"):
    return moved(
        lambda m: f"rocdl.update.dpp {m.lift(OLD)}, {m.thread} with {control}, {rows}, {banks}, {zeros} : i32"
    ).reshape(4, 16)


@pytest.mark.parametrize(
    ("control", "expected"),
    [
        (0x1B, LANES ^ 3),
        (0x103, np.where(ROWS % 16 < 13, ROWS + 3, OLD)),
        (0x113, np.where(ROWS % 16 >= 3, ROWS - 3, OLD)),
        (0x123, np.roll(ROWS, 3, axis=1)),
        (0x130, np.append(LANES[1:], OLD)),
        (0x134, np.roll(LANES, -1)),
        (0x138, LANES - 1),
        (0x13C, np.roll(LANES, 1)),
        (0x140, ROWS[:, ::-1]),
        (0x141, LANES.reshape(8, 8)[:, ::-1]),
        (0x142, np.repeat([OLD, 15, 31, 47], 16)),
        (0x143, np.repeat([OLD, 31], 32)),
        (0x155, np.repeat(ROWS[:, 5], 16)),
    ],
)
def test_dpp(control, expected):
    np.testing.assert_array_equal(dpp(control), expected.reshape(4, 16))


def test_dpp_masks_and_bounds():
    expected = np.full((4, 16), OLD)
    expected[2, :4] = [0, 32, 33, 34]
    np.testing.assert_array_equal(dpp(0x111, rows=4, banks=1, zeros="true"), expected)
    with reports("invalid instruction: there is no DPP control"):
        dpp(0x160)


def swap_rows(lanes, chip):
    m = AmdModule(chip)
    pair = "!llvm.struct<(i32, i32)>"
    swapped = m.value(pair, f"rocdl.permlane{lanes}.swap {m.thread}, {m.thread + 100}, 0, 0 : (i32, i32) -> {pair}")
    out = [m.collect(m.value("i32", f"llvm.extractvalue {swapped}[{i}] : {pair}")) for i in range(2)]
    m.run()
    return out


@pytest.mark.parametrize("lanes", [16, 32])
def test_swapping_rows(lanes):
    first, second = LANES.reshape(-1, lanes).copy(), LANES.reshape(-1, lanes) + 100
    first[1::2], second[::2] = second[::2].copy(), first[1::2].copy()
    np.testing.assert_array_equal(swap_rows(lanes, "gfx950"), [first.ravel(), second.ravel()])
    with has_no_model(f"rocdl.permlane{lanes}.swap", "gfx942"):
        swap_rows(lanes, "gfx942")


def read_transposed(chip):
    m = AmdModule(chip)
    m.copy(m.input(np.arange(256, dtype=np.int16)), m.shared.to("i16"), 256, 64)
    m.barrier()
    out = m.collect(m.read_transposed(m.shared.at(m.thread * 8)), np.int16)
    m.run()
    return out


def test_transposing_read():
    np.testing.assert_array_equal(read_transposed("gfx950").reshape(4, 16, 4), np.arange(256).reshape(4, 4, 16).mT)
    with has_no_model("rocdl.ds.read.tr16.b64", "gfx942"):
        read_transposed("gfx942")


@pytest.mark.parametrize(
    ("operation", "function"),
    [
        ("rocdl.exp2 {} f32 -> f32", np.exp2),
        ("rocdl.log {} f32 -> f32", np.log2),
        ("rocdl.rcp {} f32 -> f32", np.reciprocal),
        ('llvm.call_intrinsic "llvm.amdgcn.rsq"({}) : (f32) -> f32', lambda x: x**-0.5),
    ],
)
def test_approximations_flush_subnormals(operation, function):
    x = np.linspace(0, 20, 64, dtype=np.float32)
    with np.errstate(divide="ignore"):
        expected = function(x.astype(np.float64))
    x[0] = 1e-40
    m = AmdModule()
    out = m.collect(m.value("f32", operation.format(m.load(m.input(x).at(m.thread)))), np.float32)
    m.run()
    np.testing.assert_allclose(out, expected, rtol=1e-7)


def test_each_vendor_refuses_the_others_instructions():
    m = AmdModule()
    m.elect()
    with has_no_model("nvvm.elect.sync", "gfx942"):
        m.run()
    m = Module()
    m.emit("rocdl.s.barrier")
    with has_no_model("rocdl.s.barrier", "sm_90a"):
        m.run()


@pytest.mark.parametrize(("chip", "most"), [("gfx942", 65536), ("gfx950", 163840)])
def test_size_of_lds(chip, most):
    AmdModule(chip, shared=most).run()
    with reports(f"invalid launch: a block has at most {most} bytes"):
        AmdModule(chip, shared=most + 16).run()


def test_messages(capfd):
    m = AmdModule()
    m.globals += [
        'llvm.mlir.global private constant @text("%lld is 100%%lld of %g\\0A\\00") {addr_space = 4 : i32}',
        "llvm.func @tile.printf(!llvm.ptr<4>, ...) -> i32",
    ]
    text = m.value("!llvm.ptr<4>", "llvm.mlir.addressof @text : !llvm.ptr<4>")
    with m.when(m.thread == 3):
        m.value(
            "i32",
            f"llvm.call @tile.printf({text}, {m.lift(-7, 'i64')}, {m.lift(0.5, 'f64')}) "
            "vararg(!llvm.func<i32 (ptr<4>, ...)>) : (!llvm.ptr<4>, i64, f64) -> i32",
        )
        m.emit('"llvm.intr.trap"() {tile.message = "too big"} : () -> ()')
    with reports("assertion failed: too big.*thread 3"):
        m.run()
    assert capfd.readouterr().out == "-7 is 100%lld of 0.5\n"
