"""Global memory on AMD's chips: raw buffers, and the module's constants."""

import numpy as np
import pytest

from ..modules import GLOBAL, reports
from .modules import LANES, AmdModule

DATA = np.arange(1, 257, dtype=np.int32)


def loaded(size, offset, type="i32", scalar=0, dtype=np.int32, base=0, **options):
    m = AmdModule()
    buffer = m.buffer(m.input(DATA).at(base), size, **options)
    out = m.collect(m.buffer_load(type, buffer, offset(m.thread), scalar), dtype)
    m.run()
    return out


def test_each_dword_is_checked_by_itself():
    out = loaded(102, lambda lane: lane * 16, "vector<4xi32>")
    np.testing.assert_array_equal(out.ravel(), np.where(DATA <= 25, DATA, 0))


def test_bytes_are_checked_singly():
    out = loaded(9, lambda lane: lane, "i8", dtype=np.int8)
    np.testing.assert_array_equal(out, np.where(LANES < 9, DATA.view(np.int8)[:64], 0))


def test_offsets_are_unsigned_and_wrap():
    np.testing.assert_array_equal(loaded(2**31 - 1, lambda lane: lane * 4 + -8), [0, 0, *DATA[:62]])
    np.testing.assert_array_equal(loaded(2**31 - 1, lambda lane: lane * -(2**31)), [1, 0] * 32)


def test_the_base_may_lie_outside_the_array():
    np.testing.assert_array_equal(loaded(2**31 - 1, lambda lane: lane * 4 + 4000, base=-1000), DATA[:64])


def test_the_scalar_offset_moves_an_access_but_cannot_mask_it():
    np.testing.assert_array_equal(loaded(1024, lambda lane: lane * 4, scalar=40), DATA[10:74])
    with reports("invalid instruction: the scalar offset 800 takes offset 224 past the end"):
        loaded(1024, lambda lane: lane * 4, scalar=800)


@pytest.mark.parametrize(
    ("size", "step", "flags", "fault"),
    [
        (2048, 32, 0x27000, "out of bounds: the 4 bytes at byte 1024 of 'a0'.*buffer load by thread 32"),
        (1024, 2, 0x27000, "misaligned access"),
        (2**32, 4, 0x27000, "invalid instruction: a buffer's size has 32 bits"),
        (1024, 4, 0, "invalid instruction: a buffer with no data format"),
    ],
)
def test_faults(size, step, flags, fault):
    with reports(fault):
        loaded(size, lambda lane: lane * step, flags=flags)


def test_stores_beyond_the_size_are_dropped():
    m = AmdModule()
    out = np.zeros(256, np.int32)
    values = m.buffer_load("vector<4xi32>", m.buffer(m.input(DATA), 1024), m.thread * 16)
    m.buffer_store(values, m.buffer(m.output(out), 200), m.thread * 16)
    m.run()
    np.testing.assert_array_equal(out, np.where(DATA <= 50, DATA, 0))


def test_races_are_found():
    m = AmdModule(threads=128)
    buffer = m.buffer(m.output(np.zeros(128, np.int32)), 512)
    m.buffer_store(m.thread, buffer, m.thread * 4)
    m.buffer_load("i32", buffer, (m.thread ^ 64) * 4)
    with reports("global-memory race.*buffer load.*buffer store"):
        m.run()


def with_zeros():
    m = AmdModule()
    m.globals.append(
        "llvm.mlir.global private constant @zeros(dense<0> : vector<4xi32>) {addr_space = 1 : i32} : vector<4xi32>"
    )
    return m, m.value(GLOBAL, f"llvm.mlir.addressof @zeros : {GLOBAL}").to("i32")


def test_constants_can_be_read_and_no_more():
    m, zeros = with_zeros()
    out = m.collect(m.load(zeros.at(m.thread % 4)) + 1)
    m.run()
    assert (out == 1).all()

    m, zeros = with_zeros()
    m.load(zeros.at(4))
    with reports("out of bounds: the 4 bytes at byte 16 of 'zeros'"):
        m.run()

    m, zeros = with_zeros()
    m.store(zeros, 1)
    with reports("out of bounds: byte 0 of 'zeros' is written"):
        m.run()
