!rows = !tile.array<?x?xbf16, contiguous = 1, aligned, whole>
!columns = !tile.array<?x?xbf16, contiguous = 0, aligned, whole>

func.func @matmul(%a: !rows {tile.name = "a"}, %b: !columns {tile.name = "b"},
                  %c: !rows {tile.name = "c"})
    attributes {tile.narrow, tile.disjoint} {
  %c0 = arith.constant 0 : i64
  %c64 = arith.constant 64 : i64
  %c127 = arith.constant 127 : i64
  %c128 = arith.constant 128 : i64
  %c255 = arith.constant 255 : i64
  %c256 = arith.constant 256 : i64
  %zero = arith.constant dense<0.0> : tensor<128x256xf32>
  %m = tile.dim %c, 0 : !rows
  %n = tile.dim %c, 1 : !rows
  %depth = tile.dim %a, 1 : !rows
  %m_up = arith.addi %m, %c127 : i64
  %n_up = arith.addi %n, %c255 : i64
  %m_tiles = tile.floordiv %m_up, %c128 : i64
  %n_tiles = tile.floordiv %n_up, %c256 : i64
  tile.grid (%i, %j) in (%m_tiles, %n_tiles) {
    %row = arith.muli %i, %c128 : i64
    %column = arith.muli %j, %c256 : i64
    %sum = scf.for %k = %c0 to %depth step %c64 iter_args(%acc = %zero)
        -> tensor<128x256xf32> : i64 {
      %x = tile.load %a[span(%row, 128, %m), span(%k, 64, %depth)]
          : !rows -> tensor<128x64xbf16>
      %y = tile.load %b[span(%k, 64, %depth), span(%column, 256, %n)]
          : !columns -> tensor<64x256xbf16>
      %next = tile.matmul %x, %y, %acc
          : tensor<128x64xbf16>, tensor<64x256xbf16> -> tensor<128x256xf32>
      scf.yield %next : tensor<128x256xf32>
    }
    %out = arith.truncf %sum : tensor<128x256xf32> to tensor<128x256xbf16>
    tile.store %out, %c[span(%row, 128, %m), span(%column, 256, %n)]
        : tensor<128x256xbf16> -> !rows
  }
  return
}
