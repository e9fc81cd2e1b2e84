#ifndef TILE_EXPANSION_PASSES_TD
#define TILE_EXPANSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ExpandMath : Pass<"tile-expand-math"> {
  let summary = "Writes elementary functions in the hardware's few operations";
  let description = [{
    Replaces `exp`, `exp2`, `log`, `log2`, `log1p`, `sqrt`, `rsqrt`, `tanh`,
    `erf`, `sin`, `cos`, `powf`, `arith.divf` and `arith.remf`, on scalars and
    tiles, with straight-line code over `tile.approx`, `math.fma` and `arith`.
    16-bit floats go through `f32`. Division and square roots of `f64` stay.

    The `math` operations that are exact, such as `floor` and `copysign`, stay
    too. Any other is an error.

    Results are within the bounds of docs/numerics.md, and subnormal `f32`
    results may be flushed. `fastmath<afn>` asks for the bare approximation.
    The new code depends on its own rounding: later passes must not reassociate
    or contract it.
  }];
  let options = [
    Option<"exact", "exact", "bool", "false",
           "Keep IEEE division and square roots, and subnormal results">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect", "::tile::TileDialect"];
}

def ExpandIntegers : Pass<"tile-expand-integers"> {
  let summary = "Writes the tile dialect's integer operations in arith";
  let description = [{
    Replaces `tile.floordiv`, `tile.mod`, `tile.shift` and `tile.saturate` with
    `arith` operations that are defined for every input. What is known of the
    operands' ranges removes guards, and picks shifts, masks, and unsigned or
    32-bit division. Operations that are known at launch stay, for the launch
    plan to compute.

    No value changes.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

#endif // TILE_EXPANSION_PASSES_TD
