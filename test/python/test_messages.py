"""`assert` and `print` in the grid."""

import ctypes
import inspect

import numpy as np
import pytest

import tilewright as tw
from samples import assert_equal, integers, padded, poisoned


@tw.kernel
def checked_copy(x, out):
    for i in tw.grid(x.shape[0]):
        assert (x[i, :40] >= 0).all(), "a row is negative"
        out[i, :40] = x[i, :40]


def test_an_assertion_that_holds(device):
    x, out = integers((3, 40), low=0), poisoned((3, 40))
    device.run(checked_copy, x, out)
    assert_equal(out, x)


def test_an_assertion_that_fails():
    x, out = integers((3, 40)), poisoned((3, 40))
    line = inspect.getsourcelines(checked_copy.__wrapped__)[1] + 3
    with pytest.raises(ValueError, match=rf"test_messages\.py:{line}.*assertion failed: a row is negative"):
        checked_copy(x, out)
    report = rf"(?s)assertion failed.*a row is negative.*test_messages\.py:{line}"
    with tw.simulate("sm_90a"), pytest.raises(tw.SimulationError, match=report):
        checked_copy(x, out)
    assert np.isnan(out).all()
    assert "__assertfail" in checked_copy.compile(x, out, target="sm_90a").asm


def test_assert_false_marks_a_path_that_is_never_taken():
    @tw.kernel
    def classify(x):
        for i in tw.grid(x.shape[0]):
            if x[i] in range(2, 9, 3) or x[i] in {0, 1}:
                x[i] = 1
            else:
                assert False, "no such class"  # noqa: B011, PT015

    classify(np.int32([0, 1, 2, 5, 8]))
    for stray in (-1, 3, 11):
        with pytest.raises(ValueError, match="no such class"):
            classify(np.int32([stray]))


def test_an_assertion_beside_wgmma_makes_no_call():
    @tw.kernel
    def square(x, out):
        for i in tw.grid(x.shape[0]):
            assert i < 100
            out[i, :64, :64] = x[i, :64, :64] @ x[i, :64, :64]

    x = np.zeros((2, 64, 64), np.float16)
    compiled = square.compile(x, x.copy(), target="sm_90a")
    assert "trap;" in compiled.asm
    assert "call" not in compiled.asm
    assert any("without a message" in remark for remark in compiled.remarks)


@tw.kernel
def show(x):
    for i in tw.grid(2):
        if i == 1:
            print("%d of", x.shape, -i, x[:2, :2], x[0, 0].astype(tw.uint64) - 2, sep=": ")
            print("only once")
            print(f"{'row'!r:>6} {i} of {x.shape} holds {x[i, :2]}", f"{0.5:.2f}")
            print(tw.arange(40))


def test_print(device, capfd):
    device.run(show, padded([[1.5, 2], [np.inf, -4]], np.float32))
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out.splitlines() == [
        f"%d of: (2, 2): -1: [[1.5 2] [inf -4]]: {2**64 - 1}",
        "only once",
        " 'row' 1 of (2, 2) holds [inf -4] 0.50",
        f"[{' '.join(map(str, range(40)))}]",
    ]


def test_print_calls_the_driver_with_64_bit_conversions():
    ptx = show.compile(np.zeros((2, 2), np.float32), target="sm_90a").asm
    assert "vprintf" in ptx
    assert ", ".join(map(str, b"%%d of: (%lld, %lld): %lld: [[%g %g] [%g %g]]: %llu\n")) in ptx
