"""Tensor copies, alone and in clusters."""

import numpy as np
import pytest

from .modules import BF16, Module, aligned, reports


def numbered(*shape, dtype=np.int16):
    return aligned(np.arange(1, np.prod(shape) + 1).astype(dtype).reshape(shape))


def swizzled(box, width):
    """As the PTX ISA draws it: each 128-byte line permutes its 16-byte units, by its number."""
    lines = box.reshape(-1, 8, 16 // box.itemsize)
    return np.stack([line[np.arange(8) ^ i % max(width // 16, 1)] for i, line in enumerate(lines)]).reshape(box.shape)


def load_box(tensor, box, origin, swizzle=0, offset=0):
    m, out = Module(), np.zeros(box, tensor.dtype)
    full = m.mbarriers(4088, [1])
    m.barrier()
    with m.when(m.elect()):
        m.expect(full, out.nbytes)
        m.bulk_load(m.shared.at(offset), m.tensor_map(tensor, box, swizzle), origin, full)
    m.wait(full, 0)
    m.copy(m.shared.at(offset).to("i16"), m.output(out), out.size, 32)
    m.run()
    return out


@pytest.mark.parametrize("swizzle", [0, 32, 64, 128])
@pytest.mark.parametrize("origin", [(0, 0), (-3, -8), (9, 64), (40, 0)])
def test_a_load_swizzles_and_fills_with_zeros(swizzle, origin):
    tensor, columns = numbered(20, 80)[:, :75], (swizzle or 48) // 2
    expected = np.pad(tensor, 64)[64 + origin[0] :, 64 + origin[1] :][:16, :columns]
    np.testing.assert_array_equal(load_box(tensor, (16, columns), origin, swizzle), swizzled(expected, swizzle))


def test_a_box_of_five_axes():
    tensor = numbered(3, 2, 4, 3, 16)
    expected = np.pad(tensor, (0, 2))[1:3, 1:3, 1:4, 2:3, 8:16]
    np.testing.assert_array_equal(load_box(tensor, (2, 2, 3, 1, 8), (1, 1, 1, 2, 8)), expected)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"origin": (0, 4)}, "misaligned access: the box starts at byte 8"),
        ({"offset": 64}, "misaligned access.*128 bytes"),
        ({"offset": 3968}, "out of bounds"),
        ({"offset": 3840}, "mbarrier overwritten"),
        ({"origin": (0,)}, "invalid instruction: it has 1 coordinates for a tensor map of rank 2"),
        ({"swizzle": 128}, "invalid instruction: a box that is narrower than its swizzle"),
    ],
)
def test_a_load_that_breaks_a_rule(fault, message):
    with reports(message):
        load_box(numbered(8, 16), (8, 16), **{"origin": (0, 0), **fault})


@pytest.mark.parametrize("loader", [0, 1])
def test_a_load_of_what_another_item_stores(loader):
    m, tensor = Module(blocks=2), numbered(8, 16)
    full = m.mbarriers(4088, [1])
    m.barrier()
    with m.when(m.block == loader):
        with m.when(m.elect()):
            m.expect(full, tensor.nbytes)
            m.bulk_load(m.shared, m.tensor_map(tensor, tensor.shape), (0, 0), full)
        m.wait(full, 0)
    with m.when(m.block == 1 - loader):
        m.store(m.output(tensor).to("i32").at(5), 0)
    with reports(f"overlapping items: one item loads byte 20 .*bulk load by block {loader}"):
        m.run()


def store_box(tensor, contents, origin, swizzle=0, add=False, blocks=1):
    m = Module(blocks=blocks)
    # Blocks that store the same values do not race.
    each = [contents if add else contents + block for block in range(blocks)]
    own = m.input(np.stack(each)).at(m.block * contents.size)
    m.copy(own.to("i16"), m.shared.to("i16"), contents.nbytes // 2, 32)
    m.fence_proxy()
    m.sync_warp()
    with m.when(m.elect()):
        m.bulk_store(m.tensor_map(tensor, contents.shape, swizzle, store=True), origin, m.shared, add)
        m.bulk_wait()
    m.run()


@pytest.mark.parametrize("swizzle", [0, 32, 64, 128])
def test_a_store_unswizzles_and_clips(swizzle):
    memory, box = aligned(np.zeros((12, 32), np.int16)), numbered(8, (swizzle or 48) // 2)
    store_box(memory[:10, :24], swizzled(box, swizzle), (5, 16), swizzle)
    expected = np.zeros_like(memory)
    expected[5:10, 16:24] = box[:5, :8]
    np.testing.assert_array_equal(memory, expected)


def test_a_store_that_breaks_a_rule():
    memory, box = numbered(8, 32), numbered(8, 32)
    with reports("out of bounds: the 16 bytes at byte 32 of"):
        store_box(memory[:, :20], box, (0, 0))
    with reports("invalid instruction: a store cannot start at coordinate -1"):
        store_box(memory, box, (-1, 0))
    with reports("overlapping items"):
        store_box(memory, box, (0, 0), blocks=2)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, BF16, np.int32, np.uint64])
def test_blocks_add_to_one_box(dtype):
    tensor = numbered(2, 16, dtype=dtype)
    store_box(tensor, tensor.copy(), (0, 0), add=True, blocks=4)
    np.testing.assert_array_equal(tensor, numbered(2, 16, dtype=dtype) * dtype(5))


def store_then_load_back(read_only):
    m, tensor, out = Module(threads=1), numbered(8), np.zeros(1, np.int16)
    m.store(m.shared.to("i128"), 9)
    m.fence_proxy()
    m.bulk_store(m.tensor_map(tensor, (8,), store=True), (0,), m.shared)
    m.bulk_wait(read=read_only)
    m.store(m.output(out), m.load(m.input(tensor)))
    m.run()
    return out[0]


def test_waiting_for_a_stores_read_does_not_cover_its_write():
    assert store_then_load_back(read_only=False) == 9
    with reports("global-memory race.*bulk store"):
        store_then_load_back(read_only=True)


def store_then_bulk_load(fence):
    m, tensor = Module(threads=1), numbered(8)
    full = m.mbarriers(128, [1])
    m.store(m.output(tensor), 9)
    fence(m)
    m.expect(full, 16)
    m.bulk_load(m.shared, m.tensor_map(tensor, (8,)), (0,), full)
    m.wait(full, 0)
    m.run()


def test_a_fence_for_shared_memory_does_not_cover_global_memory():
    store_then_bulk_load(lambda m: m.emit("nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}"))
    with reports("missing proxy fence: byte 0 of 'a0'"):
        store_then_bulk_load(Module.fence_proxy)


def multicast(start=Module.sync_cluster, drains=True, waits=2):
    """Each block of a pair loads one row for both, four times into one slot."""
    tensor, out = numbered(8, 64), np.zeros((4, 4, 128), np.int16)
    m = Module(blocks=4, cluster=2)
    rows, target, rank = m.tensor_map(tensor, (1, 64)), m.output(out), m.register("cluster.ctarank")
    full = m.mbarriers(1024, [1, waits])
    empty = full.at(1)
    start(m)
    with m.loop(0, 4) as step:
        with m.when(m.elect()):
            m.wait(empty, (step + 1) % 2)
            m.expect(full, 256)
            m.bulk_load(m.shared.at(rank * 128), rows, (step * 2 + rank, 0), full, multicast=3)
        m.wait(full, step % 2)
        m.copy(m.shared.to("i16"), target.at((m.block * 4 + step) * 128), 128, 32)
        m.fence_proxy()
        m.sync_warp()
        with m.when(m.thread < waits):
            m.arrive(m.peer(empty, rank ^ m.thread))
    if drains:
        m.wait(empty, 1)
    m.run()
    np.testing.assert_array_equal(out, np.broadcast_to(tensor.reshape(4, 128), out.shape))


def test_multicast_with_remote_arrivals():
    multicast()
    multicast(start=lambda m: m.emit("nvvm.cluster.arrive.relaxed\nnvvm.cluster.wait"))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"start": Module.barrier}, "shared-memory race.*no barrier after its initialization"),
        ({"start": lambda m: m.emit("nvvm.cluster.wait")}, "deadlock.*the cluster's barrier, which has 0 of 64"),
        ({"drains": False}, "early exit.*mbarrier.arrive"),
        ({"waits": 1}, "(copy in flight|wrong byte count)"),
    ],
)
def test_multicast_broken(fault, message):
    with reports(message):
        multicast(**fault)


def read_next_block(finish):
    m, out = Module(threads=1, blocks=8, cluster=4), np.zeros(8, np.int32)
    slot = m.shared.to("i32")
    m.store(slot, m.block + 100 * m.register("clusterid.x"))
    m.sync_cluster()
    following = (m.register("cluster.ctarank") + 1) % m.register("cluster.nctarank")
    m.store(m.output(out).at(m.block), m.load(m.peer(slot, following)))
    finish(m)
    m.run()
    return list(out)


def test_a_block_must_outlive_reads_of_its_memory():
    assert read_next_block(Module.sync_cluster) == [1, 2, 3, 0, 105, 106, 107, 104]
    with reports("early exit"):
        read_next_block(Module.barrier)


def test_a_block_must_outlive_its_loads():
    m = Module(threads=1)
    full = m.mbarriers(128, [1])
    m.expect(full, 16)
    m.bulk_load(m.shared, m.tensor_map(numbered(8), (8,)), (0,), full)
    with reports("early exit: block 0 can exit while a bulk load is still writing"):
        m.run()
