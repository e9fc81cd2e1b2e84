// The causal `attention` of examples/kernels.py, at its default tiles.

!heads = !tile.array<?x?x?x?xbf16, contiguous = 3, aligned, whole>

module {
  func.func @attention(%arg0: !heads {tile.name = "q"}, %arg1: !heads {tile.name = "k"}, %arg2: !heads {tile.name = "v"}, %arg3: !heads {tile.name = "out"}) attributes {tile.disjoint, tile.narrow} {
    %0 = tile.dim %arg0, 0 : !heads
    %1 = tile.dim %arg0, 1 : !heads
    %2 = tile.dim %arg0, 2 : !heads
    %3 = tile.dim %arg0, 3 : !heads
    %4 = tile.dim %arg1, 1 : !heads
    %5 = tile.dim %arg1, 2 : !heads
    %6 = tile.dim %arg1, 3 : !heads
    %7 = tile.floordiv %1, %4 : i64
    %c127_i64 = arith.constant 127 : i64
    %8 = arith.addi %2, %c127_i64 : i64
    %c128_i64 = arith.constant 128 : i64
    %9 = tile.floordiv %8, %c128_i64 : i64
    %c0_i64 = arith.constant 0 : i64
    %cst = arith.constant dense<0xFF800000> : tensor<128x1xf32>
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<128x128xf32>
    %cst_1 = arith.constant dense<0.0883883461> : tensor<128x128xf32>
    %cst_2 = arith.constant dense<0xFF800000> : tensor<128x128xf32>
    %cst_3 = arith.constant dense<0.000000e+00> : tensor<128x1xf32>
    %10 = tile.dim %arg2, 3 : !heads
    %11 = tile.dim %arg3, 3 : !heads
    tile.grid (%arg4, %arg5, %arg6) in (%0, %1, %9) {
      %12 = arith.muli %arg6, %c128_i64 : i64
      %13 = tile.load %arg0[%arg4, %arg5, span(%12, 128, %2), span(%c0_i64, 128, %3)] : !heads -> tensor<128x128xbf16>
      %14 = scf.for %arg7 = %c0_i64 to %5 step %c128_i64 iter_args(%arg8 = %cst) -> (tensor<128x1xf32>)  : i64 {
        %19 = tile.iota 0 : tensor<128xi64>
        %20 = tile.splat %arg7 : tensor<128xi64>
        %21 = arith.addi %20, %19 : tensor<128xi64>
        %22 = tile.splat %5 : tensor<128xi64>
        %23 = arith.cmpi slt, %21, %22 : tensor<128xi64>
        %24 = tile.reshape %23 : tensor<128xi1> -> tensor<1x128xi1>
        %25 = tile.iota 0 : tensor<128xi64>
        %26 = tile.splat %arg7 : tensor<128xi64>
        %27 = arith.addi %26, %25 : tensor<128xi64>
        %28 = tile.reshape %27 : tensor<128xi64> -> tensor<1x128xi64>
        %29 = tile.iota 0 : tensor<128xi64>
        %30 = tile.splat %12 : tensor<128xi64>
        %31 = arith.addi %30, %29 : tensor<128xi64>
        %32 = tile.reshape %31 : tensor<128xi64> -> tensor<128x1xi64>
        %33 = tile.broadcast %28 : tensor<1x128xi64> -> tensor<128x128xi64>
        %34 = tile.broadcast %32 : tensor<128x1xi64> -> tensor<128x128xi64>
        %35 = arith.cmpi sle, %33, %34 : tensor<128x128xi64>
        %36 = tile.broadcast %24 : tensor<1x128xi1> -> tensor<128x128xi1>
        %37 = arith.andi %36, %35 : tensor<128x128xi1>
        %38 = tile.floordiv %arg5, %7 : i64
        %39 = tile.load %arg1[%arg4, %38, span(%arg7, 128, %5), span(%c0_i64, 128, %6)] : !heads -> tensor<128x128xbf16>
        %40 = tile.transpose %39 [1, 0] : tensor<128x128xbf16> -> tensor<128x128xbf16>
        %41 = tile.matmul %13, %40, %cst_0 : tensor<128x128xbf16>, tensor<128x128xbf16> -> tensor<128x128xf32>
        %42 = arith.mulf %41, %cst_1 : tensor<128x128xf32>
        %43 = arith.select %37, %42, %cst_2 : tensor<128x128xi1>, tensor<128x128xf32>
        %44 = tile.reduce max %43 along 1 : tensor<128x128xf32> -> tensor<128x1xf32>
        %45 = arith.maximumf %arg8, %44 : tensor<128x1xf32>
        scf.yield %45 : tensor<128x1xf32>
      }
      %15:2 = scf.for %arg7 = %c0_i64 to %5 step %c128_i64 iter_args(%arg8 = %cst_0, %arg9 = %cst_3) -> (tensor<128x128xf32>, tensor<128x1xf32>)  : i64 {
        %19 = tile.iota 0 : tensor<128xi64>
        %20 = tile.splat %arg7 : tensor<128xi64>
        %21 = arith.addi %20, %19 : tensor<128xi64>
        %22 = tile.splat %5 : tensor<128xi64>
        %23 = arith.cmpi slt, %21, %22 : tensor<128xi64>
        %24 = tile.reshape %23 : tensor<128xi1> -> tensor<1x128xi1>
        %25 = tile.iota 0 : tensor<128xi64>
        %26 = tile.splat %arg7 : tensor<128xi64>
        %27 = arith.addi %26, %25 : tensor<128xi64>
        %28 = tile.reshape %27 : tensor<128xi64> -> tensor<1x128xi64>
        %29 = tile.iota 0 : tensor<128xi64>
        %30 = tile.splat %12 : tensor<128xi64>
        %31 = arith.addi %30, %29 : tensor<128xi64>
        %32 = tile.reshape %31 : tensor<128xi64> -> tensor<128x1xi64>
        %33 = tile.broadcast %28 : tensor<1x128xi64> -> tensor<128x128xi64>
        %34 = tile.broadcast %32 : tensor<128x1xi64> -> tensor<128x128xi64>
        %35 = arith.cmpi sle, %33, %34 : tensor<128x128xi64>
        %36 = tile.broadcast %24 : tensor<1x128xi1> -> tensor<128x128xi1>
        %37 = arith.andi %36, %35 : tensor<128x128xi1>
        %38 = tile.floordiv %arg5, %7 : i64
        %39 = tile.load %arg1[%arg4, %38, span(%arg7, 128, %5), span(%c0_i64, 128, %6)] : !heads -> tensor<128x128xbf16>
        %40 = tile.transpose %39 [1, 0] : tensor<128x128xbf16> -> tensor<128x128xbf16>
        %41 = tile.matmul %13, %40, %cst_0 : tensor<128x128xbf16>, tensor<128x128xbf16> -> tensor<128x128xf32>
        %42 = arith.mulf %41, %cst_1 : tensor<128x128xf32>
        %43 = arith.select %37, %42, %cst_2 : tensor<128x128xi1>, tensor<128x128xf32>
        %44 = tile.broadcast %14 : tensor<128x1xf32> -> tensor<128x128xf32>
        %45 = arith.subf %43, %44 : tensor<128x128xf32>
        %46 = math.exp %45 : tensor<128x128xf32>
        %47 = tile.reduce add %46 along 1 : tensor<128x128xf32> -> tensor<128x1xf32>
        %48 = arith.addf %arg9, %47 : tensor<128x1xf32>
        %49 = arith.truncf %46 : tensor<128x128xf32> to tensor<128x128xbf16>
        %50 = tile.floordiv %arg5, %7 : i64
        %51 = tile.load %arg2[%arg4, %50, span(%arg7, 128, %5), span(%c0_i64, 128, %10)] : !heads -> tensor<128x128xbf16>
        %52 = tile.matmul %49, %51, %cst_0 : tensor<128x128xbf16>, tensor<128x128xbf16> -> tensor<128x128xf32>
        %53 = arith.addf %arg8, %52 : tensor<128x128xf32>
        scf.yield %53, %48 : tensor<128x128xf32>, tensor<128x1xf32>
      }
      %16 = tile.broadcast %15#1 : tensor<128x1xf32> -> tensor<128x128xf32>
      %17 = arith.divf %15#0, %16 : tensor<128x128xf32>
      %18 = arith.truncf %17 : tensor<128x128xf32> to tensor<128x128xbf16>
      tile.store %18, %arg3[%arg4, %arg5, span(%12, 128, %2), span(%c0_i64, 128, %11)] : tensor<128x128xbf16> -> !heads
    }
    return
  }
}
