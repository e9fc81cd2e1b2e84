// RUN: tile-opt %s --tile-relax-tanh | FileCheck %s

!t = tensor<8x8xf32>
!r = tensor<8x1xf32>

// CHECK-LABEL: @in_softmax
// CHECK-NOT: math.tanh
// CHECK: tile.approx reciprocal
// EXAMPLE
func.func @in_softmax(%x: !t) -> !t {
  %score = math.tanh %x : !t
  %peak = tile.reduce max %score along 1 : !t -> !r
  %wide = tile.broadcast %peak : !r -> !t
  %distance = arith.subf %score, %wide : !t
  %term = math.exp2 %distance : !t
  return %term : !t
}

// CHECK-LABEL: @seen_elsewhere
// CHECK: math.tanh
func.func @seen_elsewhere(%x: !t) -> (!t, !t) {
  %score = math.tanh %x : !t
  %peak = tile.reduce max %score along 1 : !t -> !r
  %wide = tile.broadcast %peak : !r -> !t
  %distance = arith.subf %score, %wide : !t
  %term = math.exp2 %distance : !t
  return %term, %score : !t, !t
}
