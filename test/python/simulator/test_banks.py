"""The count of bank conflicts."""

import numpy as np
import pytest

import tilewright as tw

from .amd.modules import CHIPS, LANES, AmdModule
from .modules import SHARED, Module

TYPES = {2: "i16", 4: "i32", 8: "vector<2xi32>", 16: "vector<4xi32>"}
SHARED_BYTES = 16384


def filled(target):
    lanes = 64 if target in CHIPS else 32
    m = AmdModule(target, shared=SHARED_BYTES) if target in CHIPS else Module(shared=SHARED_BYTES)
    with m.loop(m.thread, SHARED_BYTES // 4, lanes) as i:
        m.store(m.shared.to("i32").at(i), 0)
    m.barrier()
    return m


def counted(m):
    """Without the stores that fill the memory."""
    with tw.count_bank_conflicts() as accesses:
        m.run()
    assert (accesses[0].instruction, accesses[0].conflicts) == ("store", 0)
    return accesses[1:]


def conflicts(target, instruction, size, offsets):
    m = filled(target)
    pointer = m.shared.at(m.load(m.input(np.asarray(offsets, np.int32)).at(m.thread))).to(TYPES[size])
    if instruction == "load":
        m.load(pointer)
    else:
        m.store(pointer, m.value(TYPES[size], f"llvm.mlir.zero : {TYPES[size]}"))
    (access,) = counted(m)
    assert access[1:5] == (instruction, size, 0, 1)
    return access.conflicts


@pytest.mark.parametrize("target", ["sm_90a", "gfx942", "gfx950"])
@pytest.mark.parametrize("instruction", ["load", "store"])
@pytest.mark.parametrize("size", TYPES)
def test_consecutive_elements_have_none(target, instruction, size):
    assert conflicts(target, instruction, size, LANES * size) == 0


@pytest.mark.parametrize(
    ("target", "instruction", "size", "stride", "expected"),
    [
        ("sm_90a", "load", 4, 0, 0),
        ("sm_90a", "load", 4, 8, 1),
        ("sm_90a", "load", 4, 128, 31),
        ("sm_90a", "load", 4, 132, 0),
        ("sm_90a", "store", 16, 128, 4 * 7),
        ("gfx942", "load", 4, 128, 2 * 31),
        ("gfx942", "load", 8, 128, 4 * 15),
        ("gfx942", "load", 16, 128, 8 * 7),
        ("gfx950", "load", 8, 128, 2 * 15),
        ("gfx950", "load", 16, 128, 4 * 7),
        ("gfx950", "store", 8, 128, 4 * 15),
    ],
)
def test_strides(target, instruction, size, stride, expected):
    assert conflicts(target, instruction, size, LANES * stride) == expected


@pytest.mark.parametrize(
    ("target", "instruction", "group"),
    [
        ("gfx942", "load", [32, 33, 34, 35, 52, 53, 54, 55]),
        ("gfx942", "store", range(32, 40)),
        ("gfx950", "load", [32, 33, 34, 35, 44, 45, 46, 47, *range(52, 60)]),
    ],
)
def test_the_lanes_that_are_served_with_lane_32(target, instruction, group):
    m = filled(target)
    zeros = m.value(TYPES[16], f"llvm.mlir.zero : {TYPES[16]}")
    for other in range(64):
        with m.when((m.thread == 32) | (m.thread == other)):
            pointer = m.shared.at(m.thread * 256).to(TYPES[16])
            m.load(pointer) if instruction == "load" else m.store(pointer, zeros)
    assert [other for other, access in enumerate(counted(m)) if access.conflicts] == list(group)[1:]


def test_an_access_is_as_wide_as_its_alignment():
    m = filled("gfx942")
    m.value("vector<4xi32>", f"llvm.load {m.shared.at(m.thread * 16)} {{alignment = 4}} : {SHARED} -> vector<4xi32>")
    assert counted(m)[0].conflicts == 4 * 2 * 3


def test_loops_are_told_apart():
    m = filled("gfx942")
    words = m.shared.to("i32")
    with m.loop(0, 3):
        m.load(words.at(m.thread * 2))
        with m.loop(0, 5) as i:
            m.load(words.at(m.thread * (i // 4 * 3 + 1)))
    outer, inner = counted(m)
    assert (outer.loop_depth, outer.executions, outer.conflicts) == (1, 3, 3 * 2)
    assert (inner.loop_depth, inner.executions, inner.conflicts) == (2, 15, 3 * 2 * 3)
    assert outer.location != inner.location


@pytest.mark.parametrize(("stride", "expected"), [(16, 0), (128, 4 * 7)])
def test_ldmatrix(stride, expected):
    m = filled("sm_90a")
    m.load_matrices(m.shared.at(m.thread * stride), 4)
    (access,) = counted(m)
    assert (access.instruction, access.bytes, access.conflicts) == ("ldmatrix", 16, expected)


@pytest.mark.parametrize(("stride", "expected"), [(8, 0), (16, 2)])
def test_transposing_read(stride, expected):
    m = filled("gfx950")
    m.read_transposed(m.shared.at(m.thread * stride))
    assert counted(m)[0].conflicts == expected
