// RUN: tile-opt %s --tile-hoist-invariants | FileCheck %s

!a = !tile.array<?xf32>

// CHECK-LABEL: @small_values_only
// CHECK: tile.load %arg0
// CHECK: tile.splat %{{.*}} : tensor<64x1xf32>
// CHECK: scf.for
// CHECK:   tile.broadcast
// CHECK:   tile.load %arg1
// EXAMPLE
func.func @small_values_only(%read: !a, %written: !a, %z: i64, %n: i64)
    attributes {tile.disjoint} {
  tile.grid () in () {
    scf.for %i = %z to %n step %n : i64 {
      %x = tile.load %read[%z] : !a -> f32
      %row = tile.splat %x : tensor<64x1xf32>
      %large = tile.broadcast %row : tensor<64x1xf32> -> tensor<64x64xf32>
      %y = tile.load %written[%z] : !a -> f32
      tile.store %y, %written[%i] : f32 -> !a
    }
  }
  return
}

// CHECK-LABEL: @may_overlap
// CHECK-NEXT: tile.grid
// CHECK-NEXT: scf.for
func.func @may_overlap(%read: !a, %written: !a, %z: i64, %n: i64) {
  tile.grid () in () {
    scf.for %i = %z to %n step %n : i64 {
      %x = tile.load %read[%z] : !a -> f32
      tile.store %x, %written[%i] : f32 -> !a
    }
  }
  return
}
