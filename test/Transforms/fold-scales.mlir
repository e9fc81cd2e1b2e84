// RUN: tile-opt %s --tile-fold-scales | FileCheck %s

!t = tensor<4x8xf32>

// CHECK-LABEL: @chain
// CHECK: %[[FACTOR:.*]] = arith.constant dense<1.08202124>
// CHECK: %[[SCALED:.*]] = arith.mulf %arg0, %[[FACTOR]]
// CHECK-NEXT: math.exp2 %[[SCALED]]
// EXAMPLE
func.func @chain(%x: !t) -> !t {
  %three = arith.constant dense<3.0> : !t
  %four = arith.constant dense<4.0> : !t
  %up = arith.mulf %x, %three : !t
  %down = arith.divf %up, %four : !t
  %e = math.exp %down : !t
  return %e : !t
}

// CHECK-LABEL: @by_row
// CHECK: arith.divf {{.*}} : tensor<4x1xf32>
// CHECK: arith.mulf {{.*}} : tensor<4x8xf32>
func.func @by_row(%x: !t, %row: tensor<4x1xf32>) -> !t {
  %wide = tile.broadcast %row : tensor<4x1xf32> -> !t
  %quotient = arith.divf %x, %wide : !t
  return %quotient : !t
}

// CHECK-LABEL: @left_alone
// CHECK: math.exp %arg0
// CHECK-NEXT: arith.divf
// CHECK-NEXT: math.floor
// CHECK-NEXT: arith.divf
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: arith.mulf
func.func @left_alone(%x: !t) -> (!t, !t, !t, !t) {
  %prime = arith.constant dense<41.0> : !t
  %subnormal = arith.constant dense<1.0e-40> : !t
  %large = arith.constant dense<1.0e30> : !t
  %e = math.exp %x : !t
  %quotient = arith.divf %x, %prime : !t
  %floor = math.floor %quotient : !t
  %huge = arith.divf %x, %subnormal : !t
  %once = arith.mulf %x, %large : !t
  %twice = arith.mulf %once, %large : !t
  return %e, %floor, %huge, %twice : !t, !t, !t, !t
}
