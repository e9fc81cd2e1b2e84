"""Ordinary loads, stores and atomics."""

import numpy as np
import pytest

import tilewright as tw

from .modules import GLOBAL, SHARED, Module, aligned, reports


def test_a_race_names_its_lines_roles_and_buffer():
    m = Module(
        threads=64,
        attributes='tile.roles = [{name = "producer", warps = 1}, {name = "consumer", warps = 1}], '
        'tile.shared_map = [{name = "the partials", offset = 64, bytes = 128}]',
    )
    slot = m.shared.at(72)
    with m.when(m.thread == 3):
        m.emit(f'%x = llvm.load {slot} : {SHARED} -> i32 loc("k.py":12:5)')
    with m.when(m.thread == 40):
        m.emit(f'llvm.store {m.thread}, {slot} : i32, {SHARED} loc("k.py":11:9)')
    with pytest.raises(tw.SimulationError) as caught:
        m.run()
    assert str(caught.value).splitlines() == [
        "shared-memory race: byte 8 of the partials is accessed by two threads with no barrier between them",
        "  k.py:11:9: store by thread 40 (consumer) of block 0",
        "  k.py:12:5: load by thread 3 (producer) of block 0",
    ]


def rotate(space, before_read, before_write, threads=64):
    """Each thread takes its neighbour's byte, three times over."""
    m, out = Module(threads=threads), np.zeros(threads, np.int8)
    target = m.output(out)
    memory = m.shared if space == SHARED else target
    m.store(memory.at(m.thread), m.thread.cast("trunc", "i8"))
    with m.loop(0, 3):
        before_read(m)
        value = m.load(memory.at((m.thread + 1) % threads))
        before_write(m)
        m.store(memory.at(m.thread), value)
    m.store(target.at(m.thread), m.load(memory.at(m.thread)))
    m.run()
    np.testing.assert_array_equal(out, np.roll(np.arange(threads), -3))


def shuffle(m):
    m.op("%x = nvvm.shfl.sync idx {}, {}, {}, {} : i32 -> i32", -1, 0, 0, 31)


@pytest.mark.parametrize(("space", "race"), [(SHARED, "shared-memory race"), (GLOBAL, "global-memory race")])
def test_only_barriers_order_accesses(space, race):
    rotate(space, Module.barrier, Module.barrier)
    rotate(space, Module.sync_warp, Module.sync_warp, threads=32)
    for syncs in [(Module.barrier, id), (id, Module.barrier), (Module.barrier, Module.sync_warp)]:
        with reports(race):
            rotate(space, *syncs)
    with reports(race):
        rotate(space, Module.sync_warp, shuffle, threads=32)


def test_no_reader_is_forgotten_among_many():
    m = Module(threads=128)
    with m.when(m.thread == 0):
        m.store(m.shared, 1)
    with m.loop(0, 5):
        m.barrier()
        m.load(m.shared)
    with m.when(m.thread >= 32):
        m.op("nvvm.barrier id = {} number_of_threads = {}", 1, 96)
        with m.loop(0, 20):
            m.load(m.shared)
            m.op("nvvm.barrier id = {} number_of_threads = {}", 1, 96)
        with m.when(m.thread == 127):
            m.store(m.shared, 2)
    with reports(r"shared-memory race.*load by thread [12]?\d "):
        m.run()


def test_a_read_of_one_unwritten_byte():
    m = Module(threads=3)
    m.store(m.shared.at(m.thread), 1)
    m.barrier()
    m.load(m.shared.to("i32"))
    with reports("unwritten shared memory"):
        m.run()


@pytest.mark.parametrize(
    ("offset", "message"), [(4096, "out of bounds"), (-16, "out of bounds"), (8, "misaligned access")]
)
def test_a_stray_shared_access(offset, message):
    m = Module(threads=1)
    m.load(m.shared.at(offset).to("vector<4xf32>"))
    with reports(message):
        m.run()


def test_a_misaligned_global_vector():
    m = Module(threads=1)
    m.load(m.input(aligned(np.zeros(8, np.float32))).at(2).to("vector<4xf32>"))
    with reports("misaligned access: byte 8 of 'a0' is not aligned to 16"):
        m.run()


def test_a_vector_of_three_ends_with_its_array():
    m, out = Module(threads=1), aligned(np.zeros(3, np.int32))
    m.store(m.output(out), m.load(m.input(aligned(np.array([1, 2, 3], np.int32))).to("vector<3xi32>")))
    m.run()
    assert list(out) == [1, 2, 3]


def read_element(view, offset):
    m = Module(threads=1)
    m.load(m.input(view).at(offset))
    m.run()


@pytest.mark.parametrize(
    ("shape", "strides"),
    [((2, 3), (5, 1)), ((3, 2), (-4, 2)), ((3, 3), (3, 2)), ((2, 2, 2), (0, -1, 7)), ((0, 3), (3, 1)), ((), ())],
)
def test_an_array_is_its_elements_and_not_its_gaps(shape, strides):
    view = np.lib.stride_tricks.as_strided(np.zeros(40, np.int16)[20:], shape, [2 * each for each in strides])
    elements = {int(np.dot(index, strides)) for index in np.ndindex(shape)}
    for offset in range(min(elements, default=0) - 1, max(elements, default=0) + 2):
        if offset in elements:
            read_element(view, offset)
        else:
            with reports(f"out of bounds: the 2 bytes at byte {2 * offset} of 'a0'"):
                read_element(view, offset)


def test_a_store_to_an_input():
    m = Module(threads=1)
    m.store(m.input(np.zeros(1, np.int32)), 1)
    with reports("out of bounds.*read-only"):
        m.run()


def test_two_blocks_store_to_one_element():
    m = Module(threads=1, blocks=5)
    m.store(m.output(np.zeros(4, np.int32)).at(m.block % 4), m.block)
    with reports("overlapping items: two items store to byte 0 of 'a0'.*block 0.*block 4"):
        m.run()


def test_two_items_of_one_block_store_to_one_element():
    m = Module(threads=1)
    out = m.output(np.zeros(2, np.int32))
    with m.loop(0, 3) as item:
        m.begin_item(item)
        m.store(out.at(item % 2), item)
    with reports("overlapping items.*item 0.*item 2"):
        m.run()


def test_a_scatter_may_repeat_an_element():
    m, out = Module(), np.zeros(2, np.int32)
    m.store(m.output(out).at(m.thread % 2), m.thread + 2)
    m.run()
    assert out.min() >= 2
    assert list(out % 2) == [0, 1]


def test_atomics():
    m = Module(threads=64, blocks=7)
    counter, tickets, total = np.zeros(1, np.int32), np.zeros(448, np.int32), np.zeros(1, np.float16)
    ticket = m.value("i32", f"llvm.atomicrmw add {m.output(counter)}, {m.lift(1)} monotonic : {GLOBAL}, i32")
    m.emit(
        f"%x = llvm.cmpxchg {m.output(tickets).at(ticket)}, {m.lift(0)}, {m.lift(5)} acq_rel acquire : {GLOBAL}, i32"
    )
    m.emit(f"%y = llvm.atomicrmw fadd {m.output(total)}, {m.lift(0.5, 'f16')} monotonic : {GLOBAL}, f16")
    m.run()
    assert (counter[0], total[0], set(tickets)) == (448, 224, {5})


def test_a_spinning_block_lets_another_run():
    m, flag = Module(threads=1, blocks=2), np.zeros(1, np.int32)
    pointer = m.output(flag)
    m.emit("llvm.br ^spin\n^spin:")
    seen = m.value("i32", f"llvm.atomicrmw max {pointer}, {m.block} monotonic : {GLOBAL}, i32")
    m.emit(f"llvm.cond_br {seen == 0}, ^spin, ^done\n^done:")
    m.run()
    assert flag[0] == 1


def look_up_in_private_table(size):
    m, out = Module(), np.zeros(32, np.int32)
    table = m.value("!llvm.ptr", f"llvm.alloca {m.lift(4)} x i32 : (i32) -> !llvm.ptr").to("i32")
    for i in range(4):
        m.store(table.at(i), m.thread * i)
    m.barrier()
    m.store(m.output(out).at(m.thread), m.load(table.at(m.thread % size)))
    m.run()
    return out


def test_private_memory():
    np.testing.assert_array_equal(look_up_in_private_table(4), np.arange(32) * (np.arange(32) % 4))
    with reports("out of bounds"):
        look_up_in_private_table(5)
