// RUN: tile-opt %s --convert-tile-gpu-to-nvvm | FileCheck %s

#sums = #tile_gpu.registers<64x32, lanes = [4 along 1 by 2, 8 along 0 by 1], warps = [4 along 0 by 16]>
!left = tensor<64x32xf16, #tile_gpu.shared<64x32, order = [1, 0], panel = 32, swizzle = 64>>
#right = #tile_gpu.shared<32x32, order = [1, 0], panel = 32, swizzle = 64>
!right = tensor<32x32xf16, #right>
!sum = tensor<64x32xf32, #sums>
!row = tensor<100xf32, #tile_gpu.registers<128, lanes = [32 along 0 by 4], warps = []>>
!total = tensor<1xf32, #tile_gpu.registers<1, lanes = [32 copies], warps = []>>
!matrix = !tile.array<?x?xf16, contiguous = 1, aligned, whole>
!vector = !tile.array<?xf32, contiguous = 0, aligned, whole>

// CHECK: module attributes {tile.plan =
// CHECK: llvm.mlir.global external @shared_memory() {addr_space = 3 : i32, alignment = 1024 : i64}
func.func @kernel(%a: !matrix, %v: !vector, %n: i64) attributes {tile.narrow, tile.disjoint} {
  // Each thread loads one vector, hides its padding, and meets the others in
  // five steps. One of them stores the total.
  // CHECK-LABEL: llvm.func @kernel(
  // CHECK-SAME: nvvm.reqntid = array<i32: 32>
  // CHECK: llvm.load {{.*}} !llvm.ptr<1> -> vector<4xf32>
  // CHECK-COUNT-4: llvm.select {{.*}} f32
  // CHECK-COUNT-5: nvvm.shfl.sync bfly
  // CHECK-NOT: nvvm.shfl.sync
  // CHECK: llvm.cond_br
  // CHECK: llvm.store {{.*}} : f32, !llvm.ptr<1>
  // EXAMPLE
  tile.grid (%i) in (%n) attributes {tile_gpu.shared_map = []} {
    tile.roles {
      tile.role "main" warps 1 {
        %x = tile.load %v[span(%i, 100, %n)] {tile_gpu.vector = 4} : !vector -> !row
        %total = tile.reduce add %x along 0 : !row -> !total
        tile.store %total, %v[span(%i, 1, %n)] : !total -> !vector
      }
    }
  }

  // CHECK-LABEL: llvm.func @kernel_1(
  // CHECK-SAME: nvvm.grid_constant
  // CHECK-SAME: nvvm.minctasm = 1
  // CHECK-SAME: tile.roles = [{name = "producer", warps = 4 : i64}, {name = "consumer", warps = 4 : i64}]
  // CHECK: nvvm.mbarrier.init
  // CHECK: nvvm.fence.mbarrier.init
  // CHECK: nvvm.barrier
  %signal = arith.constant 8192 : i32
  %start = arith.constant 0 : i32
  tile.grid (%i) in (%n) attributes {tile_gpu.shared_map = []} {
    tile_gpu.init_signals 1 at 8192 arrivals 1
    tile.roles {
      // CHECK: nvvm.setmaxregister decrease 40
      // CHECK: nvvm.elect.sync
      // CHECK: nvvm.mbarrier.arrive.expect_tx
      // CHECK: nvvm.cp.async.bulk.tensor.shared.cluster.global
      tile.role "producer" warps 4 attributes {tile_gpu.registers = 40, tile_gpu.solo} {
        tile_gpu.expect %signal bytes 2048
        tile_gpu.copy %a[span(%i, 32, %n), span(%i, 32, %n)], %start signal %signal : !matrix as #right
      }
      // CHECK: ptx.mbarrier
      // CHECK: nvvm.wgmma.fence.aligned
      // CHECK-COUNT-2: ptx.wgmma
      // CHECK-NEXT: nvvm.wgmma.commit.group.sync.aligned
      // CHECK: nvvm.wgmma.wait.group.sync.aligned 0
      // CHECK: nvvm.stmatrix
      // CHECK: nvvm.fence.proxy
      // CHECK: nvvm.cp.async.bulk.tensor.global.shared.cta
      // CHECK: nvvm.cp.async.bulk.wait_group 0 {read}
      tile.role "consumer" warps 4 {
        tile_gpu.await %signal parity %start
        %x = tile_gpu.slot %start : !left
        %y = tile_gpu.slot %start : !right
        %zero = arith.constant dense<0.0> : !sum
        %flying = tile_gpu.mma %x, %y, %zero : !left, !right -> !sum
        %sum = tile_gpu.wait pending 0 (%flying : !sum)
        %out = arith.truncf %sum : !sum to tensor<64x32xf16, #sums>
        tile_gpu.staged_store %out, %a[span(%i, 64, %n), span(%i, 32, %n)] {tile_gpu.offsets = array<i64: 4096>}
            : tensor<64x32xf16, #sums> -> !matrix
            through 1 of #tile_gpu.shared<16x32, order = [1, 0], panel = 32, swizzle = 64>
      }
    }
  }
  return
}
