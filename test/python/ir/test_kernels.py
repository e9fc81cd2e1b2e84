"""Whole kernels in the interpreter: memory, control flow, grids and what it refuses."""

import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import tilewright as tw
from tilewright import _compiler

from .running import DTYPES, run

PRELUDE = """
!ints = !tile.array<?xi32>
!table = !tile.array<?x?xi32>
"""
CONSTANTS = """
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
"""


def kernel(parameters, body):
    return f"{PRELUDE} func.func @kernel({parameters}) {{ {CONSTANTS} {body}\n return }}"


@pytest.mark.parametrize("depth", [0, 72])
def test_ragged_matmul(depth):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-1, 2, (rows, 80)).astype(DTYPES["bf16"])[:, :depth] for rows in (130, 264))
    c = np.full((130, 264), np.nan, a.dtype)
    run((Path(__file__).parents[2] / "Inputs/matmul.mlir").read_text(), a, b.T, c)
    np.testing.assert_array_equal(c.astype(int), a.astype(int) @ b.astype(int).T)


@pytest.mark.parametrize("origin", [-(2**63), -9, -2, 0, 3, 6, 2**63 - 1])
@pytest.mark.parametrize("stop", [-(2**63), 4, 2**63 - 1])
def test_a_window_stays_in_its_array(origin, stop):
    ir = kernel(
        "%a: !ints, %out: !ints, %origin: i64, %stop: i64",
        """
        %four = arith.constant 4 : i64
        %fill = arith.constant -1 : i32
        %marks = arith.constant dense<99> : tensor<4xi32>
        %mask = arith.constant dense<[true, true, false, true]> : tensor<4xi1>
        tile.grid () in () {
          %x = tile.load %a[span(%origin, 4, %stop)] fill %fill : i32 : !ints -> tensor<4xi32>
          tile.store %x, %out[span(%c0, 4, %four)] : tensor<4xi32> -> !ints
          tile.store %marks, %a[span(%origin, 4, %stop)] where %mask : tensor<4xi1> : tensor<4xi32> -> !ints
        }""",
    )
    memory, out = np.arange(30, dtype=np.int32), np.zeros(4, np.int32)
    expected = memory.copy()
    view = np.s_[20:8:-2]
    run(ir, memory[view], out, origin, stop)
    for lane, position in enumerate(range(origin, origin + 4)):
        is_inside = 0 <= position < min(6, stop)
        assert out[lane] == (expected[view][position] if is_inside else -1)
        if is_inside and lane != 2:
            expected[view][position] = 99
    np.testing.assert_array_equal(memory, expected)


def test_gather_and_scatter():
    ir = kernel(
        "%a: !table, %out: !ints",
        """
        %rows = arith.constant dense<[2, -1, 0, 3, 1]> : tensor<5xi64>
        %places = arith.constant dense<[0, 1, 0, 2, 9]> : tensor<5xi64>
        tile.grid () in () {
          %x = tile.gather %a[%rows, %c1 : tensor<5xi64>, i64] fill %one : i32 : !table -> tensor<5xi32>
          tile.scatter atomic add %x, %out[%places : tensor<5xi64>] : tensor<5xi32> -> !ints
        }""",
    )
    out = np.zeros(4, np.int32)
    run(ir, np.int32([[0, 10], [0, 20], [0, 30]]), out)
    assert out.tolist() == [40, 1, 1, 0]


def test_atomics_hold_across_items_and_calls():
    ir = kernel(
        "%out: !ints, %n: i64",
        """
        tile.grid (%i, %j) in (%n, %n) {
          tile.store atomic add %one, %out[%c0] : i32 -> !ints
        }""",
    )
    out = np.zeros(1, np.int32)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: run(ir, out, n), [300, 300, 300, 0, -5]))
    assert out[0] == 3 * 300**2


@pytest.mark.parametrize(("start", "stop", "step"), [(0, 0, 1), (5, 0, 1), (-3, 8, 2), (2**31 - 9, 2**31 - 1, 5)])
def test_a_loop_swaps_what_it_carries(start, stop, step):
    ir = kernel(
        "%out: !ints, %start: i32, %stop: i32, %step: i32",
        """
        tile.grid () in () {
          %r:2 = scf.for %i = %start to %stop step %step iter_args(%a = %zero, %b = %one) -> (i32, i32) : i32 {
            %next = arith.xori %a, %i : i32
            scf.yield %b, %next : i32, i32
          }
          tile.store %r#0, %out[%c0] : i32 -> !ints
          tile.store %r#1, %out[%c1] : i32 -> !ints
        }""",
    )
    out, a, b = np.zeros(2, np.int32), 0, 1
    run(ir, out, start, stop, step)
    for i in range(start, stop, step):
        a, b = b, a ^ i
    assert out.tolist() == [a, b]


QUEUE = kernel(
    "%out: !ints, %slack: i32",
    """
    %n = tile.dim %out, 0 : !ints
    %blocks = tile.multiprocessors
    %draws = arith.addi %n, %blocks : i64
    %narrow = arith.trunci %draws : i64 to i32
    %last = arith.subi %narrow, %slack : i32
    %queue = tile.scratch zeroed (%c1) : !ints
    %staged = tile.scratch (%c1, %n) : !table
    tile.grid (%block) in (%blocks) {
      scf.while : () -> i64 {
        %ticket = tile.ticket %queue until %last : !ints
        %item = arith.extsi %ticket : i32 to i64
        %is_work = arith.cmpi slt, %item, %n : i64
        scf.condition(%is_work) %item : i64
      } do {
      ^body(%item: i64):
        %number = arith.trunci %item : i64 to i32
        tile.begin_item %number
        tile.store %number, %staged[%c0, %item] : i32 -> !table
        scf.yield
      }
    }
    tile.grid (%i) in (%n) {
      %x = tile.load %staged[%c0, %i] : !table -> i32
      tile.store %x, %out[%i] : i32 -> !ints
    }""",
)


@pytest.mark.parametrize("items", [0, 1, 1000])
def test_a_queue_feeds_one_grid_and_scratch_the_next(items):
    out = np.full(items, -1, np.int32)
    run(QUEUE, out, 1)
    np.testing.assert_array_equal(out, np.arange(items))


def test_the_items_that_a_block_begins_are_checked_against_each_other():
    with pytest.raises(
        tw.SimulationError, match=r"(?s)two items store to byte 0 of a scratch array(?=.*item 0).*item 1"
    ):
        run(QUEUE.replace("%number, %staged[%c0, %item]", "%number, %staged[%c0, %c0]"), np.zeros(2, np.int32), 1)


def test_zeroed_scratch_must_be_left_zero():
    with pytest.raises(ValueError, match="must leave zeros"):
        run(QUEUE, np.zeros(5, np.int32), 0)


def test_a_requirement_comes_before_every_grid():
    ir = kernel(
        "%out: !ints, %n: i64",
        """
        tile.grid () in () {
          tile.store %one, %out[%c0] : i32 -> !ints
        }
        %is_positive = arith.cmpi sgt, %n, %c0 : i64
        tile.require %is_positive, "n is too small" """,
    )
    out = np.zeros(1, np.int32)
    with pytest.raises(ValueError, match="n is too small"):
        run(ir, out, 0)
    assert out[0] == 0
    run(ir, out, 1)
    assert out[0] == 1


@pytest.mark.parametrize(
    ("body", "n", "error", "message"),
    [
        ("scf.for %i = %c0 to %c1 step %n : i64 {}", 0, ValueError, "expected a positive step, but got 0"),
        ("tile.grid (%i, %j) in (%n, %n) {}", 2**32, ValueError, "2\\^63 items"),
        ("%s = tile.scratch (%n, %n) : !table", 2**32, RuntimeError, "not enough memory"),
        ("tile.grid () in () {}", 0.5, ValueError, "'n' must be an integer"),
    ],
)
def test_errors_at_run_time(body, n, error, message):
    with pytest.raises(error, match=message):
        run(kernel('%n: i64 {tile.name = "n"}', body), n)


@pytest.mark.parametrize(
    ("ir", "message"),
    [
        ("", "expected one kernel in the module, but got 0"),
        ("func.func private @f() func.func private @g()", "expected one kernel in the module, but got 2"),
        ("func.func private @f()", "expected a kernel's body to be one block, but got 0"),
        ("func.func @f(%x: i32) -> i32 { return %x : i32 }", "expected a kernel to return nothing"),
        ("func.func @f(%x: tensor<4xf32>) { return }", "expected argument 0 to be an array or a scalar"),
        (kernel("", "llvm.intr.trap"), "cannot run 'llvm.intr.trap'"),
        (kernel("%x: f32", "%y = arith.truncf %x upward : f32 to f16"), "cannot run this form of 'arith.truncf'"),
        (kernel("", "%x = arith.constant 1 : i128"), "no values of type 'i128'"),
        (kernel("", "%x = tile.iota 0 : tensor<65536x65536xi32>"), "expected a tile of at most 16777216 elements"),
    ],
)
def test_errors_at_creation(ir, message):
    with pytest.raises(tw.CompileError, match=rf"<kernel>:\d+:\d+: error: .*{message}"):
        _compiler.Interpreter(ir)


def test_signature():
    ir = kernel(
        '%a: !tile.array<?x?xui16, contiguous = 0, whole> {tile.name = "a"}, %b: !ints, %s: bf16',
        """
        %n = tile.dim %a, 0 : !tile.array<?x?xui16, contiguous = 0, whole>
        tile.grid () in () {
          %t = tile.ticket %b until %one : !ints
        }""",
    )
    described = [
        (p.name, p.dtype, p.is_array, p.rank, p.written, p.facts) for p in _compiler.Interpreter(ir).parameters()
    ]
    assert described == [
        ("a", "uint16", True, 2, False, (0, False, True)),
        ("arg1", "int32", True, 1, True, (None, False, False)),
        ("arg2", "bfloat16", False, 0, False, (None, False, False)),
    ]


def test_a_count_with_exponentially_many_paths():
    chain = "\n".join(f"%n{i + 1} = arith.maxsi %n{i}, %n{i} : i64" for i in range(200))
    ir = kernel(
        "%out: !ints, %n0: i64", chain + " tile.grid (%i) in (%n200) { tile.store %one, %out[%i] : i32 -> !ints }"
    )
    out = np.zeros(3, np.int32)
    run(ir, out, 2)
    assert out.tolist() == [1, 1, 0]


def test_a_signal_stops_an_endless_kernel():
    ir = kernel(
        "%n: i64",
        """
        %true = arith.constant true
        tile.grid (%i) in (%n) {
          scf.while : () -> () { scf.condition(%true) } do { scf.yield }
        }""",
    )
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(ir, 4)
    finally:
        signal.signal(signal.SIGVTALRM, previous)
