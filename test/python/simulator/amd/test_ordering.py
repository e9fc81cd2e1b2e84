"""Barriers, fences and signals in LDS."""

import numpy as np
import pytest

from ..modules import SHARED, reports
from .modules import LANES, AmdModule

RACE = "shared-memory race"


def trade(synchronize, distance=64):
    m = AmdModule(threads=128)
    words = m.shared.to("i32")
    m.store(words.at(m.thread), m.thread)
    synchronize(m)
    out = m.collect(m.load(words.at(m.thread ^ distance)))
    m.run()
    np.testing.assert_array_equal(out, np.arange(128) ^ distance)


def test_barriers_with_fences_order_memory():
    trade(AmdModule.barrier)
    trade(lambda m: m.emit("rocdl.barrier"))


@pytest.mark.parametrize(
    ("before", "after", "scope"),
    [
        (None, None, "workgroup"),
        ("release", None, "workgroup"),
        (None, "acquire", "workgroup"),
        ("acquire", "release", "workgroup"),
        ("release", "acquire", "wavefront"),
    ],
)
def test_a_barrier_without_its_fences_does_not(before, after, scope):
    def synchronize(m):
        if before:
            m.fence(before, scope)
        m.emit("rocdl.s.barrier")
        if after:
            m.fence(after, scope)

    with reports(RACE):
        trade(synchronize)


def test_a_wave_barrier_orders_one_wave():
    trade(AmdModule.sync_warp, distance=32)
    with reports(RACE):
        trade(AmdModule.sync_warp)


def test_a_barrier_that_half_a_wave_skips():
    m = AmdModule()
    with m.when(m.thread < 32):
        m.barrier()
    m.first_lane(m.thread)
    with reports("deadlock.*s_barrier by threads 0-31.*v_readfirstlane by threads 32-63"):
        m.run()


class Signals(AmdModule):
    """Two waves, and two counters at the start of LDS."""

    def __init__(self, arrival="release", polling="acquire", uniform=False, **launch):
        super().__init__(threads=128, **launch)
        self.arrival, self.polling, self.uniform = arrival, polling, uniform
        self.words = self.shared.to("i32")
        with self.when(self.thread < 2):
            self.store(self.words.at(self.thread), 0)
        self.barrier()

    def arrive(self, counter):
        self.sync_warp()
        if self.arrival == "fence":
            self.fence("release")
        with self.when(self.thread % 64 == 0):
            ordering = self.arrival.replace("fence", "monotonic")
            operands = f"{self.words.at(counter)}, {self.lift(1)}"
            self.value("i32", f'llvm.atomicrmw add {operands} syncscope("workgroup") {ordering} : {SHARED}, i32')

    def poll(self, counter):
        ordering = self.polling.replace("fence", "monotonic")
        text = f'llvm.load {self.words.at(counter)} atomic syncscope("workgroup") {ordering} {{alignment = 4}}'
        return self.value("i32", f"{text} : {SHARED} -> i32")

    def wait(self, counter, count):
        label = f"^spin{next(self.numbers)}"
        self.emit(f"llvm.br {label}\n{label}:\nrocdl.s.sleep 1")
        seen = self.first_lane(self.poll(counter)) if self.uniform else self.poll(counter)
        self.emit(f"llvm.cond_br {seen < count}, {label}, {label}end\n{label}end:")
        if self.polling == "fence":
            self.fence("acquire")


def hand_over(items=6, produced=6, waits_for_room=True, **options):
    """Wave 0 passes rows to wave 1 through one slot."""
    m = Signals(**options)
    full, empty, slot = 0, 1, m.words.at(64)
    out = np.zeros((items, 64), np.int32)
    rows = m.output(out)
    with m.when(m.thread < 64), m.loop(0, produced) as i:
        if waits_for_room:
            m.wait(empty, i)
        m.store(slot.at(m.thread), m.thread + i * 64)
        m.arrive(full)
    with m.when(m.thread >= 64), m.loop(0, items) as i:
        m.wait(full, i + 1)
        m.store(rows.at(i * 64 + m.thread % 64), m.load(slot.at(m.thread % 64 ^ 63)))
        m.arrive(empty)
    m.run()
    np.testing.assert_array_equal(out, np.arange(items)[:, None] * 64 + LANES[::-1])


@pytest.mark.parametrize(("arrival", "polling"), [("release", "acquire"), ("fence", "fence"), ("acq_rel", "seq_cst")])
def test_signals_order_memory(arrival, polling):
    hand_over(arrival=arrival, polling=polling)


def test_one_lane_can_poll_for_its_wave():
    hand_over(polling="fence", uniform=True)


@pytest.mark.parametrize("fault", [{"arrival": "monotonic"}, {"polling": "monotonic"}, {"waits_for_room": False}])
def test_signals_that_order_too_little(fault):
    with reports(RACE):
        hand_over(**fault)


@pytest.mark.parametrize("options", [{}, {"polling": "fence", "uniform": True}])
def test_a_spin_that_cannot_end_is_a_deadlock(options):
    with reports("deadlock.*exited: threads 0-63.*load by threads? 64.* for a change to shared byte 0"):
        hand_over(produced=5, **options)


def test_a_spin_that_gives_up_is_none():
    m = Signals()
    with m.loop(0, 100):
        m.poll(0)
    out = m.collect(m.thread)
    m.run()
    np.testing.assert_array_equal(out, np.arange(128))
