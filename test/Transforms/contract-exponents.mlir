// RUN: tile-opt %s --tile-contract-exponents --canonicalize --cse | FileCheck %s

!t = tensor<8x8xf32>
!r = tensor<8x1xf32>

// The term and the repair share one rounded offset.
// CHECK-LABEL: @product
// CHECK: %[[PRODUCT:.*]] = tile.matmul
// CHECK: %[[OFFSET:.*]] = math.fma {{.*}} : tensor<8x1xf32>
// CHECK: %[[WIDE:.*]] = tile.broadcast %[[OFFSET]]
// CHECK: %[[TERM:.*]] = math.fma %[[PRODUCT]], %{{.*}}, %[[WIDE]]
// CHECK: math.exp2 %[[TERM]]
// CHECK: %[[OLD:.*]] = math.fma %arg1
// CHECK: %[[RISE:.*]] = arith.addf %[[OLD]], %[[OFFSET]]
// CHECK: math.exp2 %[[RISE]]
// EXAMPLE
func.func @product(%a: !t, %old: !r, %new: !r) -> (!t, !r) {
  %zero = arith.constant dense<0.0> : !t
  %rate = arith.constant dense<1.5> : !t
  %row_rate = arith.constant dense<1.5> : !r
  %product = tile.matmul %a, %a, %zero : !t, !t -> !t
  %wide = tile.broadcast %new : !r -> !t
  %distance = arith.subf %product, %wide : !t
  %exponent = arith.mulf %distance, %rate : !t
  %term = math.exp2 %exponent : !t
  %rise = arith.subf %old, %new : !r
  %row_exponent = arith.mulf %rise, %row_rate : !r
  %repair = math.exp2 %row_exponent : !r
  return %term, %repair : !t, !r
}

// Anything may hide a -1e30.
// CHECK-LABEL: @unknown
// CHECK-NOT: math.fma
// CHECK: arith.subf
func.func @unknown(%x: !t, %new: !r) -> !t {
  %rate = arith.constant dense<1.5> : !t
  %wide = tile.broadcast %new : !r -> !t
  %distance = arith.subf %x, %wide : !t
  %exponent = arith.mulf %distance, %rate : !t
  %term = math.exp2 %exponent : !t
  return %term : !t
}
