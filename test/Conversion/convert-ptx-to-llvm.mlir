// RUN: tile-opt %s --convert-ptx-to-llvm | FileCheck %s --implicit-check-not=ptx.

// CHECK-LABEL: @first_step
// CHECK-SAME: (%[[A:.*]]: i64, %[[B:.*]]: i64, %{{.*}}: f32)
// CHECK: %[[D:.*]] = llvm.inline_asm has_side_effects
// CHECK-SAME: "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {$0, $1, $2, $3}, $4, $5, 0, 1, 1, 1, 0;"
// CHECK-SAME: "=f,=f,=f,=f,l,l,~{memory}" %[[A]], %[[B]] :
// CHECK: %[[LAST:.*]] = llvm.extractvalue %[[D]][3]
// CHECK: return %[[LAST]]
llvm.func @first_step(%a: i64, %b: i64, %x: f32) -> f32 {
  %false = llvm.mlir.constant(false) : i1
  %d:4 = ptx.wgmma bf16 (%a : i64), %b, %false [%x, %x, %x, %x] {transposeA} : f32, f32, f32, f32
  llvm.return %d#3 : f32
}

// CHECK-LABEL: @later_step
// CHECK: {$0, $1, $2, $3}, $8, $9, 1, 1, 1, 0, 1;", "=f,=f,=f,=f,0,1,2,3,l,l,~{memory}"
llvm.func @later_step(%a: i64, %b: i64, %x: f32) {
  %true = llvm.mlir.constant(true) : i1
  %d:4 = ptx.wgmma bf16 (%a : i64), %b, %true [%x, %x, %x, %x] {transposeB} : f32, f32, f32, f32
  llvm.return
}

// CHECK-LABEL: @any_step_from_registers
// CHECK: f32.f16.f16 {$0, $1, $2, $3}, {$8, $9, $10, $11}, $12, $13, 1, 1, 0;"
// CHECK-SAME: "=f,=f,=f,=f,0,1,2,3,r,r,r,r,l,b,~{memory}"
llvm.func @any_step_from_registers(%a: i32, %b: i64, %x: f32, %later: i1) {
  %d:4 = ptx.wgmma f16 (%a, %a, %a, %a : i32, i32, i32, i32), %b, %later [%x, %x, %x, %x] : f32, f32, f32, f32
  llvm.return
}

// CHECK-LABEL: @pin
// CHECK: has_side_effects "", "=f,=r,0,1,~{memory}"
// CHECK: has_side_effects "", "=f,0,~{memory}" %{{.*}} : (f32) -> f32
// CHECK: has_side_effects "", "~{memory}" : () -> ()
llvm.func @pin(%x: f32, %i: i32) -> f32 {
  %both:2 = ptx.pin %x, %i : (f32, i32) -> (f32, i32)
  %one = ptx.pin %both#0 : (f32) -> f32
  ptx.pin : () -> ()
  llvm.return %one : f32
}

// CHECK-LABEL: @wait
// CHECK: %[[ADDRESS:.*]] = llvm.ptrtoint %{{.*}} : !llvm.ptr<3> to i32
// CHECK: has_side_effects "{ {{.*}}try_wait.parity{{.*}} [$0], $1;{{.*}} }", "r,r,~{memory}" %[[ADDRESS]]
// EXAMPLE
llvm.func @wait(%barrier: !llvm.ptr<3>, %parity: i32) {
  ptx.mbarrier.wait %barrier, %parity
  llvm.return
}

// CHECK-LABEL: @approx
// CHECK: llvm.inline_asm "ex2.approx.ftz.f32 $0, $1;", "=f,f"
// CHECK: llvm.inline_asm "tanh.approx.f32 $0, $1;", "=f,f"
llvm.func @approx(%x: f32) -> f32 {
  %y = ptx.approx "ex2" %x
  %z = ptx.approx "tanh" %y
  llvm.return %z : f32
}

// CHECK-LABEL: @casts
// CHECK: llvm.inttoptr %{{.*}} : i32 to !llvm.ptr<7>
// CHECK: llvm.addrspacecast %{{.*}} : !llvm.ptr<3> to !llvm.ptr{{$}}
llvm.func @casts(%shared: !llvm.ptr<3>) {
  %cluster = llvm.addrspacecast %shared : !llvm.ptr<3> to !llvm.ptr<7>
  %generic = llvm.addrspacecast %shared : !llvm.ptr<3> to !llvm.ptr
  llvm.return
}

// A chain is one piece of assembly, up to a result that something else uses.
// CHECK-LABEL: @chain
// CHECK: llvm.inline_asm {{.*}} $4, $5, 0, 1, 1, 0, 0;\0A\09wgmma{{.*}} $6, $7, 1, 1, 1, 0, 0;", "=f,=f,=f,=f,l,l,l,l,~{memory}"
// CHECK: llvm.inline_asm {{.*}} "=f,=f,=f,=f,0,1,2,3,l,l,~{memory}"
// CHECK-NOT: llvm.inline_asm
llvm.func @chain(%a: i64, %b: i64, %x: f32) -> f32 {
  %false = llvm.mlir.constant(false) : i1
  %true = llvm.mlir.constant(true) : i1
  %d:4 = ptx.wgmma bf16 (%a : i64), %b, %false [%x, %x, %x, %x] : f32, f32, f32, f32
  %next = llvm.add %a, %b : i64
  %e:4 = ptx.wgmma bf16 (%next : i64), %b, %true [%d#0, %d#1, %d#2, %d#3] : f32, f32, f32, f32
  %f:4 = ptx.wgmma bf16 (%a : i64), %b, %true [%e#0, %e#1, %e#2, %e#3] : f32, f32, f32, f32
  llvm.return %e#0 : f32
}

// CHECK-LABEL: @broken_chain
// CHECK: llvm.inline_asm {{.*}}"wgmma
// CHECK: llvm.inline_asm "ex2
// CHECK: llvm.inline_asm {{.*}}"wgmma
llvm.func @broken_chain(%a: i64, %x: f32, %on: i1) -> f32 {
  %d:4 = ptx.wgmma bf16 (%a : i64), %a, %on [%x, %x, %x, %x] : f32, f32, f32, f32
  %power = ptx.approx "ex2" %x
  %e:4 = ptx.wgmma bf16 (%a : i64), %a, %on [%d#0, %d#1, %d#2, %d#3] : f32, f32, f32, f32
  llvm.return %power : f32
}
