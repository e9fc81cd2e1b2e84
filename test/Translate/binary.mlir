// REQUIRES: ptxas
// RUN: tile-translate --emit=binary %S/../Inputs/instructions.mlir -o %t 2>&1 | count 0
// RUN: llvm-readelf --file-header %t | FileCheck %s --check-prefix=CUBIN
// RUN: tile-translate %s -o %t 2>&1 | FileCheck %s

// CUBIN: NVIDIA CUDA

// What ptxas mentions in passing becomes remarks.
// CHECK-DAG: remark: k.py:7:1: ptxas: {{.*}}'setmaxnreg' ignored
// CHECK-DAG: remark: k.py:7:1: ptxas: {{.*}}warpgroup.wait is injected
// CHECK-DAG: remark: k.py:7:1: ptxas spills {{[0-9]+}} bytes
// CHECK-DAG: remark: k.py:7:1: each thread keeps 256 bytes in local memory
module attributes {tile.plan = ""} {
  llvm.func @unbounded() attributes {nvvm.kernel} {
    nvvm.setmaxregister decrease 40
    llvm.return
  } loc("k.py":7:1)

  llvm.func @impatient(%out: !llvm.ptr<1>, %d: i64, %p: i1, %x: f32) attributes {nvvm.kernel} {
    nvvm.wgmma.fence.aligned
    %r:4 = ptx.wgmma f16 (%d : i64), %d, %p [%x, %x, %x, %x] : f32, f32, f32, f32
    %early = llvm.fadd %r#0, %x : f32
    %s:4 = ptx.wgmma f16 (%d : i64), %d, %p [%early, %r#1, %r#2, %r#3] : f32, f32, f32, f32
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 0
    llvm.store %s#0, %out : f32, !llvm.ptr<1>
    llvm.return
  }

  llvm.func @crowded(%p: !llvm.ptr<1>) attributes {nvvm.kernel, nvvm.reqntid = array<i32: 1024>} {
    %all = llvm.load volatile %p : !llvm.ptr<1> -> vector<128xi32>
    nvvm.barrier
    %squares = llvm.mul %all, %all : vector<128xi32>
    llvm.store volatile %squares, %p : vector<128xi32>, !llvm.ptr<1>
    llvm.return
  }

  llvm.func @indexed(%p: !llvm.ptr<1>, %i: i32) attributes {nvvm.kernel} {
    %size = llvm.mlir.constant(64 : i32) : i32
    %table = llvm.alloca %size x i32 : (i32) -> !llvm.ptr
    %entry = llvm.getelementptr %table[%i] : (!llvm.ptr, i32) -> !llvm.ptr, i32
    llvm.store %i, %entry : i32, !llvm.ptr
    %first = llvm.load %table : !llvm.ptr -> i32
    llvm.store %first, %p : i32, !llvm.ptr<1>
    llvm.return
  }
}
