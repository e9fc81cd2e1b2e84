#ifndef TILE_TRANSFORMS_PASSES_TD
#define TILE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class Tile_Pass<string name> : Pass<"tile-" # name> {
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect"];
}

def FoldAccumulators : Tile_Pass<"fold-accumulators"> {
  let summary = "Lets a matmul add to what its result is added to";
  let description = [{
    Rewrites `x + matmul(a, b, 0)` as `matmul(a, b, x)`, where the sum is the
    product's only use and in the same block. Code in roles stays as written,
    since there an operand may be on loan.

    Reassociates a sum, so rounding moves.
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
