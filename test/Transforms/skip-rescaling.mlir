// RUN: tile-opt %s --tile-skip-rescaling | FileCheck %s

!t = tensor<8x8xf32>
!r = tensor<8x1xf32>

// CHECK-LABEL: @accumulator
// CHECK: %[[RESCALED:.*]] = arith.mulf %arg0
// CHECK: %[[MOVED:.*]] = arith.cmpf une, %arg1
// CHECK: %[[ROWS:.*]] = tile.broadcast %[[MOVED]]
// CHECK: %[[SUM:.*]] = arith.select %[[ROWS]], %[[RESCALED]], %arg0 {tile.unlikely}
// CHECK: tile.matmul %arg2, %arg3, %[[SUM]]
// EXAMPLE
func.func @accumulator(%sum: !t, %rise: !r, %p: !t, %v: !t) -> !t {
  %factor = math.exp2 %rise : !r
  %wide = tile.broadcast %factor : !r -> !t
  %rescaled = arith.mulf %sum, %wide {tile.repair} : !t
  %next = tile.matmul %p, %v, %rescaled : !t, !t -> !t
  return %next : !t
}

// A branch would cost more than it saves.
// CHECK-LABEL: @total
// CHECK-NOT: arith.select
func.func @total(%sum: !r, %factor: !r, %term: !r) -> !r {
  %rescaled = arith.mulf %sum, %factor {tile.repair} : !r
  %next = arith.addf %rescaled, %term : !r
  return %next : !r
}
