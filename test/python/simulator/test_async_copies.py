"""cp.async, with its groups and its mbarrier arrivals."""

import numpy as np
import pytest

from .modules import SHARED, Module, aligned, reports

VALUES = aligned(np.arange(1, 257, dtype=np.int32))


def start_copy(m, source, words=4, first=0, ignore=None):
    """Each thread copies `words` of its own, to the same place in shared memory."""
    index = m.thread * words + first
    ignore = m.lift(0, "i1") if ignore is None else ignore
    m.emit(f"ptx.cp.async {m.shared.to('i32').at(index)}, {source.at(index)}, {4 * words}, {ignore}")


def commit(m):
    m.emit("nvvm.cp.async.commit.group")


def wait(m, pending=0):
    m.emit(f"nvvm.cp.async.wait.group {pending}")


@pytest.mark.parametrize("words", [1, 2, 4])
def test_an_ignored_source_gives_zeros_and_is_not_read(words):
    m, out = Module(), np.full(32 * words, -1, np.int32)
    start_copy(m, m.input(VALUES[: 20 * words]), words, ignore=m.thread >= 20)
    commit(m)
    wait(m)
    m.sync_warp()
    m.copy(m.shared.to("i32"), m.output(out), out.size, 32)
    m.run()
    np.testing.assert_array_equal(out, np.where(np.arange(out.size) < 20 * words, VALUES[: out.size], 0))


@pytest.mark.parametrize("loader", [0, 1])
def test_a_copy_of_what_another_item_stores(loader):
    m = Module(blocks=2)
    array = m.output(aligned(VALUES.copy()))
    with m.when(m.block == loader):
        start_copy(m, array)
        commit(m)
        wait(m)
    with m.when(m.block == 1 - loader):
        m.store(array.at(5), 0)
    with reports(f"overlapping items: one item loads byte 20 .*cp.async by block {loader}"):
        m.run()


@pytest.mark.parametrize(("group", "pending", "has_landed"), [(0, 1, True), (1, 1, False), (0, 2, False), (1, 0, True)])
def test_a_wait_covers_all_but_the_latest_groups(group, pending, has_landed):
    m, out = Module(), np.zeros(32, np.int32)
    source = m.input(VALUES)
    for first in (0, 128):
        start_copy(m, source, first=first)
        commit(m)
    wait(m, pending)
    m.store(m.output(out).at(m.thread), m.load(m.shared.to("i32").at(m.thread * 4 + 128 * group)))
    wait(m)
    if has_landed:
        m.run()
        np.testing.assert_array_equal(out, VALUES[128 * group :: 4][:32])
    else:
        with reports("copy in flight"):
            m.run()


def test_another_threads_copy_needs_a_barrier_after_the_wait():
    m = Module()
    start_copy(m, m.input(VALUES))
    commit(m)
    m.barrier()
    wait(m)
    m.load(m.shared.to("i32").at((m.thread ^ 1) * 4))
    with reports("copy in flight"):
        m.run()


def test_a_wait_misses_what_is_not_committed():
    m = Module()
    start_copy(m, m.input(VALUES))
    wait(m)
    with reports("early exit: .* a cp.async is still writing"):
        m.run()


def test_a_misaligned_source():
    m = Module()
    start_copy(m, m.input(VALUES[1:]))
    with reports("misaligned access"):
        m.run()


@pytest.mark.parametrize("tracks", [True, False])
def test_an_mbarrier_covers_only_the_copies_that_it_tracks(tracks):
    m, out = Module(), np.zeros(128, np.int32)
    full = m.mbarriers(2048, [32])
    m.barrier()
    start_copy(m, m.input(VALUES))
    if tracks:
        m.emit(f"nvvm.cp.async.mbarrier.arrive {full} : {SHARED}")
    m.arrive(full)
    m.wait(full, 0)
    m.copy(m.shared.to("i32"), m.output(out), out.size, 32)
    if tracks:
        m.run()
        np.testing.assert_array_equal(out, VALUES[:128])
    else:
        with reports("copy in flight"):
            m.run()
