"""Shuffles, matrix moves, named barriers and the register pool."""

import numpy as np
import pytest

from .modules import Module, reports

LANES = np.arange(32)


@pytest.mark.parametrize(
    ("kind", "offset", "clamp", "expected"),
    [
        ("bfly", 5, 31, LANES ^ 5),
        ("idx", 39, 31, np.full(32, 7)),
        ("idx", 1, 24 << 8 | 31, LANES // 8 * 8 + 1),
        ("up", 3, 0, np.where(LANES >= 3, LANES - 3, LANES)),
        ("down", 3, 16 << 8 | 31, np.where(LANES % 16 < 13, LANES + 3, LANES)),
    ],
)
def test_shuffle(kind, offset, clamp, expected):
    m, out = Module(threads=64), np.zeros(64, np.int32)
    operands = f"{m.lift(-1)}, {m.thread}, {m.lift(offset)}, {m.lift(clamp)}"
    m.store(m.output(out).at(m.thread), m.value("i32", f"nvvm.shfl.sync {kind} {operands} : i32 -> i32"))
    m.run()
    np.testing.assert_array_equal(out, np.concatenate([expected, expected + 32]))


def test_shuffle_from_a_lane_that_has_exited():
    m = Module()
    with m.when(m.thread < 16):
        m.op("%x = nvvm.shfl.sync bfly {}, {}, {}, {} : i32 -> i32", -1, 0, 16, 31)
    with reports("invalid instruction: it reads lane 16"):
        m.run()


def test_one_lane_of_each_warp_is_elected():
    m, out = Module(threads=96), np.zeros((3, 32), np.int32)
    m.store(m.output(out).at(m.thread), m.elect().cast("zext", "i32"))
    m.run()
    assert list(out.sum(axis=1)) == [1, 1, 1]


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("layout", ["row", "col"])
@pytest.mark.parametrize("loads", [True, False])
def test_matrix_moves(count, layout, loads):
    matrices = np.arange(count * 64, dtype=np.int16).reshape(count, 8, 8)
    fragments = (matrices if layout == "row" else matrices.transpose(0, 2, 1)).copy().view(np.int32).reshape(count, 32)
    in_memory = matrices.reshape(-1, 8)[::-1].copy()
    out = np.zeros_like(fragments if loads else in_memory)
    m = Module()
    source, target = m.input(in_memory if loads else fragments), m.output(out)
    # Rows lie in reverse order, and the lanes that address none point outside the memory.
    row = m.shared.at(m.thread * -16 + (8 * count - 1) * 16)
    if loads:
        m.copy(source, m.shared.to("i16"), in_memory.size, 32)
        m.sync_warp()
        for i, register in enumerate(m.load_matrices(row, count, layout)):
            m.store(target.at(m.thread + 32 * i), register)
    else:
        m.store_matrices(row, [m.load(source.at(m.thread + 32 * i)) for i in range(count)], layout)
        m.sync_warp()
        m.copy(m.shared.to("i16"), target, in_memory.size, 32)
    m.run()
    np.testing.assert_array_equal(out, fragments if loads else in_memory)


def test_an_aligned_instruction_needs_the_whole_warp():
    m = Module()
    with m.when(m.thread < 8):
        m.store_matrices(m.shared.at(m.thread * 16), [m.thread])
    with reports("invalid instruction: it takes a whole warp, but only 8"):
        m.run()


def test_lanes_at_different_barriers():
    m = Module()
    with m.when(m.thread < 8):
        m.sync_warp()
    m.barrier()
    with reports("deadlock.*warp barrier by threads 0-7 .*other lanes.*barrier.sync by threads 8-31"):
        m.run()


def handover(arriving=64, waiting=64, arrivals=1):
    m, out = Module(threads=96), np.zeros(32, np.int32)
    slot = m.shared.to("i32").at(m.thread % 32)
    with m.when(m.thread // 32 == 1):
        m.store(slot, m.thread)
        for _ in range(arrivals):
            m.op("nvvm.barrier.arrive id = {} number_of_threads = {}", 3, arriving)
    with m.when(m.thread // 32 == 2):
        m.op("nvvm.barrier id = {} number_of_threads = {}", 3, waiting)
        m.store(m.output(out).at(m.thread % 32), m.load(slot))
    m.run()
    return out


def test_a_named_barrier_joins_some_warps():
    np.testing.assert_array_equal(handover(), LANES + 32)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"arriving": 96, "waiting": 96}, "deadlock.*barrier 3, which has 64 of 96 threads"),
        ({"arriving": 96}, "invalid instruction: it counts 64 threads at barrier 3, where others count 96"),
        ({"arriving": 48}, "invalid instruction: 48 threads are not a number of warps"),
        ({"arriving": 32, "waiting": 32}, "shared-memory race"),
        ({"arrivals": 2}, "invalid instruction: the warp arrives at barrier 3 again"),
    ],
)
def test_a_named_barrier_miscounted(fault, message):
    with reports(message):
        handover(**fault)


def test_a_barrier_does_not_wait_for_threads_that_have_exited():
    m, out = Module(threads=128), np.zeros(40, np.int32)
    with m.when(m.thread < 40):
        m.store(m.shared.to("i32").at(m.thread), m.thread)
        m.barrier()
        m.store(m.output(out).at(m.thread), m.load(m.shared.to("i32").at((m.thread + 1) % 40)))
    m.run()
    np.testing.assert_array_equal(out, np.roll(np.arange(40), -1))


def split_registers(producer, consumer):
    m, out = Module(threads=384), np.zeros(384, np.int32)
    with m.when(m.thread < 256):
        m.emit(f"nvvm.setmaxregister increase {consumer}")
    with m.when(m.thread >= 256):
        m.emit(f"nvvm.setmaxregister decrease {producer}")
    m.store(m.output(out).at(m.thread), 1)
    m.run()
    return out


@pytest.mark.parametrize("split", [(40, 232), (24, 240)])
def test_register_budgets_that_fit(split):
    assert split_registers(*split).all()


def test_register_budgets_that_do_not_fit():
    with reports("deadlock.*setmaxnreg by threads .* 240 registers a thread, up from 168"):
        split_registers(40, 240)
    with reports("invalid instruction: it cannot increase 168 registers to 160"):
        split_registers(40, 160)
