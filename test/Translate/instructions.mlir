// RUN: tile-translate --target=sm_90a --emit=asm < %S/../Inputs/instructions.mlir \
// RUN:   | FileCheck %s --implicit-check-not=.local --implicit-check-not=cvta.shared --implicit-check-not=prefetch
// RUN: tile-translate --emit=llvm %S/../Inputs/instructions.mlir | FileCheck %s --check-prefix=LLVM
// RUN: tile-translate --emit=artifact %S/../Inputs/instructions.mlir -o %t.first
// RUN: tile-translate --emit=artifact %S/../Inputs/instructions.mlir -o %t.second
// RUN: cmp %t.first %t.second

// CHECK: .target sm_90a
// CHECK: .extern .shared .align 1024 .b8 shared_memory[];
// CHECK: .entry tour(
// CHECK-NEXT: .param .align 64 .b8 tour_param_0[128],
// CHECK: .reqntid 256
// CHECK: .minnctapersm 1
// CHECK: cvta.param.u64 [[MAP:%rd[0-9]+]],
// CHECK: prefetch.tensormap [[[MAP]]];
// CHECK: setmaxnreg.dec.sync.aligned.u32 40;
// CHECK: cp.async.bulk.tensor.2d.shared::cluster.global{{.*}} [shared_memory], [[[MAP]],
// CHECK: ldmatrix{{.*}}, [%r{{[0-9]+}}];
// CHECK: .pragma "nounroll";
// CHECK: wgmma.mma_async{{.*}}, %p{{[0-9]+}}, 1, 1, 0, 0;
// CHECK: cp.reduce.async.bulk.tensor.2d{{.*}} [[[MAP]],

// LLVM: target datalayout = "{{.*}}p3:32:32
// LLVM: define ptx_kernel void @tour(
// LLVM: asm sideeffect "wgmma.mma_async{{.*}} #[[COLLECTIVE:[0-9]+]]
// LLVM: attributes #[[COLLECTIVE]] = { convergent nounwind }
