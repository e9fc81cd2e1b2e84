// The hand-written example gets the same schedule as a kernel written in Python.
// RUN: tile-translate %S/../../examples/pipelined_matmul.mlir | FileCheck %s

// CHECK-DAG: setmaxnreg.dec
// CHECK-DAG: cp.async.bulk.tensor.2d.shared::cluster.global
// CHECK-DAG: wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16
// CHECK-DAG: wgmma.wait_group.sync.aligned 1;
// CHECK-DAG: cp.async.bulk.tensor.2d.global.shared::cta
