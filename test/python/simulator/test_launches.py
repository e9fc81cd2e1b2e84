"""The simulator follows the launch plan."""

import signal

import numpy as np
import pytest

import tilewright as tw

from .modules import GLOBAL, Module, Value, reports, simulate


def with_scratch(zeroed, body):
    """Runs `body(m, scratch)` twice, as two kernels, and returns the two values that it gave."""
    m, out = Module(threads=1), np.zeros(2, np.int32)
    target = m.output(out)
    scratch = Value(m, m.parameter(f"bits64 {m.step('address 1')}", GLOBAL), GLOBAL, "i32")
    turn = Value(m, m.parameter("bits32 TURN", "i32"), "i32")
    first, second = m.step("constant 0"), m.step("constant 1")
    m.store(target.at(turn), body(m, scratch))
    launch = " ".join([f'kernel \\"k\\" blocks {m.blocks} {m.launch}', *m.passed])
    both = " ".join(launch.replace("TURN", turn) for turn in [first, second])
    simulate(m.text().replace(launch, f"scratch int32 [{m.blocks}] {'zeroed' * zeroed} {both}"), out)
    return list(out)


def exchange(update):
    def body(m, scratch):
        old = m.load(scratch)
        m.store(scratch, update(old))
        return old

    return body


def test_scratch_passes_from_one_kernel_to_the_next():
    assert with_scratch(True, exchange(lambda old: old ^ 7)) == [0, 7]
    assert with_scratch(False, exchange(lambda old: old + 3)) == [-1, 2]


def test_scratch_misused():
    with reports("scratch not zeroed"):
        with_scratch(True, exchange(lambda old: old + 1))
    with reports("out of bounds.*byte 4 of 'scratch 0'"):
        with_scratch(True, lambda m, scratch: m.load(scratch.at(1)))


def test_the_chip_has_three_multiprocessors():
    m, out = Module(threads=1), np.zeros(4, np.int32)
    m.blocks = m.step("multiprocessors")
    m.store(m.output(out).at(m.block), m.register("nctaid.x"))
    m.run()
    assert list(out) == [3, 3, 3, 0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("llvm.func @k", "llvm.func @other", "launches 'k', which the module does not define"),
        ("pass bits64", "pass bits32", "not what the plan passes"),
        ("pass bits64 %1", "", "has 1 parameters, but its plan passes 0"),
        ("threads 32", "threads 64", "requires 32 threads, but its plan starts 64"),
    ],
)
def test_a_plan_that_does_not_fit_its_kernel(old, new, message):
    m = Module()
    m.input(np.zeros(1, np.int32))
    with pytest.raises(tw.CompileError, match=message):
        simulate(m.text().replace(old, new), *m.arrays)


def test_too_much_shared_memory():
    Module(shared=232448).run()
    with reports("invalid launch"):
        Module(shared=232449).run()


def test_a_signal_stops_a_run():
    m, rounds = Module(threads=1024), np.zeros(1024, np.int32)
    slot = m.output(rounds).at(m.thread)
    with m.loop(0, 2**30) as i:
        m.store(slot, i)
        m.barrier()

    def stop_once_running(*_):
        if rounds.any():
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGVTALRM, stop_once_running)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.01)
    try:
        with pytest.raises(KeyboardInterrupt):
            m.run()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
