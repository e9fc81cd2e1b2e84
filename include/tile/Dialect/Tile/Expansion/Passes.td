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

    Results are within the bounds of docs/reference/numerics.md, and subnormal
    `f32` results may be flushed. `fastmath<afn>` asks for the bare
    approximation, and `fastmath<arcp>` for a quotient without its correction.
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

def ExpandFormats : Pass<"tile-expand-formats"> {
  let summary = "Writes conversions of small floats in what the chip has";
  let description = [{
    Replaces `tile.decode` and `tile.encode` with `arith`. What stays is on
    tiles, and converts two elements at a time: 4-bit floats to 16 bits and, for
    the 8-bit formats that the target has instructions for, `f32` to them and
    them to `f16`. A wide integer goes to `bf16` through `f32`, in a way that
    rounds once.

    No value changes.
  }];
  let options = [Option<"targetName", "target", "std::string", "\"sm_90a\"",
                        "The chip to compile for">];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect", "::tile::TileDialect"];
}

#endif // TILE_EXPANSION_PASSES_TD
