// y += a * x
!vector = !tile.array<?xf32, contiguous = 0>

func.func @axpy(%a: f32 {tile.name = "a"}, %x: !vector {tile.name = "x"},
                %y: !vector {tile.name = "y"}) attributes {tile.disjoint} {
  %c255 = arith.constant 255 : i64
  %c256 = arith.constant 256 : i64
  %size = tile.dim %y, 0 : !vector
  %size_up = arith.addi %size, %c255 : i64
  %tiles = tile.floordiv %size_up, %c256 : i64
  tile.grid (%i) in (%tiles) {
    %start = arith.muli %i, %c256 : i64
    %xs = tile.load %x[span(%start, 256, %size)] : !vector -> tensor<256xf32>
    %ys = tile.load %y[span(%start, 256, %size)] : !vector -> tensor<256xf32>
    %as = tile.splat %a : tensor<256xf32>
    %scaled = arith.mulf %as, %xs : tensor<256xf32>
    %sum = arith.addf %ys, %scaled : tensor<256xf32>
    tile.store %sum, %y[span(%start, 256, %size)] : tensor<256xf32> -> !vector
  }
  return
}
