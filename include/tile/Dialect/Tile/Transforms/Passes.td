#ifndef TILE_TRANSFORMS_PASSES_TD
#define TILE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class Tile_Pass<string name> : Pass<"tile-" # name> {
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect", "::tile::TileDialect"];
}

def SinkBroadcasts : Tile_Pass<"sink-broadcasts"> {
  let summary = "Does elementwise work at the smallest shape";
  let description = [{
    Where all operands of an elementwise operation repeat along an axis, does
    the operation first and broadcasts its result. If all are uniform, it
    becomes an operation on scalars.

    No value changes.
  }];
}

def HoistInvariants : Tile_Pass<"hoist-invariants"> {
  let summary = "Moves small loop-invariant values out of loops";
  let description = [{
    Hoists scalars and vectors of up to 256 elements out of `scf.for`: pure
    operations, and loads of arrays that the loop cannot write. Larger tiles
    stay, since they would hold registers throughout the loop. From an `scf.if`
    in the loop's body, only scalars leave.

    An array that the kernel may write is read no more than before, since
    another item could be writing it: its load stays in its `scf.if`, and is
    masked if the loop may take no steps.

    No value changes.
  }];
}

def FuseReductions : Tile_Pass<"fuse-reductions"> {
  let summary = "Makes one pass of loops that need each other's results";
  let description = [{
    Fuses a loop with an earlier one over the same range, if it needs that
    one's results and repeats a load, a matmul or an elementary function of it.
    What both compute is then computed once. Any number of passes fuse in turn,
    also if each does its work under the same `scf.if`.

    Every value that the later loop carries must be independent of the earlier
    one, or a sum whose terms depend on it only through factors: exponentials
    of the distance from a maximum or minimum that the earlier loop carries,
    and anything that is the same in every step. The former use the extreme so
    far, and the sum is repaired in each step by a multiplication that is
    marked `tile.repair`. The latter are applied after the loop. If that does
    not hold, or memory forbids the new order, both loops stay and a remark
    names the operation in the way.

    Expects its input after `tile-sink-broadcasts`, `tile-hoist-invariants` and
    `cse`. Rounding moves, and a row of nothing but -inf may sum to 0 where it
    gave NaN.
  }];
}

def TrimLoops : Tile_Pass<"trim-loops"> {
  let summary = "Takes the steps that a mask hides out of a loop's range";
  let description = [{
    Where a step whose mask hides everything provably changes no carried value
    and no array, and the mask compares affine functions of positions, moves
    the loop's bounds past such steps at either end. The new bounds are scalar
    arithmetic on values from before the loop. The condition of an `scf.if`
    counts as a mask, and is dropped if the new range implies it.

    A masked term counts as exactly zero, so a NaN in a hidden step no longer
    spreads. A finite stand-in for -inf hides nothing, and a remark says so.
  }];
  let options = [Option<"branchesOnly", "branches-only", "bool", "false",
                        "Look only at the conditions of `scf.if`">];
}

def SkipMasks : Tile_Pass<"skip-masks"> {
  let summary = "Lets full tiles skip their masking";
  let description = [{
    In a loop, puts a select between a tile of 1024 elements or more and a
    uniform value, with the arithmetic of its mask, under an `scf.if` on
    scalars that fails when the mask hides nothing. The other branch yields the
    tile as it is. A select whose mask never hides anything is removed.

    No value changes.
  }];
}

def FoldScales : Tile_Pass<"fold-scales"> {
  let summary = "Turns chains of scalings into one multiplication";
  let description = [{
    On tiles of `f32`:

    | Before | After |
    |---|---|
    | `x / broadcast(y)`, unless it is rounded to an integer | `x * broadcast(1 / y)` |
    | `exp(x * k)`, `exp(x - y)` | `exp2` of that times log2(e) |
    | `x * a * b`, for uniform `a` and `b` | `x * (a * b)` |
    | `x + where(mask, 0, -inf)` | `where(mask, x, -inf)` |

    Rounding moves.
  }];
}

def SeparateBiases : Tile_Pass<"separate-biases"> {
  let summary = "Splits a bias on positions into a row and a column";
  let description = [{
    Where `slope * float(i)` is added to scores on their way into `exp2`, and
    `i` is an affine function of each element's position, adds a column that
    never changes and then a row instead. For `abs(i)`, adds the two as floats.
    No integer is then converted for each element.

    Expects its input after `tile-fold-scales`. Rounding moves, by up to an ulp
    of the bias across one tile.
  }];
}

def SinkScales : Tile_Pass<"sink-scales"> {
  let summary = "Scales a row's maximum instead of its elements";
  let description = [{
    Moves a positive factor or a row's bias on a matmul's result past a mask
    of -inf and past a maximum along the row. In a loop, a factor of unknown
    sign is applied early only under an `scf.if` that finds it not positive.

    No finite value changes.
  }];
}

def ContractExponents : Tile_Pass<"contract-exponents"> {
  let summary = "Makes the argument of an exponential one FMA";
  let description = [{
    Rewrites `exp2((x * k - row) * r)` as `exp2(fma(x, k * r, -(row * r)))`, and
    a repair towards the same row to match. The FMA is not 0 where `x * k`
    equals a huge `row`, so `x` must come from matmuls, `tanh` and positions,
    masked by nothing but -inf. Any other keeps its subtraction. Either way, a
    scale and a bias on a score become one FMA.

    Expects its input after `tile-sink-scales` and `cse`. Rounding moves.
  }];
}

def RelaxTanh : Tile_Pass<"relax-tanh"> {
  let summary = "Computes a soft cap's tanh to absolute accuracy only";
  let description = [{
    Most of the cost of `tanh` buys relative accuracy near 0, which an exponent
    has no use for. One that reaches nothing but exponents and their maximum
    becomes `1 - 2 / (exp(2 x) + 1)`.

    Rounding moves, by a few ulps of 1.
  }];
}

def SplitReductions : Tile_Pass<"split-reductions"> {
  let summary = "Shares an item's reduction loop among several blocks";
  let description = [{
    Applies to a loop of a grid's body that comes before the item's first write
    and carries only sums, maxima, minima and repaired sums. The grid gains a
    last axis, along which each item takes one part of the loop's range and
    saves its results in a `tile.scratch`. Whichever part is saved last merges
    them all, in a fixed order and by the loop's own repair, and runs the rest
    of the item; none waits. With one split, nothing is saved.

    Unless `splits` is given, it splits only fused loops over at most 16 rows,
    and loops of matmuls that are all of an item's heavy work. Each launch then
    chooses the number that fills the multiprocessors best.

    Reassociates sums, so rounding moves.
  }];
  let options = [Option<"splits", "splits", "int", "0",
                        "Split any such loop this many ways; 0 to choose">];
}

def FoldAccumulators : Tile_Pass<"fold-accumulators"> {
  let summary = "Lets a matmul add to what its result is added to";
  let description = [{
    Rewrites `x + matmul(a, b, 0)` as `matmul(a, b, x)`, where the sum is the
    product's only use and in the same block. Code in roles stays as written,
    since there an operand may be on loan. A product of bytes also takes over
    the scales that it is multiplied by on its way into a loop's running sum.

    Reassociates a sum, so rounding moves.
  }];
}

def NarrowFloats : Tile_Pass<"narrow-floats"> {
  let summary = "Adds and multiplies 16-bit floats without widening them";
  let description = [{
    Where a sum, difference or product of two widened tiles is rounded back at
    once, computes it in their own type, which takes one instruction for two
    elements. An `f32` has enough digits for the result to be the same.
  }];
}

def NarrowIntegers : Tile_Pass<"narrow-integers"> {
  let summary = "Computes in 32 bits what provably fits them";
  let description = [{
    Inside grids, rewrites `i64` arithmetic, comparisons, rearrangements and
    loop counters as `i32`, on scalars and tiles, where every operand and the
    result provably fit. Sums and products are marked `nsw`. Whatever still
    needs an `i64` gets it from an `arith.extsi`. Operations outside grids stay.

    No value changes.
  }];
}

#endif // TILE_TRANSFORMS_PASSES_TD
