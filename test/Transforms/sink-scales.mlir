// RUN: tile-opt %s --tile-sink-scales | FileCheck %s

!t = tensor<8x8xf32>
!r = tensor<8x1xf32>

// CHECK-LABEL: @positive
// CHECK: %[[PRODUCT:.*]] = tile.matmul
// CHECK-NEXT: %[[MASKED:.*]] = arith.select %{{.*}}, %[[PRODUCT]]
// CHECK-NEXT: %[[TOP:.*]] = tile.reduce max %[[MASKED]]
// CHECK-NEXT: arith.mulf %[[TOP]], {{.*}} : tensor<8x1xf32>
// EXAMPLE
func.func @positive(%a: !t, %seen: tensor<8x8xi1>) -> !r {
  %zero = arith.constant dense<0.0> : !t
  %scale = arith.constant dense<0.5> : !t
  %hidden = arith.constant dense<0xFF800000> : !t
  %product = tile.matmul %a, %a, %zero : !t, !t -> !t
  %scaled = arith.mulf %product, %scale : !t
  %masked = arith.select %seen, %scaled, %hidden : tensor<8x8xi1>, !t
  %top = tile.reduce max %masked along 1 : !t -> !r
  return %top : !r
}

// CHECK-LABEL: @negative
// CHECK: tile.matmul
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: tile.reduce max
func.func @negative(%a: !t) -> !r {
  %zero = arith.constant dense<0.0> : !t
  %scale = arith.constant dense<-0.5> : !t
  %product = tile.matmul %a, %a, %zero : !t, !t -> !t
  %scaled = arith.mulf %product, %scale : !t
  %top = tile.reduce max %scaled along 1 : !t -> !r
  return %top : !r
}
