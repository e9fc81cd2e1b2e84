// RUN: tile-opt %s --tile-optimize="exact trim-loops=false stages=2" | FileCheck %s

// CHECK-LABEL: @k
// CHECK-NEXT: return
func.func @k() {
  %unused = tile.multiprocessors
  return
}
