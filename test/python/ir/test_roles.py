"""Roles and arefs in the interpreter."""

import numpy as np
import pytest

import tilewright as tw

from .running import run


def pipeline(depth, *consumers):
    """Each of two items puts the first `puts` rows of `a`. A consumer leaves its sum in `%sum`."""
    roles = "".join(
        f"""
        tile.role "consumer{index}" warps 4 {{
          {body}
          %row = arith.constant {index} : i64
          tile.store %sum, %out[%item, %row, span(%c0, 4, %c4)] : !row -> !tile.array<?x?x?xi32>
        }}"""
        for index, body in enumerate(consumers)
    )
    return f"""
    !row = tensor<4xi32>
    !ring = !tile.aref<!row, i64>
    func.func @pipeline(%a: !tile.array<?x?xi32>, %out: !tile.array<?x?x?xi32>, %puts: i64, %gets: i64) {{
      %c0 = arith.constant 0 : i64
      %c1 = arith.constant 1 : i64
      %c2 = arith.constant 2 : i64
      %c4 = arith.constant 4 : i64
      %zeros = arith.constant dense<0> : !row
      tile.grid (%item) in (%c2) {{
        %ring = tile.aref.create depth {depth} : !ring
        tile.roles {{
          tile.role "producer" warps 4 {{
            scf.for %k = %c0 to %puts step %c1 : i64 {{
              %x = tile.load %a[%k, span(%c0, 4, %c4)] : !tile.array<?x?xi32> -> !row
              tile.aref.put %ring, %x, %k : !ring
            }}
          }}
          {roles}
        }}
      }}
      return
    }}"""


# It weighs each row by its number, which it reads after the loan has ended.
PROMPT = """
  %sum = scf.for %k = %c0 to %gets step %c1 iter_args(%acc = %zeros) -> !row : i64 {
    %loan, %x, %number = tile.aref.get %ring : !ring
    %copy = tile.reshape %x : !row -> !row
    tile.aref.consumed %ring, %loan : !ring
    %narrow = arith.trunci %number : i64 to i32
    %weight = tile.splat %narrow : !row
    %term = arith.muli %copy, %weight : !row
    %next = arith.addi %acc, %term : !row
    scf.yield %next : !row
  }"""


def lagging(addend="%x", condition="ne"):
    """Gives each slot back an iteration late."""
    return f"""
      %none = ub.poison : !tile.loan
      %sum, %last, %final = scf.for %k = %c0 to %gets step %c1
          iter_args(%acc = %zeros, %held = %none, %previous = %zeros) -> (!row, !tile.loan, !row) : i64 {{
        %loan, %x, %number = tile.aref.get %ring : !ring
        %is_due = arith.cmpi {condition}, %k, %c0 : i64
        scf.if %is_due {{
          tile.aref.consumed %ring, %held : !ring
        }}
        %next = arith.addi %acc, {addend} : !row
        scf.yield %next, %loan, %x : !row, !tile.loan, !row
      }}"""


LAGGING = lagging()
ROWS = np.arange(400, dtype=np.int32).reshape(100, 4)


def sums(ir, puts, gets):
    out = np.full((2, 2, 4), -1, np.int32)
    run(ir, ROWS, out, puts, gets)
    return out


@pytest.mark.parametrize("depth", [2, 3, 2**40])
@pytest.mark.parametrize("steps", [0, 1, 2, 3, 4, 100])
def test_each_getter_sees_every_slot_in_order(depth, steps):
    expected = [np.arange(steps) @ ROWS[:steps], ROWS[:steps].sum(0)]
    np.testing.assert_array_equal(sums(pipeline(depth, PROMPT, LAGGING), steps, steps), [expected] * 2)


FULL, EMPTY = r"waits for a full slot at <kernel>:\d+", r"waits for an empty slot at <kernel>:\d+"


@pytest.mark.parametrize(
    ("depth", "consumer", "puts", "gets", "producer_state", "consumer_state"),
    [
        (2, PROMPT, 3, 4, "has finished", FULL),
        (2, PROMPT, 6, 3, EMPTY, "has finished"),
        (1, LAGGING, 3, 3, EMPTY, FULL),
        ("4 at_least 1", LAGGING, 3, 3, EMPTY, FULL),
    ],
    ids=["too few puts", "too few gets", "too shallow", "may be too shallow"],
)
def test_a_deadlock_says_who_waits_for_what(depth, consumer, puts, gets, producer_state, consumer_state):
    message = rf'(?s)deadlocked\s+"producer" {producer_state}.*"consumer0" {consumer_state}'
    with pytest.raises(tw.SimulationError, match=message):
        sums(pipeline(depth, consumer), puts, gets)


RELEASES_IN_A_LOOP = """
  %loan, %x, %number = tile.aref.get %ring : !ring
  %sum = arith.addi %x, %x : !row
  scf.for %k = %c0 to %gets step %c1 : i64 {
    tile.aref.consumed %ring, %loan : !ring
  }"""


@pytest.mark.parametrize(
    ("consumer", "message"),
    [
        (lagging(addend="%previous"), "a borrowed tile is used after its loan ended at <kernel>"),
        (lagging(condition="sge"), "the loan was never taken"),
        (RELEASES_IN_A_LOOP, "the loan was already given back at <kernel>"),
    ],
    ids=["late use", "no loan", "double release"],
)
def test_misusing_a_loan(consumer, message):
    with pytest.raises(tw.SimulationError, match=rf"<kernel>:\d+:\d+: error: {message}"):
        sums(pipeline(2, consumer), 50, 50)
